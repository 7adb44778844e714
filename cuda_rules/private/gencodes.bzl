"""Reads gencode lists. `cubinet.core.gencode_list` is its twin."""

load("@cubinet_toolchains//:data.bzl", "TABLE")

_SUFFIXES = ["", "f", "a"]
_TOOLKITS = {version: targets.split(" ") for version, targets in TABLE["toolkits"].items()}

def arch_of(target):
    """90, of `90a`."""
    return int(target.rstrip("af"))

def suffix_of(target):
    """`a`, of `90a`."""
    return target.lstrip("0123456789")

def target_order(target):
    """Sorts targets into their canonical order."""
    return (arch_of(target), _SUFFIXES.index(suffix_of(target)))

def _dotted(arch):
    return "%d.%d" % (arch // 10, arch % 10)

KNOWN_TARGETS = {t: None for targets in _TOOLKITS.values() for t in targets}

def _may_exist(target):
    """Whether a toolkit has the target, or a later one might. 800 is a slip for 8.0."""
    number = target.removesuffix(suffix_of(target))
    if target in KNOWN_TARGETS or suffix_of(target) not in _SUFFIXES or len(number) != 3:
        return target in KNOWN_TARGETS
    return TABLE["future"][0] <= int(number) and int(number) <= TABLE["future"][1]

def _version(text):
    return [int(part) for part in text.split(".")]

def toolkit_targets(cuda):
    """What a CUDA version compiles for, as `80` or `90a`. A row holds until the next row."""
    return [targets for row, targets in _TOOLKITS.items() if _version(row) <= _version(cuda)][-1]

def ptx_runs_on(target, arch):
    """Whether the PTX of a target runs on a GPU.

    Args:
      target: such as `100f`.
      arch: such as 103.

    Returns:
      A bool.
    """
    own = arch_of(target)
    if arch == own or (arch > own and not suffix_of(target)):
        return True
    mixes = arch not in TABLE["tegra"] and own not in TABLE["tegra"]
    return suffix_of(target) == "f" and arch > own and arch // 10 == own // 10 and mixes

def cubin_runs_on(target, arch, cuda):
    """Whether the cubin of a target runs on a GPU.

    Args:
      target: such as `80`.
      arch: such as 86.
      cuda: the version of the toolkit that makes it.

    Returns:
      A bool.
    """
    own, since = arch_of(target), TABLE["runs_desktop_cubins_from"].get(str(arch))
    if arch == own or suffix_of(target) == "a" or arch < own or own in TABLE["tegra"]:
        return arch == own
    desktop = arch not in TABLE["tegra"] or (since != None and _version(cuda) >= _version(since))
    return desktop and arch // 10 == own // 10

def split_words(text, glued):
    """Splits at blanks and semicolons.

    Args:
      text: as the user typed it.
      glued: the characters beside which a blank splits nothing.

    Returns:
      The words, in lower case.
    """
    for blank in "\"'\t\n\r\013\014".elems():
        text = text.replace(blank, " ")
    text = " ".join([word for word in text.lower().split(" ") if word])
    for mark in glued.elems():
        text = text.replace(" " + mark, mark).replace(mark + " ", mark)
    return [word for word in text.replace(";", " ").split(" ") if word]

def read_entry(entry, targets = ()):
    """Reads one entry of a list.

    Args:
      entry: such as `9.0+ptx`.
      targets: those of the toolkit, which may be newer than the table.

    Returns:
      Its target and the kinds of image that it asks for; or None.
    """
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
    target = major + minor
    return (target, kinds) if major and (target in targets or _may_exist(target)) else None

def _entry(entry, cuda, targets):
    """Like `read_entry`, with an error message as the third element."""
    read = read_entry(entry, targets)
    if not read:
        return None, None, "'%s' is not a gencode; valid forms: %s" % (entry, TABLE["forms"])
    target, kinds = read
    if cuda and target not in targets:
        having = [version for version, row in _TOOLKITS.items() if target in row]
        error = "CUDA %s cannot compile for '%s'; " % (cuda, entry)
        error += "CUDA %s can" % " or ".join(having) if having else "check it, or use a newer toolkit"
        renamed = TABLE["renamed"].get(str(arch_of(target)))
        if renamed:
            error += ", and CUDA %s may know this GPU as %s" % (cuda, renamed)
        return None, None, error
    return target, kinds, None

def _feeds(source, kind, target):
    if kind == "compute" or suffix_of(source) == "a":
        return target == source
    return ptx_runs_on(source, arch_of(target)) and bool(suffix_of(source) or not suffix_of(target))

def _add_word(images, word, cuda, targets):
    shared = None
    for entry in [entry for entry in word.split(",") if entry]:
        if ":" in entry:
            head, _, entry = entry.partition(":")
            shared, _, error = _entry(head, cuda, targets)
            if error:
                return error
        elif not entry.startswith(("sm", "compute")):
            shared = None
        for part in TABLE["names"].get(entry, entry).split(" "):
            target, kinds, error = _entry(part, cuda, targets)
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

def parse_gencodes(text, cuda = None, targets = ()):
    """Parses a gencode list.

    Args:
      text: the list, as the user typed it.
      cuda: a toolkit version that must have every entry.
      targets: what that toolkit compiles for. By default, what the table says.

    Returns:
      The gencodes in canonical order, and an error message or None. Each gencode has a `name`
      (`sm_86`), a `target` (`86`), and the target of the PTX that is its `source` (`80`).
    """
    if len(text) > TABLE["longest_list"]:
        return None, "a gencode list holds at most %d characters" % TABLE["longest_list"]
    images, targets = {}, targets or (toolkit_targets(cuda) if cuda else ())
    for word in split_words(text, ",:+"):
        error = _add_word(images, word, cuda, targets)
        if error:
            return None, error
    if not images:
        return None, "the gencode list is empty; valid forms: %s" % TABLE["forms"]
    for name, image in images.items():
        if name.startswith("sm") and name.endswith("f") and name[:-1] in images:
            plain = _dotted(arch_of(image.target))
            return None, "nvcc refuses %s together with %sf; keep one of the pair" % (plain, plain)
    return in_order(images.values()), None

def in_order(gencodes):
    """Sorts gencodes into their canonical order."""
    return sorted(gencodes, key = lambda g: (target_order(g.target), g.name[0] == "c"))

def highest(targets):
    """The target whose stub nvcc would use, given an ascending list."""
    return max(targets, key = target_order)
