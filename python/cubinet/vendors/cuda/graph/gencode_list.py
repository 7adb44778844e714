"""Reads gencode lists, compute capabilities and CUDA versions as users type them."""

from collections.abc import Sequence

from cubinet.core.errors import InputError
from cubinet.vendors.cuda.graph.gencodes import (
    DIGITS,
    KNOWN_ARCHS,
    SUFFIXES,
    TOOLKITS,
    arch_of,
    capability,
    cubin,
    dotted,
    is_ptx,
    order,
    ptx,
    runs_on,
    suffix,
)

_LONGEST = 4096
_FORMS = (
    "8.0, 80, sm_80 or 80-real; 9.0a; 10.0f; 9.0+PTX; compute_90 or 90-virtual; "
    "compute_80:sm_80,sm_86; a name such as Hopper"
)
_NAMES = {
    "maxwell": "5.0 5.2+ptx",
    "pascal": "6.0 6.1+ptx",
    "volta": "7.0+ptx",
    "turing": "7.5+ptx",
    "ampere": "8.0 8.6+ptx",
    "ada": "8.9+ptx",
    "hopper": "9.0+ptx",
    "blackwell": "10.0 10.3 12.0 12.1+ptx",
}
_RENAMED = {101: "11.0", 110: "10.1"}
# A later toolkit may have these compute capabilities. 800 is a slip for 8.0.
FUTURE = range(100, 500)


def parse(text: str, cuda: str = "", archs: Sequence[str] = (), origin: str = "") -> dict[str, str]:
    """Maps each gencode, in canonical order, to the gencode of the PTX that it is made from.

    Given `archs`, every entry must be one of them: they are what the toolkit `cuda` compiles for.
    `origin` starts each error.
    """
    if len(text) > _LONGEST:
        raise InputError(f"{origin}a gencode list holds at most {_LONGEST} characters")
    sources: dict[str, str] = {}
    for word in split_words(text, (",", ":", "+")):
        for gencode, source in _word(word, cuda, archs, origin):
            if sources.setdefault(gencode, source) != source:
                both = f"{sources[gencode]} and {source}"
                raise InputError(f"{origin}{gencode} is asked for from both {both}; keep one")
    if not sources:
        raise InputError(f"{origin}the gencode list is empty; valid forms: {_FORMS}")
    for gencode in sources:
        if not is_ptx(gencode) and gencode + "f" in sources:
            plain = dotted(capability(arch_of(gencode)))
            raise InputError(
                f"{origin}nvcc refuses {plain} together with {plain}f; keep one of the pair"
            )
    return {gencode: sources[gencode] for gencode in sorted(sources, key=order)}


def parse_device(text: str) -> str:
    """Reads one compute capability, which may be written as 8.9, 89 or sm_89, and gives `8.9`."""
    arch = _arch(text.strip().lower())
    if not arch or capability(arch) < 50:
        raise InputError(f"{text!r} is not a compute capability; write it as 8.9, 89 or sm_89")
    return dotted(capability(arch))


def parse_version(text: str) -> str:
    """Reads `12.8`, `12.8.1`, `cu128` or `cuda-12.8` as `12.8`. Other text gives an empty one."""
    text = text.strip().lower().removeprefix("cuda").removeprefix("cu").removeprefix("-")
    numbers = [text[:2], text[2:]] if len(text) == 3 and "." not in text else text.split(".")
    valid = all(number and len(number) < 5 and not number.strip(DIGITS) for number in numbers)
    return ".".join(numbers[:2]) if valid and len(numbers) in (2, 3) else ""


def split_words(text: str, glued: Sequence[str]) -> list[str]:
    """Splits at blanks and semicolons, except at a blank beside one of the marks `glued`."""
    for blank in ('"', "'", "\t", "\n", "\r", "\v", "\f"):
        text = text.replace(blank, " ")
    text = " ".join(word for word in text.lower().split(" ") if word)
    for mark in glued:
        text = text.replace(" " + mark, mark).replace(mark + " ", mark)
    return [word for word in text.replace(";", " ").split(" ") if word]


def read_entry(entry: str) -> list[str]:
    """The gencodes that an entry such as `9.0+ptx` asks for. There are none if it is malformed."""
    virtual, kinds = entry.startswith("compute"), [cubin]
    for tail, asked in {"-real": [cubin], "-virtual": [ptx], "+ptx": [cubin, ptx]}.items():
        if entry.endswith(tail) and not virtual:
            entry, kinds = entry.removesuffix(tail), asked
            break
    arch = _arch(entry)
    if not arch or not (arch in KNOWN_ARCHS or capability(arch) in FUTURE):
        return []
    return [kind(arch) for kind in ([ptx] if virtual else kinds)]


def _arch(entry: str) -> str:
    for head in ("compute", "sm"):
        if entry.startswith(head):
            entry = entry.removeprefix(head).removeprefix("_")
            break
    major, dot, minor = entry.partition(".")
    arch = major + minor
    digits = len(arch) - len(suffix(arch))
    misplaced = dot and len(major) != digits - 1
    return "" if misplaced or digits not in (2, 3) or suffix(arch) not in SUFFIXES else arch


def _word(word: str, cuda: str, archs: Sequence[str], origin: str) -> list[tuple[str, str]]:
    pairs, shared = [], ""
    for entry in [entry for entry in word.split(",") if entry]:
        if ":" in entry:
            head, _, entry = entry.partition(":")
            shared = ptx(arch_of(_checked(head, cuda, archs, origin)[0]))
        elif not entry.startswith(("sm", "compute")):
            shared = ""
        for item in _NAMES.get(entry, entry).split(" "):
            for gencode in _checked(item, cuda, archs, origin):
                if shared and not _feeds(shared, gencode):
                    raise InputError(
                        f"{origin}{gencode} cannot be made from {shared}; put a ; before it to "
                        "give it its own PTX"
                    )
                pairs.append((gencode, shared or ptx(arch_of(gencode))))
    return pairs


def _feeds(source: str, gencode: str) -> bool:
    made, arch = arch_of(source), arch_of(gencode)
    if is_ptx(gencode) or suffix(made) == "a":
        return arch == made
    return runs_on(source, capability(arch)) and bool(suffix(made) or not suffix(arch))


def _checked(entry: str, cuda: str, archs: Sequence[str], origin: str) -> list[str]:
    gencodes = read_entry(entry)
    if not gencodes:
        raise InputError(f"{origin}'{entry}' is not a gencode; valid forms: {_FORMS}")
    arch = arch_of(gencodes[0])
    if archs and arch not in archs:
        having = " or ".join(version for version, row in TOOLKITS.items() if arch in row)
        remedy = f"CUDA {having} can" if having else "check it, or use a newer toolkit"
        if capability(arch) in _RENAMED:
            remedy += f", and CUDA {cuda} may know this GPU as {_RENAMED[capability(arch)]}"
        raise InputError(f"{origin}CUDA {cuda} cannot compile for '{entry}'; {remedy}")
    return gencodes
