"""Reads an action of a build that was saved in format 1. Only its name said what it compiled."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from cubinet import vendors
from cubinet.report.graph import Action, Place

_JOB = re.compile(r"_cubinet/.+?/(?:variants/([^/]+)/(.+)/([^/]*?)(?:\.[a-z]+)?|scan/(.+))$")


def action(name: str, row: Sequence[Any]) -> Action:
    read = Action(*row)
    if "resources" in read.records:
        read.records["functions"] = read.records.pop("resources")["functions"]
    if "facts" in read.records:
        read.records["facts"] = [read.records["facts"]]
    if not (match := _JOB.search(name)):
        return read
    variant, source, own, scanned = match.groups("")
    gencode = own if vendors.of_gencode(own).is_gencode(own) else ""
    return read._replace(place=Place(source or scanned, variant, gencode, own))
