"""Which files of `srcs` are compiled, and as what."""

# The language of each extension, as `-x` names it. It is empty for a file that is no header and
# that cubinet cannot compile.
_LANGUAGES = {
    extension: language
    for language, extensions in {
        "": "a asm cppm cuf f f90 F F90 hip ixx lo m mm o so",
        "assembler": "s",
        "assembler-with-cpp": "S sx",
        "c": "c",
        "c++": "C c++ C++ cc CC cp cpp CPP cxx CXX",
        "cu": "cu CU",
    }.items()
    for extension in extensions.split(" ")
}

def languages(copts):
    """The language of each extension.

    Args:
      copts: nvcc's flags, whose `-x` replaces the language of all C, C++ and CUDA sources.

    Returns:
      A dict. An extension that it lacks is a header's.
    """
    text = " ".join(copts)
    if "-x" not in text:
        return _LANGUAGES
    for separator in "\t\r\n\"'=".elems():
        text = text.replace(separator, " ")
    words = [""] + [word for word in text.split(" ") if word] + [""]
    chosen = None
    for at, word in enumerate(words):
        if word in ("-x", "--x") and not words[at - 1].startswith("-X") and not words[at - 1].endswith("-options"):
            chosen = words[at + 1]
            if chosen not in ("c", "c++", "cu"):
                fail("`copts` has `-x %s`, but nvcc takes c, c++ or cu there" % chosen)
    return {e: chosen if chosen and name in ("c", "c++", "cu") else name for e, name in _LANGUAGES.items()}
