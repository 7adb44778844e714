"""Holds the host code to the images: all that it can launch or name is in each, at the same size.

The host object gets *marks*: static variables, each used only by the code that launches one
kernel. Where a source has a *gap* between its host code and its images, the linker's garbage
collection tells whether the module's entry points can reach that mark, or that device variable.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cubinet.vendors.cuda.compile import stub

REGISTRATION_SECTION = ".text.cubinet_registration"
_NO_IMAGE, _OTHER_SIZE = "cubinet_in_no_image", "cubinet_other_size"
# What cudafe++ leaves for each instance of a template that the stub does not specialize.
_NULL_LAUNCH = b"{ ::cudaLaunchKernel(0, 0, 0, 0, 0, 0);"
_LAUNCH = re.compile(r"__cudaLaunch\(\(\(char \*\)([^;]*)\)(?:, \w+)?\);")
_REGISTRATION = "static void __nv_cudaEntityRegisterCallback(void **)"
_MARK = re.compile(rf"(.*)::({_NO_IMAGE}|{_OTHER_SIZE})$")
_INSTANTIATE = (
    "Give every pass the same kernels, and move `#if __CUDA_ARCH__` and the macros of "
    "`gencode_copts` into their bodies; or narrow `archs`, or move the kernel to `arch_srcs`"
)
_SIZE = "Make the type the same in every pass, whatever `__CUDA_ARCH__` and `gencode_copts` say"


class Gap(NamedTuple):
    """A kernel or variable in which a source's images differ."""

    name: str
    """On the device."""
    symbol: str
    """A pattern for the demangled symbols whose use shows that the host needs it."""
    problem: str


def marked_translation(text: bytes) -> bytes:
    return text.replace(_NULL_LAUNCH, _NULL_LAUNCH + _suspect(_NO_IMAGE).encode())


def marked_stub(text: str, translation: bytes, module_id: str) -> str:
    """Also leaves out the variables that only the device passes declare."""
    names, sizes = _launched(text), stub.parameter_sizes(text)

    def mark(launch: re.Match[str]) -> str:
        name = names.get(launch[0], "")
        differs = [f"sizeof(__par{at}) != {size}" for at, size in enumerate(sizes.get(name, []))]
        check = f"if ({' || '.join(differs)}) {_suspect(_OTHER_SIZE)}" if differs else ""
        return f"{_mark(_launch_mark(module_id, name))}{check}{launch[0]}"

    for variable in stub.variables(text).values():
        if not re.search(rb"%b\b" % re.escape(variable.identifier.encode()), translation):
            text = text.replace(variable.registration, "")
    apart = f'{_REGISTRATION} __attribute__((noipa, section("{REGISTRATION_SECTION}")))'
    return _LAUNCH.sub(mark, text).replace(_REGISTRATION, apart)


def gaps(host_stub: str, stubs: Mapping[str, str], module_id: str) -> Iterator[Gap]:
    """`stubs` has that of each gencode."""
    sizes = {gencode: stub.parameter_sizes(text) for gencode, text in stubs.items()}
    # A kernel whose launch is not found has no mark, and counts as reached.
    symbols = dict.fromkeys(stub.kernels(host_stub), ".*")
    symbols |= {
        name: f".*::{_launch_mark(module_id, name)}" for name in _launched(host_stub).values()
    }
    for name in sorted({name for text in stubs.values() for name in stub.kernels(text)}):
        if problem := _difference({at: found.get(name) for at, found in sizes.items()}):
            # The host's own calls of a kernel that its stub lacks are undefined references.
            symbol = symbols.get(name, "")
            yield Gap(name, symbol, f"the host can launch the kernel {name}, which {problem}")
    variables = {gencode: stub.variables(text) for gencode, text in stubs.items()}
    for name, variable in sorted(
        {n: v for at in variables.values() for n, v in at.items()}.items()
    ):
        shapes = {
            at: found[name].shape if name in found else None for at, found in variables.items()
        }
        if problem := _difference(shapes):
            symbol = rf"([^(]*::|.*anonymous namespace\)::)?{re.escape(variable.identifier)}(<.*>)?"
            yield Gap(name, symbol, f"the host names {variable.identifier}, which {problem}")


def is_suspect(symbol: str) -> bool:
    """Whether a mangled symbol is a mark that the module must not reach."""
    return _NO_IMAGE in symbol or _OTHER_SIZE in symbol


def mark_problems(reached: list[str]) -> Iterator[str]:
    """`reached` has the demangled variables that the entry points reach."""
    for symbol in reached:
        if match := _MARK.search(symbol):
            kernel = match[1].replace("__wrapper__device_stub_", "")
            if match[2] == _NO_IMAGE:
                yield (
                    f"the host can launch {kernel}, which the device pass of the highest gencode "
                    f"does not instantiate. {_INSTANTIATE}"
                )
            else:
                kernel = kernel.replace("__device_stub_", "").partition("(")[0]
                yield (
                    f"the host can launch the kernel {kernel}, but a parameter of it has another "
                    f"size on the host than on the device. {_SIZE}"
                )


def is_needed(gap: Gap, reached: list[str], undefined: set[str]) -> bool:
    """`reached` is as for `mark_problems`, and `undefined` has what the module's objects lack."""
    if gap.symbol:
        return any(map(re.compile(gap.symbol).fullmatch, reached))
    return gap.name in undefined


def _launched(text: str) -> dict[str, str]:
    """The device name of the kernel in each launch statement of a stub."""
    names = {_squeezed(expression): name for name, expression in stub.kernels(text).items()}
    found = ((launch[0], _squeezed(launch[1])) for launch in _LAUNCH.finditer(text))
    return {launch: names[expression] for launch, expression in found if expression in names}


def _difference(by_gencode: Mapping[str, object]) -> str | None:
    if lacking := [gencode for gencode, value in by_gencode.items() if value is None]:
        return f"is not in the image of {', '.join(lacking)}. {_INSTANTIATE}"
    (first, expected), *others = by_gencode.items()
    if differing := [gencode for gencode, value in others if value != expected]:
        return f"has other sizes for {differing[0]} than for {first}. {_SIZE}"
    return None


def _mark(name: str) -> str:
    return f" {{ static volatile char {name}; (void)(char){name}; }} "


def _suspect(name: str) -> str:
    """gcc keeps a volatile variable even in dead code, and each would cost a trial link."""
    return f" {{ static char {name}; *(volatile char*)&{name} = 1; }} "


def _launch_mark(module_id: str, name: str) -> str:
    return f"cubinet_launch_{hashlib.sha256(f'{module_id} {name}'.encode()).hexdigest()[:16]}"


def _squeezed(text: str) -> str:
    return "".join(text.split())
