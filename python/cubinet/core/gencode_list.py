"""Reads gencode lists as users type them. `cuda_rules/private/gencodes.bzl` is its twin."""

from __future__ import annotations

import re

from cubinet.core.errors import InputError
from cubinet.core.gencodes import Gencode, dotted, is_newer_than_table, table, toolkit_targets

_ENTRY = re.compile(
    r"(sm_?|compute_?)?([0-9]{1,2}\.[0-9]|[0-9]{2,3})([af]?)(-real|-virtual|\+ptx)?"
)


def parse(text: str, cuda: str | None = None) -> dict[Gencode, Gencode]:
    """Maps each image, in canonical order, to the PTX that it is made from.

    With `cuda`, every entry must also be one that this toolkit compiles for.
    """
    if len(text) > table()["longest_list"]:
        raise InputError(f"a gencode list holds at most {table()['longest_list']} characters")
    images: dict[Gencode, Gencode] = {}
    for word in _words(text):
        for image, source in _word(word, cuda):
            if images.setdefault(image, source) != source:
                raise InputError(
                    f"{image} is asked for from both {images[image]} and {source}; keep one"
                )
    if not images:
        raise InputError(f"the gencode list is empty; valid forms: {table()['forms']}")
    for image in images:
        if image.suffix == "f" and not image.ptx and Gencode(image.arch) in images:
            plain = dotted(image.arch)
            raise InputError(f"nvcc refuses {plain} together with {plain}f; keep one of the pair")
    return dict(sorted(images.items(), key=lambda item: item[0].order))


def parse_device(text: str) -> int:
    """Reads one compute capability: `8.9`, `89` or `sm_89`."""
    match = _ENTRY.fullmatch(text.strip().lower())
    if not match or match[4] or int(match[2].replace(".", "")) < 50:
        raise InputError(f"{text!r} is not a compute capability; write it as 8.9, 89 or sm_89")
    return int(match[2].replace(".", ""))


def _words(text: str) -> list[str]:
    """Splits at blanks and semicolons. Commas stay, since they may continue `compute_80:...`."""
    text = " ".join(re.sub("[\"']", " ", text.lower()).split())
    return re.sub(r" ?([,:+]) ?", r"\1", text).replace(";", " ").split()


def _word(word: str, cuda: str | None) -> list[tuple[Gencode, Gencode]]:
    pairs = []
    shared = None
    for entry in filter(None, word.split(",")):
        if ":" in entry:
            head, _, entry = entry.partition(":")
            shared = Gencode(*_fields(head, cuda)[0], ptx=True)
        elif not entry.startswith(("sm", "compute")):
            shared = None
        for part in table()["names"].get(entry, entry).split(" "):
            target, kinds = _fields(part, cuda)
            for ptx in kinds:
                image = Gencode(*target, ptx=ptx)
                if shared and not _feeds(shared, image):
                    raise InputError(
                        f"{image} cannot be made from {shared}; put a ; before it to give it "
                        "its own PTX"
                    )
                pairs.append((image, shared or Gencode(*target, ptx=True)))
    return pairs


def _feeds(source: Gencode, image: Gencode) -> bool:
    if image.ptx or source.suffix == "a":
        return image.target == source.target
    return source.runs_on(image.arch) and bool(source.suffix or not image.suffix)


def _fields(entry: str, cuda: str | None) -> tuple[tuple[int, str], tuple[bool, ...]]:
    """An entry's architecture and suffix, and for each of its images whether that is PTX."""
    match = _ENTRY.fullmatch(entry)
    target = match[2].replace(".", "") + match[3] if match else ""
    having = [cuda for cuda in table()["toolkits"] if target in toolkit_targets(cuda)]
    virtual = entry.startswith("compute")
    arch = int(target.rstrip("af") or 0)
    # A later toolkit may have it. 800 is a slip for 8.0.
    future = table()["future"][0] <= arch <= table()["future"][1]
    if not match or not (having or future) or (virtual and match[4]):
        raise InputError(f"'{entry}' is not a gencode; valid forms: {table()['forms']}")
    if cuda and target not in toolkit_targets(cuda) and (having or not is_newer_than_table(cuda)):
        renamed = table()["renamed"].get(str(arch))
        raise InputError(
            f"CUDA {cuda} cannot compile for '{entry}'; "
            + (f"CUDA {' or '.join(having)} can" if having else "check it, or use a newer toolkit")
            + (f", and CUDA {cuda} may know this GPU as {renamed}" if renamed else "")
        )
    kinds = (False, True) if match[4] == "+ptx" else (virtual or match[4] == "-virtual",)
    return (arch, match[3]), kinds
