"""The rules that a pip project or a Bazel project needs to adopt cubinet."""

import ctypes
import subprocess
import sys
import zipfile

import pytest

PYPROJECT = """
    [project]
    name = "Other.Name"
    dynamic = ["version"]
    readme = "README.md"
    license = "MIT"
    license-files = ["LICENSE"]
    dependencies = ["numpy>=2"]
    optional-dependencies = { more = ["torch"] }
    scripts = { Tool = "lib:main" }
    [tool.setuptools.dynamic]
    version = { attr = "lib.__version__" }
"""


def library(metadata):
    return {
        "BUILD.bazel": f"""
            kernel_wheels(
                name = "wheels",
                package = "lib",
                srcs = ["src/lib/__init__.py"],
                strip_prefix = "src",
                artifacts = ["LICENSE"],
                metadata = {metadata},
            )
        """,
        "pyproject.toml": PYPROJECT,
        "README.md": "Größe\n\nname: no field\n",
        "LICENSE": "The terms",
        "src/lib/__init__.py": "import torch\n__version__ = '2.0'\n",
    }


def test_the_wheels_take_their_metadata_from_pyproject(workspace, package):
    workspace.write(library(["pyproject.toml", "README.md", "LICENSE"]), package)
    workspace.build(f"//{package}:wheels")
    wheels = workspace.wheels(package)
    assert wheels["library"].name == "other_name-2.0-py3-none-any.whl"
    assert wheels["cubin"].name == "lib_cubin-2.0+cu130-py3-none-any.whl"
    info = zipfile.Path(wheels["library"], "other_name-2.0.dist-info/")
    head, _, body = (info / "METADATA").read_text("utf-8").partition("\n\n")
    assert body == "Größe\n\nname: no field\n"
    for requirement in ["numpy>=2", 'torch; extra == "more"']:
        assert f"requires-dist: {requirement}\n" in head.lower() + "\n"
    assert "[console_scripts]\nTool = lib:main" in (info / "entry_points.txt").read_text()
    assert (info / "licenses/LICENSE").read_text() == "The terms"

    workspace.write({"README.md": "New"}, package)
    assert workspace.build(f"//{package}:wheels").counts["CudaWheel"] == 1


@pytest.mark.parametrize("listed", ["README.md", "LICENSE"])
def test_a_file_that_metadata_lacks_is_named(workspace, package, listed):
    workspace.write(library(["pyproject.toml", listed]), package)
    output = workspace.build(f"//{package}:wheels", fails=True).output
    assert "List each file that it names in `metadata`" in output


SETUP = """
    import setuptools, about
    setuptools.setup(name="Other.Name", version=about.VERSION, install_requires=["numpy>=2"],
                     packages=[], entry_points={"console_scripts": ["tool = lib:main"]})
"""


def test_the_wheels_take_their_metadata_from_setup_py(workspace, package):
    files = {"setup.py": SETUP, "about.py": "VERSION = '2.0'"}

    def built(metadata, **options):
        workspace.write(library(metadata) | files, package)
        (workspace.root / package / "pyproject.toml").unlink()
        return workspace.build(f"//{package}:wheels", **options).output

    def stated():
        info = zipfile.Path(workspace.wheels(package)["library"], "other_name-2.0.dist-info/")
        return (info / "METADATA").read_text() + (info / "entry_points.txt").read_text()

    built(["setup.py", "about.py", "LICENSE"])
    first = stated()
    assert "numpy>=2" in first and "tool = lib:main" in first
    command = [sys.executable, "-B", "setup.py", "-q", "egg_info"]
    subprocess.run(command, cwd=workspace.root / package, check=True)
    files["about.py"] = "import torch"
    assert "setup.py imports torch, which Bazel's" in built(["setup.py", "about.py"], fails=True)
    built(["Other.Name.egg-info/PKG-INFO", "Other.Name.egg-info/entry_points.txt", "LICENSE"])
    assert stated() == first


def test_cc_headers(workspace, package):
    # The bundled registry has no rules_cc, so this rule has the attributes of its cc_library.
    stand_in = """
        cc_library = rule(lambda ctx: [], attrs = {
            "srcs": attr.label_list(allow_files = True),
            "hdrs": attr.label_list(allow_files = True),
            "deps": attr.label_list(),
            "defines": attr.string_list(),
            "includes": attr.string_list(),
            "include_prefix": attr.string(),
            "strip_include_prefix": attr.string(),
        })
    """
    build = f"""
        load("@cubinet//cuda_rules:defs.bzl", "cc_headers")
        load(":cc.bzl", "cc_library")
        cc_library(name = "a", hdrs = ["x/a.h"], srcs = ["x/private.h", "a.cc"], includes = ["x"])
        cc_library(name = "b", hdrs = ["y/b.h"], strip_include_prefix = "/{package}/y")
        cc_library(
            name = "c",
            hdrs = ["z/c.h"],
            strip_include_prefix = "z",
            include_prefix = "lib",
            defines = ["'D=4 + 0'"],
            deps = [":a", ":b"],
        )
        cc_headers(name = "headers", libraries = [":c"])
        cuda_module(name = "m", srcs = ["m.cpp"], binding = "c", deps = [":headers"])
    """
    workspace.write(
        {
            "cc.bzl": stand_in,
            "BUILD.bazel": build,
            "a.cc": "#error not compiled",
            "x/a.h": '#include "private.h"',
            "x/private.h": "#define A 1000",
            "y/b.h": "#define B 200",
            "z/c.h": "#define C 30",
            "m.cpp": """
                #include <a.h>
                #include <b.h>
                #include <lib/c.h>
                extern "C" int sum() { return A + B + C + D; }
            """,
        },
        package,
    )
    workspace.build(f"//{package}:m")
    assert ctypes.CDLL(workspace.bin / package / "m/default.so").sum() == 1234


@pytest.mark.full
def test_bazel_and_pip_build_the_same_cubinet(cubinet_wheel, workspace):
    workspace.build("@cubinet//:wheel")
    (built,) = workspace.bin.glob("external/cubinet+/wheel/*.whl")
    ours, pips = (
        zipfile.Path(wheel, "cubinet/bazel/rules.zip") for wheel in (built, cubinet_wheel)
    )
    assert ours.read_bytes() == pips.read_bytes()
    assert set(ours.root.namelist()) == set(pips.root.namelist())
