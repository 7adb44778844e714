"""Places a file's bytes in an object, through the assembler."""

from __future__ import annotations


def embed(symbol: str, path: str, section: str) -> str:
    """C++ that defines `symbol` and `symbol_end`, both hidden, around the file at `path`."""
    lines = [f'.pushsection {section}, \\"a\\"', ".balign 8"]
    for label, then in [(symbol, f'.incbin \\"{path}\\"'), (f"{symbol}_end", ".popsection")]:
        lines += [f".globl {label}", f".hidden {label}", f"{label}:", then]
    return 'asm("' + "\\n".join(lines) + '");\n'
