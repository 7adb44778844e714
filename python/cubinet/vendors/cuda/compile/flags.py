"""Users' compiler flags: split as they are typed, and checked.

Only nvcc decides what a flag means. All that is read here is where one flag ends, and its name.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from cubinet.build.words import FORWARDS, split
from cubinet.core.errors import InputError
from cubinet.core.recipe import Unit

_REFUSED = {
    "Gencodes come from --cuda_archs and the target's `archs`": """
        -gencode --generate-code -arch --gpu-architecture -code --gpu-code""",
    "The compilers and their files come from the toolchain": """
        -ccbin --compiler-bindir -noprof --dont-use-profile -ldir --libdevice-directory
        -target-dir --target-directory""",
    "The rules name the outputs": "-o --output-file -odir --output-directory",
    "The rules decide what nvcc makes; use cuda_cubins for bare cubins and PTX": """
        -cuda --cuda -cubin --cubin -fatbin --fatbin -ptx --ptx -optix-ir --optix-ir -ltoir --ltoir
        -E --preprocess -dlink --device-link -link --link -lib --lib -run --run -run-args --run-args
        -clean --clean-targets -r --relocatable-link -hls --host-linker-script
        -aug-hls --augment-host-linker-script -nodlink --no-device-link
        -fdevice-syntax-only --fdevice-syntax-only""",
    "It writes files that the build would not keep": """
        -keep --keep -keep-dir --keep-dir -save-temps --save-temps -objtemp --objdir-as-tempdir
        -time --time -fdevice-time-trace --fdevice-time-trace""",
    "cubinet tracks the headers itself": """
        -M --generate-dependencies -MM --generate-nonsystem-dependencies
        -MD --generate-dependencies-with-compile -MF --dependency-output
        -MMD --generate-nonsystem-dependencies-with-compile
        -MP --generate-dependency-targets -MT --dependency-target-name""",
    "It only makes nvcc print something; run nvcc itself for that": """
        -dryrun --dryrun -v --verbose -h --help -V --version
        -code-ls --list-gpu-code -arch-ls --list-gpu-arch""",
    "List the flags themselves, so that they are part of the key": "-optf --options-file",
    "Set `rdc = True` instead": "-dc --device-c",
    "Link-time optimization of device code is not supported": """
        -dlto --dlink-time-opt -lto --lto -gen-opt-lto --gen-opt-lto""",
}
_REMEDIES = {name: remedy for remedy, names in _REFUSED.items() for name in names.split()}
_THREADS = re.compile(r"-t\d*|--threads")
_FOR_THE_LINK = re.compile(
    r"-Xlinker|--linker-options|-Xnvlink|--nvlink-options|--?cudart|--?cudadevrt|-L.*|--library.*"
    r"|-l(?!ineinfo$).*"
)
_FOR_ALL_GENCODES = re.compile(
    r"-Xfatbin|--fatbin-options|--?compress-mode|--?no-compress|--?x|-rdc|--relocatable-device-code"
    r"|-ewp|--extensible-whole-program"
)
# Sources may differ in these, and the link has no use for them.
_FOR_ONE_SOURCE = re.compile(
    r"-[DUI].*|--(un)?define-macro|--include-path|-isystem|--system-include|-include|--pre-include"
    r"|--?std|--?x|-c|--compile|-dw|--device-w|--?shared|-rdc|--relocatable-device-code"
    r"|-ewp|--extensible-whole-program|--?maxrregcount|-O\d*|--optimize"
)


class Option(NamedTuple):
    """A flag of nvcc, with the words of its value."""

    words: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.words[0].partition("=")[0]

    @property
    def value(self) -> str:
        return self.words[0].partition("=")[2] or " ".join(self.words[1:])


def is_refused(name: str) -> bool:
    return name in _REMEDIES


def options(copts: Iterable[str]) -> list[Option]:
    """Checks nvcc's flags. It leaves out `--threads`, since gencodes are separate actions."""
    found: list[tuple[str, ...]] = []
    for word in split(copts):
        awaited = found and len(found[-1]) == 1 and FORWARDS.fullmatch(found[-1][0])
        if awaited or (found and not word.startswith("-")):
            found[-1] += (word,)
        else:
            found.append((word,))
    listed = list(map(Option, found))
    for option in listed:
        if option.name in _REMEDIES:
            raise InputError(f"remove {option.name} from the flags. {_REMEDIES[option.name]}")
    return [option for option in listed if not _THREADS.fullmatch(option.name)]


def for_compile(unit: Unit, gencode_copts: Iterable[str] = ()) -> list[str]:
    """The flags that nvcc gets for a source, with the defaults that the user's do not replace."""
    extra = options(gencode_copts)
    for option in extra:
        if _FOR_THE_LINK.fullmatch(option.name) or _FOR_ALL_GENCODES.fullmatch(option.name):
            raise InputError(
                f"{option.name} cannot differ between gencodes; move it from `gencode_copts` to "
                "`copts`"
            )
    own = [option for option in options(unit.copts) if option.name not in ("-x", "--x")] + extra
    words = ["-x", unit.language if unit.language in ("cu", "c++") else "c"]
    words += [word for option in own for word in option.words]
    if not any(option.name in ("-std", "--std") for option in own):
        words.append("-std=c++20" if unit.aten else "-std=c++17")
    if unit.aten:
        words.append("--expt-relaxed-constexpr")
    return words + _for_the_host(unit.host_copts)


def for_link(units: Iterable[Unit]) -> list[str]:
    """As in one run of nvcc from sources to a module, the sources' flags reach the link too."""
    lists: dict[tuple[str, ...], None] = {}
    runtimes: dict[str, str] = {}
    for unit in units:
        own = [o for o in options(unit.copts) if not _FOR_ONE_SOURCE.fullmatch(o.name)]
        lists[(*(word for o in own for word in o.words), *_for_the_host(unit.host_copts))] = None
        chosen = {o.name.lstrip("-"): o.value for o in own if re.match("--?cuda(dev)?rt", o.name)}
        for name, value in chosen.items():
            if runtimes.setdefault(name, value) != value:
                raise InputError(
                    f"{unit.source} has -{name} {value}, and another source of the module has "
                    f"-{name} {runtimes[name]}; choose one"
                )
    return [word for words in lists for word in words]


def optimization(unit: Unit) -> list[str]:
    """gcc's default level. It goes first, so that any flag for the host compiler can undo it."""
    chosen = re.compile(r"-O\d*|--optimize|-G|--device-debug")
    return [] if any(chosen.fullmatch(option.name) for option in options(unit.copts)) else ["-O3"]


def _for_the_host(host_copts: list[str]) -> list[str]:
    # nvcc splits this value at commas, unescapes it, and pastes it into a shell command.
    escaped = (re.sub(r'([\\,"])', r"\\\1", shlex.quote(flag)) for flag in split(host_copts))
    return [word for flag in escaped for word in ("-Xcompiler", flag)]
