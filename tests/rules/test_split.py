"""The split compile gives what one run of nvcc gives."""

import re
from pathlib import Path

import pytest

from cubinet.vendors.cuda.compile import stub
from sass import cuobjdump, plain_nvcc, sass
from workspace import run_python

FEATURES = Path(__file__).parent / "features"
ALL = "7.5;8.0;8.9;9.0a;10.0f;10.3a;12.0f+PTX"
full = pytest.mark.full


def build(workspace, package, name, archs, cuda):
    rules = f"""
        cuda_module(name = "k", srcs = ["{name}"], binding = "c", copts = ["--extended-lambda"])
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """
    workspace.write({"BUILD.bazel": rules, name: (FEATURES / name).read_text()}, package)
    workspace.build(f"//{package}:all", f"--cuda_version={cuda}", archs=archs)
    return workspace.bin / package


@pytest.mark.parametrize(
    ("name", "archs", "cuda"),
    [
        ("features.cu", "8.0;12.0f+PTX", "13.0"),
        pytest.param("device_wide.cu", "8.0;9.0a", "13.0", marks=full),
        pytest.param("features.cu", ALL, "13.0", marks=full),
        pytest.param("features.cu", "7.5;9.0a+PTX", "12.6", marks=full),
        pytest.param("features.cu", "8.0;10.0;10.0a", "12.8", marks=full),
        pytest.param("features.cu", "compute_80:sm_80,sm_86;12.0f", "12.9", marks=full),
        pytest.param("features.cu", "8.0;10.0f+PTX", "13.2", marks=full),
        pytest.param("features.cu", "8.0;12.0f", "13.3", marks=full),
    ],
)
def test_equals_nvcc(workspace, package, tmp_path, name, archs, cuda):
    outputs = build(workspace, package, name, archs, cuda)
    flags = ["-O3", "-std=c++17", "--extended-lambda"]
    expected = sass(plain_nvcc(FEATURES / name, tmp_path / "plain.o", archs, flags, cuda=cuda))
    assert len(expected) >= 2
    assert sass(outputs / "k/default.so") == expected

    folder = outputs / "_cubinet/k/variants/default" / package / name
    registered = stub.registered((folder / "host.stub").read_text())
    strings = set(re.findall(rb"[\w$]+", (folder / "host.o").read_bytes()))
    assert len(registered) >= 4
    assert {name.encode() for name in registered} <= strings
    for cubin in folder.glob("*.cubin"):
        assert registered <= set(cuobjdump("-symbols", cubin).split()), cubin.name


@full
@pytest.mark.parametrize("cuda", ["12.6", "12.9", "13.0", "13.2", "13.3"])
def test_a_kernel_for_some_gencodes_only(workspace, package, cuda):
    source = """
        template <int N> __global__ void kernel(int* p) { *p = N; }
        extern "C" void launch(int* p) {
        #if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ %s 900
          kernel<1><<<1, 1>>>(p);
        #endif
        }
    """
    rules = "[cuda_module(name = n[:-3], srcs = [n], binding = 'c') for n in glob(['*.cu'])]"
    sized = """
        struct P { char c[8 + SIZE]; };
        __global__ void sized(P) {}
        extern "C" void launch() { sized<<<1, 1>>>(P()); }
    """.replace("SIZE", "\n#ifdef __CUDA_ARCH__\n8\n#else\n0\n#endif\n")
    files = {"new.cu": source % ">=", "old.cu": source % "<", "sized.cu": sized}
    workspace.write({"BUILD.bazel": rules, **files}, package)
    flags = ["--keep_going", f"--cuda_version={cuda}"]
    output = workspace.build(f"//{package}:all", *flags, archs="8.0;9.0", fails=True).output
    assert "_Z5sized1P, but a parameter of it has another size on the host" in output
    assert "_Z6kernelILi1EEvPi, which is not in the image of sm_80" in output
    assert re.search(r"launch .*kernel<1>.* the highest gencode does not instantiate", output)


def test_the_arch_list_is_true_or_refused(workspace, package, tmp_path):
    rules = """
        cuda_module(name = "fixed", srcs = ["k.cu"], binding = "c")
        cuda_module(name = "k", srcs = ["k.cu"], binding = "c", true_arch_list = True)
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """
    source = 'extern "C" int last() { int all[] = {0, __CUDA_ARCH_LIST__}; return all[2]; }'
    workspace.write({"BUILD.bazel": rules, "k.cu": source}, package)
    output = workspace.build(f"//{package}:fixed", fails=True).output
    assert "k.cu reads __CUDA_ARCH_LIST__" in output
    assert "true_arch_list = True" in output
    workspace.build(f"//{package}:wheels", archs="8.6;9.0a")
    code = "import cubinet; print(cubinet.Library('lib').load('k').last())"
    assert run_python(code, workspace.install(package, tmp_path)) == "900"


def test_host_only_sources_skip_the_device_passes(workspace, package):
    rules = """
        [cuda_module(name = n, srcs = [n + ".cu"], host_only = [n + ".cu"], binding = "c")
         for n in ["honest", "wrong"]]
    """
    honest = 'extern "C" int count() { int n = 0; cudaGetDeviceCount(&n); return n; }\n'
    files = {"BUILD.bazel": rules, "honest.cu": honest, "wrong.cu": honest + "__device__ int x;"}
    workspace.write(files, package)
    compiles = workspace.build(f"//{package}:honest", archs="8.0;9.0a").compiles
    assert [spawn.mnemonic for spawn in compiles] == ["CudaHost"]
    assert "has the device code x" in workspace.build(f"//{package}:wrong", fails=True).output
