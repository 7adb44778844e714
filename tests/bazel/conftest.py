import os
import shutil
from contextlib import closing

import pytest

from bazel.runner import FILES, SETTINGS, Runner
from bazel.servers import S3, Grpc, Http, installed
from cubinet import settings


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """No test reaches the developer's cache or a cloud's metadata service."""
    for name in [name for name in os.environ if name.startswith(SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="package")
def first(tmp_path_factory):
    with closing(Runner(tmp_path_factory.mktemp("a"))) as runner:
        assert runner.build_wheels().local
        runner.cold_wheels = runner.wheel_bytes()
        shutil.copytree(runner.disk, runner.scratch / "filled")
        yield runner


@pytest.fixture(scope="package")
def expected(first):
    """The wheels of a build without any cache."""
    return first.cold_wheels


@pytest.fixture
def runner(first):
    """A runner with nothing built and nothing cached."""
    first.prefix = []
    first.write(FILES, "lib")
    return first.reset()


@pytest.fixture
def warm(runner):
    """The same, with the wheels in its disk cache."""
    shutil.copytree(runner.scratch / "filled", runner.disk)
    return runner


@pytest.fixture
def elsewhere(second):
    """Another checkout path, home, user, time zone, umask, file times and toolchain folder.

    Its output base is empty, and serves one command: each gets a user namespace of its own.
    """
    with closing(second.reset()):
        yield second
    shutil.rmtree(second.scratch / "output", ignore_errors=True)


@pytest.fixture(scope="package")
def second(first, tmp_path_factory):
    other = Runner(tmp_path_factory.mktemp("runner-b") / "deeper" / "down")
    other.parts.unlink()
    other.parts.mkdir()
    for part in (settings.cache_dir() / "parts").glob("[!.]*"):
        if part.name.startswith(("cuda-13.0-", "gcc-", "python-")):
            shutil.copytree(part, other.parts / part.name, copy_function=shutil.copy)
        else:
            (other.parts / part.name).symlink_to(part)
    for path in (other.root / "lib").iterdir():
        os.utime(path, (1e9, 1e9))
        path.chmod(0o600)
    (other.scratch / "home").mkdir()
    other.base |= {"HOME": str(other.scratch / "home"), "USER": "nobody", "TZ": "XYZ-9:30"}
    other.prefix = [
        *(installed("bubblewrap") / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user"),
        *("--uid", "65534", "--gid", "65534", "sh", "-c", 'umask 077 && exec "$@"', "sh"),
    ]
    yield other
    shutil.rmtree(other.parts)


@pytest.fixture(scope="package")
def filled(first):
    """Gives the server of a kind, with the wheels that the first runner wrote to it."""
    servers = {}

    def get(kind):
        if kind not in servers:
            servers[kind] = server = {"http": Http, "grpc": Grpc, "s3": S3}[kind]()
            first.write(FILES, "lib")
            assert first.reset(server.writer).build_wheels().local
            assert first.leaks() == []
        return servers[kind]

    yield get
    for server in servers.values():
        server.close()


@pytest.fixture(params=["http", "grpc", "s3"])
def cache(request, filled):
    server = filled(request.param)
    server.requests()
    yield server
    server.proxy.heal()
