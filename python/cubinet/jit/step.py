"""Runs one compile step, once the machine has room for it.

Arguments: the step's own, `step` (its module), `leases` (the store's file), `cpus`, `gibibytes`
(all that compiles may use) and `need` (of those). Room is a lock for each CPU and each GiB, so
workers that compile different variants share one budget, and a killed step frees its share.
"""

from __future__ import annotations

import os
import time
from contextlib import ExitStack
from importlib import import_module

from cubinet.core import action
from cubinet.store import leases


def run(arguments: action.Arguments) -> None:
    step = import_module(f"cubinet.compile.steps.{arguments['step']}")
    while True:
        with ExitStack() as held:
            if _take(held, arguments, "cpus", 1) and _take(
                held, arguments, "gibibytes", arguments["need"]
            ):
                step.run(arguments)
                return
        # Steps that each hold part of what they need must not all try again together.
        time.sleep(0.02 + os.urandom(1)[0] / 8000)


def _take(held: ExitStack, arguments: action.Arguments, resource: str, count: int) -> bool:
    for number in range(arguments[resource]):
        name = f"{os.uname().nodename} {resource} {number}"
        with ExitStack() as one:
            if one.enter_context(leases.vacancy(arguments["leases"], name)):
                held.push(one.pop_all())
                count -= 1
        if not count:
            return True
    return False


if __name__ == "__main__":
    action.main(run)
