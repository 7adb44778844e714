"""`cubinet doctor`. It loads nothing, downloads nothing and imports no framework."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from os.path import basename
from typing import Any

from cubinet import bindings, budget, settings
from cubinet.cli import listing, options
from cubinet.core import keys
from cubinet.core.errors import FormatError, NoCompilerError, StoreError
from cubinet.core.manifest import Kernel
from cubinet.jit import gencodes, resolve
from cubinet.jit.tools import Tools
from cubinet.loader import fit, params
from cubinet.loader.address import Address
from cubinet.loader.catalog import Catalog
from cubinet.loader.host import Host
from cubinet.loader.inventory import Holding, holdings
from cubinet.loader.search import Search
from cubinet.store import prune
from cubinet.store.entries import Store

_VARIANTS_SHOWN = 12
_VARIANTS_EXAMINED = 500


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_packages(parser)
    options.add_json(parser)
    parser.add_argument(
        "--all",
        action="store_true",
        help=f"examine every variant, and not only {_VARIANTS_EXAMINED} of each kernel",
    )


def run(args: argparse.Namespace) -> int:
    host = Host.detect()
    # Thousands of variants may each ask for the version of the same distribution.
    host = host._replace(version_of=cache(host.version_of))
    report: dict[str, Any] = {
        "gpus": [{"name": name, "arch": device} for name, device in _gpus(host)],
        "vendor": host.runtime.TITLE,
        "driver": ".".join(map(str, host.driver)) if host.driver else None,
        "toolkit": (toolkit := _toolkit(host)),
        "jit": _jit(),
        "python": host.python,
        "glibc": host.glibc,
        "machine": host.machine,
        **{package: host.version_of(name) for name, package in bindings.packages().items()},
        "store": _store(),
        "offline": settings.offline(),
        "libraries": [_library(name, host, toolkit, args.all) for name in options.packages(args)],
    }
    options.show(args, report, _lines)
    return 1 if any("error" in library for library in report["libraries"]) else 0


def _gpus(host: Host) -> Sequence[tuple[str, str]]:
    stand_ins = [("CUBINET_DEVICE_ARCH", device) for device in host.devices]
    return stand_ins if host.stand_in else host.runtime.gpus()


def _toolkit(host: Host) -> dict[str, str]:
    """Describes the JIT's toolchain. The path of the vendor's compiler is under its file name."""
    try:
        tools = Tools.find(None, host)
        version = tools.version()
    except NoCompilerError as error:
        return {"error": str(error)}
    compiler, root = tools.pipeline.COMPILER, tools.toolkit.root
    where = f"{root}/{compiler}" if root else "locked"
    return {"version": version, basename(compiler): where, "cxx": tools.cxx or "the locked gcc"}


def _jit() -> dict[str, Any]:
    return {
        "enabled": not settings.jit_disabled(),
        "cpus": budget.cpus(),
        "memory_bytes": budget.memory_bytes(),
    }


def _store() -> dict[str, Any]:
    store = Store()
    try:
        entries = prune.entries(store)
    except StoreError as error:
        return {"folder": store.root, "error": str(error)}
    return {"folder": store.root, "entries": len(entries), "bytes": sum(e.size for e in entries)}


def _library(package: str, host: Host, toolkit: dict[str, str], every: bool) -> dict[str, Any]:
    try:
        catalog = Catalog(package)
        held, refused = holdings(catalog)
        return {
            "package": package,
            "version": catalog.version,
            "mirrors": [str(Address.parse(mirror)) for mirror in catalog.mirrors],
            "providers": [listing.describe_provider(holding) for holding in held],
            "refused": [entry._asdict() for entry in refused],
            "kernels": [
                _kernel(catalog, kernel, held, host, toolkit, every)
                for kernel in catalog.index.all(Kernel)
            ],
        }
    except FormatError as error:
        return {"package": package, "error": str(error)}


def _kernel(
    catalog: Catalog,
    kernel: Kernel,
    held: list[Holding],
    host: Host,
    toolkit: dict[str, str],
    every: bool,
) -> dict[str, Any]:
    declared, chosen = params.count(kernel), params.variants(kernel)
    if declared > _VARIANTS_EXAMINED and not every:
        prebuilt = listing.prebuilt(kernel, held)
        known = set(map(keys.canonical, prebuilt))
        others = (values for values in chosen if keys.canonical(values) not in known)
        half = _VARIANTS_EXAMINED // 2
        chosen = islice(chain(prebuilt[:half], others, prebuilt[half:]), _VARIANTS_EXAMINED)
    searches = (Search(catalog, fit.Request.of(kernel, values, host), host) for values in chosen)
    variants = [_variant(search, toolkit) for search in searches]
    return {"name": kernel.kernel, "declared": declared, "variants": variants}


def _variant(search: Search, toolkit: dict[str, str]) -> dict[str, Any]:
    request, catalog = search.request, search.catalog
    compiled = resolve.stored(search, compiling=not settings.jit_disabled(), save=False)
    found = (
        next(chain(search.local(), compiled), None)
        if request.kernel.binding or request.devices
        else None
    )
    mirrors = [m for m in catalog.mirrors if Address.parse(m).is_local or not settings.offline()]
    unrunnable: list[str] = []
    if found:
        outcome, reason = "load", ""
    elif not request.kernel.binding and not request.devices:
        outcome, reason = "miss", "no GPU to choose a cubin for"
    elif mirrors and search.absent:
        provider, artifact = search.absent[0]
        outcome, reason = "download", f"{provider} {artifact.path}"
        unrunnable = _unrunnable(search, provider.source_images(artifact.kernel), artifact.cuda)
    elif mirrors and len(list(catalog.pinned(download=False))) < len(catalog.pins):
        outcome, reason = "download", "if a manifest on the mirror has it"
    else:
        outcome, reason, unrunnable = _without_artifact(search, toolkit)
    if outcome == "miss":
        found = next(search.last_resort(download=False), None)
    if found:
        images = [fit.image(found.artifact, device, search.host) for device in request.devices]
        why = f"runs {', '.join(map(str, images))}" if images else "no GPU, so any gencode will do"
        outcome, reason = "load", f"{found.origin} ({why})"
        unrunnable = _unrunnable(search, found.arch_srcs, found.artifact.cuda)
    return {
        "params": request.params,
        "key": request.key,
        "outcome": outcome,
        "reason": reason,
        "path": found and found.path,
        "cannot_run": unrunnable,
        "passed_over": [entry._asdict() for entry in search.passed_over],
    }


def _unrunnable(search: Search, images: dict[str, list[str]], toolkit: str) -> list[str]:
    """A line for each source of the module that one of the GPUs cannot run."""
    return [
        f"{source} on {device}: "
        + (f"it has only {', '.join(images[source])}" if source in images else "it is left out")
        for device in search.request.devices
        for source in fit.unrunnable(search.request.kernel, images, toolkit, device, search.host)
    ]


def _without_artifact(search: Search, toolkit: dict[str, str]) -> tuple[str, str, list[str]]:
    if refusal := resolve.refusal(search):
        return "miss", f"{search.remedy()} {refusal.remedy}".strip(), []
    if not (problem := toolkit.get("error")):
        try:
            version, request, runtime = toolkit["version"], search.request, search.host.runtime
            able = Tools.for_search(search).able(version)
            chosen = gencodes.for_request(request, able, search.host)
            images = runtime.source_images(request.kernel, chosen, version)
            how = f"for {', '.join(chosen)} with {runtime.TITLE} {version}"
            return "compile", how, _unrunnable(search, images, version)
        except NoCompilerError as error:
            problem = str(error)
    return "miss", f"{search.remedy()} It cannot be compiled here. {problem}.", []


def _lines(report: dict[str, Any]) -> Iterator[str]:
    store, toolkit, jit = report["store"], report["toolkit"], report["jit"]
    usage = store.get("error") or f"{store['entries']} entries, {store['bytes'] / 1e6:.1f} MB"
    facts = {
        "GPUs": ", ".join("{name} ({arch})".format(**gpu) for gpu in report["gpus"]),
        "driver": report["driver"] and f"supports {report['vendor']} {report['driver']}",
        "toolkit": toolkit.get("error")
        or "{} {} ({}), {}".format(report["vendor"], *toolkit.values()),
        "JIT": f"{jit['cpus']} CPUs, {jit['memory_bytes'] / 2**30:.1f} GiB"
        + ("" if jit["enabled"] else ", disabled by CUBINET_DISABLE_JIT"),
        "system": "{machine}, glibc {glibc}, Python {python}".format(**report),
        **{package.replace("_", "-"): report[package] for package in bindings.packages().values()},
        "store": f"{store['folder']}: {usage}" + (", offline" if report["offline"] else ""),
    }
    yield from (f"{name:8} {value or 'none'}" for name, value in facts.items())
    for library in report["libraries"]:
        yield f"\n{library['package']} {library.get('error') or library['version']}"
        if "error" not in library:
            yield from (f"  mirror {mirror}" for mirror in library["mirrors"])
            yield from listing.provider_lines(library)
            for kernel in library["kernels"]:
                yield from _kernel_lines(kernel)


def _kernel_lines(kernel: dict[str, Any]) -> Iterator[str]:
    """Variants that do not load come first, so that a long list does not hide them."""
    variants = sorted(kernel["variants"], key=lambda variant: variant["outcome"] == "load")
    for variant in variants[:_VARIANTS_SHOWN]:
        name = params.label(kernel["name"], variant["params"])
        yield f"  {name}: {variant['outcome']}: {variant['reason']}"
        yield from (f"    cannot run {source}" for source in variant["cannot_run"])
        for entry in variant["passed_over"]:
            yield "    passed over {candidate}: {reason}".format(**entry)
    if rest := variants[_VARIANTS_SHOWN:]:
        loading = sum(variant["outcome"] == "load" for variant in rest)
        yield f"  {kernel['name']}: {len(rest)} more variants, of which {loading} load (see --json)"
    if unexamined := kernel["declared"] - len(variants):
        yield f"  {kernel['name']}: {unexamined} further variants were not examined (see --all)"
