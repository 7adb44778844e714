"""Mirrors and third-party files, from the build to the loader, over HTTP on loopback."""

import functools
import http.server
import threading
import zipfile
from hashlib import sha256

import pytest

from workspace import Workspace, run_python

SERVED = {
    "gemm/a b.cubin": b"one",
    "fmha/a b.cubin": b"two",
    "include/export/api.h": b'#include "detail/value.h"\n',
    "include/export/detail/value.h": b"#define VALUE 17\n",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=root)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    server.root, server.asked, server.url = root, asked, f"http://127.0.0.1:{server.server_port}"
    yield server
    server.shutdown()


@pytest.fixture(scope="module")
def module(server, tmp_path_factory):
    for name, data in SERVED.items():
        (server.root / name).parent.mkdir(parents=True, exist_ok=True)
        (server.root / name).write_bytes(data)
    lines = [f"{sha256(data).hexdigest().upper()} *./{name}" for name, data in SERVED.items()]
    lists = {
        "vendor": "\r\n".join(["\ufeff# as Windows saves it", *lines, ""]),
        "escaping": f"{'0' * 64}  ../x",
        "wrong": f"{'0' * 64}  gemm/a b.cubin",
    }
    workspace = Workspace(tmp_path_factory.mktemp("artifacts"))
    # Bazel would otherwise find the files of an earlier run in its download cache.
    workspace.flags.append("--repository_cache=")
    with (workspace.root / "MODULE.bazel").open("a") as file:
        file.write(
            'artifacts = use_extension("@cubinet//cuda_rules:extensions.bzl", "artifacts")\n'
        )
        for name, text in lists.items():
            (server.root / f"{name}.txt").write_bytes(text.encode())
            file.write(
                f'artifacts.third_party(name = "{name}", base_url = "{server.url}/", '
                f'checksums = "{name}.txt", sha256 = "{sha256(text.encode()).hexdigest()}", '
                f'headers = {{"include/export": "acme/gemm"}})\nuse_repo(artifacts, "{name}")\n'
            )
    yield workspace
    workspace.close()


def write(module, package, attributes):
    rules = f"""
        cuda_module(name = "k", srcs = ["k.cpp"], deps = ["@vendor//:headers"], binding = "c")
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"], {attributes})
    """  # noqa: E501
    source = '#include <acme/gemm/api.h>\nextern "C" int value() { return VALUE; }'
    module.write({"BUILD.bazel": rules, "k.cpp": source}, package)


USE = """
    import cubinet
    lib = cubinet.Library("lib")
    print(lib.load("k").value(), *(lib.artifact(f"{d}/a b.cubin").read_text() for d in ("gemm", "fmha")))
"""  # noqa: E501


def test_fetched_at_first_use_and_from_a_mirror(module, server, package, tmp_path):
    write(module, package, f'artifacts = ["@vendor//:fetched"], mirrors = ["{server.url}/mirror"]')
    module.build(f"//{package}:wheels")
    assert not [path for path in server.asked if path.endswith(".cubin")]
    with zipfile.ZipFile(module.wheels(package)["library"]) as wheel:
        assert not any(b"VALUE 17" in wheel.read(name) for name in wheel.namelist())
    (server.root / "mirror").symlink_to(module.bin / package / "wheels/mirror")
    site = module.install(package, tmp_path / "site", ["library"])
    settings = {"CUBINET_CACHE_DIR": str(tmp_path / "cache"), "CUBINET_DISABLE_JIT": "1"}
    assert run_python(USE, site, **settings) == "17 one two"
    server.asked.clear()
    assert run_python(USE, site, **settings) == "17 one two"
    assert server.asked == []


def test_packed_into_the_cubin_wheel(module, package, tmp_path):
    write(module, package, 'artifacts = ["@vendor//:packed"]')
    module.build(f"//{package}:wheels")
    settings = {"CUBINET_CACHE_DIR": str(tmp_path / "cache"), "CUBINET_OFFLINE": "1"}
    assert run_python(USE, module.install(package, tmp_path / "site"), **settings) == "17 one two"


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ('artifacts = ["@escaping//:fetched"]', 'escaping.txt:1: the path "../x" must be relative'),
        ('artifacts = ["@wrong//:packed"]', f"but wanted {'0' * 64}"),
        ('mirrors = ["https://me:secret@example.org"]', "no password or query"),
    ],
    ids=["path", "checksum", "password"],
)
def test_refusals(module, package, attributes, words):
    write(module, package, attributes)
    assert words in module.build(f"//{package}:wheels", fails=True).output
