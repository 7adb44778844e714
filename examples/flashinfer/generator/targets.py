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


def join(name: str, by_arch: dict[str, Module], every_arch: list[str]) -> dict[str, Attributes]:
    """One target for each distinct form that a module has, by the target's name."""
    forms: dict[str, dict[str, str]] = {}
    for arch, module in by_arch.items():
        forms.setdefault(repr(module.attributes), {})[arch] = module.gencode
    targets = {}
    for gencodes in forms.values():
        first = next(iter(gencodes))
        attributes = _selection(gencodes, every_arch) | by_arch[first].attributes
        if len(forms) == 1:
            targets[name] = attributes
        else:
            targets[f"{name}.sm{first.replace('.', '')}"] = {"installed_name": name} | attributes
    return targets


def _selection(gencodes: dict[str, str], every_arch: list[str]) -> Attributes:
    """The attributes with which exactly these architectures get a module, each by its gencode."""
    support = sorted(set(gencodes.values()), key=lambda g: (float(g.rstrip("af")), g))
    served = {arch: gencode for arch, gencode in gencodes.items() if gencode != arch}
    # `10.0f` in `archs` admits its whole family, for which FlashInfer may have other specs.
    wide = {g.partition(".")[0] for g in support if g.endswith("f") or g not in gencodes}
    served |= {a: "" for a in every_arch if a not in gencodes and a.partition(".")[0] in wide}
    bound = [f"<={support[-1][:-1]}"] if support[-1].endswith("f") else []
    return {"archs": "; ".join(support + bound)} | ({"gencodes": served} if served else {})


def build_file(cuda: str, library: Attributes, modules: dict[str, Attributes]) -> str:
    error = f"these targets are for CUDA {cuda}; change CUDA_LOCK in MODULE.bazel"
    rules = [_START.format(cuda=cuda, error=error), _rule("cuda_library", "any_headers", library)]
    fixed = {"binding": "tvm_ffi", "deps": [":headers"]}
    rules += [_rule("cuda_module", name, each | fixed) for name, each in modules.items()]
    return "\n".join(rules)


def _rule(kind: str, name: str, attributes: Attributes) -> str:
    lines = (f"    {key} = {value!r},\n" for key, value in ({"name": name} | attributes).items())
    return f"{kind}(\n{''.join(lines)})\n"
