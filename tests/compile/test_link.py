import ctypes
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from cubinet.bindings.torch.link import namespace
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe, Unit
from differential import steps

ONE = 'extern "C" int f() { return 1; }\n'


def needed(module):
    with open(module, "rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        return {tag.needed for tag in tags}


def test_a_module_past_2_gib_names_its_largest_parts(tmp_path):
    units = [Unit("p:k", "small.cc", [], "c++"), Unit("p:k", "large.cu", [], "cu")]
    (tmp_path / "recipe").write_text(Recipe(units, "c").dumps())
    (tmp_path / "gaps").write_text("[]")
    for name, size in [("small", 1 << 20), ("large", 1 << 31)]:
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(size)
    host = {"object": f"{tmp_path}/small"}
    files = [host, host | {"fatbin": f"{tmp_path}/large", "gaps": f"{tmp_path}/gaps"}]
    unused = {"params": {}, "made_from": {}, "embeds": {}, "archives": {}, "libraries": []}
    arguments = {"recipe": f"{tmp_path}/recipe", "files": files, "output": "", **unused}
    with pytest.raises(CubinetError, match=r"2 GiB.*large.cu \(2049 MiB\), small.cc.*Split"):
        steps.run(steps.pipeline.LINK.step, steps.toolchain()[0] | arguments)


@pytest.mark.parametrize(
    "flags",
    [
        {"linkopts": ["-L{}", "-lext"]},
        {"linkopts": ["{}/libext.so"]},
        {"linkopts": ["-Wl,--library-path={},-lext"]},
        {"linkopts": ["-Wl,--version-script,{}/exports"]},
        {"linkopts": ["-L../../outside", "-lext"]},
        {"linkopts": ["-L_cubinet/cuda/../../../../../../../../..{}", "-lext"]},
        {"linkopts": ["-L_cubinet/cuda/../beside", "-lext"], "beside": True},
        {"copts": ["-Xlinker -L{}", "-lext"]},
        {"copts": ["-I {}"]},
        {"host_copts": ["-fprofile-use={}"]},
        {"host_copts": ["-Wa,-I{}"]},
    ],
    ids=str,
)
def test_a_file_outside_the_key_is_refused(build, tmp_path, monkeypatch, flags):
    (tmp_path / "beside").mkdir()
    command = [steps.plain_gcc(), "-shared", "-xc++", "-", "-o", tmp_path / "beside/libext.so"]
    subprocess.run(command, input=b"int outside;", check=True)
    fields = {
        k: [x.format(tmp_path / "beside") for x in v] for k, v in flags.items() if v is not True
    }
    if "beside" in flags:
        mounts = steps.toolchain()[0]["mounts"]
        subprocess.run(["cp", "-as", mounts["_cubinet/cuda"], tmp_path / "cuda"], check=True)
        monkeypatch.setitem(mounts, "_cubinet/cuda", str(tmp_path / "cuda"))
    with pytest.raises(CubinetError, match=r"in no cache key|libext.so, which no target declares"):
        build({"k.cpp": ONE}, **fields)


@pytest.mark.parametrize("name", ["k.cpp", "k.cu"])
def test_what_the_assembler_reads(build, tmp_path, name):
    source = r"""
        asm(".pushsection .rodata\ndata: .incbin \"%s\"\n.popsection");
        extern "C" __attribute__((visibility("hidden"))) const char data[];
        extern "C" int f() { return data[0]; }
    """
    files = {name: source % "blob.bin", "inc/blob.bin": "A"}
    assert ctypes.CDLL(build(files, includes=["inc"])[0]).f() == ord("A")
    outside = tmp_path / "checkout/inc/blob.bin"
    with pytest.raises(CubinetError, match=f"reads {outside}, which no target declares"):
        build({name: source % outside}, host_copts=["-flto"])


def test_variants_keep_the_statics_that_they_export(build):
    source = """
        namespace mylib {
        template <class T> struct S { static inline int value = N; };
        int get() { return S<int>::value; }
        }
        extern "C" int f() { return mylib::get(); }
    """
    paths = [build({"k.cpp": source}, defines=[f"N={n}"], exports=["_ZN5mylib*"])[0] for n in "12"]
    modules = [ctypes.CDLL(path) for path in paths]
    assert [module.f() for module in modules] == [1, 2]
    assert [ctypes.c_int.in_dll(m, "_ZN5mylib1SIiE5valueE").value for m in modules] == [1, 2]


def test_hidden_entry_points_are_an_error(build):
    with pytest.raises(CubinetError, match="would export nothing"):
        build({"k.cpp": ONE}, host_copts=["-fvisibility=hidden"])


def test_link_time_optimization(build):
    files = {
        "k.cpp": 'int g();\nextern "C" int _f() { return g(); }',
        "g.cpp": "int g() {return 4;}",
    }
    modules = [build(files, host_copts=["-flto"])[0] for _ in range(2)]
    assert ctypes.CDLL(modules[0])._f() == 4
    assert modules[0].read_bytes() == modules[1].read_bytes()


@pytest.mark.parametrize("linkopts", [[], ["-lgomp"]])
def test_openmp(build, linkopts):
    source = "#include <omp.h>\nint f(void) { return omp_get_max_threads() > 0 ? _OPENMP : 0; }"
    module, _ = build({"k.c": source}, copts=["-Xcompiler -fopenmp"], linkopts=linkopts)
    assert "libgomp.so.1" in needed(module)


@pytest.mark.parametrize(
    "flags", [{"copts": ["-cudart shared"]}, {"linkopts": ["-lcudart"]}], ids=str
)
def test_the_shared_runtime(build, flags):
    source = '#include <cuda_runtime_api.h>\nextern "C" int f() { return cudaGetLastError(); }'
    module, _ = build({"k.cpp": source}, **flags)
    assert "libcudart.so.13" in needed(module)
    assert b"nvidia/cu13/lib" in module.read_bytes()
    assert module.stat().st_size < 100_000


def test_the_device_tools_get_their_flags_and_are_heard(build, capsys):
    source = """
        __device__ __noinline__ int down(int n) { return n < 2 ? n : down(n - 1) * down(n - 2); }
        __global__ void a(int* p) { *p = down(*p); }
        __global__ void b(int* p) { *p = 1; }
        __global__ void c(int* p) { *p = 1; }
        extern "C" void f(int* p) { a<<<1, 1>>>(p), b<<<1, 1>>>(p), c<<<1, 1>>>(p); }
    """
    _, said = build({"k.cu": source}, copts=["-rdc=true", "-Xnvlink -v", "-Xptxas -v"])
    assert "Function properties for _Z4downi" in said
    linked = capsys.readouterr().err
    assert "nvlink warning : Stack size for entry function '_Z1aPi'" in linked
    assert "nvlink info    : Function properties for '_Z1bPi'" in linked


def variable(name):
    return f"_ZL{len(name)}{name}"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([], ""),
        (["TORCH_LIBRARY_static_init__C_2", "TORCH_LIBRARY_IMPL_static_init__C_2_CUDA_12"], "_C_2"),
        (
            ["STABLE_TORCH_LIBRARY_FRAGMENT_static_init_a_b_3", "TORCH_LIBRARY_static_init_a_b"],
            "a_b",
        ),
    ],
)
def test_the_torch_namespace(names, expected):
    assert namespace(map(variable, names), "k") == expected
