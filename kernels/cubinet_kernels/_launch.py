"""Where the compiled kernels come from, and how their launches become torch operators."""

from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, cast

import torch

import cubinet

_P = ParamSpec("_P")

library = cubinet.Library("cubinet_kernels")
_operators = torch.library.Library("cubinet_kernels", "DEF")  # type: ignore[no-untyped-call]


def current_stream() -> int:
    return torch.cuda.current_stream().cuda_stream


def operator(
    *written: str, tags: Sequence[torch.Tag] = ()
) -> Callable[[Callable[_P, None]], Callable[_P, None]]:
    """Makes a launch opaque to torch.compile, and runs it on its first argument's device.

    The launch is skipped when the `written` tensors, which come first, are all empty. Their
    versions are bumped, so that autograd refuses a backward pass that saved their old values.
    """

    def register(launch: Callable[..., None]) -> Callable[..., None]:
        # A schema's `Tensor(a!)` does not do this. torch leaves it to each operator.
        def bump_versions(*args: Any) -> None:
            torch.autograd.graph.increment_version(args[: len(written)])

        def run(*args: Any) -> None:
            bump_versions(*args)
            if any(tensor.numel() for tensor in args[: len(written)]):
                with torch.cuda.device(args[0].get_device()):
                    launch(*args)

        # torch.library.custom_op would do this, at several times the cost of a small kernel.
        name = launch.__name__.lstrip("_")
        schema = torch.library.infer_schema(launch, mutates_args=written, op_name=name)
        _operators.define(schema, tags=tuple(tags))  # type: ignore[no-untyped-call]
        _operators.impl(name, run, "CUDA")  # type: ignore[no-untyped-call]
        _operators.impl(name, bump_versions, "Meta")  # type: ignore[no-untyped-call]
        return cast("Callable[..., None]", getattr(torch.ops.cubinet_kernels, name).default)

    return register
