"""Joins the architectures' modules into targets, and writes those as Starlark."""

from __future__ import annotations

from translate import Attributes, Module

_START = """\
load("@cubinet//cuda_rules:defs.bzl", "cuda_library", "cuda_module")

package(default_visibility = ["//visibility:public"])

config_setting(name = "cuda_version", flag_values = {{"@cubinet//cuda_rules:cuda_version": {cuda!r}}})

# Specs depend on the toolkit, so these targets refuse another.
alias(name = "headers", actual = select({{":cuda_version": ":any_headers"}}, no_match_error = {error!r}))
"""  # noqa: E501


def join(name: str, by_arch: dict[str, Module]) -> dict[str, Attributes]:
    """One target for each distinct form that a module has, by the target's name."""
    forms: dict[str, list[str]] = {}
    for arch, module in by_arch.items():
        forms.setdefault(repr(module.attributes), []).append(arch)
    targets = {}
    for archs in forms.values():
        attributes = {"archs": _support(archs), **by_arch[archs[0]].attributes}
        if served := {a: by_arch[a].gencode for a in archs if by_arch[a].gencode != a}:
            attributes["gencodes"] = served
        if len(forms) == 1:
            targets[name] = attributes
        else:
            targets[f"{name}.sm{archs[0].replace('.', '')}"] = {"installed_name": name} | attributes
    return targets


def _support(archs: list[str]) -> str:
    """Alone, `12.0f` admits 12.1 too, for which FlashInfer has other specs."""
    bound = [f"<={archs[-1][:-1]}"] if archs[-1].endswith("f") else []
    return "; ".join(archs + bound)


def build_file(cuda: str, library: Attributes, modules: dict[str, Attributes]) -> str:
    error = f"these targets are for CUDA {cuda}; change CUDA_LOCK in MODULE.bazel"
    rules = [_START.format(cuda=cuda, error=error), _rule("cuda_library", "any_headers", library)]
    fixed = {"binding": "tvm_ffi", "deps": [":headers"]}
    rules += [_rule("cuda_module", name, each | fixed) for name, each in modules.items()]
    return "\n".join(rules)


def _rule(kind: str, name: str, attributes: Attributes) -> str:
    lines = (f"    {key} = {value!r},\n" for key, value in ({"name": name} | attributes).items())
    return f"{kind}(\n{''.join(lines)})\n"
