"""Links a module on the full ATen API against torch's headers alone, with none of its libraries."""

from __future__ import annotations

import re

from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.toolchain import Toolchain

IMPORTS = r"_Z[A-Z]*(2at|3c10|5torch|6caffe2|8pybind11)|(_Z\d+)?THP|(aoti_)?torch_"
LIBRARY_CONSTRUCTOR = (
    "_ZN5torch7LibraryC1ENS0_4KindENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    "St8optionalIN3c1011DispatchKeyEEPKcj"
)

# gcc 13's <iostream> refers to this. From libstdc++.a it would bring a second std::cout along.
GLUE = "namespace std { void ios_base_library_init() {} }"


def libraries(work: Mirror, toolchain: Toolchain, binding: str, imports: list[str]) -> list[str]:
    """Link flags that make the module name torch's libraries, which `import torch` has loaded."""
    names = ["c10", "torch_cpu", *(["torch_python"] if binding == "pybind11" else [])]
    if any(re.search("cuda", symbol, re.IGNORECASE) for symbol in imports):
        names += ["c10_cuda", "torch_cuda"]
    empty = [toolchain.cxx, *toolchain.cxx_flags, "-shared", "-nostdlib", "-xc++", "/dev/null"]
    for name in names:
        work.run([*empty, f"-Wl,-soname,lib{name}.so", "-o", f"{WORK}/lib{name}.so"])
    # Streams and strings cross into torch, so both must use the process's libstdc++. The locked one
    # is as old as manylinux_2_28 allows, and the static one adds only what came later.
    shared = "_cubinet/libstdcxx/lib/libstdc++.so.6" if toolchain.hermetic else "-l:libstdc++.so.6"
    stubs = [f"{WORK}/lib{name}.so" for name in names]
    return ["-Wl,--no-as-needed", *stubs, shared, "-Wl,--as-needed"]
