"""One unit, in one variant, set up in a mirror: what the per-source steps share.

Their arguments: `toolchain` and `unit` (the fields of those classes), `params`, `mounts` (each
mirror path with the folder that it stands for), `tree` (the scanned files), `sdk_includes` (the
binding's header folders), `arch_list` (the build's real targets, for `true_arch_list`), and
optionally the output `reads` (the preprocessor's dependency lists).
`arch_defines` lists those of the unit's that hold in this build.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from cubinet.compile import flags, identity, mirror, nvcc, params, reads
from cubinet.compile.toolchain import Toolchain
from cubinet.core import support
from cubinet.core.action import Arguments
from cubinet.core.errors import InputError
from cubinet.core.gencodes import Gencode, toolkit_targets
from cubinet.core.keys import Params
from cubinet.core.recipe import Unit

_GENERATED = "_cubinet/include"
# The macro that names Thrust's namespace in CCCL 2.8 (CUDA 12.9) fails on a longer list.
_LONGEST_ARCH_LIST = 15
_RAREST_ARCHS = (53, 62, 72, 101)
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
        if not self.unit.true_arch_list and ptx.arch not in self._arch_list():
            raise InputError(
                f"CCCL takes a list of at most {_LONGEST_ARCH_LIST} architectures, so that of "
                f"{self.unit.owner} lacks {ptx}. Narrow its `archs`, or set `true_arch_list = True`"
            )
        lists = [copts for to, copts in self.unit.gencode_copts if support.admits(to, ptx.target)]
        return self.plan({image: ptx}, [flag for copts in lists for flag in copts])

    def plan(
        self, images: Mapping[Gencode, Gencode] | None = None, copts: Sequence[str] = ()
    ) -> nvcc.Plan:
        """nvcc's commands, made independent of this machine and of the other gencodes."""
        images = images or {self.admitted[0]: self.admitted[0]}
        words = flags.for_nvcc([*self.unit.copts, *copts], self.unit.host_copts, self.unit.aten)
        plan = nvcc.dry_run(self.mirror, self.toolchain, self.unit.source, words, images)
        for step, command in plan.commands.items():
            command[:] = [self._fixed(word) for word in command if word != "--gen_module_id_file"]
            if "--orig_src_path_name" in command:
                command[command.index("--orig_src_path_name") + 1] = self.unit.source
            if "--module_id_file_name" in command:
                self.mirror.write(nvcc.option(command, "--module_id_file_name"), self.module_id)
            if step.endswith("preprocess") or (step == "host-compile" and not self.unit.is_cuda):
                # Straight to gcc, since nvcc would split them at commas.
                command[1:1] = self._preprocessor_flags()
        return plan

    def read_source(self, command: nvcc.Command) -> str:
        """Runs the command that reads the user's files, and checks which files those were."""
        listing = f"{mirror.WORK}/reads.d"
        output = self.mirror.run([*command, "-MD", "-MF", listing, "-MT", "reads"])
        paths = reads.parse(self.mirror / listing)
        if "reads" in self.arguments:
            with (
                open(self.mirror / listing, "rb") as new,
                open(self.arguments["reads"], "ab") as to,
            ):
                to.write(new.read())
        if self.toolchain.hermetic:
            reads.refuse_undeclared(self.mirror, paths)
        if not self.unit.true_arch_list:
            reads.refuse_arch_list(self.mirror, self.unit, paths)
        return output

    def _fixed(self, word: str) -> str:
        if not word.startswith("-D__CUDA_ARCH_LIST__="):
            return word
        # CUB and Thrust name their namespaces after this list.
        return f"-D__CUDA_ARCH_LIST__={','.join(str(arch * 10) for arch in self._arch_list())}"

    def _arch_list(self) -> list[int]:
        if self.unit.true_arch_list:
            return sorted({Gencode.from_name(name).arch for name in self.arguments["arch_list"]})
        archs = {gencode.arch for gencode in self.admitted}
        rare = [arch for arch in _RAREST_ARCHS if arch in archs]
        return sorted(archs - set(rare[: max(0, len(archs) - _LONGEST_ARCH_LIST)]))

    def _preprocessor_flags(self) -> list[str]:
        unit = self.unit
        system = [*unit.system_includes, *self.arguments.get("sdk_includes", [])]
        own = _ATEN_DEFINES if unit.aten else BINDING_DEFINES.get(unit.binding, [])
        defines = own + unit.defines
        return [
            *(f"-D{define}" for define in defines + self.arguments.get("arch_defines", [])),
            *(f"-iquote{folder}" for folder in unit.quote_includes),
            *(f"-I{folder}" for folder in [_GENERATED, *unit.includes]),
            *(f"-isystem{folder}" for folder in system),
        ]


@contextmanager
def enter(arguments: Arguments, what: str) -> Iterator[Job]:
    """`what` is the gencode or pass that errors name."""
    toolchain = Toolchain(**arguments["toolchain"])
    unit = Unit(**arguments["unit"])
    values = arguments.get("params", {})
    subject = f"{unit.source} [{' '.join(filter(None, [what, params.describe(values)]))}]"
    with mirror.enter(arguments["mounts"], subject, toolchain.host_path) as folder:
        if "tree" in arguments:
            folder.copy_tree(arguments["tree"])
            # `#include "../x.h"` needs the folder that it starts from, even an empty one.
            for include in [*unit.includes, *unit.system_includes]:
                if not any(f"{include}/".startswith(f"{at}/") for at in folder.mounts):
                    os.makedirs(folder / include, exist_ok=True)
            if unit.parametric:
                folder.write(f"{_GENERATED}/cubinet/params.h", params.header(values, unit.types))
        yield Job(arguments, toolchain, unit, values, folder)
