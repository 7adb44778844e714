"""Values of attributes that are refused before any compile, and the extremes that are not."""

import pytest

from workspace import run_python

REFUSED = {
    "memory_mb = -5": "`memory_mb` is -5",
    "params = {'n': [1 << 64]}": "n=18446744073709551616 does not fit",
    "params = {'n': [-(1 << 63)]}": "n=-9223372036854775808 does not fit",
    "params = {'n': [float('inf')]}": "n=+inf is not a finite number",
    "params = {'n': [float('nan')]}": "n=nan is not a finite number",
    "params = {'n': [1, '1']}": 'has both 1 and "1"',
    "params = {'n': ['True', True]}": 'has both "True" and True',
    "params = {'a': ['x', 'x.b-y'], 'b': ['z', 'y.b-z']}": "would have one file name",
    "params = {'n': [1], 'N': [2]}": "n and N both give the macro CUBINET_PARAM_N",
    "params = {'a': ['b'], 'a_b': [0]}": "both give the macro CUBINET_PARAM_A_B",
    "params = {'op': ['t', 'T']}": "both give the macro CUBINET_PARAM_OP_T",
    "params = {'class': [1]}": "named like a C++ keyword",
    "archs = '>=8.0+PTX'": "a bound takes no +PTX",
    "archs = 'compute_80'": "`archs` has 'compute_80'",
    "archs = '>=800'": "`archs` has '>=800'",
    "arch_defines = {'A': '80-virtual'}": "`arch_defines` has '80-virtual'",
    "gencode_copts = {'8.0+PTX': ['-DA']}": "remove the +PTX",
    "archs = '>=9.0', arch_srcs = {'a.cu': '8.0+PTX'}": "which `archs` does not admit",
    "gencodes = {'8.0': 'compute_75'}": "with no PTX. compute_75",
    "gencodes = {'8.0': '7.5'}": "serves sm_80 by sm_75, which that GPU cannot run",
    "gencodes = {'8.0': '', 'sm_80': '8.0'}": "in two spellings",
}


def test_refusals(workspace, package):
    def files(attributes):
        rule = f"cuda_module(name = 'k', srcs = ['k.cpp'], binding = 'c', {attributes})"
        return {"BUILD.bazel": rule, "k.cpp": "", "a.cu": ""}

    cases = [(files(case), words) for case, words in REFUSED.items()]
    wheels = "kernel_wheels(name = 'w', package = 'a', version = '1', size_limit_mb = -1)"
    build = workspace.refuses(package, [*cases, ({"BUILD.bazel": wheels}, "`size_limit_mb` is -1")])
    assert not build.compiles


@pytest.mark.full
def test_the_extreme_integers_arrive_whole(workspace, package, tmp_path):
    rules = """
        cuda_module(name = "k", srcs = ["k.cpp"], binding = "c", host_copts = ["-Werror"],
                    params = {"low": [1 - (1 << 63)], "high": [(1 << 64) - 1]})
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """
    source = """
        #include <cubinet/params.h>
        using namespace cubinet::params;
        extern "C" int whole() {
          return high == ~0ull && CUBINET_PARAM_HIGH > 0 && low == -0x7fffffffffffffff;
        }
    """
    workspace.write({"BUILD.bazel": rules, "k.cpp": source}, package)
    workspace.build(f"//{package}:wheels")
    code = "import cubinet; print(cubinet.Library('lib').load('k').whole())"
    assert run_python(code, workspace.install(package, tmp_path)) == "1"
