"""Tells a user who is waiting what cubinet is doing."""

import sys


def say(text: str) -> None:
    print(f"cubinet: {text}", file=sys.stderr, flush=True)
