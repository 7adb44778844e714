"""Runs a step, for Bazel and for the JIT.

A step is a module with a dataclass `Arguments` and a function `run(arguments)`, which may return
lists for reports. The runner takes these arguments for itself:

- `step`: the module's name below `cubinet`.
- `subject`: what the action compiles. Reports read it from Bazel's log.
- `each`: for a generated folder; see `folder`.
- `record`: the file that gets what the step returned, and what its tools used.
"""

from __future__ import annotations

import json
import sys
import time
from importlib import import_module

from cubinet.build import arguments, folder, tools
from cubinet.core.errors import CubinetError, InputError

RECORD_FORMAT = 1


def execute(fields: arguments.Fields) -> int:
    """Gives the exit code."""
    step = import_module(f"cubinet.{fields.pop('step')}")
    fields.pop("subject", None)
    path, start, meter = fields.pop("record", ""), time.monotonic(), tools.Meter.start()
    record: arguments.Fields = {"format": RECORD_FORMAT}
    try:
        for own in folder.expanded(fields):
            arguments.merge(record, step.run(arguments.typed(step.Arguments, own)) or {})
    except CubinetError as error:
        print(f"cubinet: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    if path:
        record["usage"] = {
            "seconds": round(time.monotonic() - start, 3),
            "cpu_seconds": round(meter.cpu_seconds, 3),
            "peak_bytes": meter.peak_bytes,
        }
        with open(path, "w") as file:
            file.write(json.dumps(record))
    return 0


def main() -> int:
    if sys.argv[1:] == ["--persistent_worker"]:
        from cubinet.build import worker

        return worker.serve(lambda words: execute(arguments.read(words)))
    return execute(arguments.read(sys.argv[1:]))
