"""A library of any number of small modules, to show how the fixed costs grow."""

from __future__ import annotations

import random
from pathlib import Path

from benchmarks.sidebyside import targets
from benchmarks.sidebyside.corpus import LOAD, Corpus

# FlashInfer's include folder has 440 headers.
_HEADERS, _REACHED, _FUNCTIONS = 440, 30, 12
_KERNEL = """{includes}#include "op{n}.h"

__global__ void op{n}_kernel(float* data, int size) {{
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= size) return;
  float x = data[at];
{calls}  data[at] = x;
}}

int op{n}_launch(float* data, int size) {{
  op{n}_kernel<<<(size + 255) / 256, 256>>>(data, size);
  return cudaGetLastError();
}}
"""
_BINDING = """#include "op{n}.h"

extern "C" int op{n}(float* data, int size) {{ return size ? op{n}_launch(data, size) : 0; }}
"""


def library(root: Path, size: int, gencodes: list[str]) -> Corpus:
    choices = random.Random(0)
    files = {f"include/part{number}.cuh": _header(number) for number in range(_HEADERS)}
    headers = targets.rule_text("cuda_library", name="parts", hdrs=[*files], includes=["include"])
    rules = [LOAD, headers]
    for n in range(size):
        # The first header stays unreached.
        used = choices.sample(range(1, _HEADERS), _REACHED)
        own = {
            f"ops/op{n}.h": f"#pragma once\nint op{n}_launch(float* data, int size);\n",
            f"ops/op{n}_binding.cpp": _BINDING.format(n=n),
            f"ops/op{n}.cu": _KERNEL.format(
                n=n,
                includes="".join(f"#include <part{number}.cuh>\n" for number in used),
                calls="".join(f"  x = part{number}::step{n % _FUNCTIONS}(x);\n" for number in used),
            ),
        }
        files |= own
        module = {"name": f"op{n}", "srcs": [*own], "binding": "c", "deps": [":parts"]}
        rules.append(targets.rule_text("cuda_module", **module))
    wheels = {"package": "corpus", "version": "1", "kernels": [f"op{n}" for n in range(size)]}
    files["BUILD.bazel"] = "".join(rules) + targets.rule_text(
        "kernel_wheels", name="wheels", **wheels
    )
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Corpus(root, gencodes, "8.6", "ops/op0.cu", "ops/op0.h", "include/part0.cuh").prepare()


def _header(number: int) -> str:
    functions = "".join(
        f"template <class T> __device__ T step{k}(T x) {{ return x * x * T({number}) + T({k}); }}\n"
        for k in range(_FUNCTIONS)
    )
    return f"#pragma once\nnamespace part{number} {{\n{functions}}}\n"
