import shutil
import subprocess
import sys

import pytest

from backend.user import User, copy_checkout
from cubinet import settings


@pytest.fixture(scope="package")
def cache(tmp_path_factory):
    """A cache folder that shares only the toolchains with the developer's."""
    folder = tmp_path_factory.mktemp("cache")
    (settings.cache_dir() / "parts").mkdir(parents=True, exist_ok=True)
    (folder / "parts").symlink_to(settings.cache_dir() / "parts")
    yield folder
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    shutil.rmtree(folder)


@pytest.fixture(scope="package")
def cubinet_wheel(tmp_path_factory):
    """Built by way of the sdist."""
    root = copy_checkout(tmp_path_factory.mktemp("release") / "cubinet")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-q", root], check=True)
    (wheel,) = root.glob("dist/*.whl")
    return wheel


@pytest.fixture(scope="package")
def developer(tmp_path_factory, cache, cubinet_wheel):
    """Has cubinet with its build requirements, and so needs no build isolation."""
    user = User(tmp_path_factory.mktemp("developer"), cache)
    user.run(f"python3 -m venv .venv; .venv/bin/pip install '{cubinet_wheel}[build]'")
    user.env["TORCH_CUDA_ARCH_LIST"] = "8.0"
    return user
