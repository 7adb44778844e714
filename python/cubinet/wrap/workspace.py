"""The Bazel workspace, in the store, in which the compiles of wrapped builds are targets."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from cubinet import vendors
from cubinet.core import keys
from cubinet.store import drafts
from cubinet.store.shelf import Shelf
from cubinet.wrap.probe import Mount
from cubinet.wrap.translate import Target

_MODULE = 'bazel_dep(name = "cubinet")\n'
_START = [
    'load("@cubinet//cuda_rules/private/rules:objects.bzl", "host_object", "prepared")',
    *(
        f'load("@cubinet//python:cubinet/vendors/{v}/rules.bzl", "{v}_object")'
        for v in vendors.NAMES
    ),
    'prepared(name = "_cubinet_prepared")',
]


class Workspace:
    """Each running `wrap` has one to itself. The next takes it over, with its Bazel server."""

    def __init__(self) -> None:
        shelf = Shelf("wrap")
        for number in itertools.count():
            self.root = shelf.use(str(number))
            self.root.mkdir(exist_ok=True)
            self._lock = FileLock(self.root / "lock")
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                continue
            break
        self.log = self.root / "bazel.log"
        self.log.write_bytes(b"")
        (self.root / "MODULE.bazel").write_text(_MODULE)
        self.listings: dict[str, dict[str, str]] = {}
        """The digests of the files that each input of the last targets stands for."""

    def write(self, targets: Iterable[Target]) -> list[Target]:
        """Replaces all targets. It leaves out, and gives, those that clash with an earlier one."""
        for folder in ("inputs", "trees"):
            drafts.remove(self.root / folder)
        self.listings = {}
        mounts: dict[str, Mount] = {}
        rules, left_out = dict[str, str](), []
        for target in targets:
            own = [*target.toolkit, *target.trees]
            if target.name in rules or any(mounts.get(m.name, m) != m for m in own):
                left_out.append(target)
            else:
                mounts |= {mount.name: mount for mount in own}
                rules[target.name] = self._rule(target)
        for mount in mounts.values():
            for name, real in mount.links.items():
                (self.root / _tree(mount) / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / _tree(mount) / name).symlink_to(real)
        (self.root / "BUILD.bazel").write_text("\n".join([*_START, *rules.values(), ""]), "utf-8")
        return left_out

    def _rule(self, target: Target) -> str:
        scanned = f"inputs/{target.name}.scanned"
        (self.root / scanned).parent.mkdir(parents=True, exist_ok=True)
        target.scanned.write(str(self.root / scanned))
        self.listings[scanned] = target.scanned.whole.unit_fields()["files"]
        attributes: dict[str, object] = {"name": target.name, "scanned": scanned}
        attributes["unit"] = _json(target.unit)
        for kind, fields, digests, mounts in [
            ("tool", {"toolchain": target.toolchain}, target.programs, target.toolkit),
            ("header", {}, target.system_headers, target.trees),
        ]:
            listing = self._listing(digests)
            # The folders that a mount links to are named too, so that a path may lead into them.
            places = {
                f"{mount.name}/{name}".rstrip("/"): f"{_tree(mount)}/{name}".rstrip("/")
                for mount in mounts
                for name in [
                    "",
                    *(name for name, real in mount.links.items() if Path(real).is_dir()),
                ]
            }
            attributes[f"{kind}_arguments"] = _json(
                fields | {"installed": [listing], "mounts": places}
            )
            attributes[f"{kind}_files"] = [listing, *map(_tree, mounts)]
        if target.vendor:
            attributes["gencodes"] = target.gencodes
        lines = "".join(f"    {name} = {_json(value)},\n" for name, value in attributes.items())
        return f"{target.vendor or 'host'}_object(\n{lines})"

    def _listing(self, digests: dict[str, str]) -> str:
        name = f"inputs/{keys.digest_value(digests)[:32]}.json"
        if name not in self.listings:
            (self.root / name).write_text(keys.canonical(digests))
            self.listings[name] = digests
        return name


def _tree(mount: Mount) -> str:
    return "trees/" + mount.name.removeprefix("_cubinet/").replace("/", "+")


def _json(value: object) -> str:
    """It is Starlark too, for texts and for lists and dicts of them."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
