import pytest

from cubinet import settings
from cubinet.store import drafts
from wrap.project import Project, gxx, stop_servers


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    """It shares only the toolchains with the developer's. All tests use its one Bazel server."""
    folder = tmp_path_factory.mktemp("store")
    gxx()
    (folder / "parts").symlink_to(settings.cache_dir() / "parts")
    yield folder
    stop_servers(folder)
    drafts.remove(folder)


@pytest.fixture
def project(tmp_path, store):
    return Project(tmp_path / "my project", store)
