"""CudaLink: objects and fatbins to a module that needs no toolkit and shares no names.

Arguments: `toolchain`, `mounts`, `params`, `recipe` (its file), `objects` and `fatbins` (each in
the order of the recipe's units; "" for no fatbin), `output`, and optionally `library_folders`.
"""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from cubinet.compile import flags, identity, mirror, nvcc, params
from cubinet.compile.mirror import WORK
from cubinet.compile.symbols import Symbols
from cubinet.compile.toolchain import Toolchain
from cubinet.core import action, keys
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe

_GLUE = Path(__file__).parent.parent / "glue"
_MODULE = f"{WORK}/module.so"
# Past this, 32-bit relocations overflow, and the linker's message does not say why.
_LARGEST_MODULE = 1 << 31


def run(arguments: action.Arguments) -> None:
    toolchain = Toolchain(**arguments["toolchain"])
    recipe = Recipe.loads(Path(arguments["recipe"]).read_bytes())
    values = arguments.get("params", {})
    name = keys.namespace(keys.variant_key(recipe.key, values))
    subject = f"{recipe.units[0].owner} [{' '.join(['link', params.describe(values)]).strip()}]"
    _check_size(subject, recipe, arguments)
    with mirror.enter(arguments["mounts"], subject, toolchain.host_path) as work:
        objects, glue = [], [f'#define CUBINET_NAMESPACE "{name}"']
        for number, unit in enumerate(recipe.units):
            stem = f"{WORK}/{number}/{os.path.basename(unit.source)}"
            objects.append(work.link(f"{stem}.o", arguments["objects"][number]))
            if fatbin := arguments["fatbins"][number]:
                symbol = identity.fatbin_symbol(identity.module_id(unit, values))
                glue.append(_embed(symbol, work.link(f"{WORK}/{number}.fatbin", fatbin)))
        symbols = Symbols.parse(work.run([toolchain.nm, "-P", "--extern-only", *objects]))
        exports = symbols.entry_points(recipe, subject)
        options, imports = [], symbols.imports(recipe.binding)
        if recipe.binding == "torch":
            shims = [f"X({shim})" for shim in imports if "_library_init_" not in shim]
            glue += [f"#define CUBINET_SHIMS(X) {' '.join(shims)}"]
            glue += [(_GLUE / "torch.cc").read_text()]
            imports = []
        elif recipe.binding == "pybind11":
            glue += [(_GLUE / "pybind11.cc").read_text()]
            options += ["--wrap=PyInterpreterState_GetDict", f"--defsym=PyInit_{name}={exports[0]}"]
            imports += ["PyDict_GetItemString", "PyDict_SetItemString", "PyDict_New", "Py_DecRef"]
            exports = [f"PyInit_{name}"]
        exports += symbols.matching(recipe.exports, subject)
        options += [f"--ignore-unresolved-symbol={symbol}" for symbol in imports]
        if not any(flags.wants_debug_info(unit.copts, unit.host_copts) for unit in recipe.units):
            options.append("--strip-all")
        options += [f"-L{folder}" for folder in arguments.get("library_folders", [])]
        work.write(f"{WORK}/glue.cc", "\n".join(glue) + "\n")
        work.write(f"{WORK}/exports", _version_script(exports))
        sys.stderr.write(work.run(_command(work, toolchain, recipe, objects, options)))
        if recipe.exports:
            visible = Symbols.parse(work.run([toolchain.nm, "-P", "--dynamic", _MODULE]))
            visible.matching(recipe.exports, subject)
        work.take(_MODULE, arguments["output"])


def _command(
    work: mirror.Mirror, toolchain: Toolchain, recipe: Recipe, objects: list[str], ld: list[str]
) -> list[str]:
    folders = shlex.split(nvcc.dry_run(work, toolchain, "none.cc", [], {}).variables["LIBRARIES"])
    ld = [*ld, f"--version-script={WORK}/exports", "--no-undefined", "--gc-sections", "--as-needed"]
    return [
        *(toolchain.cxx, *toolchain.cxx_flags, "-shared", "-O1", "-o", _MODULE),
        *(f"-Wl,{option}" for option in ld),
        *(f"{WORK}/glue.cc", *objects, *folders, *flags.split(recipe.linkopts)),
        # The shared libstdc++ would need a GLIBCXX past manylinux_2_28. The unwinder stays
        # shared, since exceptions cross into torch; -lgcc comes first for the newer helpers.
        *("-lcudart_static", "-static-libstdc++", "-lgcc", "-ldl", "-lrt", "-pthread"),
    ]


def _embed(symbol: str, fatbin: str) -> str:
    lines = [
        *('.pushsection .nv_fatbin, \\"a\\"', ".balign 8", f".globl {symbol}", f".hidden {symbol}"),
        *(f"{symbol}:", f'.incbin \\"{fatbin}\\"', ".popsection"),
    ]
    return 'asm("' + "\\n".join(lines) + '");'


def _version_script(exports: list[str]) -> str:
    """Without `local: *`, two variants share their templates' static variables."""
    names = "".join(f'"{name}";\n' for name in exports)
    return "{\n" + (f"global:\n{names}" if names else "") + "local: *;\n};\n"


def _check_size(subject: str, recipe: Recipe, arguments: action.Arguments) -> None:
    parts = zip(recipe.units, arguments["objects"], arguments["fatbins"], strict=True)
    sizes = [(sum(os.path.getsize(f) for f in files if f), unit.source) for unit, *files in parts]
    if sum(size for size, _ in sizes) >= _LARGEST_MODULE:
        largest = ", ".join(f"{name} ({size >> 20} MiB)" for size, name in sorted(sizes)[:-6:-1])
        raise CubinetError(
            f"{subject}: the module would pass 2 GiB. Its largest parts: {largest}. Split the "
            'target, ask for fewer gencodes, or add "-Xfatbin -compress-all" to `copts`'
        )


if __name__ == "__main__":
    action.main(run)
