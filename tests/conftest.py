import re
import signal

import pytest

from workspace import Workspace

# The tests of these folders share servers and builds, by fixtures of the package's scope.
TOGETHER = ("backend", "bazel", "matrix", "pack", "wrap")


def pytest_configure():
    """A shell's background job ignores SIGINT, and would pass that on to the tests' processes."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps the tests that share fixtures in one of xdist's processes, and in their order."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in TOGETHER else f"{folder}/{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """One module and one Bazel server for all tests. Each test keeps to its own `package`."""
    shared = Workspace(tmp_path_factory.mktemp("workspace"))
    yield shared
    shared.close()


@pytest.fixture
def package(request):
    """A name for a Bazel package, and a Python package, that no other test uses."""
    return re.sub(r"\W+", "_", request.node.name.removeprefix("test_")).strip("_").lower()
