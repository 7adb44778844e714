"""What `torch.compile` traces of `Library.load`: the variant becomes a constant of the graph.

This module imports torch, so `Library.load` imports it only while it is being traced.
"""

from __future__ import annotations

from typing import Any, Protocol

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar


class Loads(Protocol):
    def load(self, name: str, /, **params: object) -> Any: ...


def load(library: Loads, name: str, params: dict[str, object]) -> Any:
    fixed = {k: guard_scalar(v) if isinstance(v, (int, float)) else v for k, v in params.items()}
    if namespace := _torch_namespace(library, name, fixed):
        return getattr(torch.ops, namespace)
    untraced: Any = torch.compiler.disable
    return untraced(library.load)(name, **fixed)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _torch_namespace(library: Loads, name: str, params: dict[str, object]) -> str:
    """Loads a variant, and gives its name in `torch.ops`, or "" if it has another binding.

    It cannot give the namespace itself: Dynamo stores a constant object under the function's name,
    so two variants in one graph would become the same.
    """
    module = library.load(name, **params)
    return next((known for known in torch.ops if getattr(torch.ops, known) is module), "")
