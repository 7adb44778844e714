"""Reads gencode lists and support ranges. `cubinet.core.gencode_list` is the lists' twin."""

load("@cubinet_toolchains//:data.bzl", "TABLE")

_SUFFIXES = ["", "f", "a"]
_TOOLKITS = {version: targets.split(" ") for version, targets in TABLE["toolkits"].items()}
_COMPARISONS = {"<": [-1], "<=": [-1, 0], "==": [0], ">": [1], ">=": [0, 1]}

def _arch(target):
    return int(target.rstrip("af"))

def _suffix(target):
    return target.lstrip("0123456789")

def _order(target):
    return (_arch(target), _SUFFIXES.index(_suffix(target)))

def _dotted(arch):
    return "%d.%d" % (arch // 10, arch % 10)

_TARGETS = sorted({t: None for targets in _TOOLKITS.values() for t in targets}, key = _order)

def _version(text):
    return [int(part) for part in text.split(".")]

def toolkit_targets(cuda):
    """What a CUDA version compiles for, as `80` or `90a`. A row holds until the next row."""
    return [targets for row, targets in _TOOLKITS.items() if _version(row) <= _version(cuda)][-1]

def _ptx_runs_on(target, arch):
    own = _arch(target)
    if arch == own or (arch > own and not _suffix(target)):
        return True
    mixes = arch not in TABLE["tegra"] and own not in TABLE["tegra"]
    return _suffix(target) == "f" and arch > own and arch // 10 == own // 10 and mixes

def _words(text, glued):
    """Splits at blanks and semicolons, but not at the blanks beside one of `glued`."""
    for blank in "\"'\t\n\r\013\014".elems():
        text = text.replace(blank, " ")
    text = " ".join([word for word in text.lower().split(" ") if word])
    for mark in glued.elems():
        text = text.replace(" " + mark, mark).replace(mark + " ", mark)
    return [word for word in text.replace(";", " ").split(" ") if word]

def _read(entry):
    """An entry's target, and the kinds of image that it asks for; or None."""
    kinds = ["sm"]
    for tail, asked in [("-real", ["sm"]), ("-virtual", ["compute"]), ("+ptx", ["sm", "compute"])]:
        if entry.endswith(tail) and not entry.startswith("compute"):
            entry, kinds = entry.removesuffix(tail), asked
            break
    for head in ["compute", "sm"]:
        if entry.startswith(head):
            entry = entry.removeprefix(head).removeprefix("_")
            kinds = ["compute"] if head == "compute" else kinds
            break
    major, dot, minor = entry.partition(".")
    if dot and len(minor.rstrip("af")) != 1:
        return None
    return (major + minor, kinds) if major + minor in _TARGETS else None

def _entry(entry, cuda):
    """Like `_read`, with an error message as the third element."""
    read = _read(entry)
    if not read:
        return None, None, "'%s' is not a gencode; valid forms: %s" % (entry, TABLE["forms"])
    target, kinds = read
    if cuda and target not in toolkit_targets(cuda):
        having = [version for version, targets in _TOOLKITS.items() if target in targets]
        error = "CUDA %s cannot compile for '%s'; CUDA %s can" % (cuda, entry, " or ".join(having))
        renamed = TABLE["renamed"].get(str(_arch(target)))
        if renamed:
            error += ", and CUDA %s may know this GPU as %s" % (cuda, renamed)
        return None, None, error
    return target, kinds, None

def _feeds(source, kind, target):
    if kind == "compute" or _suffix(source) == "a":
        return target == source
    return _ptx_runs_on(source, _arch(target)) and bool(_suffix(source) or not _suffix(target))

def _add_word(images, word, cuda):
    shared = None
    for entry in [entry for entry in word.split(",") if entry]:
        if ":" in entry:
            head, _, entry = entry.partition(":")
            shared, _, error = _entry(head, cuda)
            if error:
                return error
        elif not entry.startswith(("sm", "compute")):
            shared = None
        for part in TABLE["names"].get(entry, entry).split(" "):
            target, kinds, error = _entry(part, cuda)
            if error:
                return error
            for kind in kinds:
                name, source = "%s_%s" % (kind, target), shared or target
                if shared and not _feeds(shared, kind, target):
                    remedy = "put a ; before it to give it its own PTX"
                    return "%s cannot be made from compute_%s; %s" % (name, shared, remedy)
                first = images.setdefault(name, struct(name = name, target = target, source = source))
                if first.source != source:
                    both = "compute_%s and compute_%s" % (first.source, source)
                    return "%s is asked for from both %s; keep one" % (name, both)
    return None

def parse_gencodes(text, cuda = None):
    """Parses a gencode list.

    Args:
      text: the list, as the user typed it.
      cuda: a toolkit version that must have every entry.

    Returns:
      The gencodes in canonical order, and an error message or None. Each gencode has a `name`
      (`sm_86`), a `target` (`86`), and the target of the PTX that is its `source` (`80`).
    """
    if len(text) > TABLE["longest_list"]:
        return None, "a gencode list holds at most %d characters" % TABLE["longest_list"]
    images = {}
    for word in _words(text, ",:+"):
        error = _add_word(images, word, cuda)
        if error:
            return None, error
    if not images:
        return None, "the gencode list is empty; valid forms: %s" % TABLE["forms"]
    for name, image in images.items():
        if name.startswith("sm") and name.endswith("f") and name[:-1] in images:
            plain = _dotted(_arch(image.target))
            return None, "nvcc refuses %s together with %sf; keep one of the pair" % (plain, plain)
    return sorted(images.values(), key = lambda g: (_order(g.target), g.name[0] == "c")), None

def highest(targets):
    """The target whose stub nvcc would use, given an ascending list."""
    return max(targets, key = _order)

def _has_features(target, needed):
    if _suffix(needed) == "f":
        return bool(_suffix(target)) and _ptx_runs_on(needed, _arch(target))
    return target == needed or (not _suffix(needed) and _arch(target) == _arch(needed))

def supported_targets(text):
    """Expands an `archs` attribute.

    Args:
      text: bounds (`>=8.0, <10.0`), which must all hold, and gencodes (`9.0a; 10.0f`), of which
        one must. Empty admits everything.

    Returns:
      Every target of every toolkit that it admits.
    """
    targets, named = _TARGETS, []
    for word in _words(text.replace(",", " ").replace("<", ";<").replace(">", ";>"), "<>="):
        entry = word.lstrip("<>=")
        sign = word.removesuffix(entry)
        read = _read(entry)
        if not read or (sign and sign not in _COMPARISONS):
            fail("`archs` has '%s'; valid forms: >=8.0, <10.0, 9.0a, 10.0f, and lists" % word)
        if sign in ("", "=="):
            named.append(read[0])
            continue
        bound = _arch(read[0])
        targets = [
            t
            for t in targets
            if max(-1, min(1, _arch(t) - bound)) in _COMPARISONS[sign] and
               (_suffix(t) or not _suffix(read[0]) or sign[0] == "<")
        ]
    if named:
        targets = [t for t in targets if any([_has_features(t, needed) for needed in named])]
    if not targets:
        fail("`archs = \"%s\"` admits no architecture; widen it" % text)
    return targets
