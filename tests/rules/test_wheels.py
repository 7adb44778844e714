import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename
from wheel.wheelfile import WheelFile

from cubinet.bazel import home
from sass import sass
from workspace import CHECKOUT, run_python

FILES = {
    "BUILD.bazel": """
        load(":python_test.bzl", "python_test")
        cuda_module(name = "wide", srcs = ["k.cu"], binding = "c")
        cuda_module(name = "blackwell", srcs = ["k.cu"], binding = "c", archs = ">=10.0")
        cuda_cubins(name = "bare", src = "k.cu", archs = "9.0a", files = ["include/k.h"])
        kernel_wheels(
            name = "wheels",
            package = "My_Lib",
            version = " V1.2-RC1+Abc ",
            kernels = [":wide", ":blackwell", ":bare"],
            srcs = ["src/My_Lib/__init__.py"],
            strip_prefix = "src",
            summary = "Größe",
            license = "mit OR apache-2.0",
            requires = ["numpy >= 1"],
            extras = {"GPU": ["torch; os_name == 'posix' or os_name == 'nt'"]},
        )
        python_test(name = "test", data = [":wheels.runtime"])
    """,
    "k.cu": '__global__ void k(int* p) { *p = 1; }\nextern "C" int f() { return 42; }',
    "include/k.h": "// header\n",
    "src/My_Lib/__init__.py": "NAME = 'mine'\n",
    "python_test.bzl": f"""
        SCRIPT = '''#!{home.alias(Path(sys.prefix))}/bin/python
        import os, sys
        sys.path.insert(0, "{home.alias(CHECKOUT)}/python")
        os.environ["CUBINET_DEVICE_ARCH"] = "9.0"
        import cubinet
        library = cubinet.Library("My_Lib")
        print("loaded", library.load("wide").f(), library.cubin("bare").suffix)
        print("header", library.artifact("include/k.h").read_text())
        '''

        def _impl(ctx):
            script = ctx.actions.declare_file(ctx.label.name)
            ctx.actions.write(script, SCRIPT, is_executable = True)
            return DefaultInfo(executable = script, runfiles = ctx.attr.data[0].default_runfiles)

        python_test = rule(_impl, test = True, attrs = {{"data": attr.label_list()}})
    """,
}
ARCHS = "8.0;9.0a+PTX"


@pytest.fixture(scope="module")
def wheels(workspace):
    workspace.write(FILES, "packed")
    workspace.build("//packed/...", archs=ARCHS)
    return workspace.wheels("packed")


def manifest(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = [name for name in archive.namelist() if name.endswith("manifest.jsonl")]
        header, *records = map(json.loads, archive.read(name).splitlines())
    return header, records


def test_names_and_tags(wheels):
    binary = "1.2rc1+abc.cu130-py3-none-manylinux_2_28_x86_64.whl"
    assert {name: path.name for name, path in wheels.items()} == {
        "library": "my_lib-1.2rc1+abc-py3-none-any.whl",
        "jit_cache": f"my_lib_jit_cache-{binary}",
        "jit_cache_sm80": f"my_lib_jit_cache_sm80-{binary}",
        "jit_cache_sm90a": f"my_lib_jit_cache_sm90a-{binary}",
        "cubin": "my_lib_cubin-1.2rc1+abc.cu130-py3-none-any.whl",
    }


def test_records_and_metadata(wheels):
    for name, path in wheels.items():
        _, version, _, (tag,) = parse_wheel_filename(path.name)
        # Reading through WheelFile checks each member against RECORD.
        with WheelFile(path) as wheel:
            files = {member.rpartition("/")[2]: wheel.read(member) for member in wheel.namelist()}
            assert {member.date_time for member in wheel.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        metadata = Metadata.from_email(files["METADATA"])
        assert (metadata.version, metadata.license_expression) == (version, "MIT OR Apache-2.0")
        assert f"Tag: {tag}\n".encode() in files["WHEEL"]
        if name == "library":
            assert metadata.summary == "Größe"
            assert list(map(str, metadata.requires_dist)) == [
                "numpy>=1",
                'torch; (os_name == "posix" or os_name == "nt") and extra == "gpu"',
            ]


def test_manifests(wheels):
    gencodes = {}
    for name in wheels.keys() - {"library"}:
        header, records = manifest(wheels[name])
        assert header["format"] == 2
        assert list(header["left_out"]) == ([] if name == "cubin" else ["blackwell"])
        gencodes[name] = [record["gencodes"] for record in records]
    assert gencodes == {
        "jit_cache": [["sm_80", "sm_90a", "compute_90a"]],
        "jit_cache_sm80": [["sm_80"]],
        "jit_cache_sm90a": [["sm_90a", "compute_90a"]],
        "cubin": [["sm_90a"], ["compute_90a"], []],
    }


def test_each_device_gets_its_own_image(wheels, workspace, tmp_path):
    site = workspace.install("packed", tmp_path, wheels.keys() - {"jit_cache"})
    code = "import cubinet, My_Lib; print(cubinet.Library('My_Lib').load('wide')._name)"
    for device, image in [("8.6", "sm_80"), ("9.0", "sm_90a")]:
        assert list(sass(run_python(code, site, CUBINET_DEVICE_ARCH=device))) == [image]
    verify = [sys.executable, "-m", "cubinet", "verify", "My_Lib"]
    assert subprocess.run(verify, cwd=site).returncode == 0


@pytest.mark.parametrize("command", ["test", "run"])
def test_runfiles(wheels, workspace, command):
    build = workspace.build("//packed:test", "--test_output=all", archs=ARCHS, command=command)
    assert "loaded 42 .cubin" in build.output
    assert "header // header" in build.output


def test_run_deletes_nothing_that_it_does_not_replace(wheels, workspace):
    target = workspace.root / "out dir"
    target.mkdir()
    fat = wheels["jit_cache"].name
    others = ["my_lib-0.9-py3-none-any.whl", "my_lib-0.9.tar.gz", fat.replace("cu130", "cu128")]
    others += [fat.replace("x86_64", "aarch64"), fat.replace("jit_cache", "jit_cache_sm75")]
    for name in [fat, *others]:
        (target / name).touch()
    workspace.build("//packed:wheels", "--", "out dir", archs=ARCHS, command="run")
    expected = others + [wheel.name for wheel in wheels.values()]
    assert sorted(path.name for path in target.iterdir()) == sorted(expected)
    assert (target / fat).read_bytes() == wheels["jit_cache"].read_bytes()


def test_bad_wheels(workspace, package):
    rules = """
        cuda_cubins(name = "k", src = "k.cu", files = ["big.txt"])
        kernel_wheels(name = "size", package = "a", version = "1", kernels = [":k"], size_limit_mb = 1)
        kernel_wheels(name = "version", package = "a", version = "one")
        kernel_wheels(name = "package", package = "my-lib", version = "1")
        kernel_wheels(name = "summary", package = "a", version = "1", summary = "a\\nName: b")
        kernel_wheels(name = "prefix", package = "a", version = "1", srcs = ["src/a/x.py"])
    """  # noqa: E501
    big = random.Random(1).randbytes(1_500_000).hex()
    workspace.write({"BUILD.bazel": rules, "k.cu": "", "big.txt": big, "src/a/x.py": ""}, package)
    output = workspace.build(f"//{package}:all", "--keep_going", fails=True).output
    for words in [
        "past the limit of 1 MiB",
        "MiB  a_cubin/files/big.txt",
        "'one' is not a wheel version",
        "must be the name that Python imports",
        "must be a single line",
        "set `strip_prefix`",
    ]:
        assert words in output
