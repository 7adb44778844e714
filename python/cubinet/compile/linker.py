"""Collects what goes into a module, and runs the host linker."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from cubinet.compile import aten, commands, flags, namespaces, nvcc, reads
from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.symbols import Symbols
from cubinet.compile.toolchain import Toolchain
from cubinet.core.recipe import Recipe

MODULE = f"{WORK}/module.so"
_INPUTS = f"{WORK}/inputs.o"
_GLUE = Path(__file__).parent / "glue"
# The folder of each library in NVIDIA's PyPI packages for CUDA 12. From 13 on they share one.
_NVIDIA = {
    "cublas": "cublas",
    "cublasLt": "cublas",
    "cudart": "cuda_runtime",
    "curand": "curand",
    "nvrtc": "cuda_nvrtc",
}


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

    def bind(self, name: str, symbols: Symbols, archived: Symbols) -> None:
        """Gives the module its entry points, under the name that it will have in a process.

        `symbols` are those of the objects, and `archived` those of the static libraries.
        """
        binding, subject = self.recipe.binding, self.work.subject
        exports = symbols.entry_points(self.recipe, subject)
        imports = (symbols | archived).imports(self.recipe)
        self.glue.append(f'#define CUBINET_NAMESPACE "{name}"')
        if self.recipe.aten:
            self.glue.append(aten.GLUE)
            self.libraries += aten.libraries(self.work, self.toolchain, binding, imports)
        if binding == "torch":
            own = namespaces.only([*symbols.defined, *symbols.local], subject)
            stable = [shim for shim in imports if re.match("(aoti_)?torch_", shim)]
            shims = [f"X({shim})" for shim in stable if "_library_init_" not in shim]
            self.glue.append(f'#define CUBINET_SOURCE_NAMESPACE "{own}"')
            self.glue.append(f"#define CUBINET_SHIMS(X) {' '.join(shims)}")
            self.glue.append((_GLUE / "torch.cc").read_text())
            imports = [symbol for symbol in imports if symbol not in stable]
        if binding == "torch" and aten.LIBRARY_CONSTRUCTOR in imports:
            self.glue.append(f"#define CUBINET_REAL __real_{aten.LIBRARY_CONSTRUCTOR}")
            self.glue.append(f"#define CUBINET_WRAP __wrap_{aten.LIBRARY_CONSTRUCTOR}")
            self.glue.append((_GLUE / "aten.cc").read_text())
            self.options.append(f"--wrap={aten.LIBRARY_CONSTRUCTOR}")
        if binding == "pybind11":
            self.glue.append((_GLUE / "pybind11.cc").read_text())
            self.options.append("--wrap=PyInterpreterState_GetDict")
            self.options.append(f"--defsym=PyInit_{name}={exports[0]}")
            imports += ["PyDict_GetItemString", "PyDict_SetItemString", "PyDict_New", "Py_DecRef"]
            exports = [f"PyInit_{name}"]
        asked = (symbols | archived).matching(self.recipe.exports, subject)
        self.exports += exports + asked
        self.options += [f"--undefined={symbol}" for symbol in asked if symbol in archived.defined]
        self.options += [f"--ignore-unresolved-symbol={symbol}" for symbol in imports]

    def command(self) -> nvcc.Command:
        """Compiles the glue, and gives nvcc's command that writes `MODULE`, with our additions."""
        work, toolchain = self.work, self.toolchain
        work.write(f"{WORK}/glue.cc", "\n".join(self.glue) + "\n")
        glue = ["-std=c++17", "-O1", "-c", f"{WORK}/glue.cc", "-o", f"{WORK}/glue.o"]
        work.run([toolchain.cxx, *toolchain.cxx_flags, *glue])
        work.write(f"{WORK}/exports", self._version_script())
        linkopts = flags.split(self.recipe.linkopts)
        if toolchain.hermetic:
            commands.check([toolchain.cxx, *linkopts], work.subject)
        arguments = ["--shared", "--no-device-link", _INPUTS, "-o", MODULE]
        plan = nvcc.dry_run(work, toolchain, flags.for_link(self.recipe.units) + arguments, {})
        inputs = [f"{WORK}/glue.o", *self.objects, *self.libraries, *linkopts]
        cxx, *theirs = nvcc.replaced(plan["host-link"], _INPUTS, inputs)
        # The module's references to what it exports must not find another variant's.
        options = [f"--version-script={WORK}/exports", "-Bsymbolic", "--no-undefined"]
        options += ["--gc-sections", "--as-needed", *self.options, *self._run_paths(theirs)]
        levels = [word for word in theirs if re.fullmatch(r"-g(gdb|dwarf)?-?\d?", word)]
        if not levels or levels[-1] == "-g0":
            options.append("--strip-all")
        # The shared libstdc++ would need a GLIBCXX past manylinux_2_28. The unwinder stays shared,
        # since exceptions cross into torch; -lgcc comes first for newer helpers.
        runtime = ["-static-libstdc++", "-lgcc", "-ldl", "-lrt", "-pthread"]
        return [cxx, *(f"-Wl,{option}" for option in options), *theirs, *runtime]

    def run(self, command: nvcc.Command) -> tuple[str, list[str]]:
        """Returns the linker's warnings, and the files that it read."""
        warnings, paths = reads.of_link(self.work, command)
        if self.toolchain.hermetic:
            reads.refuse_undeclared(self.work, paths)
        if self.exports:
            self.symbols("--dynamic", MODULE).check_visible(self.recipe, self.work.subject)
        return warnings, paths

    def _version_script(self) -> str:
        """Without `local: *`, two variants share their templates' static variables."""
        names = "".join(f'"{name}";\n' for name in self.exports)
        return "{\n" + (f"global:\n{names}" if names else "") + "local: *;\n};\n"

    def _run_paths(self, command: list[str]) -> list[str]:
        """Lets a module in site-packages find NVIDIA's packages, whoever loads it."""
        major = self.toolchain.version.partition(".")[0]
        names = re.findall(r"[ ,]-l[ :]?(?:lib)?(\w+)", " ".join(command))
        folders = {_NVIDIA[n] if major == "12" else f"cu{major}" for n in names if n in _NVIDIA}
        paths = [
            f"-rpath=$ORIGIN/{'../' * depth}nvidia/{folder}/lib"
            for folder in sorted(folders)
            for depth in range(1, 5)
        ]
        return ["--enable-new-dtags", *paths] if paths else []
