"""Compiles many variants at once, ahead of their first use."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cubinet.core.errors import CubinetError, InputError, program
from cubinet.core.keys import Value
from cubinet.core.manifest import Kernel
from cubinet.jit import resolve
from cubinet.loader import fit, params
from cubinet.loader.catalog import Catalog
from cubinet.loader.host import Host
from cubinet.loader.search import Search

Selection = str | tuple[str, Mapping[str, object]]
Variant = tuple[Catalog, Kernel, dict[str, Value]]

# Each holds a lock, and so one of the 1,024 descriptors that a process is usually allowed.
_VARIANTS_PER_RUN = 512
# As many as one target may prebuild under Bazel.
_MOST_VARIANTS = 100_000


@dataclass(frozen=True)
class Prebuilt:
    """Each variant, as `decode(head_dim=128) on compute capability 9.0`."""

    present: list[str] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    """Left out, since their sources do not support the GPU."""
    failed: dict[str, CubinetError] = field(default_factory=dict)

    def check(self) -> None:
        """Raises the first failure, with the names of the others."""
        if self.failed:
            (_, error), *others = self.failed.items()
            names = "".join(f"\nAlso failed: {name}" for name, _ in others)
            raise type(error)(f"{error}{names}")


def select(
    catalog: Catalog, selections: Sequence[Selection], shared: Mapping[str, object]
) -> Iterator[Variant]:
    """A parameter is given one value or several. One that is not given takes all of its own."""
    pairs = [(item, {}) if isinstance(item, str) else item for item in selections]
    chosen = catalog.kernels([name for name, _ in pairs])
    kernels = list(zip(chosen, [own for _, own in pairs] or [{}] * len(chosen), strict=True))
    valid = dict.fromkeys(name for kernel, _ in kernels for name in kernel.params)
    for name in shared.keys() - valid:
        listed = ", ".join(valid) or "none"
        raise InputError(f"no chosen kernel has a parameter {name!r}; their parameters: {listed}")
    narrowed = []
    for kernel, own in kernels:
        given = {name: shared[name] for name in kernel.params if name in shared} | {**own}
        narrowed.append(params.narrowed(kernel, {name: _choices(given[name]) for name in given}))
    if (total := sum(map(params.count, narrowed))) > _MOST_VARIANTS:
        largest = max(narrowed, key=params.count)
        raise InputError(
            f"{total:,} variants pass the limit of {_MOST_VARIANTS:,} for one prebuild; give "
            f"values to the parameters of {largest.kernel}: {', '.join(largest.params)}"
        )
    for (kernel, _), part in zip(kernels, narrowed, strict=True):
        # To name a kernel and ask only for what it excludes is a mistake, and is told so.
        if selections and not params.count(part):
            for values in params.variants(part._replace(exclude=())):
                params.declared(kernel, values)
        yield from ((catalog, kernel, values) for values in params.variants(part))


def prebuild(variants: Iterable[Variant], host: Host) -> Prebuilt:
    """Leaves each variant ready to load on each of the host's GPUs. Loads none."""
    if not host.devices:
        raise InputError(
            "no GPU is visible to compile for; name one, as in "
            f"`{program()} prebuild --device 9.0` or CUBINET_DEVICE_ARCH=9.0"
        )
    result, missing = Prebuilt(), []
    for search in _searches(variants, host, result.unsupported):
        sources = (search.local(), resolve.stored(search, compiling=True), search.remote())
        if next(itertools.chain(*sources), None):
            result.present.append(str(search.request))
        else:
            missing.append(search)
    for start in range(0, len(missing), _VARIANTS_PER_RUN):
        _compile(missing[start : start + _VARIANTS_PER_RUN], result)
    return result


def _choices(given: object) -> Iterable[object]:
    return given if isinstance(given, (list, tuple, set, frozenset, range)) else [given]


def _searches(variants: Iterable[Variant], host: Host, unsupported: list[str]) -> Iterator[Search]:
    seen = set()
    for (catalog, kernel, values), device in itertools.product(variants, host.devices):
        devices = tuple(dict.fromkeys([device, *host.devices]))
        current = host._replace(devices=devices, stand_in=True)
        request = fit.Request.of(kernel, values, current)
        if (identity := (request.key, frozenset(request.devices))) not in seen:
            seen.add(identity)
            if not host.runtime.unsupported(kernel, device):
                yield Search(catalog, request, current)
            else:
                unsupported.append(str(request))


def _compile(searches: list[Search], result: Prebuilt) -> None:
    from tqdm import tqdm

    from cubinet.jit.build import build

    with tqdm(desc="cubinet prebuild", unit="step", leave=False, disable=None, delay=0.1) as bar:

        def progress(ended: int, total: int) -> None:
            bar.total = total
            bar.update(ended - bar.n)

        outcomes = build(searches, progress)
    for search, outcome in zip(searches, outcomes, strict=True):
        if isinstance(outcome, CubinetError):
            result.failed[str(search.request)] = outcome
        else:
            result.compiled.append(str(search.request))
