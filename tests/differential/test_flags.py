"""Flags from `nvcc --help`, in each spelling, give nvcc's own code and link, or are refused."""

import ctypes
import functools
import re
import shutil
import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

from cubinet.core.errors import CubinetError, InputError
from cubinet.provision import parts
from cubinet.vendors.cuda.compile import flags
from differential import steps
from differential.draws import sizes
from sass import cuobjdump, plain_nvcc, sass

SOURCE = r"""
#define TEXT_(...) #__VA_ARGS__
#define TEXT(...) TEXT_(__VA_ARGS__)
#if __has_include(<found.h>)
#include <found.h>
#endif
__device__ __noinline__ float curve(float x) { return sinf(x) / sqrtf(x) + x * x; }
extern "C" __global__ void first(float* p, const float* q) {
  float own[8];
  for (int i = 0; i < 8; ++i) own[i] = q[i] * p[i] + 1;
  switch (int(*q)) { case 0: *p = own[int(q[1])]; break; case 1: *p = 5; break; case 3: *p = 7; }
  p[1] = curve(q[2]) + sizeof TEXT(NUM FORCED FOUND);
}
extern "C" __global__ void second(double* p) { *p = *p / 3 + 1; }
inline int folded(int x) { return __builtin_constant_p(x); }
extern "C" int optimized() { return folded(1); }
extern "C" void launch(float* p) { first<<<1, 1>>>(p, p); }
extern "C" const char* macros() {
  return TEXT(NUM FORCED FOUND __cplusplus __OPTIMIZE__ __EXCEPTIONS __CUDACC_RDC__ _OPENMP
              __CUDACC_DEBUG__ CUDA_API_PER_THREAD_DEFAULT_STREAM __CUDACC_EXTENDED_LAMBDA__
              __CUDACC_RELAXED_CONSTEXPR__ __FAST_MATH__ __AVX2__ __CUDACC_EWP__);
}
"""
HEADERS = {"pre.h": "#define FORCED 1", "my inc/found.h": "#define FOUND 22"}
# For the flags whose help does not list their values. Any other gets a number.
VALUES = {
    "pre-include": ["pre.h"],
    "define-macro": ["NUM=(5 - 2)", "NUM", "NUM=1,FORCED=/x", 'NUM="a -b"'],
    "undefine-macro": ["__OPTIMIZE__"],
    "include-path": ["my inc", "none,my inc"],
    "system-include": ["my inc"],
    "library": ["m", "cuda", "cudart", "gomp"],
    "library-path": ["lib"],
    "optimize": ["0", "1", "2"],
    "Ofast-compile": ["0", "min", "max"],
    "optimization-info": ["inline"],
    "dopt": ["on"],
    "x": ["cu"],
    "compiler-options": ["-O0", "-O1,-mavx2", "-fopenmp", "-flto", "-ffast-math", "-DNUM=4", "-g"],
    "linker-options": ["-z,now", "-soname=libk.so", "-rpath,/opt/lib", "--hash-style=both"],
    "ptxas-options": ["-O1", "-v", "-dlcm=cg", "-O0,-v"],
    "nvlink-options": ["-v", "-w"],
    "archive-options": ["-D"],
    "entries": ["first", "first,second"],
    "maxrregcount": ["24", "32"],
    "Werror": ["all-warnings", "reorder", "cross-execution-space-call"],
    "compress-mode": ["size", "none", "speed"],
    "sanitize": ["memcheck"],
    "ftemplate-depth": ["500"],
    **{f"diag-{kind}": ["177"] for kind in ("error", "suppress", "warn")},
}


@functools.cache
def documented():
    """Each flag's long and short name, and its values. One that takes none has `[None]`."""
    text = subprocess.check_output(
        [parts.builtin("cuda-13.0")[0] / "bin/nvcc", "--help"], text=True
    )
    found = []
    for name, kind, short in re.findall(r"^--(\S+) (.*?) *\((-\S+)\)", text, re.MULTILINE):
        listed = kind.strip("{}").split("|") if kind.startswith("{") else ["2"]
        found.append((f"--{name}", short, VALUES.get(name, listed) if kind else [None]))
    assert len(found) > 100
    return found


def spellings(long, short, value):
    """Pairs of what a user writes in `copts`, and of what nvcc would be given."""
    if value is None:
        return [([name], [name]) for name in (long, short)]
    forms = [words for name in (long, short) for words in ([name, value], [f"{name}={value}"])]
    forms += [[short + value]] if short in ("-D", "-U", "-I", "-L", "-l", "-O", "-t") else []
    pairs = [(words, words) for words in forms]
    if " " not in value or short == "-D":
        pairs += [([f"{name} {value}"], [name, value]) for name in (long, short)]
    return pairs


def test_every_spelling_is_read_alike():
    for long, short, values in documented():
        for value in values:
            outcomes = set()
            for typed, words in spellings(long, short, value):
                try:
                    read = [w for option in flags.options([*typed, "-w"]) for w in option.words]
                except InputError as error:
                    outcomes.add(str(error).partition(". ")[2])
                else:
                    assert read == (["-w"] if long == "--threads" else [*words, "-w"]), typed
                    outcomes.add("")
            assert len(outcomes) == 1, (long, outcomes)


def observed(path):
    """All of a module that a flag may change."""
    with open(path, "rb") as file:
        elf = ELFFile(file)
        tags = list(elf.get_section_by_name(".dynamic").iter_tags())
        strings = elf.get_section_by_name(".debug_str")
        debug = bool(strings) and b"folded" in strings.data()
    names = {getattr(tag, "needed", "") for tag in tags}
    kinds = {tag.entry.d_tag for tag in tags}
    seen = {
        "sass": sass(path),
        "device sections": set(re.findall(r"\.(?:nv_)?debug_\w+", cuobjdump("-elf", path))),
        "compressed": "compressed" in cuobjdump("-sass", path),
        "runtime": "libcudart.so.13" in names,
        "soname": [tag.soname for tag in tags if hasattr(tag, "soname")],
        "run path": any("/opt/lib" in getattr(t, "runpath", getattr(t, "rpath", "")) for t in tags),
        "tags": kinds & {"DT_FLAGS_1", "DT_HASH"},
        "host debug": debug,
    }
    return seen, names


def called(path):
    module = ctypes.CDLL(path)
    module.macros.restype = ctypes.c_char_p
    return module.macros(), module.optimized()


def is_accepted(flag):
    try:
        return bool(flags.options([flag[1]])) or flag[0] == "--threads"
    except InputError:
        return False


@sizes(quick=4, full=60)
def test_flags_have_nvccs_effect(draws, tmp_path, monkeypatch):
    ctypes.CDLL(next(parts.builtin("cuda-13.0")[0].glob("targets/*/lib/libcudart.so")))
    accepted = [flag for flag in documented() if is_accepted(flag)]
    weights = [len(values) for _, _, values in accepted]
    compared = 0
    for number, random in draws:
        root = tmp_path / str(number)
        for name, text in {"k.cu": SOURCE, **HEADERS}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        monkeypatch.chdir(root)
        drawn = {flag[0]: flag for flag in random.choices(accepted, weights, k=4)}
        pairs = [random.choice(spellings(a, b, random.choice(c))) for a, b, c in drawn.values()]
        typed, words = ([word for pair in pairs for word in pair[at]] for at in (0, 1))
        # cubinet's defaults, which the drawn flags replace.
        defaults = [] if "--std" in drawn else ["-std=c++17"]
        defaults += [] if drawn.keys() & {"--optimize", "--device-debug"} else ["-Xcompiler=-O3"]
        try:
            # These would stop nvcc before the link, and say what the rules do anyway.
            words = [word for word in words if word not in ("-c", "--compile", "-dw", "--device-w")]
            plain_nvcc("k.cu", "plain.so", "8.0", defaults + words, mode="-shared")
        except subprocess.CalledProcessError:
            continue
        print(typed)
        expected, needed = observed(root / "plain.so")
        try:
            ours, _ = steps.module(root / "out", ["k.cu"], HEADERS, copts=typed)
        except CubinetError as error:
            # With these, nvcc writes a module that cannot be loaded, or cannot launch its kernel.
            assert {"--cudart", "--cudadevrt", "--entries"} & drawn.keys(), (typed, str(error))
            assert re.search("undefined reference|not in the image", str(error)), (
                typed,
                str(error),
            )
            continue
        found, ours_needed = observed(ours)
        assert found == expected, typed
        assert ours_needed <= needed | {"libm.so.6", "ld-linux-x86-64.so.2"}, typed
        if not needed & {"libcuda.so.1", "libgomp.so.1"}:
            assert called(ours) == called(Path(root, "plain.so")), typed
        compared += 1
        shutil.rmtree(root / "out/0")
    print(f"compared {compared}")
    assert compared > number / 2
