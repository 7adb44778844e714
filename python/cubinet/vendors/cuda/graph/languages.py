"""Which files of `srcs` are compiled, and as what."""

from collections.abc import Sequence

from cubinet.core.errors import InputError

# The language is named as by `-x`. It is empty for a file that is no header, and that cubinet
# cannot compile.
_EXTENSIONS = {
    "": "a asm cppm cuf f f90 F F90 hip ixx lo m mm o so",
    "assembler": "s",
    "assembler-with-cpp": "S sx",
    "c": "c",
    "c++": "C c++ C++ cc CC cp cpp CPP cxx CXX",
    "cu": "cu CU",
}
_LANGUAGES = {end: name for name, ends in _EXTENSIONS.items() for end in ends.split(" ")}
_SWITCHABLE = ("c", "c++", "cu")


def languages(copts: Sequence[str]) -> dict[str, str]:
    """The language of each extension. An extension that it lacks is a header's.

    A `-x` among nvcc's flags replaces the language of all C, C++ and CUDA sources.
    """
    text = " ".join(copts)
    if "-x" not in text:
        return _LANGUAGES
    for separator in ("\t", "\r", "\n", '"', "'", "="):
        text = text.replace(separator, " ")
    words, chosen = [word for word in text.split(" ") if word], ""
    for at, word in enumerate(words):
        before = words[at - 1] if at else ""
        if (
            word in ("-x", "--x")
            and not before.startswith("-X")
            and not before.endswith("-options")
        ):
            chosen = "".join(words[at + 1 : at + 2])
            if chosen not in _SWITCHABLE:
                raise InputError(f"`copts` has `-x {chosen}`, but nvcc takes c, c++ or cu there")
    return {
        end: chosen if chosen and name in _SWITCHABLE else name for end, name in _LANGUAGES.items()
    }
