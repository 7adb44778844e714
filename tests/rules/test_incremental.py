"""What each kind of change reruns, by Bazel's execution log."""

import pytest

from workspace import run_python

FILES = {
    "BUILD.bazel": """
        cuda_library(name = "headers", hdrs = glob(["include/*"]), includes = ["include"])
        cuda_module(name = "k", srcs = ["a.cu", "b.cpp"], deps = [":headers"], binding = "c")
        kernel_wheels(name = "wheels", package = "lib", version = "1.0", kernels = [":k"])
    """,
    "include/a.h": "#define SCALE 2\n",
    "include/b.h": "#define OFFSET 10\n",
    "include/unused.h": "#pragma once\n",
    "a.cu": """
        #include "a.h"
        template <class T> __global__ void __launch_bounds__(128) scale(T* p) { *p *= SCALE; }
        extern "C" void launch(float* p) { scale<<<1, 1>>>(p); }
        extern "C" int answer() { return 1; }
    """,
    "b.cpp": '#include <b.h>\nextern "C" int offset() { return OFFSET; }\n',
}
CALLS = "import cubinet; k = cubinet.Library('lib').load('k'); print(k.answer(), k.offset())"


@pytest.fixture
def build(workspace, package):
    workspace.write(FILES, package)

    def build(*flags, archs="8.0;8.9"):
        return workspace.build(f"//{package}:wheels", *flags, archs=archs)

    assert build().counts["CudaPtx"] == 2
    return build


def test_gencodes_and_versions(build, workspace, package):
    for archs, added in [("8.0;8.9;9.0a", "90a"), ("7.5;8.0;8.9;9.0a", "75")]:
        more = build(archs=archs)
        assert [spawn.mnemonic for spawn in more.compiles] == ["CudaPtx", "CudaCubin"]
        assert all(f"_{added}." in spawn.outputs for spawn in more.compiles)
        joins = {"CudaCheck", "CudaFatbin", "CudaLink", "CudaWheel"}
        assert set(more.counts) == {"CudaPtx", "CudaCubin", *joins}
        # The fat module and the new architecture's; the others stay.
        assert more.counts["CudaFatbin"] == more.counts["CudaLink"] == more.counts["CudaWheel"] == 2

    assert not build(archs="8.0").compiles
    assert not build(archs="sm_89, 80-real").executed

    shared = build(archs="compute_80:sm_80,sm_86")
    assert [spawn.mnemonic for spawn in shared.compiles] == ["CudaCubin"]

    build()
    assert set(build("--wheel_version=2.0rc1").counts) == {"CudaWheel"}
    assert workspace.wheels(package)["library"].name == "lib-2.0rc1-py3-none-any.whl"


def test_edits(build, workspace, package, tmp_path):
    def edit(name, old, new):
        path = workspace.root / package / name
        path.write_text(path.read_text().replace(old, new))
        return build()

    assert set(edit("include/unused.h", "\n", "#error\n").counts) == {"CudaScan"}

    (only,) = edit("include/b.h", "10", "20").compiles
    assert "b.cpp" in only.outputs

    host = edit("a.cu", "return 1", "return 7")
    assert (host.counts["CudaHost"], host.counts["CudaCubin"]) == (1, 0)
    assert run_python(CALLS, workspace.install(package, tmp_path)) == "7 20"

    device = edit("include/a.h", "2", "3")
    assert (device.counts["CudaHost"], device.counts["CudaCubin"]) == (0, 2)
    assert all("a.cu" in spawn.outputs for spawn in device.compiles)

    flag = edit("BUILD.bazel", 'binding = "c"', 'binding = "c", copts = ["--use_fast_math"]')
    assert flag.counts["CudaPtx"] == 2


def test_a_wheel_of_older_sources_is_never_loaded(build, workspace, package, tmp_path):
    stale = workspace.install(package, tmp_path / "stale", ["jit_cache"])
    workspace.write({"include/b.h": "#define OFFSET 11\n"}, package)
    build()
    library = workspace.install(package, tmp_path / "library", ["library"])
    with pytest.raises(AssertionError, match="other sources"):
        run_python(CALLS, stale, library, CUBINET_DISABLE_JIT="1")
    fresh = workspace.install(package, tmp_path / "fresh", ["jit_cache_sm80"])
    assert run_python(CALLS, stale, library, fresh) == "1 11"
