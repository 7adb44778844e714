"""Libraries whose users install nothing of cubinet's."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

from backend.user import replace
from bazel.servers import free_ports
from waiting import wait_until
from workspace import jit_settings

FILES = {
    "BUILD.bazel": """
        cuda_module(name = "k", srcs = ["k.cpp"], binding = "c", params = {"n": [1, 2]}, prebuild = {"n": [1]})
        cuda_module(name = "ext", srcs = ["ext.c"], binding = "c", import_name = "open_ext")
        cuda_module(name = "ops", srcs = ["ops.cpp"], binding = "torch")
        cuda_cubins(name = "bare", src = "bare.cu")
        kernel_wheels(
            name = "open",
            package = "open_lib",
            version = "1.0",
            srcs = ["open_lib/__init__.py"],
            kernels = [":k", ":ext", ":ops", ":bare"],
            standalone = True,
            provider_extras = ["cu12", "cu13", "CU13_sm80"],
        )
        kernel_wheels(name = "closed", package = "closed_lib", version = "2.0", kernels = [":k", ":ops"], standalone = True, jit = False)
    """,  # noqa: E501
    "k.cpp": """
        #include <cubinet/params.h>
        extern "C" int value() { return cubinet::params::n; }  // a trade secret
    """,
    "ext.c": """
        #include <Python.h>
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "open_ext", "compiled"};
        PyMODINIT_FUNC PyInit_open_ext(void) { return PyModuleDef_Init(&definition); }
    """,
    "ops.cpp": """
        #include <torch/csrc/stable/library.h>
        STABLE_TORCH_LIBRARY(lib, m) { m.def("nothing() -> ()"); }
    """,
    "bare.cu": 'extern "C" __global__ void nothing() {}',
    "open_lib/__init__.py": """
        import open_ext
        from open_lib._cubinet import Library
        kernels = Library("open_lib")
    """,
}


@pytest.fixture(scope="module")
def wheels(workspace):
    workspace.write(FILES, "standalone")
    workspace.build("//standalone:open", "//standalone:closed")
    built = (workspace.wheels("standalone", name).values() for name in ("open", "closed"))
    return {path.name.partition("-")[0]: path for own in built for path in own}


def run(*words, **environment):
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def unpacked(site, *wheels):
    for wheel in wheels:
        zipfile.ZipFile(wheel).extractall(site)
    return site


@pytest.fixture
def index(tmp_path):
    """The address of an index server on loopback."""
    (port,), folder = free_ports(1), tmp_path / "index"
    folder.mkdir()
    options = ["-i", "127.0.0.1", "-p", str(port), "-a", ".", "-P", ".", "--disable-fallback"]
    command = [sys.executable, "-u", "-m", "pypiserver", "run", "-v", *options, folder]
    with (log := tmp_path / "index.log").open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        wait_until(lambda: "Listening on" in log.read_text(), 120)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def test_the_wheels_go_through_an_index_to_a_user_without_cubinet(wheels, index, tmp_path):
    assert not [wheel for wheel in wheels.values() if "+" in wheel.name]
    twine = [sys.executable, "-m", "twine"]
    run(*twine, "check", "--strict", *wheels.values())
    run(*twine, "upload", "--repository-url", index, "-u", "any", "-p", "any", *wheels.values())
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "user")
    python = tmp_path / "user/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]

    def install(*words):
        before = set(run(*pip, "list", "--format=freeze").split())
        run(*pip, "install", "--no-compile", *words)
        return sorted(
            pin.partition("=")[0]
            for pin in set(run(*pip, "list", "--format=freeze").split()) - before
        )

    ours = ["--isolated", "--index-url", f"{index}/simple"]
    assert install(*ours, "closed_lib[cu13]") == ["closed_lib", "closed_lib_jit_cache_cu13"]
    code = "from closed_lib._cubinet import Library\n"
    code += "print(Library('closed_lib').load('k', n=1).value())"
    assert run(python, "-c", code, RUNFILES_DIR=str(tmp_path)) == "1"

    assert install(wheels["open_lib"]) == ["filelock", "ninja", "open_lib", "tqdm"]
    refused = subprocess.run([python, "-c", "import open_lib"], capture_output=True, text=True)
    assert "or `pip install 'open_lib[cu13]==1.0'` or" in refused.stderr
    providers = ["open_lib_cubin_cu13", "open_lib_jit_cache_cu13_sm80"]
    assert install(*ours, "open_lib[cu13-sm80]") == providers
    code = """
        import open_ext, open_lib
        values = [open_lib.kernels.load("k", n=n).value() for n in (1, 2)]
        print(open_ext.__doc__, open_lib.open_ext.__doc__, values, open_lib.kernels.cubin("bare").suffix)
        print(open_lib.open_ext is open_ext)
    """  # noqa: E501
    said = run(python, "-c", textwrap.dedent(code), **jit_settings(tmp_path, "8.0"))
    assert said == "compiled compiled [1, 2] .cubin\nTrue"
    assert "1.0: checked" in run(python, "-m", "open_lib._cubinet", "verify", "open_lib")


def test_a_closed_library_ships_no_source(wheels, tmp_path):
    site = unpacked(tmp_path / "site", wheels["closed_lib"], wheels["closed_lib_jit_cache_cu13"])
    assert not [p for p in site.rglob("*") if p.is_file() and b"trade secret" in p.read_bytes()]
    assert not [*site.glob("*/_cubinet/recipes")]
    code = """
        import pytest
        from closed_lib._cubinet import Library, NoArtifactError
        for call in (Library("closed_lib").load, Library("closed_lib").prebuild):
            pytest.raises(NoArtifactError, call, "k", n=2).match("ships no sources")
    """
    settings = jit_settings(tmp_path, "8.0") | {"PYTHONPATH": str(site)}
    run(sys.executable, "-c", textwrap.dedent(code), **settings)
    assert run(sys.executable, "-m", "cubinet", "verify", "closed_lib", **settings).endswith("ok")


def test_a_remedy_names_only_what_the_users_of_the_library_have(wheels, tmp_path):
    site = unpacked(tmp_path / "a site", wheels["open_lib"], wheels["open_lib_jit_cache_cu13_sm80"])
    settings = jit_settings(tmp_path, "9.0") | {"PYTHONPATH": str(site), "CUBINET_DISABLE_JIT": "1"}
    command = [sys.executable, "-c", "import open_lib"]
    said = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True).stderr
    assert "install a provider wheel built from open_lib 1.0 with --cuda_archs covering" in said
    assert "providers come with `pip install 'open_lib[cu12]==1.0'` or" in said
    assert "open_lib_jit_cache " not in said and "`cubinet " not in said
    # The command works although the library's import does not.
    python, *words = shlex.split(re.search("run `(.* prebuild)` first", said)[1])
    assert python == "python"
    run(sys.executable, *words, "open_lib", "ext", **settings)
    run(*command, **settings)


def test_two_versions_of_the_loader_share_a_process_and_a_store(wheels, tmp_path):
    site = unpacked(
        tmp_path / "site", *(path for path in wheels.values() if "sm80" not in path.name)
    )
    # This one stands for a later release, whose records have one more field.
    later = Path(site, "open_lib/_cubinet/core/manifest.py")
    replace(later, '    python: str = ""\n', '    python: str = ""\n    later: str = ""\n')
    code = """
        import closed_lib._cubinet, cubinet, open_lib
        libraries = [open_lib.kernels, closed_lib._cubinet.Library("closed_lib"), cubinet.Library("open_lib")]
        print(len({id(library.load("ops")) for library in libraries}))
        print(*(library.load("k", n=2).value() for library in libraries[::2]))
    """  # noqa: E501
    settings = jit_settings(tmp_path, "8.0") | {"PYTHONPATH": str(site)}
    assert run(sys.executable, "-c", textwrap.dedent(code), **settings).split() == ["1", "2", "2"]
    assert len([*tmp_path.glob("jit-cache/store-v1/entries/jit-v1-*")]) == 2


def test_bad_attributes(workspace, package):
    cases = {
        "provider_extras = ['cu13']": "`provider_extras` needs `standalone = True`",
        "standalone = True, provider_extras = ['cu12']": "providers for cu13, which",
        "standalone = True, provider_extras = ['cu13, cu12']": "write an entry as cu13",
        "standalone = True, requires = ['cubinet @ file:///a']": "needs no cubinet; take it out",
        "standalone = True, layout = '{name}.so'": "`standalone` belongs to wheels that",
    }
    rule = "kernel_wheels(name = 'w', package = 'a', version = '1', {})"
    workspace.refuses(package, (({"BUILD.bazel": rule.format(c)}, w) for c, w in cases.items()))
