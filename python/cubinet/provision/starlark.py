"""Writes the BUILD files and MODULE.bazel lines that go with new locks."""

from __future__ import annotations

import json

from cubinet.provision.package_locks import Package

_PUBLIC = '    visibility = ["//visibility:public"],\n'
CROSS_BUILD_FILE = f"""\
filegroup(
    name = "libs",
    srcs = glob(["files/lib/*"]),
{_PUBLIC})
"""


def build_file(name: str, package: Package, requires: dict[str, str], cross: bool) -> str:
    """The BUILD file of a locked package, with one `cuda_library`.

    With `cross`, aarch64 gets its own libraries but the same headers, so that a kernel has one key
    on both CPUs.
    """
    attributes = {"name": json.dumps(name)}
    if package.libraries:
        attributes["libs"] = 'glob(["files/lib/*"])'
    if cross:
        attributes["libs"] = (
            f'select({{\n        "@platforms//cpu:aarch64": ["@{name}_aarch64//:libs"],\n'
            f'        "//conditions:default": {attributes["libs"]},\n    }})'
        )
    if requires:
        attributes["requires"] = json.dumps(requires)
    if package.has_headers:
        attributes["system_includes"] = attributes["trees"] = '["files/include"]'
    lines = "".join(f"    {key} = {value},\n" for key, value in attributes.items())
    load = 'load("@cubinet//cuda_rules:defs.bzl", "cuda_library")'
    return f"{load}\n\ncuda_library(\n{lines}{_PUBLIC})\n"


def folder_build_file(name: str) -> str:
    """One target stands for the whole part."""
    return f'filegroup(\n    name = "{name}",\n    srcs = ["files"],\n{_PUBLIC})\n'


def use_extension(name: str) -> str:
    return f'{name} = use_extension("@cubinet//cuda_rules:extensions.bzl", "{name}")'


def toolchain_lines(package: str, file: str) -> str:
    return f"toolchains.locked(lock = {_label(package, file)})"


def package_lines(package: str, name: str) -> str:
    lock = _label(package, f"{name}.json")
    return f'packages.locked(lock = {lock})\nuse_repo(packages, "{name}")'


def _label(package: str, file: str) -> str:
    return json.dumps(f"//{package}:{file}")
