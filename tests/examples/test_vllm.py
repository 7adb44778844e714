"""examples/vllm: vLLM's extension on the stable ABI, with none of its files changed."""

import json
import re
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.sidebyside import machine_code
from cubinet.provision import parts
from loader.modules import compiler
from sass import _stable, plain_nvcc
from workspace import CHECKOUT, Workspace, run_python

EXAMPLE = CHECKOUT / "examples/vllm"
BUILT = "external/cubinet++packages+vllm"
# Those of vLLM's CMake.
MACROS = ["TORCH_TARGET_VERSION=0x020B000000000000ULL", "USE_CUDA", "Py_LIMITED_API=3"]
MACROS += ["ENABLE_FP8", "TORCH_EXTENSION_NAME=_C_stable_libtorch"]
SCHEMAS = """
    import os, sys, torch
    sys.setdlopenflags(os.RTLD_LAZY)
    import vllm._C_stable_libtorch
    torch.library.register_fake("_C::silu_and_mul")(lambda result, input: None)
    schemas = (str(schema) for schema in torch._C._jit_get_all_schemas())
    print(*sorted(schema for schema in schemas if schema.startswith("_C")), sep="\\n")
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("vllm"), EXAMPLE)
    yield workspace
    workspace.close()


@pytest.fixture(scope="module")
def csrc():
    return parts.install(EXAMPLE / "vllm.json") / "csrc"


@pytest.fixture(scope="module")
def flags(csrc):
    folders = [parts.builtin(name)[0] / "include" for name in ("torch-latest", "cpython-3.10")]
    folders += [folders[1] / "python3.10", csrc]
    return ["-std=c++20", *(f"-D{macro}" for macro in MACROS), *(f"-I{at}" for at in folders)]


@pytest.fixture(scope="module")
def schemas(csrc, flags, tmp_path_factory):
    """Those that the bindings register when g++ alone builds them."""
    site = tmp_path_factory.mktemp("plain")
    (site / "vllm").mkdir()
    cuda = parts.builtin("cuda-13.0")[0] / "targets/x86_64-linux/include"
    torch = Path(find_spec("torch").origin).parent / "lib/libtorch_cpu.so"
    command = [compiler(), "-shared", "-fPIC", "-O3", *flags, f"-I{cuda}"]
    command += [csrc / "torch_bindings.cpp", torch, "-o", site / "vllm/_C_stable_libtorch.abi3.so"]
    subprocess.run(command, check=True)
    return run_python(SCHEMAS, site).splitlines()


def installed(example, target, site):
    example.build(f"@vllm//:{target}", "--output_groups=library,jit_cache")
    for wheel in example.wheels(BUILT, target).values():
        zipfile.ZipFile(wheel).extractall(site)
    return site


@pytest.mark.full
def test_the_operators_have_vllms_names_and_schemas(example, schemas, tmp_path):
    assert run_python(SCHEMAS, installed(example, "smallest", tmp_path)).splitlines() == schemas
    assert "_C::silu_and_mul(Tensor($0! -> ) result, Tensor input) -> ()" in schemas
    assert {s.partition("::")[0] for s in schemas} >= {"_C", "_C_cache_ops", "_C_custom_ar"}


def test_the_whole_extension_passes_analysis(example):
    query = 'mnemonic("CudaCubin", @vllm//:whole_module)'
    listed = example.bazel("aquery", "--cuda_archs=7.5;8.6;9.0;10.0;10.3a;12.0", query).stdout

    def gencodes(source):
        return set(re.findall(rf"Compiling \S*/{source} \[(\w+)\]", listed))

    assert gencodes("marlin_fp16") == {"sm_80"}
    assert gencodes("scaled_mm_c3x_sm100.cu") == {"sm_100f"}
    assert gencodes("moe_data.cu") == {"sm_90a", "sm_100f", "sm_120f"}
    assert len(gencodes("layernorm_kernels.cu")) == 6


@pytest.mark.full
def test_twenty_sources_have_the_sass_of_plain_nvcc(example, csrc, flags, schemas, tmp_path):
    site = installed(example, "cut", tmp_path / "site")
    assert run_python(SCHEMAS, site).splitlines() == schemas

    recipe = json.loads((site / "vllm/_cubinet/recipes/stable.json").read_text())
    names = [unit["source"].partition("+vllm/")[2] for unit in recipe["units"]]
    built = [name for name in names if name.endswith(".cu") and "sm75" not in name]
    assert len(built) >= 20 and sum("sm80_kernel_" in name for name in built) == 10
    generated, marlin = example.bin / BUILT, csrc / "quantization/marlin"
    options = [*flags, "--expt-relaxed-constexpr", f"-I{marlin}", f"-I{generated}/marlin_selector"]

    def plain(name):
        source = csrc.parent / name.removeprefix("files/") if "/csrc/" in name else generated / name
        own = ["-static-global-template-stub=false"] * ("marlin" in name)
        output = tmp_path / f"{built.index(name)}.cubin"
        return machine_code.functions(
            plain_nvcc(source, output, "8.0", options + own, mode="-cubin")
        )

    def stable(functions):
        return sorted(
            function._replace(section=_stable(function.section)) for function in functions
        )

    with ThreadPoolExecutor(2) as pool:
        expected = [function for functions in pool.map(plain, built) for function in functions]
    (module,) = site.glob("*/kernels/stable/*.so")
    assert stable(machine_code.functions(module)) == stable(expected) and len(expected) > 500
