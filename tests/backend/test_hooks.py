"""The backend, called as a front end calls it."""

import sys
import tarfile
import zipfile

import pytest

from backend.user import User, copy_checkout, files, replace, write


@pytest.fixture
def project(developer, tmp_path):
    developer.run("cubinet init lib", tmp_path)
    return tmp_path / "lib"


def hook(user, project, name, **options):
    code = f"from cubinet import backend; print(backend.{name}('../out'))"
    return user.run(f'python -c "{code}"', project, **options)


@pytest.mark.parametrize(
    ("environment", "addition", "message"),
    [
        ({"TORCH_CUDA_ARCH_LIST": "8.0 banana"}, "", "TORCH_CUDA_ARCH_LIST: 'banana'"),
        ({"TORCH_CUDA_ARCH_LIST": "Native", "CUDA_VISIBLE_DEVICES": ""}, "", "none is visible"),
        ({"MAX_JOBS": "many"}, "", "MAX_JOBS is 'many'"),
        ({}, "[tool.cubinet]\ntarget = '//...'", "name one target"),
        ({}, "[tool.cubinet]\ntargets = '//:wheels'", "its only key is `target`"),
    ],
)
def test_bad_input_is_named(developer, project, environment, addition, message):
    with (project / "pyproject.toml").open("a") as file:
        file.write(addition)
    done = hook(developer, project, "build_wheel", fails=True, **environment)
    assert message in done.stderr and "Traceback" not in done.stderr


def test_a_wheel_that_could_not_load_its_kernels_is_refused(developer, project):
    replace(project / "pyproject.toml", "\ndependencies =", "\n# dependencies =")
    assert (
        "needs filelock>=4.1, ninja" in hook(developer, project, "build_wheel", fails=True).stderr
    )
    replace(project / "BUILD.bazel", "standalone = True", "standalone = False")
    assert "need cubinet" in hook(developer, project, "build_wheel", fails=True).stderr


@pytest.mark.full
def test_a_kernel_does_not_lose_its_import_name_to_a_file(developer, project):
    write(project, {"lib_ops.cc": 'extern "C" void PyInit_ops() {}'})
    write(project, {"src/lib/ops/__init__.py": ""})
    (project / "BUILD.bazel").write_text(
        'load("@cubinet//cuda_rules:defs.bzl", "cuda_module", "kernel_wheels")\n'
        'cuda_module(name = "k", srcs = ["lib_ops.cc"], binding = "c", import_name = "lib.ops")\n'
        'kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = ["k"], '
        "standalone = True)"
    )
    said = hook(developer, project, "build_wheel", fails=True).stderr
    assert "the wheel's lib/ops/__init__.py has that name too" in said


def test_the_sdist_has_what_bazel_reads_and_nothing_private(developer, project):
    with (project / "MODULE.bazel").open("a") as file:
        file.write(
            'local = use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", '
            '"new_local_repository")\n'
            'local(name = "vendor", path = "vendor", build_file = "//:vendor.BUILD")\n'
        )
    replace(project / "BUILD.bazel", 'binding = "c",', 'binding = "c", deps = ["@vendor", "//a"],')
    replace(project / ".bazelrc", "try-import", "import %workspace%/tools/shared.rc\ntry-import")
    load = 'load("@cubinet//cuda_rules:defs.bzl", "cuda_library")\n'
    public = 'package(default_visibility = ["//visibility:public"])\n'
    needed = {
        "vendor.BUILD": load + public + 'cuda_library(name = "vendor", trees = ["include"])',
        "vendor/include/deep/vendored.h": "",
        "a/BUILD": load + public + 'cuda_library(name = "a", hdrs = ["a.h"])\n'
        'filegroup(name = "other", srcs = glob(["*.txt"]))',
        "a/a.h": "",
        "a/other.txt": "",
        "tools/shared.rc": "",
    }
    write(project, needed)
    expected = files(project) - {".gitignore"}
    write(project, {"user.bazelrc": "# a token", ".env": "", "weights.bin": ""})
    write(project, {"env/pyvenv.cfg": "", "env/lib/BUILD": ""})
    before = files(project)
    hook(developer, project, "build_sdist")
    with tarfile.open(project.parent / "out/lib-0.1.0.tar.gz") as sdist:
        held = {member.name.removeprefix("lib-0.1.0/") for member in sdist if member.isfile()}
    assert held == expected | {"PKG-INFO", "setup.cfg"}
    assert files(project) == before


@pytest.mark.full
def test_a_pybind11_wheel_is_tagged_for_this_python(developer, project):
    replace(project / "pyproject.toml", 'name = "lib"', 'name = "Other.Name"')
    replace(project / "BUILD.bazel", '"c"', '"pybind11"')
    replace(project / "BUILD.bazel", "scale.cu", "scale.cpp")
    source = """
        #include <pybind11/pybind11.h>
        PYBIND11_MODULE(scale, module) { module.attr("answer") = 42; }
    """
    write(project, {"csrc/scale.cpp": source})
    gpu = {"CUBINET_DEVICE_ARCH": "9.0"}
    hook(developer, project, "build_wheel", TORCH_CUDA_ARCH_LIST="native", MAX_JOBS="1", **gpu)
    tag = "cp{0}{1}-cp{0}{1}-manylinux_2_28_x86_64".format(*sys.version_info)
    wheel = project.parent / f"out/other_name-0.1.0-{tag}.whl"
    assert f"Tag: {tag}\n".encode() in zipfile.ZipFile(wheel).read(
        "other_name-0.1.0.dist-info/WHEEL"
    )
    code = "import lib; print(lib.kernels.load('scale', dtype='f32').answer)"
    script = f'pip install -q --no-deps {wheel}; python -c "{code}"; cubinet list lib'
    printed = developer.run(script, CUBINET_DISABLE_JIT="1", **gpu).stdout
    assert printed.startswith("42\n") and "sm_90a" in printed


@pytest.mark.full
def test_cubinet_from_a_git_url(tmp_path, cache):
    user = User(tmp_path, cache)
    copy_checkout(tmp_path / "repository")
    done = user.run(f"""
        cd repository; git init -q; git add .
        git -c user.name=test -c user.email=test@example.invalid commit -qm all; cd ..
        python3 -m venv .venv; . .venv/bin/activate
        pip install -q git+file://{tmp_path}/repository
        cubinet init My-Lib; cd My-Lib
        TORCH_CUDA_ARCH_LIST=8.0 pip install -q .
        git -C ../repository rev-parse HEAD
        python -c "import my_lib; print(my_lib.scale([], 2))"
    """)
    commit, result = done.stdout.splitlines()[-2:]
    assert result == "[]"
    assert (tmp_path / "My-Lib/pyproject.toml").read_text().count(f'/repository@{commit}"') == 1
