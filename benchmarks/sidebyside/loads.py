"""The JIT's first and second load, against torch's and FlashInfer's. Every sample is a process."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from benchmarks.sidebyside import toolchain
from benchmarks.sidebyside.contenders import Cubinet
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.measure import Command, Sample
from benchmarks.sidebyside.scenarios import runs

TITLES = {
    "first-load": "JIT: first load",
    "second-load": "JIT: load in a second process",
    "bare-load": "JIT: the same, without the import",
}
Loads = Iterator[tuple[str, str, list[Sample]]]
"""Scenario, contender and samples."""

# `before` is what the process needs in any case, and `imports` what it needs only for the load.
_TIMED = """
import time, {before}
start = time.perf_counter()
{imports}
call = time.perf_counter()
{load}
print(time.perf_counter() - start, time.perf_counter() - call)
"""
_TORCH = """
import os, torch.utils.cpp_extension as extension
extension.CUDA_HOME = os.environ["CUDA_HOME"]
"""
# The stable ABI is C. cpp_extension links CUDA's torch regardless, and CPU torch has none.
_CUDA_TORCH = 'extern "C" int aoti_torch_get_current_cuda_stream() { return 1; }'
_USUAL_BINDING = """
#include <torch/extension.h>
#include "norm.h"
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("rmsnorm", [](at::Tensor out, at::Tensor x, at::Tensor weight, double eps) {
    kernels::rmsnorm(kernels::DType::f16, out.data_ptr(), x.data_ptr(), nullptr, weight.data_ptr(),
                     x.numel() / weight.numel(), weight.numel(), eps, nullptr);
  });
}
"""


def against_torch(folder: Path, corpus: Corpus, once: bool) -> Loads:
    """The module `norm`: as it is, and with the binding that cpp_extension's users write."""
    yield from _ours(folder, corpus, "cubinet_kernels", "norm", "torch", once)
    environment = toolchain.as_installed(cuda := folder / "cuda")
    environment |= {"PATH": f"{environment['PATH']}:/usr/bin:/bin", "TORCH_CUDA_ARCH_LIST": "9.0"}
    for library, text in {"c10_cuda": "", "torch_cuda": _CUDA_TORCH}.items():
        (source := folder / f"{library}.cc").write_text(text)
        stub = cuda / f"lib64/lib{library}.so"
        Command([toolchain.cxx(), "-shared", "-fPIC", source, "-o", stub], folder, {}).run()
    (folder / "usual.cpp").write_text(_USUAL_BINDING)
    bindings = {
        "cpp_extension": corpus.root / "src/norm_binding.cpp",
        "cpp_extension, torch/extension.h": folder / "usual.cpp",
    }
    for name, binding in bindings.items():
        arguments = {
            "name": "norm",
            "sources": [str(corpus.root / "src/norm.cu"), str(binding)],
            "extra_include_paths": [str(corpus.root / at) for at in ("src", "include")],
            "extra_cflags": ["-O3", "-DUSE_CUDA"],
            "extra_cuda_cflags": [
                "-O3",
                *(f"-U__CUDA_NO_{x}__" for x in ("HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS")),
            ],
            "is_python_module": binding.name == "usual.cpp",
        }
        code = _TIMED.format(
            before="torch", imports=_TORCH, load=f"extension.load(**{arguments!r})"
        )
        yield from _time(name, Command([sys.executable, "-c", code], folder, environment), once)


def against_flashinfer(folder: Path, corpus: Corpus, once: bool) -> Loads:
    yield from _ours(folder, corpus, "corpus", "cascade", "tvm_ffi", once)
    environment = toolchain.as_installed(folder / "cuda") | {
        "FLASHINFER_CUDA_ARCH_LIST": "9.0a",
        "FLASHINFER_NO_DOWNLOAD": "1",
        "PYTHONPATH": str(toolchain.flashinfer()),
    }
    code = _TIMED.format(
        before="flashinfer.aot",
        imports="",
        load="flashinfer.aot.gen_cascade_module().build_and_load()",
    )
    command = Command([toolchain.locked_python(), "-Bc", code], folder, environment)
    yield from _time("FlashInfer", command, once)


def _ours(folder: Path, corpus: Corpus, package: str, kernel: str, uses: str, once: bool) -> Loads:
    """From the library wheel alone."""
    builder = Cubinet(folder / "library", corpus)
    try:
        builder.new_runner()
        builder.bazel("build", "//:wheels", "--output_groups=library").run()
        (path,) = builder.corpus.root.glob("bazel-bin/wheels/library/*.whl")
        with ZipFile(path) as wheel:
            wheel.extractall(folder / "site")
    finally:
        builder.stop()
    environment = {
        "CUBINET_DEVICE_ARCH": "9.0",
        "CUBINET_JIT_TOOLKIT": "locked",
        "PYTHONPATH": f"{folder / 'site'}:{toolchain.CHECKOUT / 'python'}",
    }
    load = f"cubinet.Library({package!r}).load({kernel!r})"
    code = _TIMED.format(before=uses, imports="import cubinet", load=load)
    yield from _time("cubinet", Command([sys.executable, "-c", code], folder, environment), once)


def _time(name: str, command: Command, once: bool) -> Loads:
    with tempfile.TemporaryDirectory(dir=command.folder) as home:
        environment = {**command.environment, "HOME": home, "CUBINET_CACHE_DIR": f"{home}/store"}

        def sample(scenario: str) -> Sample:
            if scenario == "first-load":
                shutil.rmtree(home)
                toolchain.new_store(Path(home, "store"))
            output = Command(command.words, command.folder, environment).run()
            return Sample(seconds=float(output.split()[-1 if scenario == "bare-load" else -2]))

        for scenario in TITLES:
            samples = [sample(scenario)]
            more = 0 if once else runs(samples[0].seconds) - 1
            yield scenario, name, samples + [sample(scenario) for _ in range(more)]
