"""Turns the parameters that a caller passes into the ones that a kernel declares."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from cubinet.core.errors import InputError
from cubinet.core.keys import Params, Value
from cubinet.core.manifest import Kernel

_DTYPES = (
    "f16 fp16 float16 half",
    "bf16 bfloat16",
    "f32 fp32 float32 float",
    "f64 fp64 float64 double",
    "e4m3 f8_e4m3 f8e4m3 fp8_e4m3 float8_e4m3fn",
    "e5m2 f8_e5m2 f8e5m2 fp8_e5m2 float8_e5m2",
    *(f"i{bits} int{bits}" for bits in (8, 16, 32, 64)),
    *(f"u{bits} uint{bits}" for bits in (8, 16, 32, 64)),
)
_SYNONYMS = {name: names for names in _DTYPES for name in names.split()}


def declared(kernel: Kernel, given: Mapping[str, object]) -> dict[str, Value]:
    """Every parameter with its declared value. One that has a single value may be left out."""
    for name in given:
        if name not in kernel.params:
            valid = ", ".join(kernel.params) or "none"
            raise InputError(f"{kernel.kernel} has no parameter {name!r}; its parameters: {valid}")
    params = {}
    for name, values in kernel.params.items():
        matches = _matches(given[name], values) if name in given else values
        if len(matches) != 1:
            passed = f"; got {given[name]!r}" if name in given else ""
            valid = ", ".join(map(repr, values))
            raise InputError(f"{kernel.kernel} needs {name} to be one of {valid}{passed}")
        params[name] = matches[0]
    if excluded(kernel, params):
        left_out = "; ".join(label("", values).strip("()") for values in kernel.exclude)
        raise InputError(f"{label(kernel.kernel, params)} is no variant; it excludes {left_out}")
    return params


def variants(kernel: Kernel) -> Iterator[dict[str, Value]]:
    """The parameters of each variant of a kernel."""
    for values in itertools.product(*kernel.params.values()):
        if not excluded(kernel, params := dict(zip(kernel.params, values, strict=True))):
            yield params


def label(kernel: str, params: Params) -> str:
    """A variant's name for people: `decode(dtype=bf16, head_dim=128)`."""
    inner = ", ".join(f"{name}={value}" for name, value in params.items())
    return f"{kernel}({inner})" if inner else kernel


def excluded(kernel: Kernel, params: Params) -> bool:
    return any(values.items() <= params.items() for values in kernel.exclude)


def _matches(given: object, values: list[Value]) -> list[Value]:
    if exact := [value for value in values if type(value) is type(given) and value == given]:
        return exact[:1]
    meaning = _meaning(given)
    # 0 and 1 may stand for a boolean. True for a number is more likely a slip.
    return [
        value
        for value in values
        if meaning == _meaning(value) or (isinstance(value, bool) and meaning == value)
    ]


def _meaning(value: object) -> str | float:
    """What is left of a value without its spelling. Text covers torch's and numpy's types."""
    text = str(value).strip().lower().removeprefix("torch.")
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _SYNONYMS.get(text, text)
