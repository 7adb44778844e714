"""Operators on torch's stable ABI."""

from typing import Any

from cubinet.bindings import Binding, Headers, c

RELEASES = ("2.10", "2.11", "2.12", "2.13", "2.14")
"""The values of `stable_abi`. The first is the default."""
LATEST_LOCK = "torch-latest"
"""It has the headers of the last release, which serve all but the first."""

# A source or a flag may set the macro too, and the manifest must not name an older release.
_VERSION_HEADER = """\
#pragma GCC system_header
#include_next <torch/csrc/stable/version.h>
#if TORCH_FEATURE_VERSION > {version}
#error "TORCH_TARGET_VERSION asks for a later torch than {release}. Name that one in stable_abi"
#endif
"""


def _enter(path: str, name: str) -> Any:
    torch = __import__("torch")
    c.enter(path, name)
    return getattr(torch.ops, name)


def for_release(release: str) -> Binding:
    """A module is compiled for that release's stable ABI, whichever torch has the headers."""
    version = "0x{:02x}{:02x}000000000000".format(*map(int, release.split(".")))
    header, lock = "torch/csrc/stable/version.h", "" if release == RELEASES[0] else LATEST_LOCK
    requires = {"torch": release}
    return Binding(
        enter=_enter,
        entry_point="STABLE_TORCH_LIBRARY (or, with `aten`, TORCH_LIBRARY)",
        registers=("aoti_torch_library_init_",),
        imports="(aoti_)?torch_",
        headers=(Headers("torch", ("torch",), header, f"torch>={release}", requires, lock=lock),),
        # Without USE_CUDA the headers do not declare the shims for streams and guards.
        defines=("USE_CUDA", f"TORCH_TARGET_VERSION={version}"),
        files={header: _VERSION_HEADER.format(version=version, release=release)},
        links=("cubinet.bindings.torch.link",),
        named=True,
        takes_aten=True,
        takes_stable_abi=True,
    )


BINDING = for_release(RELEASES[0])
