"""Decodes Bazel's compact execution log: zstd around length-prefixed protobuf messages."""

from __future__ import annotations

import functools
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cubinet.core.errors import FormatError
from cubinet.provision import parts

# The fields that reports need, by number. A `*` marks a repeated one. What is only ever compared
# stays undecoded, as bytes.
_SCHEMA = {
    "Entry": "1 uint32 id, 3 File file, 4 Directory directory, 5 Link link, 6 Set set, "
    "7 Spawn spawn, 8 Symlink symlink, 10 Runfiles runfiles",
    "Digest": "1 string hash, 2 int64 size",
    "File": "1 string path, 2 Digest digest",
    "Directory": "1 string path, 2 File* files",
    "Link": "1 string path, 2 bytes target",
    "Set": "4 uint32* sets, 5 uint32* files",
    "Runfiles": "2 uint32 set",
    "Symlink": "1 string input, 2 string output",
    "Output": "4 string missing, 5 uint32 id",
    "Time": "1 int64 seconds, 2 int32 nanos",
    "Metrics": "1 Time total, 8 Time execution, 20 Time start",
    "Spawn": "1 bytes* arguments, 2 bytes* environment, 3 bytes platform, 4 uint32 inputs, "
    "5 uint32 tools, 6 Output* outputs, 7 string label, 8 string mnemonic, 9 int32 exit_code, "
    "10 string status, 11 string runner, 12 bool cache_hit, 14 bool cacheable, 16 Digest digest, "
    "18 Metrics metrics",
}


def entries(log: Path) -> Iterator[tuple[str, int, Any]]:
    """Each entry's kind, id and message. A log that was cut short gives its whole entries."""
    part, entry_type = decoder()
    from google.protobuf import message, proto

    with (
        log.open("rb") as packed,
        subprocess.Popen(
            [part / "bin/zstd", "--decompress", "--stdout"],
            stdin=packed,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=1 << 16,
        ) as zstd,
    ):
        stream: Any = zstd.stdout
        try:
            while (entry := proto.parse_length_prefixed(entry_type, stream)) is not None:
                for field, value in entry.ListFields():
                    if field.name != "id":
                        yield field.name, entry.id, value
        except (ValueError, message.DecodeError):
            if zstd.communicate() and not zstd.returncode:
                raise FormatError(f"{log} is not a compact execution log") from None


@functools.cache
def decoder() -> tuple[Path, Any]:
    """The folder of the locked libraries, and the class of an entry."""
    part = parts.importable("log-reader", "site-packages")
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="execlog.proto", syntax="proto3")
    for name, fields in _SCHEMA.items():
        declared = file.message_type.add(name=name)
        for number, kind, field in map(str.split, fields.split(",")):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            added = declared.field.add(name=field, number=int(number), label=label)
            if kind[0].isupper():
                added.type_name = kind.rstrip("*")
            else:
                added.type = getattr(kinds, f"TYPE_{kind.rstrip('*').upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return part, message_factory.GetMessageClass(pool.FindMessageTypeByName("Entry"))
