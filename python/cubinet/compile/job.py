"""One unit, in one variant, set up in a mirror: what the per-source steps share.

Their arguments: `toolchain` and `unit` (the fields of those classes), `params`, `mounts` (each
mirror path with the folder that it stands for), `tree` (the scanned files), `sdk_includes` (the
binding's header folders), `arch_list` (the build's real targets, for `true_arch_list`), and
optionally `build_archs` (see `arch_list.fixed`) and the output `reads` (the files that were read).
`arch_defines` lists those of the unit's that hold in this build.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from cubinet.compile import arch_list, flags, identity, mirror, nvcc, params, reads
from cubinet.compile.toolchain import Toolchain
from cubinet.core import support
from cubinet.core.action import Arguments
from cubinet.core.errors import InputError
from cubinet.core.gencodes import Gencode, toolkit_targets
from cubinet.core.keys import Params
from cubinet.core.recipe import Unit

_GENERATED = "_cubinet/include"
# They come before the user's flags, which may undo them.
_HOST_DEFAULTS = [
    # Two variants would otherwise share each exported static member of a template.
    "-fno-gnu-unique",
    # For the checks in `launches`.
    *("-ffunction-sections", "-fdata-sections"),
    # With -flto, the link still needs to see the symbols, and the assembler's reads are checked.
    "-ffat-lto-objects",
]
BINDING_DEFINES = {
    # Without USE_CUDA the headers do not declare the shims for streams and guards.
    "torch": ["USE_CUDA", "TORCH_TARGET_VERSION=0x020a000000000000"],
    "pybind11": ["TORCH_EXTENSION_NAME=cubinet_module"],
}
# What torch.utils.cpp_extension passes, and so what ATen extensions are written for.
_ATEN_DEFINES = [
    *("TORCH_API_INCLUDE_EXTENSION_H", "TORCH_EXTENSION_NAME=cubinet_module"),
    *("__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF_CONVERSIONS__"),
    *("__CUDA_NO_HALF2_OPERATORS__", "__CUDA_NO_BFLOAT16_CONVERSIONS__"),
]


@dataclass(frozen=True)
class Job:
    arguments: Arguments
    toolchain: Toolchain
    unit: Unit
    params: Params
    mirror: mirror.Mirror

    @property
    def module_id(self) -> str:
        return identity.module_id(self.unit, self.params)

    @property
    def targets(self) -> list[str]:
        """All that the toolkit compiles for."""
        return toolkit_targets(self.toolchain.version, self.mirror / self.toolchain.nvcc)

    @property
    def admitted(self) -> list[Gencode]:
        """The toolkit's PTX targets that the unit supports, whichever the build asks for."""
        targets = [target for target in self.targets if support.admits(self.unit.supports, target)]
        if not targets:
            raise InputError(
                f"CUDA {self.toolchain.version} has no architecture that the `archs` of "
                f"{self.unit.owner} admits; use another toolkit"
            )
        return [Gencode.from_name(f"compute_{target}") for target in targets]

    def device_plan(self, image: Gencode, ptx: Gencode) -> nvcc.Plan:
        """The plan for one image, with the flags of its gencode."""
        lists = [copts for to, copts in self.unit.gencode_copts if support.admits(to, ptx.target)]
        return self.plan({image: ptx}, [flag for copts in lists for flag in copts])

    def plan(
        self, images: Mapping[Gencode, Gencode] | None = None, copts: Sequence[str] = ()
    ) -> nvcc.Plan:
        """nvcc's commands, made independent of this machine and of the other gencodes."""
        images = images or {self.admitted[0]: self.admitted[0]}
        unit = self.unit
        # A leading ./ would show in diagnostics, but a leading - would make the name a flag.
        source = f"./{unit.source}" if unit.source.startswith("-") else unit.source
        words = [*flags.for_compile(unit, copts), "-c", source, "-o", nvcc.OBJECT]
        plan = nvcc.dry_run(self.mirror, self.toolchain, words, images)
        for step, command in plan.commands:
            command[:] = [self._fixed(word) for word in command if word != "--gen_module_id_file"]
            if "--orig_src_path_name" in command:
                command[command.index("--orig_src_path_name") + 1] = unit.source
            if "--module_id_file_name" in command:
                self.mirror.write(nvcc.option(command, "--module_id_file_name"), self.module_id)
            if step.endswith(("-preprocess", "-compile")):
                command[1:1] = self._gcc_flags(step)
                if unit.language.startswith("assembler"):
                    command[command.index("-x") + 1] = unit.language
        return plan

    def read_source(self, command: nvcc.Command) -> str:
        """Runs a gcc command that reads the user's files, and checks which files those were."""
        output, paths = reads.of_compile(self.mirror, command)
        if "reads" in self.arguments:
            reads.record(self.arguments["reads"], paths)
        if self.toolchain.hermetic:
            reads.refuse_undeclared(self.mirror, paths)
        if not self.unit.true_arch_list:
            arch_list.refuse_readers(self.mirror, self.unit, paths)
        return output

    def _fixed(self, word: str) -> str:
        start = f"-D{arch_list.MACRO}="
        if not word.startswith(start):
            return word
        return start + ",".join(str(arch * 10) for arch in self._arch_list())

    def _arch_list(self) -> list[int]:
        if self.unit.true_arch_list:
            return sorted(_archs(self.arguments["arch_list"]))
        toolkit = _archs(f"compute_{t}" for t in self.targets)
        return arch_list.fixed(toolkit, _archs(self.arguments.get("build_archs", [])))

    def _gcc_flags(self, step: str) -> list[str]:
        """They go straight to gcc, since nvcc would split them at commas."""
        unit = self.unit
        words = flags.optimization(unit)
        if step == "host-compile":
            words += [*_HOST_DEFAULTS, f"-frandom-seed={self.module_id}"]
        # The host compile of a CUDA source gets C++ whose macros are expanded already.
        if step != "host-compile" or not unit.is_cuda:
            own = _ATEN_DEFINES if unit.aten else BINDING_DEFINES.get(unit.binding, [])
            defines = own + unit.defines + sorted(self.arguments.get("arch_defines", []))
            words += [f"-D{define}" for define in defines]
        system = [*unit.system_includes, *self.arguments.get("sdk_includes", [])]
        return [
            *words,
            *(f"-iquote{folder}" for folder in unit.quote_includes),
            *(f"-I{folder}" for folder in [_GENERATED, *unit.includes]),
            *(f"-isystem{folder}" for folder in system),
        ]


def _archs(gencodes: Iterable[str]) -> set[int]:
    return {Gencode.from_name(name).arch for name in gencodes}


def _check_arch_defines(unit: Unit) -> None:
    """A wheel for both gencodes would get one value, and the JIT for either its own."""
    first: dict[str, str] = {}
    for define in sorted(unit.arch_defines):
        if (other := first.setdefault(re.split(r"[=(]", define)[0], define)) != define:
            raise InputError(
                f"the `arch_defines` of {unit.owner} have both {other} and {define}, and a source "
                "gets one value for all its gencodes. Keep one, or choose by `__CUDA_ARCH__` "
                "within the kernel"
            )


@contextmanager
def enter(arguments: Arguments, what: str) -> Iterator[Job]:
    """`what` is the gencode or pass that errors name."""
    toolchain = Toolchain(**arguments["toolchain"])
    unit = Unit(**arguments["unit"])
    _check_arch_defines(unit)
    values = arguments.get("params", {})
    subject = f"{unit.source} [{' '.join(filter(None, [what, params.describe(values)]))}]"
    with mirror.enter(arguments["mounts"], subject, toolchain.host_path) as folder:
        if "tree" in arguments:
            folder.copy_tree(arguments["tree"])
            if unit.parametric:
                folder.write(f"{_GENERATED}/cubinet/params.h", params.header(values, unit.types))
        yield Job(arguments, toolchain, unit, values, folder)
