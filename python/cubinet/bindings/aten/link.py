"""Links a module against torch's headers alone. `import torch` has loaded the libraries."""

from cubinet.bindings.aten import LIBRARY_CONSTRUCTOR
from cubinet.bindings.link import Link


def bind(link: Link) -> None:
    # gcc 13's <iostream> refers to this. From libstdc++.a it would bring a second std::cout along.
    link.glue.append("namespace std { void ios_base_library_init() {} }")
    names = ["c10", "torch_cpu", *(["torch_python"] if link.binding == "pybind11" else [])]
    if any("cuda" in symbol.lower() for symbol in link.needed):
        names += ["c10_cuda", "torch_cuda"]
    # Streams and strings cross into torch, so both must use the process's libstdc++. The locked one
    # is as old as manylinux_2_28 allows, and the static one adds only what came later.
    shared = "_cubinet/libstdcxx/lib/libstdc++.so.6" if link.hermetic else "-l:libstdc++.so.6"
    stubs = [link.empty_library(f"lib{name}.so") for name in names]
    link.libraries += ["-Wl,--no-as-needed", *stubs, shared, "-Wl,--as-needed"]
    if link.binding == "torch" and LIBRARY_CONSTRUCTOR in link.needed and not link.import_name:
        link.glue.append(f"#define CUBINET_REAL __real_{LIBRARY_CONSTRUCTOR}")
        link.glue.append(f"#define CUBINET_WRAP __wrap_{LIBRARY_CONSTRUCTOR}")
        link.add_glue("aten")
        link.options.append(f"--wrap={LIBRARY_CONSTRUCTOR}")
