"""CUDA kernels for transformer inference, on torch tensors.

Each function is imported at its first use, so the package itself imports without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cubinet_kernels.activation import silu_and_mul as silu_and_mul
    from cubinet_kernels.decode import decode_plans as decode_plans
    from cubinet_kernels.decode import paged_decode as paged_decode
    from cubinet_kernels.gemm import linear as linear
    from cubinet_kernels.norm import add_rmsnorm as add_rmsnorm
    from cubinet_kernels.norm import rmsnorm as rmsnorm
    from cubinet_kernels.rope import apply_rope as apply_rope
    from cubinet_kernels.rope import rope_table as rope_table
    from cubinet_kernels.sampling import softmax as softmax
else:
    _MODULES = {
        "add_rmsnorm": "norm",
        "apply_rope": "rope",
        "decode_plans": "decode",
        "linear": "gemm",
        "paged_decode": "decode",
        "rmsnorm": "norm",
        "rope_table": "rope",
        "silu_and_mul": "activation",
        "softmax": "sampling",
    }
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return globals()[name]
