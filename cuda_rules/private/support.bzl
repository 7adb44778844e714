"""Support ranges: the targets that `archs` admits, those of later toolkits included.

A range is a list of targets (`90a`), intervals of targets with one suffix (`100f..109f`, `80..`),
and targets whose PTX also serves later GPUs (`80+ptx`). `cubinet.core.support` is the twin.
"""

load("@cubinet_toolchains//:data.bzl", "TABLE")
load(
    ":gencodes.bzl",
    "KNOWN_TARGETS",
    "arch_of",
    "cubin_runs_on",
    "highest",
    "in_order",
    "ptx_runs_on",
    "read_entry",
    "split_words",
    "suffix_of",
)

_PTX = "+ptx"
_OPEN = 1000
_EVERYTHING = [("", 50, _OPEN), ("a", 90, _OPEN), ("f", 100, _OPEN)]
_FORMS = ">=8.0, <10.0, 9.0a, 10.0f, 8.0+PTX, and lists"

def _intervals(supports):
    parts = [item.partition("..") for item in supports if not item.endswith(_PTX)]
    return [
        (suffix_of(first), arch_of(first), arch_of(last) if last else (_OPEN if dots else arch_of(first)))
        for first, dots, last in parts
    ]

def _spell(intervals, offered):
    items = []
    for suffix, low, high in sorted({interval: None for interval in intervals}):
        first = "%d%s" % (low, suffix)
        last = "" if high == _OPEN else "%d%s" % (high, suffix)
        if high >= TABLE["future"][0] or [a for a in range(low, high + 1) if str(a) + suffix in KNOWN_TARGETS]:
            items.append(first if low == high else first + ".." + last)
    return items + [target + _PTX for target in sorted({t: None for t in offered}) if admits(items, target)]

def _overlap(some, others):
    pairs = [(a[0], max(a[1], b[1]), min(a[2], b[2])) for a in some for b in others if a[0] == b[0]]
    return [pair for pair in pairs if pair[1] <= pair[2]]

def _within(sign, bound):
    arch = arch_of(bound)
    low, high = {"<": (0, arch - 1), "<=": (0, arch), ">": (arch + 1, _OPEN), ">=": (arch, _OPEN)}[sign]
    return [(suffix, low, high) for suffix in ["", "a", "f"] if suffix or not suffix_of(bound) or not low]

def _with_features_of(target):
    arch, needed = arch_of(target), suffix_of(target)
    if needed != "f":
        return [(suffix, arch, arch) for suffix in ([needed] if needed else ["", "a", "f"])]
    runs = []
    for member in [a for a in range(arch, arch + 10) if ptx_runs_on(target, a)]:
        low = runs.pop()[0] if runs and runs[-1][1] == member - 1 else member
        runs.append((low, member))
    return [(suffix, low, high) for suffix in ["a", "f"] for low, high in runs]

def supported_targets(text, attribute = "archs"):
    """Reads an attribute that is written like `archs`.

    Args:
      text: bounds (`>=8.0, <10.0`), which must all hold, and gencodes (`9.0a; 8.0+PTX`), of which
        one must. Empty admits everything.
      attribute: its name, for errors.

    Returns:
      The range.
    """
    intervals, named, offered = _EVERYTHING, [], []
    for word in split_words(text.replace(",", " ").replace("<", ";<").replace(">", ";>"), "<>=+"):
        entry = word.lstrip("<>=")
        sign = word.removesuffix(entry)
        target, kinds = read_entry(entry) or (None, None)
        if not target or sign not in ("", "==", "<", "<=", ">", ">=") or "sm" not in kinds:
            fail("`%s` has '%s'; valid forms: %s" % (attribute, word, _FORMS))
        if "compute" in kinds and attribute == "gencode_copts":
            fail("`gencode_copts` has '%s', but chooses no images; remove the +PTX" % word)
        if sign in ("", "=="):
            named += _with_features_of(target)
            offered += [target] if "compute" in kinds else []
        elif "compute" in kinds:
            fail("`%s` has '%s', but a bound takes no +PTX; ask for PTX in --cuda_archs" % (attribute, word))
        else:
            intervals = _overlap(intervals, _within(sign, target))
    supports = _spell(_overlap(intervals, named) if named else intervals, offered)
    if not supports:
        fail("`%s` has \"%s\", which admits no architecture; widen it" % (attribute, text))
    return supports

def admits(supports, target):
    """Whether a range has a target."""
    return bool(_overlap(_intervals(supports), [(suffix_of(target), arch_of(target), arch_of(target))]))

def _offered(supports):
    return [item.removesuffix(_PTX) for item in supports if item.endswith(_PTX)]

def intersect(some, others):
    """The range of the targets that two ranges have. A `+PTX` of either stays with its target."""
    return _spell(_overlap(_intervals(some), _intervals(others)), _offered(some) + _offered(others))

def source_range(archs, only_for, path):
    """The range of one of `arch_srcs`.

    Args:
      archs: the range of its target.
      only_for: its own.
      path: its path, for errors.

    Returns:
      The targets that both admit. Only its own `+PTX` takes it to later GPUs.
    """
    for target in [target for target in _offered(only_for) if not admits(archs, target)]:
        fail("`arch_srcs` asks for compute_%s of %s, which `archs` does not admit; widen `archs`" % (target, path))
    return _spell(_overlap(_intervals(archs), _intervals(only_for)), _offered(only_for))

def serve(supports, gencodes, cuda, targets):
    """The images with which sources of some range serve a list of gencodes.

    Args:
      supports: the range.
      gencodes: a struct(name, target, source, asked) for each.
      cuda: the toolkit's version.
      targets: what the toolkit compiles for.

    Returns:
      Those of `gencodes` that the range admits, and the images that its `+PTX` entries add.
    """
    kept = [gencode for gencode in gencodes if admits(supports, gencode.source)]
    offered = [target for target in _offered(supports) if target in targets]
    added = []
    for gencode in gencodes if offered else []:
        arch = arch_of(gencode.target)
        running = [target for target in offered if ptx_runs_on(target, arch)]
        if not running or (gencode in kept and arch_of(highest(running)) // 10 != arch // 10):
            continue
        target, kinds = highest(running), ["compute"]

        # nvcc refuses sm_100 together with sm_100f.
        rival = "sm_" + (target[:-1] if target.endswith("f") else target + "f")
        if gencode not in kept and gencode.name.startswith("sm") and cubin_runs_on(target, arch, cuda):
            kinds += [] if rival in [other.name for other in kept] else ["sm"]
        added += [struct(name = kind + "_" + target, target = target, source = target, asked = gencode.asked) for kind in kinds]
    return in_order(kept + added) if added else kept
