"""The choice of the torch release whose stable ABI a module uses."""

import json

from workspace import jit_settings, run_python

SOURCE = """
    #include <torch/csrc/stable/library.h>
    #include <torch/csrc/stable/ops.h>
    int64_t newer() { return torch_dtype_float8_e8m0fnu() > 0 ? TORCH_FEATURE_VERSION >> 48 : 0; }
    STABLE_TORCH_LIBRARY(lib, m) { m.def("newer() -> int"); }
    STABLE_TORCH_LIBRARY_IMPL(lib, CompositeExplicitAutograd, m) {
      m.impl("newer", TORCH_BOX(&newer));
    }
"""
EMPTY = "#include <torch/csrc/stable/library.h>\nSTABLE_TORCH_LIBRARY(lib, m) {}"


def test_the_manifest_names_the_chosen_release(workspace, package, tmp_path):
    rules = """
        cuda_module(name = "k", srcs = ["k.cpp"], binding = "torch", stable_abi = "2.11")
        cuda_library(name = "later", requires = {"torch": "2.12"})
        cuda_module(name = "needy", srcs = ["empty.cpp"], binding = "torch", deps = [":later"])
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k", ":needy"])
    """
    workspace.write({"BUILD.bazel": rules, "k.cpp": SOURCE, "empty.cpp": EMPTY}, package)
    workspace.build(f"//{package}:wheels")
    site = workspace.install(package, tmp_path / "site")
    lines = (site / "lib_jit_cache/manifest.jsonl").read_text().splitlines()[1:]
    assert [json.loads(line)["requires"] for line in lines] == [
        {"torch": v} for v in ("2.11", "2.12")
    ]

    code = "import cubinet; print(hex(cubinet.Library('lib').load('k').newer()))"
    assert run_python(code, site) == "0x20b"
    workspace.install(package, site, ["library"])
    assert run_python(code, site, **jit_settings(tmp_path, "8.0")) == "0x20b"
    (record,) = tmp_path.glob("jit-cache/store-v1/*/jit-*/record.json")
    assert json.loads(record.read_text())["artifact"]["requires"] == {"torch": "2.11"}


def test_no_source_or_flag_gets_past_the_chosen_release(workspace, package):
    rules = """
        LATER = "TORCH_TARGET_VERSION=0x020C000000000000ULL"
        cuda_module(name = "define", srcs = ["a.cpp"], binding = "torch", defines = [LATER])
        cuda_module(name = "flag", srcs = ["b.cu"], binding = "torch", stable_abi = "2.11", copts = ["-w", "-Xcompiler", "-U" + LATER[:20], "-Xcompiler", "-D" + LATER])
        cuda_module(name = "source", srcs = ["c.cpp"], binding = "torch", stable_abi = "2.13")
        cuda_module(name = "other", srcs = ["a.cpp"], binding = "c", stable_abi = "2.11")
    """  # noqa: E501
    files = {"a.cpp": EMPTY, "b.cu": EMPTY, "c.cpp": "#undef TORCH_TARGET_VERSION\n" + EMPTY}
    workspace.write({"BUILD.bazel": rules, **files}, package)
    output = workspace.build(f"//{package}:all", "--keep_going", fails=True).output
    for release in ("2.10", "2.11", "2.13"):
        assert f"asks for a later torch than {release}. Name that one in stable_abi" in output
    assert "`stable_abi` is for a module on torch's stable ABI" in output
