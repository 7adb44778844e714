"""`cubinet prebuild`."""

from __future__ import annotations

import argparse
import re
import sys

from cubinet.cli import options
from cubinet.core.errors import InputError
from cubinet.core.values import words as words_of
from cubinet.jit.prebuild import prebuild, select
from cubinet.loader.catalog import Catalog
from cubinet.loader.host import Host


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help="the library")
    parser.add_argument(
        "choices",
        nargs="*",
        metavar="KERNEL|NAME=VALUE,...",
        help="kernels, and values of their parameters; by default, all",
    )
    options.add_devices(
        parser, "compile for these GPUs, such as 8.0,9.0; by default, this machine's"
    )


def run(args: argparse.Namespace) -> int:
    devices = options.devices(args)
    host = Host.detect(devices or ())
    if devices:
        # The named GPUs may be another machine's, so this machine's driver must not limit them.
        host = host._replace(driver=None)
    catalog = Catalog(options.package(args.package))
    result = prebuild(select(catalog, *_choices(args.choices)), host)
    for message in dict.fromkeys(map(str, result.failed.values())):
        print(message, file=sys.stderr)
    print(
        f"{catalog.package}: {len(result.compiled)} compiled, {len(result.present)} already there, "
        f"{len(result.unsupported)} unsupported on this GPU, {len(result.failed)} failed"
    )
    return 1 if result.failed else 0


def _choices(words: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    kernels: list[str] = []
    params: dict[str, list[str]] = {}
    # `head_dim = 64, 128` reaches here as four words.
    for word in re.sub(r"\s*([=,;])\s*", r"\1", " ".join(words)).split():
        name, equals, values = word.partition("=")
        if not equals:
            kernels += words_of(word)
        elif listed := words_of(values):
            params.setdefault(name, []).extend(listed)
        else:
            raise InputError(f"{name} has no value; write {name}=VALUE, or leave it out for all")
    return kernels, params
