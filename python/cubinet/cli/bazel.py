"""`cubinet bazel`: the launcher. Every argument is Bazel's, `--help` and `--` too."""

from __future__ import annotations

import argparse

from cubinet import launcher


def run(args: argparse.Namespace) -> int:
    return launcher.main(args.words)
