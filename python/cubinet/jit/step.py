"""`python -m cubinet.jit.step FILE` runs one step, once the machine has room for it.

Room is a lock for each CPU and each GiB, so processes that compile different variants share one
budget, and a killed step frees its share.
"""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import ExitStack
from typing import NamedTuple

from cubinet.build import runner
from cubinet.store import leases


class Room(NamedTuple):
    leases: str
    """The store's file."""
    cpus: int
    gibibytes: int
    """All that compiles may use."""
    need: int
    """The GiB for this step."""


def main(path: str) -> int:
    with open(path, "rb") as file:
        fields, arguments = json.load(file)
    room = Room(**fields)
    while True:
        with ExitStack() as held:
            if _take(held, room, "cpus", 1) and _take(held, room, "gibibytes", room.need):
                return runner.execute(arguments)
        # Steps that each hold part of what they need must not all try again together.
        time.sleep(0.02 + os.urandom(1)[0] / 8000)


def _take(held: ExitStack, room: Room, resource: str, count: int) -> bool:
    for number in range(getattr(room, resource)):
        name = f"{os.uname().nodename} {resource} {number}"
        with ExitStack() as one:
            if one.enter_context(leases.vacancy(room.leases, name)):
                held.push(one.pop_all())
                count -= 1
        if not count:
            return True
    return False


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
