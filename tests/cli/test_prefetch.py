import pytest

from cubinet import Library, NoArtifactError
from loader.wheels import sha256, write


@pytest.fixture
def published(wheels, mirror):
    wheels.kernel(n=[1, 2])
    wheels.kernel("gemm", binding="")
    for arch in (80, 90):
        wheels.build(arch, f"sm_{arch}", params={"n": 1})
        wheels.build(arch, f"sm_{arch}", name="gemm")
    wheels.file("a.h", b"ours")
    write(mirror.folder / "vendor.h", b"theirs")
    wheels.file("vendor/b.h", b"theirs", wheel=None, url=f"{mirror.url}/vendor.h")
    wheels.move_to_mirror(mirror)
    return wheels.package


def test_everything_is_there_offline(cli, published, mirror, monkeypatch):
    status, output, _ = cli("prefetch", published)
    assert status == 0
    assert "6 files ready, 0 failed" in output
    assert "1 variants are not prebuilt, such as k(n=2)" in output
    mirror.requests.clear()
    monkeypatch.setenv("CUBINET_OFFLINE", "1")
    for arch in (80, 90):
        monkeypatch.setenv("CUBINET_DEVICE_ARCH", str(arch))
        library = Library(published)
        assert library.load("k", n=1).value() == int(library.cubin("gemm").read_text()) == arch
    assert library.artifact("a.h").read_text() == "ours"
    assert library.artifact("vendor/b.h").read_text() == "theirs"
    assert cli("prefetch", published)[0] == 0
    assert not mirror.requests


def test_only_some_devices(cli, published, monkeypatch):
    assert "4 files ready" in cli("prefetch", published, "--device", "9.0, 12.0")[1]
    monkeypatch.setenv("CUBINET_OFFLINE", "1")
    with pytest.raises(NoArtifactError, match="CUBINET_OFFLINE"):
        Library(published).load("k", n=1)


def test_one_missing_file_fails_and_the_rest_arrive(cli, published, mirror):
    (mirror.folder / "sha256" / sha256(b"ours")).unlink()
    status, output, errors = cli("prefetch", published)
    assert status == 1
    assert "5 files ready, 1 failed" in output
    assert errors.startswith("a.h") and "HTTP 404" in errors


def test_what_wheels_hold_is_not_fetched(cli, wheels, mirror, store):
    wheels.kernel()
    wheels.build()
    wheels.file("a.h", b"ours")
    wheels.write_index(mirrors=[mirror.url])
    assert "2 files ready" in cli("prefetch", wheels.package)[1]
    assert not mirror.requests and not store.exists()
