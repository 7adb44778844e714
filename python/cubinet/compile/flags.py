"""Users' compiler flags: split as they are typed, and checked."""

from __future__ import annotations

import re
import shlex

from cubinet.core.errors import InputError

_ARCHS = "Gencodes come from --cuda_archs and the target's `archs`"
_REFUSED = {
    r"-gencode|--generate-code|-arch|--gpu-architecture|-code|--gpu-code": _ARCHS,
    r"-ccbin|--compiler-bindir": "The host compiler comes from the toolchain",
    r"-o|--output-file|-keep-dir|--keep-dir|-odir|--output-directory": "The rules name outputs",
    r"-optf|--options-file": "List the flags themselves, so that they are part of the key",
    r"-dc|--device-c": "Set `rdc = True` instead",
    r"-dlto|--dlink-time-opt": "Link-time optimization of device code is not supported",
}
_FORWARDS = re.compile(r"-X\w+|--\w+-options|-D|--define-macro")


def split(flags: list[str]) -> list[str]:
    """Makes two words of `-Xptxas -v`, and leaves `-DNAME="a b"` as one."""
    words: list[str] = []
    for flag in filter(None, map(str.strip, flags)):
        whole = flag.startswith("-D") and not re.search(r"^-D\s|\s-", flag)
        if whole or not re.search(r"\s", flag) or (words and _FORWARDS.fullmatch(words[-1])):
            words.append(flag)
            continue
        try:
            words += shlex.split(flag)
        except ValueError as error:
            raise InputError(f"cannot split the flag {flag!r}: {error}") from None
    return words


def for_nvcc(copts: list[str], host_copts: list[str], aten: bool = False) -> list[str]:
    """The flags that nvcc gets, with the defaults that the user's do not replace."""
    words = _without_threads(split(copts))
    own = [
        " ".join(words[at : at + 2])
        for at in range(len(words))
        if not (at and _FORWARDS.fullmatch(words[at - 1]))
    ]
    for pattern, remedy in _REFUSED.items():
        for flag in own:
            if re.match(rf"({pattern})([= ]|$)", flag):
                raise InputError(f"remove {flag.split()[0]} from `copts`. {remedy}")
    for flag in [*words, *host_copts]:
        if match := re.search(r"-m(arch|tune|cpu)=native", flag):
            raise InputError(
                f"{match[0]} gives each machine another binary under one cache key; name a CPU"
            )
    if not any(re.match(r"-O|--optimize|-G( |$)|--device-debug", flag) for flag in own):
        words.append("-O3")
    if not any(re.match(r"--?std[= ]", flag) for flag in own):
        words.append("-std=c++20" if aten else "-std=c++17")
    if aten:
        words.append("--expt-relaxed-constexpr")
    for flag in split(host_copts):
        # nvcc splits this value at commas, unescapes it, and pastes it into a shell command.
        words += ["-Xcompiler", re.sub(r'([\\,"])', r"\\\1", shlex.quote(flag))]
    return words


def relocatable(copts: list[str]) -> bool:
    pattern = r"(?:^| )(?:-rdc|--relocatable-device-code)[= ](\w+)"
    return re.findall(pattern, " ".join(split(copts)))[-1:] == ["true"]


def wants_debug_info(copts: list[str], host_copts: list[str]) -> bool:
    return any(re.fullmatch(r"-g(gdb)?[123]?|--debug", flag) for flag in split(copts + host_copts))


def _without_threads(words: list[str]) -> list[str]:
    """nvcc's --threads runs gencodes side by side, which is the build system's job here."""
    kept: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word in ("-t", "--threads"):
            next(remaining, None)
        elif not re.fullmatch(r"(-t=?|--threads=)\d+", word):
            kept.append(word)
    return kept
