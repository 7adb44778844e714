import pytest

from workspace import Workspace


class Project(Workspace):
    def add_lines(self, *lines):
        with (self.root / "MODULE.bazel").open("a") as module:
            print(*lines, sep="\n", file=module)


@pytest.fixture(scope="package")
def own_module(tmp_path_factory, workspace):
    module = Project(tmp_path_factory.mktemp("project"))
    module.flags = workspace.flags
    yield module
    module.close()


@pytest.fixture
def project(own_module, monkeypatch):
    """The current folder: a module whose MODULE.bazel a test may change."""
    file = own_module.root / "MODULE.bazel"
    text = file.read_text()
    monkeypatch.chdir(own_module.root)
    yield own_module
    file.write_text(text)
