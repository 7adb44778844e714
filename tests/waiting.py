"""Waits for what another process does."""

import time


def wait_until(condition, seconds=60):
    """Gives the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return answer
