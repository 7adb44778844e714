"""Collects what goes into a module, and runs the host linker."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from cubinet.compile import aten, flags, nvcc
from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.symbols import Symbols
from cubinet.compile.toolchain import Toolchain
from cubinet.core.recipe import Recipe

MODULE = f"{WORK}/module.so"
_GLUE = Path(__file__).parent / "glue"
# The folder of each library in NVIDIA's PyPI packages for CUDA 12. From 13 on they share one.
_NVIDIA = {"cublas": "cublas", "cublasLt": "cublas", "curand": "curand", "nvrtc": "cuda_nvrtc"}


@dataclass
class Linker:
    work: Mirror
    toolchain: Toolchain
    recipe: Recipe
    objects: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    glue: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    """For ld."""
    exports: list[str] = field(default_factory=list)

    def symbols(self, *arguments: str) -> Symbols:
        return Symbols.parse(self.work.run([self.toolchain.nm, "--portability", *arguments]))

    def bind(self, name: str) -> None:
        """Gives the module its entry points, under the name that it will have in a process."""
        symbols = self.symbols("--extern-only", *self.objects)
        binding, subject = self.recipe.binding, self.work.subject
        exports, imports = symbols.entry_points(self.recipe, subject), symbols.imports(self.recipe)
        self.glue.append(f'#define CUBINET_NAMESPACE "{name}"')
        if self.recipe.aten:
            self.glue.append(aten.GLUE)
            self.libraries += aten.libraries(self.work, self.toolchain, binding, imports)
        if binding == "torch" and self.recipe.aten:
            self.glue.append(f"#define CUBINET_REAL __real_{aten.LIBRARY_CONSTRUCTOR}")
            self.glue.append(f"#define CUBINET_WRAP __wrap_{aten.LIBRARY_CONSTRUCTOR}")
            self.glue.append((_GLUE / "aten.cc").read_text())
            self.options.append(f"--wrap={aten.LIBRARY_CONSTRUCTOR}")
        elif binding == "torch":
            shims = [f"X({shim})" for shim in imports if "_library_init_" not in shim]
            self.glue.append(f"#define CUBINET_SHIMS(X) {' '.join(shims)}")
            self.glue.append((_GLUE / "torch.cc").read_text())
            imports = []
        elif binding == "pybind11":
            self.glue.append((_GLUE / "pybind11.cc").read_text())
            self.options.append("--wrap=PyInterpreterState_GetDict")
            self.options.append(f"--defsym=PyInit_{name}={exports[0]}")
            imports += ["PyDict_GetItemString", "PyDict_SetItemString", "PyDict_New", "Py_DecRef"]
            exports = [f"PyInit_{name}"]
        self.exports += exports + symbols.matching(self.recipe.exports, subject)
        self.options += [f"--ignore-unresolved-symbol={symbol}" for symbol in imports]

    def run(self) -> str:
        """Writes `MODULE`, and returns the linker's warnings."""
        toolchain, units = self.toolchain, self.recipe.units
        self.work.write(f"{WORK}/glue.cc", "\n".join(self.glue) + "\n")
        self.work.write(f"{WORK}/exports", self._version_script())
        plan = nvcc.dry_run(self.work, toolchain, "none.cc", [], {})
        linkopts = flags.split(self.recipe.linkopts)
        options = [f"--version-script={WORK}/exports", "--no-undefined", "--gc-sections"]
        options += ["--as-needed", *self.options, *self._run_paths(linkopts)]
        if not any(flags.wants_debug_info(unit.copts, unit.host_copts) for unit in units):
            options.append("--strip-all")
        warnings = self.work.run(
            [
                *(
                    toolchain.cxx,
                    *toolchain.cxx_flags,
                    "-std=c++17",
                    "-shared",
                    "-O1",
                    "-o",
                    MODULE,
                ),
                *(f"-Wl,{option}" for option in options),
                *(f"{WORK}/glue.cc", *self.objects, *self.libraries),
                *shlex.split(plan.variables["LIBRARIES"]),
                *linkopts,
                # The shared libstdc++ would need a GLIBCXX past manylinux_2_28. The unwinder stays
                # shared, since exceptions cross into torch; -lgcc comes first for newer helpers.
                *("-lcudart_static", "-static-libstdc++", "-lgcc", "-ldl", "-lrt", "-pthread"),
            ]
        )
        if self.recipe.exports:
            self.symbols("--dynamic", MODULE).matching(self.recipe.exports, self.work.subject)
        return warnings

    def _version_script(self) -> str:
        """Without `local: *`, two variants share their templates' static variables."""
        names = "".join(f'"{name}";\n' for name in self.exports)
        return "{\n" + (f"global:\n{names}" if names else "") + "local: *;\n};\n"

    def _run_paths(self, linkopts: list[str]) -> list[str]:
        """Lets a module in site-packages find NVIDIA's packages, whoever loads it."""
        major = self.toolchain.version.partition(".")[0]
        names = re.findall(r"(?:^| )-l ?(\w+)", " ".join(linkopts))
        folders = {_NVIDIA[n] if major == "12" else f"cu{major}" for n in names if n in _NVIDIA}
        paths = [
            f"-rpath=$ORIGIN/{'../' * depth}nvidia/{folder}/lib"
            for folder in sorted(folders)
            for depth in range(1, 5)
        ]
        return ["--enable-new-dtags", *paths] if paths else []
