"""The build that a library without cubinet has: one nvcc run for each source, a link, and a zip."""

from __future__ import annotations

import io
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import ninja

from benchmarks.sidebyside import toolchain
from benchmarks.sidebyside.targets import Target
from cubinet import bindings
from cubinet.build import params
from cubinet.build.words import split
from cubinet.vendors.cuda.compile.job import CudaArguments
from cubinet.vendors.cuda.graph import gencode_list

# As cubinet links, so that all wheels are manylinux ones of one size.
_LINK = "-shared -Wl,--gc-sections,--strip-all,--as-needed"
_LIBRARIES = "-lcudart_static -static-libstdc++ -ldl -lrt -pthread"


def write(folder: Path, kernels: list[Target], wheels: dict[str, list[str]], launcher: str) -> None:
    """`wheels` has each wheel's gencodes. `launcher` goes before every compile."""
    text = io.StringIO()
    writer = ninja.Writer(text, width=1 << 16)  # type: ignore[arg-type]
    nvcc = _join([toolchain.toolkit() / "bin/nvcc", "-ccbin", toolchain.cxx()])
    cxx, libraries = _join([toolchain.cxx()]), toolchain.toolkit() / "targets/x86_64-linux/lib"
    for name, compiler in {"nvcc": nvcc, "cxx": cxx}.items():
        command = f"{ninja.escape(launcher)} {compiler} $flags -MD -MF $out.d $in -o $out"
        writer.rule(name, command, depfile="$out.d", deps="gcc")
    search = _join([f"-L{libraries}", f"-L{libraries}/stubs"])
    writer.rule("link", f"{cxx} {_LINK} $in {search} $flags {_LIBRARIES} -o $out")
    packer = _join([sys.executable, Path(__file__).with_name("pack.py")])
    writer.rule("pack", f"{packer} $out $out.list", rspfile="$out.list", rspfile_content="$in")
    for wheel, gencodes in wheels.items():
        members = [
            m for kernel in kernels for m in _kernel(writer, folder, kernel, wheel, gencodes)
        ]
        writer.build([f"wheels/{wheel}/corpus_{wheel}-1-py3-none-any.whl"], "pack", members)
    (folder / "build.ninja").write_text(text.getvalue())


def _kernel(
    writer: ninja.Writer, folder: Path, kernel: Target, wheel: str, gencodes: list[str]
) -> Iterator[str]:
    # The corpora's modules admit every gencode that is asked for, and their bare cubins one.
    asked = [g for g in gencodes if not kernel.src or g == kernel.archs]
    images = gencode_list.parse(";".join(asked)) if asked else {}
    targets = [f"-gencode=arch={ptx},code={image}" for image, ptx in images.items()]
    for number, variant in enumerate(kernel.variants if asked else []):
        here = f"{wheel}/kernels/{kernel.name}/{number}"
        header = folder / here / "cubinet/params.h"
        if variant and not header.exists():
            header.parent.mkdir(parents=True)
            header.write_text(params.header(variant, {}, CudaArguments.TYPES))
        system = [*kernel.system_includes, *toolchain.binding_includes(kernel.binding or "c")]
        defines = bindings.get(kernel.binding).defines if kernel.binding else ()
        shared = [f"-D{define}" for define in defines]
        shared += [
            f"-I{at}" for at in [*([here] if variant else []), kernel.folder, *kernel.includes]
        ]
        shared += [word for at in system for word in ("-isystem", str(at))]
        cuda = ["-O3", "-std=c++17", *split(kernel.copts)]
        cuda += ["-Xcompiler=-fPIC", *shared, *targets]
        if kernel.src:
            _compile(writer, "nvcc", kernel.folder / kernel.src, f"{here}.cubin", [*cuda, "-cubin"])
            yield f"{here}.cubin"
            continue
        plain = ["-O3", "-std=c++17", "-fPIC", *shared]
        plain += [f"-I{toolchain.toolkit()}/targets/x86_64-linux/include"]
        objects = []
        for source in (Path(name) for name in kernel.srcs if name.endswith((".cu", ".cpp"))):
            rule, words = ("nvcc", cuda) if source.suffix == ".cu" else ("cxx", plain)
            objects.append(f"{here}/{source.name}.o")
            _compile(writer, rule, kernel.folder / source, objects[-1], [*words, "-c"])
        writer.build([f"{here}.so"], "link", objects, variables={"flags": _join(kernel.linkopts)})
        yield f"{here}.so"


def _compile(writer: ninja.Writer, rule: str, source: Path, output: str, words: list[str]) -> None:
    writer.build([output], rule, [str(source)], variables={"flags": _join(words)})


def _join(words: Iterable[object]) -> str:
    return ninja.escape(shlex.join(map(str, words)))
