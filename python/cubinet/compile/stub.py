"""The stub: the code from cicc with which the host object launches and registers kernels."""

from __future__ import annotations

import re

_MARKER = re.compile(r'^#(line)? \d+( ".*)?\n', re.MULTILINE)
_TEMPORARY = re.compile(r"\b__T\d+\b")
_ENTRY = re.compile(r"(__cudaRegisterEntry\([^;]*?, )([\w$]+), (?:\(-?\d+\)|-?\d+)\);")
_VARIABLE = re.compile(r"__cudaRegister\w+\(\w+, __(?:shadow|text|surf)_var\(([\w$]+),")


def normalize(stub: str) -> str:
    """Removes what differs between gencodes and has no effect, so the host object stays cached."""
    numbers: dict[str, str] = {}
    stub = _MARKER.sub("", stub)
    stub = _TEMPORARY.sub(lambda match: numbers.setdefault(match[0], f"__T{len(numbers)}"), stub)
    # The last argument is the launch bound, which the macro ignores.
    return _ENTRY.sub(r"\1\2, (-1));", stub)


def registered(stub: str) -> set[str]:
    """The device names of the kernels and variables that a stub registers."""
    return {name for _, name in _ENTRY.findall(stub)} | set(_VARIABLE.findall(stub))


def fatbin_reference(symbol: str, relocatable_id: str | None) -> str:
    """Stands in for the file in which nvcc embeds the fatbin."""
    wrapper = "static const __fatBinC_Wrapper_t __fatDeviceText"
    if relocatable_id:
        wrapper = f"extern const __fatBinC_Wrapper_t __fatbinwrap{relocatable_id}"
    return f"""\
#include "fatbinary_section.h"
extern "C" {{
extern __attribute__((visibility("hidden"))) const unsigned long long {symbol}[];
{wrapper}
    __attribute__((aligned(8), section(FATBIN_CONTROL_SECTION_NAME))) =
        {{FATBINC_MAGIC, FATBINC_VERSION, {symbol}, 0}};
}}
"""
