"""Static libraries, since neither the toolchain nor a new machine has `ar`."""

import struct

from elftools.elf.elffile import ELFFile


def archive_of(path):
    """The bytes of a static library with one object, and the index of its symbols."""
    data = path.read_bytes()
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        defined = (s for s in table if s["st_shndx"] != "SHN_UNDEF")
        names = [s.name.encode() for s in defined if s["st_info"]["bind"] != "STB_LOCAL"]

    def member(name, body):
        return f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(body):<10}`\n".encode() + body

    strings = b"".join(name + b"\0" for name in names)
    strings += bytes(len(strings) % 2)
    start = 8 + 60 + 4 * (len(names) + 1) + len(strings)
    index = struct.pack(f">{len(names) + 1}I", len(names), *[start] * len(names)) + strings
    return b"!<arch>\n" + member("/", index) + member("c.o/", data) + b"\n" * (len(data) % 2)
