import re

import pytest

from workspace import Workspace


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
