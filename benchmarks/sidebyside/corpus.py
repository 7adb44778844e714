"""A checkout that every contender builds, and the edits that the scenarios make in it."""

from __future__ import annotations

import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.sidebyside import targets, toolchain
from cubinet.bazel import home

LOAD = 'load("@cubinet//cuda_rules:defs.bzl", "cuda_library", "cuda_module", "kernel_wheels")\n'
_KERNEL_BODY = re.compile(r"__global__[^{;]*\{")
_SLEEP = 'asm volatile("nanosleep.u32 {};");'
_HOST = "int benchmark_host_edit() {{ return {}; }}"
_HEADER = "extern char benchmark_header_edit_{};"


@dataclass(frozen=True)
class Corpus:
    """The package `//:wheels` of `root`. Its first gencode is the one of the one-gencode rows."""

    root: Path
    gencodes: list[str]
    further_gencode: str
    source: str = ""
    """A `.cu` file that has a kernel, unless `kernel` names another file."""
    reached_header: str = ""
    unreached_header: str = ""
    kernel: str = ""

    def prepare(self, module: str = "") -> Corpus:
        """Makes it a Bazel module, and plants the lines that edits change."""
        checkout = toolchain.CHECKOUT
        (self.root / "MODULE.bazel").write_text(
            'bazel_dep(name = "cubinet")\n'
            f'local_path_override(module_name = "cubinet", path = {str(checkout)!r})\n{module}'
        )
        (self.root / ".bazelrc").write_text(
            f"import {shlex.quote(str(checkout / 'cuda_rules/cubinet.bazelrc'))}\n"
            f"common --registry={home.registry_url(checkout / 'cuda_rules/registry')}\n"
        )
        kernel = self.root / (self.kernel or self.source)
        kernel.write_text(_KERNEL_BODY.sub(rf"\g<0> {_SLEEP.format(0)}", kernel.read_text(), 1))
        self._append(self.source, _HOST.format(0))
        return self

    def copy(self, root: Path) -> Corpus:
        """A new checkout, in which every file is new."""
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(self.root, root, copy_function=shutil.copyfile)
        return replace(self, root=root)

    def kernels(self) -> list[targets.Target]:
        every = targets.read((self.root / "BUILD.bazel").read_text(), self.root)
        if (vendored := self.root / "vendored.BUILD.bazel").exists():
            text = vendored.read_text().replace("files/", "")
            every |= targets.read(text, toolchain.flashinfer(), "@vendored//:")
        return [targets.with_dependencies(t, every) for t in every.values() if t.binding or t.src]

    def edit_kernel(self, number: int) -> None:
        self.replace(self.kernel or self.source, _SLEEP, _SLEEP.format(number))

    def grow_kernel(self, number: int) -> None:
        """Moves every later line of the file."""
        self.replace(self.kernel or self.source, _SLEEP, f"\n{_SLEEP.format(number)}")

    def edit_host(self, number: int) -> None:
        self.replace(self.source, _HOST, _HOST.format(number))

    def edit_reached_header(self, number: int) -> None:
        self._append(self.reached_header, _HEADER.format(number))

    def edit_unreached_header(self, number: int) -> None:
        self._append(self.unreached_header, _HEADER.format(number))

    def _append(self, name: str, line: str) -> None:
        with (self.root / name).open("a") as file:
            file.write(f"\n{line}\n")

    def replace(self, name: str, template: str, new: str) -> None:
        pattern = re.escape(template.format("NUMBER")).replace("NUMBER", r"\d+")
        text, count = re.subn(pattern, new, (self.root / name).read_text())
        assert count == 1, name
        (self.root / name).write_text(text)
