import subprocess

import pytest

from cubinet import settings
from cubinet.store import drafts
from wrap.project import CUBINET, Project, gxx


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    """It shares only the toolchains with the developer's. All tests use its one Bazel server."""
    folder = tmp_path_factory.mktemp("store")
    gxx()
    (folder / "parts").symlink_to(settings.cache_dir() / "parts")
    yield folder
    for workspace in folder.glob("wrap/[0-9]*"):
        user = Project(workspace, folder)
        subprocess.run(f"{CUBINET} bazel shutdown", shell=True, cwd=workspace, env=user.env)
    drafts.remove(folder)


@pytest.fixture
def project(tmp_path, store):
    return Project(tmp_path / "my project", store)
