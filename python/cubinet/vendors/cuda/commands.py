"""What the command line, the launcher and the build backend ask of CUDA. It is a `Commands`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from cubinet import settings
from cubinet.core.errors import InputError
from cubinet.vendors.cuda import driver, serving
from cubinet.vendors.cuda.graph import gencode_list, gencodes

_NATIVE = re.compile(r"\bnative\b(\s*\+\s*ptx\b)?", re.IGNORECASE)
_ARCHS_FLAGS = ("cuda_archs", "@cubinet//cuda_rules:archs")


def read_list(text: str, toolkit: str | None) -> tuple[list[str], str]:
    """A list's gencodes, which the toolkit must have, and that toolkit's version."""
    cuda = "" if toolkit is None else gencode_list.parse_version(toolkit)
    if toolkit is not None and not cuda:
        raise InputError(f"{toolkit.strip()!r} is not a CUDA version; write it as 12.8 or 13.0")
    archs = gencodes.toolkit_archs(cuda) if cuda else []
    if cuda and gencodes.is_newer_than_table(cuda):
        # It may have any architecture that the table does not know.
        named = map(gencodes.arch_of, gencode_list.parse(_expanded(text)))
        archs = [*archs, *(arch for arch in named if arch not in gencodes.KNOWN_ARCHS)]
    return list(gencode_list.parse(_expanded(text), cuda, archs)), cuda


def replaced_flags(given: Mapping[str, str]) -> list[str]:
    """Bazel's flags that have `native` in them, with the GPUs' gencodes in its place."""
    lists = {flag: given[flag] for flag in _ARCHS_FLAGS if _NATIVE.search(given.get(flag, ""))}
    return [f"--{flag}={_expanded(text)}" for flag, text in lists.items()]


def pip_flags() -> list[str]:
    if not (text := settings.torch_cuda_arch_list()):
        return []
    try:
        gencode_list.parse(text := _expanded(text))
    except InputError as error:
        raise InputError(f"TORCH_CUDA_ARCH_LIST: {error}") from None
    return [f"--cuda_archs={text}"]


def lock_version(text: str) -> str:
    """Empty unless the text is a version. A lock takes the newest patch, so none can be named."""
    return gencode_list.parse_version(text) if text.count(".") < 2 else ""


def lock(version: str, cross: bool) -> list[str]:
    """The text of a toolkit's lock, and with `cross` that of the one for aarch64."""
    from cubinet.vendors.cuda import locking

    native = locking.cuda(version)
    return [native.dumps(), *([locking.cross_cuda(native).dumps()] if cross else [])]


def _expanded(text: str) -> str:
    return _NATIVE.sub(lambda match: _present(ptx=bool(match[1])), text)


def _present(*, ptx: bool) -> str:
    named = [gencode_list.parse_device(word) for word in settings.device_archs()]
    if not (found := sorted({*map(serving.number, named or [d for _, d in driver.gpus()])})):
        raise InputError(
            "`native` stands for the GPUs present, and none is visible; list the architectures, "
            'as in "8.0;9.0a", or set CUBINET_DEVICE_ARCH'
        )
    # The specific form, which exists from 9.0 on, also builds the kernels that need it.
    entries = [gencodes.dotted(number) + "a" * (number >= 90) for number in found]
    return ";".join(entries + [gencodes.ptx(str(found[-1]))] * ptx)
