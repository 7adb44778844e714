"""The corpora of real kernels: two of FlashInfer's, and cubinet's own."""

from __future__ import annotations

import re
import runpy
import shutil
from pathlib import Path

from benchmarks.sidebyside import targets, toolchain
from benchmarks.sidebyside.corpus import LOAD, Corpus
from benchmarks.sidebyside.measure import Command

_DATA = "files/flashinfer/data"
_VENDORED = targets.rule_text(
    "cuda_library",
    name="trees",
    includes=[f"{_DATA}/cccl/{name}" for name in ("cub", "libcudacxx/include", "thrust")],
    system_includes=[f"{_DATA}/{n}/include" for n in ("cutlass", "cutlass/tools/util", "spdlog")],
    trees=[f"{_DATA}/{name}" for name in ("cccl", "cutlass", "spdlog")],
    visibility=["//visibility:public"],
)
_MODULE = """
packages = use_extension("@cubinet//cuda_rules:extensions.bzl", "packages")
packages.locked(name = "vendored", build_file = "//:vendored.BUILD.bazel", lock = "//:lock.json")
use_repo(packages, "vendored")
"""
_UNREACHED = "include/flashinfer/sampling.cuh"
_ATTENTION = {
    "decode_e4m3": r"batch_decode_.*_q_f16_dtype_kv_e4m3_.*_qk_64_",
    "mla": r"batch_mla_attention_dtype_q_bf16_",
}


def flashinfer(root: Path) -> Corpus:
    listed = runpy.run_path(str(toolchain.EXAMPLE / "corpus.bzl"))
    data = _own_headers(root)
    modules = {}
    for name, sources in listed["MODULES"].items():
        srcs = [f"csrc/{source}" for source in sources]
        for source in srcs:
            shutil.copyfile(data / source, root / source)
        bindings = [source for source in srcs if source.endswith("_binding.cu")]
        modules[name] = {"srcs": srcs, "host_only": bindings, "copts": listed["COPTS"]}
    _write_build_file(root, modules)
    gencodes = ["9.0a", "7.5", "8.0", "8.9", "10.0a", "10.3a", "12.0f"]
    source, header = "csrc/fp4_kv_quantization.cu", "include/flashinfer/concat_mla.cuh"
    return Corpus(root, gencodes, "8.6", source, header, _UNREACHED).prepare(_MODULE)


def attention(root: Path) -> Corpus:
    """The sources and flags are as the example's generator takes them from FlashInfer."""
    (made := root.with_suffix(".generated")).mkdir(parents=True)
    python, script = toolchain.locked_python(), toolchain.EXAMPLE / "generator/generate.py"
    words: list[str | Path] = [python, "-Bs", script, toolchain.flashinfer(), toolchain.toolkit()]
    Command([*words, "8.0"], made, {"PYTHONPATH": str(toolchain.CHECKOUT / "python")}).run()
    rules = (made / "BUILD.bazel").read_text().split("\n\n")
    _own_headers(root)
    modules = {}
    for name, pattern in _ATTENTION.items():
        rule = next(rule for rule in rules if re.search(f"name = '{pattern}", rule))
        (target,) = targets.read(rule, made).values()
        (root / name).mkdir()
        srcs = [f"{name}/{Path(path).name}" for path in target.srcs + target.hdrs]
        for path, copy in zip(target.srcs + target.hdrs, srcs, strict=True):
            shutil.copyfile(made / path, root / copy)
        modules[name] = {"srcs": srcs, "copts": target.copts, "linkopts": target.linkopts}
    _write_build_file(root, modules)
    source, header = "mla/batch_mla_run.cu", "include/flashinfer/attention/mla.cuh"
    corpus = Corpus(root, ["9.0a", "8.0"], "12.0f", source, header, _UNREACHED, kernel=header)
    return corpus.prepare(_MODULE)


def kernels(root: Path) -> Corpus:
    skipped = shutil.ignore_patterns("__pycache__", "tests")
    shutil.copytree(toolchain.CHECKOUT / "kernels", root, ignore=skipped)
    # Every header of this library is reached, so it gets one that is not.
    (root / "include/unused.h").touch()
    text = (root / "BUILD.bazel").read_text()
    text = text.replace('"include/dtype.h",', '"include/dtype.h", "include/unused.h",')
    (root / "BUILD.bazel").write_text(text)
    gencodes = ["9.0a", "8.0", "8.9", "10.0a", "12.0f"]
    return Corpus(root, gencodes, "8.6", "src/norm.cu", "src/norm.h", "include/unused.h").prepare()


def _own_headers(root: Path) -> Path:
    """As in FlashInfer's repository, its headers are first-party, and only others' are vendored."""
    data = toolchain.flashinfer() / "flashinfer/data"
    shutil.copytree(data / "include", root / "include", copy_function=shutil.copyfile)
    (root / "csrc").mkdir()
    for header in [*data.glob("csrc/*.cuh"), *data.glob("csrc/*.h")]:
        shutil.copyfile(header, root / "csrc" / header.name)
    shutil.copyfile(toolchain.EXAMPLE / "flashinfer.json", root / "lock.json")
    (root / "vendored.BUILD.bazel").write_text(LOAD + _VENDORED)
    return data


def _write_build_file(root: Path, modules: dict[str, dict[str, list[str]]]) -> None:
    headers = """cuda_library(
    name = "headers",
    hdrs = glob(["include/**", "csrc/*.cuh", "csrc/*.h"]),
    system_includes = ["include", "csrc"],
    deps = ["@vendored//:trees"],
)
"""
    rules = [
        targets.rule_text("cuda_module", name=name, binding="tvm_ffi", deps=[":headers"], **fields)
        for name, fields in modules.items()
    ]
    wheels = targets.rule_text(
        "kernel_wheels", name="wheels", package="corpus", version="1", kernels=[*modules]
    )
    (root / "BUILD.bazel").write_text("".join([LOAD, headers, *rules, wheels]))
