"""All that the host can launch or name is in every image, and what it never names is no error."""

import ctypes

import pytest

from cubinet.core.errors import CubinetError
from cubinet.vendors.cuda.compile import trial_link

TEMPLATE = "template <int N> __global__ void k(int* p) { *p = N; }\n"
ENTRY = 'extern "C" int f(int* p) { if (p) { %s; } return 1; }\n'
OLD, NEW = "#if __CUDA_ARCH__ < 900\n", "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900\n"
TABLE = "namespace n { __constant__ int table[4]; }\n#endif\n"
PLAIN = "__global__ void k(int* p) {}\n#endif\n"
SIZED = "struct P { int a;\n%s int b;\n#endif\n};\n__global__ void k(int*, P) {}\n"
LAUNCH, COPY = "k<<<1, 1>>>(p)", "cudaMemcpyToSymbol(n::table, p, 4)"
TILE = "#ifndef TILE\n#define TILE 64\n#endif\n"
BOTH = ("80", "90")

REFUSED = {
    "another instance on the device": (
        TILE + TEMPLATE + ENTRY % "k<TILE><<<1, 1>>>(p)",
        {"gencode_copts": [(BOTH, ["-DTILE=128"])], "archs": ["80"]},
        r"can launch .*k<64>.* does not instantiate",
    ),
    "an instance for the highest gencode": (
        TEMPLATE + ENTRY % f"\n{NEW} k<1><<<1, 1>>>(p)\n#endif\n",
        {},
        r"in k.cu, the host can launch the kernel _Z1kILi1EEvPi, .* not in the image of sm_80",
    ),
    "by its address, with link-time optimization": (
        NEW + PLAIN + ENTRY % f"\n{NEW}cudaLaunchKernel((void*)k, 1, 1, 0, 0, 0)\n#endif\n",
        {"host_copts": ["-flto"], "linkopts": ["-s"]},
        r"_Z1kPi, which is not in the image of sm_80",
    ),
    "a kernel for the lowest gencode": (
        OLD + PLAIN + ENTRY % f"\n{OLD}{LAUNCH}\n#endif\n",
        {"linkopts": ["-Wl,-z,undefs"]},
        r"_Z1kPi, which is not in the image of sm_90",
    ),
    "a variable that the host copies to": (
        OLD + TABLE + ENTRY % f"\n{OLD}{COPY}\n#endif\n",
        {},
        r"the host names table, which is not in the image of sm_90",
    ),
    "a parameter of another size on the device": (
        SIZED % "#ifdef __CUDA_ARCH__\n" + ENTRY % "k<<<1, 1>>>(p, P{})",
        {"archs": ["80"]},
        r"kernel _Z1kPi1P, but a parameter of it has another size on the host",
    ),
    "a parameter of another size in one image": (
        SIZED % NEW + ENTRY % "k<<<1, 1>>>(p, P{})",
        {"copts": ["-rdc=true"]},
        r"_Z1kPi1P, which has other sizes for sm_90 than for sm_80",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(build, case):
    source, fields, message = REFUSED[case]
    with pytest.raises(CubinetError, match=message):
        build({"k.cu": source}, **{"archs": BOTH, **fields})


@pytest.mark.parametrize("copts", [[], pytest.param(["-O0", "-rdc=true"], marks=pytest.mark.full)])
def test_what_the_host_never_names_is_no_error(build, copts):
    source = [
        OLD + TABLE,
        NEW + TABLE.replace("table", "newer"),
        "#if __CUDA_ARCH__ >= 900\n" + TABLE.replace("table", "only_on_the_device"),
        OLD + PLAIN.replace(" k", " older"),
        NEW + PLAIN.replace(" k", " latest"),
        (SIZED % "#ifdef __CUDA_ARCH__\n").replace(" k", " sized"),
        TEMPLATE + "#if __CUDA_ARCH__ == 800\ntemplate __global__ void k<2>(int*);\n#endif\n",
        ENTRY % "k<1><<<1, 1>>>(p)",
    ]
    module, _ = build({"k.cu": "".join(source)}, archs=BOTH, copts=copts)
    assert ctypes.CDLL(module).f(None) == 1


def test_every_kind_of_parameter_has_one_size(build, monkeypatch):
    # Nor does a sound source pay for a trial link.
    monkeypatch.delattr(trial_link, "_reached")
    source = """
        #include <cuda_fp16.h>
        struct Empty {};
        struct alignas(32) Wide { char c[33]; };
        enum class Small : char {};
        template <class... T> __global__ void k(T...) {}
        __global__ void constant(const __grid_constant__ Wide, int* __restrict__) {}
        extern "C" void f(int* p, char c) {
          k<<<1, 1>>>();
          k<<<1, 1>>>(true, c, short(), 1, 1L, 1.f, 1., __int128(), p, nullptr, __half());
          k<<<1, 1>>>(Empty(), Wide(), Small(), float4(), dim3());
          k<<<1, 1>>>([] __device__() {}, [=] __device__() { *p = c; });
          k<<<1, 1>>>([] __host__ __device__() {}, [=] __host__ __device__() { *p = c; });
          k<<<1, 1>>>([=] __host__ __device__() { return c; });
          constant<<<1, 1>>>(Wide(), p);
        }
    """
    module, _ = build({"k.cu": source}, archs=["100"], copts=["--extended-lambda"])
    assert ctypes.CDLL(module).f
