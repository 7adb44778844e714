"""What importing and loading leave alone."""

import cubinet
from loader.wheels import sha256

WATCH = """
    def watch(event, args):
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event.startswith(("socket.", "subprocess.", "os.mkdir", "os.rename")):
            print("unexpected", event, args)
    sys.dont_write_bytecode = True
    sys.addaudithook(watch)
"""


def test_loading_from_wheels_writes_nothing_and_opens_no_socket(wheels, mirror, python, tmp_path):
    wheels.kernel()
    wheels.build(5)
    wheels.kernel("gemm", binding="")
    wheels.build(6, name="gemm")
    wheels.file("a.h", b"7")
    wheels.write_index(mirrors=[mirror.url], manifests=["0" * 64])
    code = f"""
    print(library.load("k").value(), library.cubin("gemm").read_text())
    print(library.artifact("a.h").read_text())
    print(cubinet.get_artifact("a.h", "{sha256(b"7")}").read_text())
    """
    assert python(WATCH + code, PATH="").split() == ["5", "6", "7", "7"]
    assert not (tmp_path / "cache").exists()


def test_loading_from_the_store_writes_no_file_and_opens_no_socket(wheels, mirror, python):
    wheels.kernel()
    wheels.build(5)
    wheels.file("a.h", b"7")
    wheels.move_to_mirror(mirror)
    code = """
    print(library.load("k").value(), library.artifact("a.h").read_text())
    """
    assert python(code) == python(WATCH + code) == "5 7"


def test_a_load_from_a_wheel_imports_nothing_slow(wheels, python):
    wheels.kernel()
    wheels.build()
    slow = {"torch", "requests", "filelock", "dataclasses", "importlib.metadata", "logging"}
    assert python(f"library.load('k'); print({slow} & sys.modules.keys())") == "set()"


def test_every_export_resolves():
    assert [getattr(cubinet, name).__name__ for name in cubinet.__all__] == cubinet.__all__
    assert not hasattr(cubinet, "absent")
