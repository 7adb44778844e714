"""The stub: the code from cicc with which the host object launches and registers kernels."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_MARKER = re.compile(r'^#(line)? \d+( ".*)?\n', re.MULTILINE)
_TEMPORARY = re.compile(r"\b__T\d+\b")
_ENTRY = re.compile(r"(__cudaRegisterEntry\(\w+, ([^;]*?), )([\w$]+), (?:\(-?\d+\)|-?\d+)\);")
_VARIABLE = re.compile(
    r"__cudaRegister\w+\(\w+, __(?:shadow|text|surf)_var\(([\w$]+),([^;]*?)\)((?:, \w+)*)\);"
)
_PTX_ENTRY = re.compile(r"\.entry ([\w$]+)\s*\(([^)]*)\)")
_PTX_PARAMETER = re.compile(r"\.param.*? \.[a-z]+(\d+)\b.*?(?:\[(\d+)\])?,?$", re.MULTILINE)
_SIZES = "\n// The bytes of each kernel's parameters: "


class Variable(NamedTuple):
    identifier: str
    """Its name in the source, without namespaces and template arguments."""
    shape: str
    """Its size, and its kind of memory."""
    registration: str


def normalize(stub: str, ptx: str) -> str:
    """Removes what differs between gencodes and has no effect, so the host object stays cached.

    It adds the sizes of the parameters, which only the PTX has.
    """
    numbers: dict[str, str] = {}
    stub = _MARKER.sub("", stub)
    stub = _TEMPORARY.sub(lambda match: numbers.setdefault(match[0], f"__T{len(numbers)}"), stub)
    sizes = {
        name: [int(bits) // 8 * int(count or 1) for bits, count in _PTX_PARAMETER.findall(listed)]
        for name, listed in _PTX_ENTRY.findall(ptx)
    }
    # The last argument is the launch bound, which the macro ignores.
    return _ENTRY.sub(r"\1\3, (-1));", stub) + f"{_SIZES}{json.dumps(sizes, sort_keys=True)}\n"


def kernels(stub: str) -> dict[str, str]:
    """The host's expression for each registered kernel, by its name on the device."""
    return {name: expression for _, expression, name in _ENTRY.findall(stub)}


def parameter_sizes(stub: str) -> dict[str, list[int]]:
    """By kernel. One that the flag `--entries` left out of the image is absent."""
    return dict(json.loads(stub.rpartition(_SIZES)[2]))


def variables(stub: str) -> dict[str, Variable]:
    """By their names on the device."""
    return {
        match[1]: Variable(
            re.findall(r"[\w$]+", match[2].partition("<")[0])[-1], match[3], match[0]
        )
        for match in _VARIABLE.finditer(stub)
    }


def registered(stub: str) -> set[str]:
    """The device names of the kernels and variables that a stub registers."""
    return {*kernels(stub), *variables(stub)}


def fatbin_reference(stub: str, symbol: str, module_id: str) -> str:
    """Stands in for the file in which nvcc embeds the fatbin."""
    wrapper = "static const __fatBinC_Wrapper_t __fatDeviceText"
    # Only a stub that awaits a device link has this.
    if "#define __NV_MODULE_ID " in stub:
        wrapper = f"extern const __fatBinC_Wrapper_t __fatbinwrap{module_id}"
    return f"""\
#include "fatbinary_section.h"
extern "C" {{
extern __attribute__((visibility("hidden"))) const unsigned long long {symbol}[];
{wrapper}
    __attribute__((aligned(8), section(FATBIN_CONTROL_SECTION_NAME))) =
        {{FATBINC_MAGIC, FATBINC_VERSION, {symbol}, 0}};
}}
"""
