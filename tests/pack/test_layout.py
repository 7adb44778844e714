"""Wheels for a library that has a loader of its own."""

import ctypes
import zipfile

import pytest
from packaging.metadata import Metadata

from sass import sass

KERNEL = '__global__ void k(int* p) { *p = 1; }\nextern "C" int f() { return 42; }'


def test_paths_and_requirements(workspace, package, pip_install):
    rules = """
        cuda_module(name = "wide", srcs = ["k.cu"], binding = "c", params = {"n": [1]})
        cuda_module(name = "new", srcs = ["k.cu"], binding = "c", params = {"n": [2]}, archs = "9.0a")
        kernel_wheels(name = "wheels", package = "own", version = "2", kernels = [":wide", ":new"],
                      layout = "ops/{arch}/lib{name}_{n}.so", srcs = ["py/ops/__init__.py"],
                      strip_prefix = "py")
    """  # noqa: E501
    workspace.write({"BUILD.bazel": rules, "k.cu": KERNEL, "py/ops/__init__.py": ""}, package)
    workspace.build(f"//{package}:wheels", archs="8.0;9.0a")
    wheels = workspace.wheels(package)
    binary = "2+cu130-py3-none-manylinux_2_28_x86_64.whl"
    assert {name: path.name for name, path in wheels.items()} == {
        "jit_cache": "own_jit_cache-2+cu130-py3-none-any.whl",
        "jit_cache_sm80": f"own_jit_cache_sm80-{binary}",
        "jit_cache_sm90a": f"own_jit_cache_sm90a-{binary}",
    }
    text = zipfile.ZipFile(wheels["jit_cache"]).read("own_jit_cache-2+cu130.dist-info/METADATA")
    assert list(map(str, Metadata.from_email(text).requires_dist)) == [
        "own-jit-cache-sm80==2+cu130",
        "own-jit-cache-sm90a==2+cu130",
    ]
    site = pip_install("own-jit-cache", *(path.parent for path in wheels.values()))
    assert (site / "ops/__init__.py").exists()
    assert {str(path.relative_to(site)): list(sass(path)) for path in site.rglob("*.so")} == {
        "ops/sm80/libwide_1.so": ["sm_80"],
        "ops/sm90a/libwide_1.so": ["sm_90a"],
        "ops/sm90a/libnew_2.so": ["sm_90a"],
    }


@pytest.mark.full
def test_one_name_from_a_target_for_each_architecture(workspace, package, tmp_path):
    rules = """
        cuda_module(name = "exact", installed_name = "k", srcs = ["k.cu"], binding = "c",
                    archs = "10.0a")
        cuda_module(name = "family", installed_name = "k", srcs = ["k.cu"], binding = "c",
                    archs = "10.0f", gencodes = {"10.3a": "10.0f", "10.0a": ""})
        kernel_wheels(name = "wheels", package = "own", version = "2",
                      kernels = [":exact", ":family"], layout = "{arch}/{name}.so")
    """
    workspace.write({"BUILD.bazel": rules, "k.cu": KERNEL}, package)
    workspace.build(f"//{package}:wheels", archs="10.0a;10.3a")
    site = workspace.install(package, tmp_path, ["jit_cache_sm100a", "jit_cache_sm103a"])
    for path, target in [("sm100a/k.so", "exact"), ("sm103a/k.so", "family")]:
        built = workspace.bin / package / target / "default.so"
        assert (site / path).read_bytes() == built.read_bytes()
        assert [image[:6] for image in sass(built)] == ["sm_100"]


def test_each_part_has_its_own_folder(workspace, package, large_modules, pip_install):
    rules = f"""
        kernel_wheels(name = "wheels", package = "own", version = "2", kernels = {large_modules},
                      layout = "{{wheel}}/{{name}}.so", size_limit_mb = 1)
    """
    workspace.write({"BUILD.bazel": rules}, package)
    workspace.build(f"//{package}:wheels", "--", "delivered", command="run")
    site = pip_install("own-jit-cache", workspace.root / "delivered")
    found = {ctypes.CDLL(path).number(): path.parent.name for path in site.rglob("*.so")}
    parts = ["", "", "_part1", "_part1", "_part2"]
    assert found == {n: f"own_jit_cache_sm80{part}" for n, part in enumerate(parts)}


def test_bad_layouts(workspace, package, large_modules):
    cases = {
        'layout = "{wheel}/m.so"': "puts files of @@//large:m0 and @@//large:m1 at",
        'layout = "{nmae}.so"': "has {nmae}, but for @@//large:m0 it can have {arch}, {name}",
        'layout = "{name.so"': "`layout` has {name.so,",
        'layout = "../{name}.so"': "'../m0.so' is refused",
        'layout = "shared/{name}.so", size_limit_mb = 1': "past the limit of 1 MiB",
        'layout = "{name}.so", mirrors = ["file:///m"]': "`mirrors` belongs to wheels that",
        'layout = "{name}.so", kernels = [":bare"]': "a `layout` places modules",
        'layout = "{name}.so", kernels = [":new"]': "no module of `kernels` supports sm80",
    }
    rules = [
        'cuda_cubins(name = "bare", src = "k.cu", tags = ["manual"])',
        'cuda_module(name = "new", srcs = ["k.cu"], binding = "c", archs = "9.0a")',
    ]
    for n, case in enumerate(cases):
        kernels = "" if "kernels" in case else f"kernels = {large_modules}"
        rules.append(f'kernel_wheels(name="w{n}", package="a", version="2", {case}, {kernels})')
    workspace.write({"BUILD.bazel": "\n".join(rules), "k.cu": KERNEL}, package)
    output = workspace.build(f"//{package}:all", "--keep_going", fails=True).output
    for words in cases.values():
        assert words in output
