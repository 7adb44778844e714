"""Turns the parameters that a caller passes into the ones that a kernel declares."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from cubinet.core.errors import InputError
from cubinet.core.keys import Params, Value
from cubinet.core.manifest import Kernel

_VALUES_SHOWN = 100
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
    """Converts a caller's values to declared ones. A parameter with one value may be left out."""
    _check_names(kernel, given)
    params = {name: _value(kernel, name, given) for name in kernel.params}
    if excluded(kernel, params):
        left_out = "; ".join(label("", values).strip("()") for values in kernel.exclude)
        raise InputError(f"{label(kernel.kernel, params)} is no variant; it excludes {left_out}")
    return params


def variants(kernel: Kernel) -> Iterator[dict[str, Value]]:
    """The parameters of each variant. It skips excluded combinations without enumerating them."""
    if not count(kernel):
        return
    if not kernel.exclude:
        for values in itertools.product(*kernel.params.values()):
            yield dict(zip(kernel.params, values, strict=True))
        return
    name = next(iter(kernel.params))
    for value in kernel.params[name]:
        yield from ({name: value} | rest for rest in variants(_given(kernel, name, value)))


def count(kernel: Kernel) -> int:
    """How many variants a kernel has, without listing them."""
    if not all(kernel.exclude):
        return 0
    if not kernel.exclude:
        return math.prod(map(len, kernel.params.values()))
    name = next(iter(kernel.exclude[0]))
    mentioned = {_typed(values[name]) for values in kernel.exclude if name in values}
    named = [value for value in kernel.params[name] if _typed(value) in mentioned]
    others = [value for value in kernel.params[name] if _typed(value) not in mentioned]
    alike = len(others) * count(_given(kernel, name, others[0])) if others else 0
    return alike + sum(count(_given(kernel, name, value)) for value in named)


def among(kernel: Kernel, candidates: Iterable[Params]) -> list[dict[str, Value]]:
    """Keeps the candidates that are variants of the kernel. An older wheel may hold others."""
    valid = {name: {(type(v), v) for v in values} for name, values in kernel.params.items()}
    return [
        {name: params[name] for name in valid}
        for params in candidates
        if params.keys() == valid.keys()
        and all((type(value), value) in valid[name] for name, value in params.items())
        and not excluded(kernel, params)
    ]


def narrowed(kernel: Kernel, choices: Mapping[str, Iterable[object]]) -> Kernel:
    """The kernel with only some values of the parameters in `choices`."""
    _check_names(kernel, choices)
    values = dict(kernel.params)
    for name, given in choices.items():
        chosen = (_value(kernel, name, {name: each}) for each in given)
        values[name] = [*{_typed(value): value for value in chosen}.values()]
    return kernel._replace(params=values)


def _given(kernel: Kernel, name: str, value: Value) -> Kernel:
    """The kernel without the parameter `name`, and with the exclusions that apply to `value`."""
    exclude = [
        {other: each for other, each in values.items() if other != name}
        for values in kernel.exclude
        if _typed(values.get(name, value)) == _typed(value)
    ]
    rest = {other: values for other, values in kernel.params.items() if other != name}
    return kernel._replace(params=rest, exclude=exclude)


def _typed(value: Value) -> tuple[bool, Value]:
    """Makes True and 1 unequal, as they are in Starlark, where `exclude` was written."""
    return isinstance(value, bool), value


def label(kernel: str, params: Params) -> str:
    """A variant's name for people: `decode(dtype=bf16, head_dim=128)`."""
    inner = ", ".join(f"{name}={value}" for name, value in params.items())
    return f"{kernel}({inner})" if inner else kernel


def excluded(kernel: Kernel, params: Params) -> bool:
    return any(
        all(_typed(params[name]) == _typed(value) for name, value in values.items())
        for values in kernel.exclude
    )


def some(values: list[Value], spell: Callable[[Value], str] = str) -> str:
    """A parameter's values for people. A long list is cut short."""
    more = len(values) - _VALUES_SHOWN
    return ", ".join(map(spell, values[:_VALUES_SHOWN])) + f" and {more:,} more" * (more > 0)


def _check_names(kernel: Kernel, names: Iterable[str]) -> None:
    for name in names:
        if name not in kernel.params:
            valid = ", ".join(kernel.params) or "none"
            raise InputError(f"{kernel.kernel} has no parameter {name!r}; its parameters: {valid}")


def _value(kernel: Kernel, name: str, given: Mapping[str, object]) -> Value:
    values = kernel.params[name]
    matches = _matches(given[name], values) if name in given else values
    if len(matches) != 1:
        passed = f"; got {given[name]!r}" if name in given else ""
        raise InputError(f"{kernel.kernel} needs {name} to be one of {some(values, repr)}{passed}")
    return matches[0]


def _matches(given: object, values: list[Value]) -> list[Value]:
    if exact := [value for value in values if type(value) is type(given) and value == given]:
        return exact[:1]
    meaning = _meaning(given)
    # 0 and 1 match a declared boolean. True does not match a declared 1: that is likely a mistake.
    return [
        value
        for value in values
        if meaning == _meaning(value) or (isinstance(value, bool) and meaning == value)
    ]


def _meaning(value: object) -> str | float:
    """Gives all spellings of a value one form. torch's and numpy's types are read by their text."""
    text = str(value).strip().lower().removeprefix("torch.")
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _SYNONYMS.get(text, text)
