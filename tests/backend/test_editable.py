import re

import pytest

from backend.user import files, replace, servers, write

LOAD = "import edited; print(edited.kernels.load('scale', dtype='f32').{}())"

EXTENSION = """
    #include <Python.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", "compiled"};
    PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&definition); }
"""


@pytest.fixture(scope="module")
def project(developer):
    root = developer.home / "my dépôt %20#'\"$x,=/edited"
    developer.run('cubinet init "$ROOT"', ROOT=str(root))
    replace(root / "BUILD.bazel", '["csrc/scale.cu"]', 'glob(["csrc/**"])')
    replace(root / "csrc/scale.cu", "<cstdint>\n", '<cstdint>\n#include "answer.h"\n')
    write(root, {"csrc/answer.h": 'extern "C" int answer() { return 1; }\n'})
    module = 'cuda_module(name = "ext", srcs = ["ext.c"], binding = "c", import_name = "edited._C")'
    replace(root / "BUILD.bazel", "\nkernel_wheels(", f"\n{module}\nkernel_wheels(")
    replace(root / "BUILD.bazel", '[":scale"]', '[":scale", ":ext"]')
    write(root, {"ext.c": EXTENSION, "src/edited/_C.abi3.so": "left by an earlier build"})
    written = files(root)
    developer.run("pip install --no-build-isolation --no-deps -e .", root)
    assert files(root) == written
    return root


@pytest.fixture
def load(developer, project):
    def call(function="answer", **options):
        return developer.run(f'python -c "{LOAD.format(function)}"', **options)

    return call


def test_a_module_is_imported_by_its_name(developer, project):
    code = "import edited._C; print(edited._C.__doc__)"
    assert developer.run(f"python -c '{code}'").stdout == "compiled\n"


def test_only_an_edit_of_a_kernel_rebuilds(load, project):
    (project / "csrc/scale.cu").touch()
    write(project, {"src/edited/more.py": "", "notes.txt": ""})
    first = load()
    assert (first.stdout, first.stderr) == ("1\n", "")

    replace(project / "csrc/answer.h", "1", "2")
    assert "CUBINET_DISABLE_JIT forbids" in load(fails=True, CUBINET_DISABLE_JIT="1").stderr
    second = load()
    assert second.stdout == "2\n" and "rebuilding" in second.stderr
    assert servers(project) == []

    replace(project / "csrc/answer.h", "2", "1")
    undone = load()
    assert (undone.stdout, undone.stderr) == ("1\n", "")


@pytest.mark.full
def test_a_new_file_of_any_kind_is_watched(load, project):
    before = (project / "csrc/answer.h").read_text()
    write(project, {"csrc/x.tpp": 'extern "C" int answer() { return 3; }\n'})
    write(project, {"csrc/answer.h": '#include "x.tpp"\n'})
    assert load().stdout == "3\n"
    replace(project / "csrc/x.tpp", "3", "4")
    assert load().stdout == "4\n"
    (project / "csrc/x.tpp").unlink()
    write(project, {"csrc/answer.h": before})


def test_another_checkout_does_not_get_these_kernels(load, developer):
    write(developer.home, {"other/edited/__init__.py": "from cubinet import Library"})
    code = "import edited; edited.Library('edited').load('scale', dtype='f32')"
    done = developer.run(f'python -c "{code}"', developer.home / "other", fails=True)
    assert "not a built kernel library" in done.stderr


@pytest.mark.full
def test_a_new_file_joins_its_glob_and_its_error_is_shown(load, project):
    write(project, {"csrc/new/more.cpp": "int more() { return undeclared; }\n"})
    message = load(fails=True).stderr
    (project / "csrc/new/more.cpp").unlink()
    lines = message.partition("CompileError: ")[2].splitlines()
    assert re.match(r"csrc/new/more.cpp:1:\d+: error: .*undeclared", lines[0]), message
    assert len(lines) < 10, message
