"""nvcc's commands for one job, made independent of this machine and of the other gencodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from cubinet.build import tools
from cubinet.build.job import Job, JobArguments
from cubinet.core.errors import InputError
from cubinet.vendors.cuda.compile import arch_list, flags, nvcc
from cubinet.vendors.cuda.graph import gencodes, support

# They come before the user's flags, which may undo them.
_HOST_DEFAULTS = [
    # Two variants would otherwise share each exported static member of a template.
    "-fno-gnu-unique",
    # For the checks in `launches`.
    *("-ffunction-sections", "-fdata-sections"),
    # With -flto, the link still needs to see the symbols, and the assembler's reads are checked.
    "-ffat-lto-objects",
]


@dataclass(frozen=True, kw_only=True)
class CudaArguments(JobArguments):
    TYPES: ClassVar[dict[str, tuple[str, str]]] = {
        "f16": ("__half", "cuda_fp16.h"),
        "bf16": ("__nv_bfloat16", "cuda_bf16.h"),
        "e4m3": ("__nv_fp8_e4m3", "cuda_fp8.h"),
        "e5m2": ("__nv_fp8_e5m2", "cuda_fp8.h"),
    }

    arch_list: list[int] = field(default_factory=list)
    """The compute capabilities for `__CUDA_ARCH_LIST__`."""


def admitted(job: Job) -> list[str]:
    """The toolkit's PTX gencodes that the unit supports, whichever the build asks for."""
    toolchain = job.arguments.toolchain
    if not (archs := [arch for arch in toolchain.archs if support.admits(job.unit.supports, arch)]):
        raise InputError(
            f"CUDA {toolchain.version} has no architecture that the `archs` of {job.unit.owner} "
            "admits; use another toolkit"
        )
    return list(map(gencodes.ptx, archs))


def device_plan(job: Job, gencode: str, ptx: str) -> nvcc.Plan:
    """The plan for one image, with the flags of its gencode."""
    arch = gencodes.arch_of(ptx)
    lists = [copts for archs, copts in job.unit.gencode_copts if support.admits(archs, arch)]
    return plan(job, {gencode: ptx}, [flag for copts in lists for flag in copts])


def plan(job: Job, images: Mapping[str, str] | None = None, copts: Sequence[str] = ()) -> nvcc.Plan:
    """`images` maps each gencode to that of its PTX. The host passes need none."""
    unit, arguments = job.unit, job.arguments
    images = images or {first: first for first in admitted(job)[:1]}
    as_given = arguments.toolchain.as_given
    words = ["-x", unit.language, *unit.copts] if as_given else flags.for_compile(unit, copts)
    found = nvcc.dry_compile(job.sandbox, arguments.toolchain, words, unit.source, images)
    listed = arguments.arch_list if isinstance(arguments, CudaArguments) else []
    for step, command in found.commands:
        command[:] = arch_list.replaced(command, listed)
        if "--gen_module_id_file" in command:
            command.remove("--gen_module_id_file")
        if "--orig_src_path_name" in command:
            command[command.index("--orig_src_path_name") + 1] = unit.source
        if step.endswith(("-preprocess", "-compile")):
            seed = [f"-frandom-seed={job.module_id}"] * (step == "host-compile")
            command[1:1] = seed + ([] if as_given else _gcc_flags(job, step))
            if unit.language.startswith("assembler"):
                command[command.index("-x") + 1] = unit.language
    return found


def reader(job: Job, copts: Sequence[str] = ()) -> tools.Command:
    """The command in which gcc reads the source for the host."""
    return plan(job, copts=copts)["host-compile" if job.unit.is_host else "host-preprocess"]


def read_source(job: Job, command: tools.Command) -> str:
    """Runs a gcc command that reads the user's files, and gives what it printed."""
    output, paths = job.read_source(command)
    if not job.unit.true_arch_list:
        arch_list.refuse_readers(job.sandbox, job.unit, paths)
    return output


def run_front_end(job: Job, command: tools.Command) -> str:
    """Runs cudafe++ or cicc, with our module id in place of one that depends on the path."""
    job.sandbox.write(tools.option(command, "--module_id_file_name"), job.module_id)
    return job.sandbox.run(command)


def _gcc_flags(job: Job, step: str) -> list[str]:
    """They go straight to gcc, since nvcc would split them at commas."""
    compiles = step == "host-compile"
    words = flags.optimization(job.unit) + (_HOST_DEFAULTS if compiles else [])
    # The host compile of a CUDA source gets C++ whose macros are expanded already.
    if not compiles or job.unit.is_host:
        words += job.define_flags()
    return words + job.include_flags()
