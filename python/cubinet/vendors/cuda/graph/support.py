"""Support ranges: the architectures that `archs` admits, those of later toolkits included.

A range is a list of architectures (`90a`), of intervals with one suffix (`100f..109f`, `80..`), and
of architectures whose PTX also serves later GPUs (`80+ptx`). In an exact range, each architecture
also has an entry that lets its cubin serve every GPU that runs it (`100f+cubin`).
"""

from collections.abc import Sequence

from cubinet.core.errors import InputError
from cubinet.vendors.cuda.graph.gencode_list import FUTURE, read_entry, split_words
from cubinet.vendors.cuda.graph.gencodes import (
    KNOWN_ARCHS,
    arch_of,
    arch_order,
    capability,
    cubin,
    is_ptx,
    ptx,
    runs_on,
    suffix,
)

_PTX, _CUBIN = "+ptx", "+cubin"
_EXACTLY = "exactly"
_OPEN = 1000
_EVERYTHING = ["50..", "90a..", "100f.."]
_FORMS = ">=8.0, <10.0, 9.0a, 10.0f, 8.0+PTX, and lists"


def parse_range(text: str, attribute: str) -> list[str]:
    """Reads an attribute that is written like `archs`. An empty one admits everything.

    It has bounds (`>=8.0, <10.0`), which must all hold, and gencodes (`9.0a; 8.0+PTX`), of which
    one must.
    """
    if not text:
        return _EVERYTHING
    if text.strip().lower().startswith(_EXACTLY):
        return _parse_exact(text.strip()[len(_EXACTLY) :], attribute)
    intervals, named, offering = _intervals(_EVERYTHING), [], []
    spaced = text.replace(",", " ").replace("<", ";<").replace(">", ";>")
    for word in split_words(spaced, ("<", ">", "=", "+")):
        entry = word.lstrip("<>=")
        sign, gencodes = word.removesuffix(entry), read_entry(entry)
        if not gencodes or is_ptx(gencodes[0]) or sign not in ("", "==", "<", "<=", ">", ">="):
            raise InputError(f"`{attribute}` has '{word}'; valid forms: {_FORMS}")
        arch, offers = arch_of(gencodes[0]), is_ptx(gencodes[-1])
        if offers and attribute == "gencode_copts":
            raise InputError(f"`{attribute}` has '{word}', but chooses no images; remove the +PTX")
        if sign in ("", "=="):
            named += _with_features_of(arch)
            offering += [arch] if offers else []
        elif offers:
            raise InputError(
                f"`{attribute}` has '{word}', but a bound takes no +PTX; ask for PTX in "
                "--cuda_archs"
            )
        else:
            intervals = _overlap(intervals, _within(sign, arch))
    supports = _spell(_overlap(intervals, named) if named else intervals, offering)
    if not supports:
        raise InputError(f'`{attribute}` has "{text}", which admits no architecture; widen it')
    return supports


def _parse_exact(text: str, attribute: str) -> list[str]:
    if attribute not in ("arch_srcs", "arch_defines"):
        raise InputError(f"`{attribute}` cannot have `exactly`; use it in `arch_srcs`")
    entries = [read_entry(word) for word in split_words(text.replace(",", " "), ("+",))]
    if not entries or not all(entry and not is_ptx(entry[0]) for entry in entries):
        raise InputError(f"`{attribute}` has 'exactly{text}'; write as 'exactly 8.0+PTX; 10.0f'")
    archs = [arch_of(entry[0]) for entry in entries]
    offering = [arch_of(entry[0]) for entry in entries if is_ptx(entry[-1])]
    return _spell(_intervals(archs), offering, archs)


def admits(supports: Sequence[str], arch: str) -> bool:
    """Whether a range has an architecture."""
    if supports == _EVERYTHING:
        return True
    return bool(
        _overlap(_intervals(supports), [(suffix(arch), capability(arch), capability(arch))])
    )


def offered(supports: Sequence[str]) -> list[str]:
    """The architectures whose PTX a range offers to later GPUs."""
    return [item.removesuffix(_PTX) for item in supports if item.endswith(_PTX)]


def exact(supports: Sequence[str]) -> list[str]:
    """The architectures of a range that was written with `exactly`. Any other range has none."""
    return [item.removesuffix(_CUBIN) for item in supports if item.endswith(_CUBIN)]


def intersect(some: list[str], others: list[str]) -> list[str]:
    """What two ranges both have. A `+PTX` of either stays with its architecture."""
    if some == others:
        return some
    return _spell(_overlap(_intervals(some), _intervals(others)), offered(some) + offered(others))


def source_range(archs: list[str], only_for: list[str], path: str) -> list[str]:
    """The range of one of `arch_srcs`, from its target's range and its own.

    Only its own `+PTX` takes it to later GPUs.
    """
    for gencode in [ptx(a) for a in offered(only_for)] + [cubin(a) for a in exact(only_for)]:
        if not admits(archs, arch_of(gencode)):
            raise InputError(
                f"`arch_srcs` asks for {gencode} of {path}, which `archs` does not admit; widen "
                "`archs`"
            )
    both = _overlap(_intervals(archs), _intervals(only_for))
    return _spell(both, offered(only_for), exact(only_for))


def listed(supports: Sequence[str]) -> list[str]:
    """The architectures of a range that the table or the range itself names."""
    named = KNOWN_ARCHS | {item: None for item in supports if item.isalnum()}
    return sorted([arch for arch in named if admits(supports, arch)], key=arch_order)


def describe(supports: Sequence[str], prefix: str = "sm_") -> str:
    """A range for people: `sm_120, sm_121 and later`."""
    names = [prefix + arch for arch in listed(supports)] + [ptx(a) for a in offered(supports)]
    later = " and later" if any(item.endswith("..") for item in supports) else ""
    return ", ".join(names) + later if names else ", ".join(supports)


def _intervals(supports: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each has a suffix, and its lowest and highest compute capability."""
    ends = [item.partition("..") for item in supports if "+" not in item]
    return [
        (
            suffix(first),
            capability(first),
            _OPEN if dots and not last else capability(last or first),
        )
        for first, dots, last in ends
    ]


def _spell(
    intervals: list[tuple[str, int, int]], offering: list[str], cubins: Sequence[str] = ()
) -> list[str]:
    items = []
    for end, low, high in sorted(dict.fromkeys(intervals)):
        first, last = f"{low}{end}", "" if high == _OPEN else f"{high}{end}"
        if high >= FUTURE[0] or any(f"{n}{end}" in KNOWN_ARCHS for n in range(low, high + 1)):
            items.append(first if low == high else f"{first}..{last}")
    marked = [(a, _PTX) for a in offering] + [(a, _CUBIN) for a in cubins]
    return items + [a + mark for a, mark in sorted(dict.fromkeys(marked)) if admits(items, a)]


def _overlap(
    some: list[tuple[str, int, int]], others: list[tuple[str, int, int]]
) -> list[tuple[str, int, int]]:
    both = [(a[0], max(a[1], b[1]), min(a[2], b[2])) for a in some for b in others if a[0] == b[0]]
    return [interval for interval in both if interval[1] <= interval[2]]


def _within(sign: str, bound: str) -> list[tuple[str, int, int]]:
    at = capability(bound)
    low, high = {"<": (0, at - 1), "<=": (0, at), ">": (at + 1, _OPEN), ">=": (at, _OPEN)}[sign]
    return [(end, low, high) for end in ("", "a", "f") if end or not suffix(bound) or not low]


def _with_features_of(arch: str) -> list[tuple[str, int, int]]:
    at, needed = capability(arch), suffix(arch)
    if needed != "f":
        return [(end, at, at) for end in ([needed] if needed else ["", "a", "f"])]
    runs: list[tuple[int, int]] = []
    for member in [device for device in range(at, at + 10) if runs_on(ptx(arch), device)]:
        low = runs.pop()[0] if runs and runs[-1][1] == member - 1 else member
        runs.append((low, member))
    return [(end, low, high) for end in ("a", "f") for low, high in runs]
