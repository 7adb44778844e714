"""Device links, embedded files, other libraries, exclusions, and debug builds."""

import ctypes
import subprocess
from pathlib import Path

import pytest

from archives import archive_of
from cubinet.provision import parts
from cubinet.vendors.cuda import driver
from sass import cuobjdump, plain_nvcc, sass
from workspace import jit_settings, run_python

FEATURES = Path(__file__).parent / "features"
WHEELS = '\nkernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])\n'
CALLS = (FEATURES / "calls.cu").read_text()
LOAD = "import cubinet; k = cubinet.Library('lib').load('k'); "


def test_relocatable_device_code(workspace, package, tmp_path):
    rules = """
cuda_library(name = "callee", srcs = ["callee.cu"], rdc = True)
cuda_module(name = "k", srcs = ["calls.cu"], deps = [":callee"], rdc = True, binding = "c")
"""
    sources = {name: (FEATURES / name).read_text() for name in ("calls.cu", "callee.cu")}
    workspace.write({"BUILD.bazel": rules + WHEELS, **sources}, package)
    workspace.build(f"//{package}:wheels", archs="8.0;9.0+PTX")
    objects = [
        plain_nvcc(FEATURES / name, tmp_path / f"{name}.o", "9.0", ["-O3", "-rdc=true"])
        for name in sources
    ]
    linked = plain_nvcc(objects[0], tmp_path / "linked.o", "9.0", objects[1:], mode="-dlink")
    ours = sass(workspace.bin / package / "k/default.so")
    assert sorted(ours) == ["sm_80", "sm_90"]
    assert sorted(ours["sm_90"].values()) == sorted(sass(linked)["sm_90"].values())
    result = run_python(LOAD + "print(k.run())", workspace.install(package, tmp_path / "site"))
    assert result == "109" if driver.gpus() else int(result) < 0
    site = workspace.install(package, tmp_path / "site", ["library"])
    jitted = run_python(LOAD + "print(k._name)", site, **jit_settings(tmp_path, "8.0"))
    assert sass(jitted) == {"sm_80": ours["sm_80"]}


def test_a_static_library_with_device_code(workspace, package, tmp_path):
    rules = """
cuda_library(name = "callee", libs = ["libcallee.a"])
cuda_module(name = "k", srcs = ["calls.cu"], deps = [":callee"], rdc = True, binding = "c")
"""
    callee = (FEATURES / "callee.cu").read_text()
    workspace.write({"BUILD.bazel": rules + WHEELS, "calls.cu": CALLS}, package)
    archive, seen = workspace.root / package / "libcallee.a", []
    for text in (callee, callee.replace("3 * x", "5 * x")):
        (tmp_path / "callee.cu").write_text(text)
        built = plain_nvcc("callee.cu", tmp_path / "c.o", "8.0", ["-rdc=true"], tmp_path)
        archive.write_bytes(archive_of(built))
        workspace.build(f"//{package}:wheels")
        site = workspace.install(package, tmp_path / "site", ["library"])
        jitted = run_python(LOAD + "print(k._name)", site, **jit_settings(tmp_path, "8.0"))
        seen.append(sass(jitted))
        assert sass(workspace.bin / package / "k/default.so") == seen[-1]
    assert seen[0]["sm_80"]["_Z6calleei"] != seen[1]["sm_80"]["_Z6calleei"]


@pytest.mark.full
def test_thrusts_types_cross_between_sources_of_other_archs(workspace, package):
    """Each source of `arch_srcs` must still call its own copy of an inline function."""
    rules = """
cuda_library(name = "real", srcs = ["real.cu"], hdrs = ["own.h"])
cuda_module(name = "k", srcs = ["k.cu"], arch_srcs = {"hopper.cu": "9.0a"}, archs = ">=8.0",
            deps = [":real"], binding = "c", copts = ["-O0"])
"""
    header = """
        #include <thrust/complex.h>
        using Complex = thrust::complex<float>;
        float real(Complex), hopper(Complex);
        inline int which(Complex) { return SOURCE; }
    """
    calls = "float hopper(Complex z) { return which(z); }"
    main = 'extern "C" int f() { return real(Complex(300)) + hopper(Complex(0)) + which(0); }'
    files = {
        "BUILD.bazel": rules,
        "own.h": header,
        "real.cu": '#define SOURCE 0\n#include "own.h"\nfloat real(Complex z) { return z.real(); }',
        "hopper.cu": '#define SOURCE 20\n#include "own.h"\n' + calls,
        "k.cu": f'#define SOURCE 1\n#include "own.h"\n{main}',
    }
    workspace.write(files, package)
    workspace.build(f"//{package}:k", archs="9.0a")
    assert ctypes.CDLL(workspace.bin / package / "k/default.so").f() == 321


def test_embeds_and_exclusions(workspace, package, tmp_path):
    rules = """
cuda_cubins(name = "image", src = "image.cu")
cuda_module(
    name = "k",
    srcs = ["k.cpp"],
    embeds = {":image": "image"},
    params = {"a": [1, 2], "b": [1, 2]},
    exclude = [{"a": 2, "b": 2}],
    prebuild = {"a": [2]},
    binding = "c",
)
"""
    source = """
        extern "C" const char image[], image_end[];
        extern "C" int size() { return image[1] == 'E' ? image_end - image : -1; }
    """
    files = {"BUILD.bazel": rules + WHEELS, "k.cpp": source, "image.cu": "__global__ void k() {}"}
    workspace.write(files, package)
    workspace.build(f"//{package}:all")
    assert [path.name for path in (workspace.bin / package / "k").glob("*.so")] == ["a-2.b-1.so"]
    (cubin,) = (workspace.bin / package).rglob("sm_80.cubin")
    code = """
        import cubinet, pytest
        library = cubinet.Library("lib")
        with pytest.raises(ValueError, match="is no variant; it excludes a=2, b=2"):
            library.load("k", a=2, b=2)
        print(library.load("k", a=2, b=1).size(), library.load("k", a=1, b=2).size())
    """
    site = workspace.install(package, tmp_path / "site")
    sizes = run_python(code, site, **jit_settings(tmp_path, "8.0"))
    assert sizes.split() == [str(cubin.stat().st_size)] * 2


def test_nvidias_libraries_are_found_at_run_time(workspace, package, tmp_path):
    """The toolkit's stubs stand in for the libraries, where NVIDIA's wheels would put them."""
    rules = """
cuda_module(name = "k", srcs = ["k.cpp"], binding = "c",
            linkopts = ["-lcublas -lcublasLt", "-lcurand", "-lnvrtc"])
cuda_module(name = "driver", srcs = ["driver.cpp"], binding = "c", linkopts = ["-lcuda"])
"""
    source = """
        #include <cublasLt.h>
        #include <cublas_v2.h>
        #include <curand.h>
        #include <nvrtc.h>
        extern "C" void* entry(int i) {
          void* all[] = {(void*)cublasCreate, (void*)cublasLtCreate, (void*)curandGetVersion,
                         (void*)nvrtcVersion};
          return all[i];
        }
    """
    uses_driver = '#include <cuda.h>\nextern "C" int init() { return cuInit(0); }'
    files = {"BUILD.bazel": rules + WHEELS, "k.cpp": source, "driver.cpp": uses_driver}
    workspace.write(files, package)
    workspace.build(f"//{package}:all")
    assert b"libcuda.so.1" in (workspace.bin / package / "driver/default.so").read_bytes()
    stubs = next(parts.builtin("cuda-13.0")[0].glob("targets/*/lib/stubs"))
    sonames = ["libcublas.so.13", "libcublasLt.so.13", "libcurand.so.10", "libnvrtc.so.13"]
    site = workspace.install(package, tmp_path / "site")
    (site / "nvidia/cu13/lib").mkdir(parents=True)
    for soname in sonames:
        (site / "nvidia/cu13/lib" / soname).symlink_to(stubs / soname.rpartition(".")[0])
    code = (
        LOAD + "print(all(map(k.entry, range(4))), 'cuda.pathfinder' in __import__('sys').modules)"
    )
    assert run_python(code, site) == "True False"


def test_a_library_of_another_package(workspace, package, tmp_path):
    """torch, which the tests install, does not bring this one."""
    host, lock = parts.builtin("gcc-13")
    rules = """
cuda_library(name = "cudss", libs = ["libcudss.so.0"], requires = {"nvidia-cudss-cu13": "2.28"})
cuda_module(name = "k", srcs = ["k.cpp"], deps = [":cudss"], binding = "c")
"""
    source = 'extern "C" int version();\nextern "C" int get() { return version(); }'
    workspace.write({"BUILD.bazel": rules + WHEELS, "k.cpp": source}, package)
    library = workspace.root / package / "libcudss.so.0"
    command = [host / lock.facts["cxx"], "-shared", "-fPIC", "-xc++", "-", "-o", library]
    text = b'extern "C" int version() { return 22800; }'
    subprocess.run([*command, "-Wl,-soname,libcudss.so.0"], input=text, check=True)
    workspace.build(f"//{package}:wheels")
    base = tmp_path / "user"
    packages = run_python(
        "import site; print(site.getusersitepackages())", PYTHONUSERBASE=str(base)
    )
    site = workspace.install(package, Path(packages))
    (site / "nvidia/cu13/lib").mkdir(parents=True)
    (site / "nvidia/cu13/lib/libcudss.so.0").write_bytes(library.read_bytes())
    code = "import site; site.ENABLE_USER_SITE = True; " + LOAD + "print(k.get())"
    settings = {"PYTHONUSERBASE": str(base), "CUBINET_DISABLE_JIT": "1"}
    (site / "nvidia_cudss_cu13-2.27.3.dist-info").mkdir()
    with pytest.raises(AssertionError, match=r"needs nvidia-cudss-cu13 2.28 or later, and 2.27.3"):
        run_python(code, site, **settings)
    (site / "nvidia_cudss_cu13-2.27.3.dist-info").rename(
        site / "nvidia_cudss_cu13-2.28.9.dist-info"
    )
    assert run_python(code, site, **settings) == "22800"
    (site / "lib_jit_cache/manifest.jsonl").unlink()
    jit = jit_settings(tmp_path, "8.0")
    assert run_python(code, site, PYTHONUSERBASE=str(base), **jit) == "22800"


@pytest.mark.full
def test_debug_information_and_compression(workspace, package):
    source = """
        __global__ void k(float* p) {
        #pragma unroll
          for (int i = 0; i < 500; ++i) p[i] = p[i + 1] * i;
        }
        extern "C" void f() {}
    """
    rules = "cuda_module(name = 'k', srcs = ['k.cu'], binding = 'c')"
    workspace.write({"BUILD.bazel": rules, "k.cu": source}, package)

    def build(*flags):
        workspace.build(f"//{package}:k", *flags)
        module = workspace.bin / package / "k/default.so"
        assert str(workspace.scratch).encode() not in module.read_bytes()
        fatbin = next((workspace.bin / package).rglob("jit_cache.fatbin"))
        return cuobjdump("-elf", module), module.read_bytes(), fatbin.stat().st_size

    plain, _, plain_size = build()
    assert ".debug_line" not in plain
    assert ".debug_line" in build("--cuda_copt=-lineinfo")[0]
    assert build("--cuda_copt=-Xfatbin -compress-all")[2] < plain_size / 2
    device, host, _ = build("--compilation_mode=dbg")
    assert ".debug_info" in device
    assert b".symtab" in host
