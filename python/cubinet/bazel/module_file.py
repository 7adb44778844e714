"""Reads a project's MODULE.bazel. Its dialect of Starlark is a subset of Python."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path


class ModuleFile:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._nodes = list(self._walk(root / "MODULE.bazel", set()))

    def dependencies(self) -> list[str | None]:
        """The name in each `bazel_dep`, or None where it is computed."""
        return [_text(call, "name") for name, call in _calls(self._nodes) if name == "bazel_dep"]

    def overrides(self, module: str) -> bool:
        """Whether the project says where a module comes from."""
        calls = (call for name, call in _calls(self._nodes) if name.endswith("_override"))
        return any(_text(call, "module_name") == module for call in calls)

    def files(self) -> list[Path]:
        """The project's files that it names, such as locks and patches."""
        texts = (node.value for node in self._nodes if isinstance(node, ast.Constant))
        labels = (text for text in texts if isinstance(text, str) and len(text) < 256)
        return [path for path in map(self._path, labels) if path.is_file()]

    def _path(self, label: str) -> Path:
        return self._root / label.lstrip("@").replace(":", "/").lstrip("/")

    def _walk(self, path: Path, seen: set[Path]) -> Iterator[ast.AST]:
        seen.add(path)
        try:
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
        except (OSError, SyntaxError, ValueError, RecursionError):
            # Bazel has the better message for such a file.
            return
        yield from nodes
        for name, call in _calls(nodes):
            label = name == "include" and _text(call, "label")
            if label and self._path(label) not in seen:
                yield from self._walk(self._path(label), seen)


def _calls(nodes: list[ast.AST]) -> Iterator[tuple[str, ast.Call]]:
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id, node


def _text(call: ast.Call, keyword: str) -> str | None:
    values = [*call.args, *(item.value for item in call.keywords if item.arg == keyword)]
    return next((str(value.value) for value in values if isinstance(value, ast.Constant)), None)
