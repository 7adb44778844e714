"""What users read when something is wrong."""

import pytest

KERNEL = 'extern "C" int f() { return 0; }\n'


def test_an_error_names_file_line_and_gencode(workspace, package):
    files = {
        "BUILD.bazel": "cuda_cubins(name='k', src='k.cu', hdrs=['k.h'], params={'n': [4]})",
        "k.cu": '#include "k.h"\n',
        "k.h": "\n#if __CUDA_ARCH__ == 900\n__device__ int x = missing;\n#endif\n",
    }
    workspace.write(files, package)
    output = workspace.build(f"//{package}:k", archs="8.0;9.0a", fails=True).output
    assert f"{package}/k.cu [sm_90a n=4]: cicc failed" in output
    assert f'\n{package}/k.h(2): error: identifier "missing" is undefined' in output


@pytest.mark.parametrize(
    "rule",
    ["cuda_cubins(name='k', src='k.cu')", "cuda_module(name='k', srcs=['k.cu'], binding='c')"],
    ids=["cubins", "module"],
)
def test_a_warning_is_shown_once(workspace, package, rule):
    source = """
        __global__ void k() {
          int everywhere;
        #if __CUDA_ARCH__ >= 890
          int newer;
        #endif
        }
        extern "C" int f() { int on_host; return 0; }
    """
    workspace.write({"BUILD.bazel": rule, "k.cu": source}, package)
    output = workspace.build(f"//{package}:k", archs="8.0;8.9;9.0a").output
    assert output.count(f'{package}/k.cu(2): warning #177-D: variable "everywhere"') == 1
    assert output.count('variable "on_host"') == 1
    assert output.count('variable "newer"') == 1
    assert "(in compute_89, compute_90a)" in output


BAD_TARGETS = {
    "archs = 'exactly 8.0'": "`archs` cannot have `exactly`",
    "arch_defines = {'A': 'exactly >=8.0'}": "write as 'exactly 8.0+PTX; 10.0f'",
    "archs = '9.0', arch_srcs = {'k.cpp': 'exactly 8.0'}": "asks for sm_80 of",
    "archs = 'banana'": "`archs` has 'banana'",
    "archs = '>=9.0,<8.0'": "admits no architecture",
    "params = {'a b': [1]}": "C++ identifier",
    "params = {'n': 1}": "needs a list of values",
    "params = {'n': [1, 1]}": "repeats a value",
    "params = {'n': [1]}, prebuild = {'n': [2]}": "takes a list out of [1]",
    "params = {'n': [1]}, prebuild = {'m': [1]}": 'the parameters are ["n"]',
    "params = {n: list(range(100)) for n in 'abc'.elems()}": "pass the limit of 100000",
    "includes = ['/usr/include']": "outside the repository",
    "copts = ['-gencode arch=compute_80,code=sm_80']": "Gencodes come from --cuda_archs",
    "copts = ['--no-such-flag']": "Unknown option '--no-such-flag'",
    "host_copts = ['-march=native']": "name a CPU",
    "copts = ['-x', 'fortran']": "nvcc takes c, c++ or cu",
    "host_only = ['k.cpp']": "not compiled as CUDA",
    "exports = ['absent']": "`exports` names absent",
    "linkopts = ['-lz']": "cannot find -lz",
}


def test_bad_targets(workspace, package):
    def files(attributes):
        rule = f"cuda_module(name = 'k', srcs = ['k.cpp'], binding = 'c', {attributes})"
        return {"BUILD.bazel": rule, "k.cpp": KERNEL}

    workspace.refuses(package, ((files(case), words) for case, words in BAD_TARGETS.items()))


def test_a_module_has_one_torch_namespace(workspace, package):
    rules = (
        "[cuda_module(name = n, srcs = [n + '.cpp'], binding = 'torch') for n in ['two', 'aten']]"
    )
    start = "#include <torch/csrc/stable/library.h>\nSTABLE_TORCH_LIBRARY(_C, m) {}\n"
    files = {
        "two.cpp": start + "STABLE_TORCH_LIBRARY_FRAGMENT(_C_cache, m) {}",
        "aten.cpp": start + "STABLE_TORCH_LIBRARY_IMPL(aten, CUDA, m) {}",
    }
    workspace.write({"BUILD.bazel": rules, **files}, package)
    output = workspace.build(f"//{package}:all", "--keep_going", fails=True).output
    assert "the torch namespaces _C and _C_cache, and a module has one" in output
    assert "add kernels to the torch namespace aten" in output


def test_bad_links(workspace, package):
    rules = """
        cuda_module(name = "undefined", srcs = ["undefined.cpp"], binding = "c")
        cuda_module(name = "no_entry", srcs = ["k.cpp"], binding = "torch")
        cuda_module(name = "in_folder", srcs = ["k.cpp", "sources"], binding = "c")
        cuda_library(name = "local_tree", trees = ["folder"])
    """
    source = 'int nowhere();\nextern "C" int f() { return nowhere(); }'
    files = {"BUILD.bazel": rules, "undefined.cpp": source, "k.cpp": KERNEL, "folder/a.h": ""}
    workspace.write(files | {"sources/a.cu": ""}, package)
    output = workspace.build(f"//{package}:all", "--keep_going", fails=True).output
    assert "sources is a folder; list its files with glob()" in output
    assert "undefined reference to `nowhere()'" in output
    assert "needs STABLE_TORCH_LIBRARY" in output
    assert "not a folder of another repository" in output
