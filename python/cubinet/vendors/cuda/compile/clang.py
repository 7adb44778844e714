"""Says in clang's words what nvcc tells gcc."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cubinet.build.tools import system_folders

Flag = tuple[str, str]
"""A word, as its start and the path in the sandbox that ends it, if any."""

_PATH = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include|-imacros)(.*)", re.DOTALL)
_SHARED = re.compile(r"-[DU]|-std=|-O|-W(?![alp],)|-m(?!64)|-f(no-)?(exceptions|rtti|openmp)$")
# With these, CUDA's headers and CCCL would use builtins that only nvcc has.
_NVCC_ONLY = re.compile(r"-D(__NVCC|__CUDACC_(?!VER_))")

# clang's CUDA prelude includes these, which some toolkits lack.
OPTIONAL_HEADERS = ("texture_fetch_functions.h", "curand_mtgp32_kernel.h")


def from_gcc(command: list[str]) -> Iterator[Flag]:
    """The flags of a gcc command that decide how its source is read."""
    words = iter(command[1:])
    for word in words:
        if word in ("-D", "-U"):
            word += next(words)
        if match := _PATH.fullmatch(word):
            if (path := match[2] or next(words)) != "cuda_runtime.h":
                yield match[1], path
        elif _SHARED.match(word) and not _NVCC_ONLY.match(word):
            yield word, ""


def host_library(verbose: str) -> Iterator[Flag]:
    """The host compiler's target and standard headers, from what `g++ -E -v` printed."""
    target = re.findall(r"^Target: (\w+)", verbose, re.MULTILINE)[0]
    yield from [(f"--target={target}-linux-gnu", ""), ("-nostdlibinc", "")]
    for folder in system_folders(verbose):
        # clang's own headers must come before gcc's intrinsics, and its CUDA wrappers before
        # libstdc++. A plain -isystem would precede both.
        yield "-stdlib++-isystem" if "/c++" in folder else "-idirafter", folder


def language(name: str) -> list[Flag]:
    """For a unit's language. Of CUDA, clang reads the host side."""
    cuda = name == "cu"
    words = ["-Wno-unknown-warning-option", "-xcuda" if cuda else f"-x{name}"]
    if cuda:
        # clang recognizes NVIDIA's own layout only, so it is told what it would have found there.
        words += ["--cuda-host-only", "-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version"]
        words += ["-include__clang_cuda_runtime_wrapper.h"]
        # This only picks how `<<<>>>` is called, and a version too new for clang counts as none.
        words += ["-Xclang", "-target-sdk-version=12.0"]
    return [(word, "") for word in words]
