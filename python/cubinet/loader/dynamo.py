"""What `torch.compile` traces of `Library.load`: the variant becomes a constant of the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubinet.library import Library


def tracing() -> bool:
    """True only when Dynamo traces the call."""
    return False


def load(library: Library, name: str, params: dict[str, object]) -> Any:
    import torch
    from torch.fx.experimental.symbolic_shapes import guard_scalar

    fixed = {k: guard_scalar(v) if isinstance(v, (int, float)) else v for k, v in params.items()}
    if namespace := _torch_namespace(library, name, fixed):
        return getattr(torch.ops, namespace)
    untraced: Any = torch.compiler.disable
    return untraced(library.load)(name, **fixed)


def _torch_namespace(library: Library, name: str, params: dict[str, object]) -> str:
    """Gives text, since Dynamo files an object that it takes as constant under one name."""
    module = library.load(name, **params)
    return str(module.name) if type(module).__module__ == "torch._ops" else ""


# Dynamo reads these attributes. Its decorators would need torch at import.
tracing._torchdynamo_inline = lambda: True  # type: ignore[attr-defined]
_torch_namespace._dynamo_marked_constant = True  # type: ignore[attr-defined]
