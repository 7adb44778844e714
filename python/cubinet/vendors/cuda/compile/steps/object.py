"""CudaObject: for a wrapped build, joins a source's host object and fatbin as `nvcc -c` would."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cubinet.build import diagnostics, embedding, identity, reads
from cubinet.build.job import enter
from cubinet.build.sandbox import WORK
from cubinet.build.symbols import Symbols
from cubinet.vendors.cuda.compile import arch_list, device_link, job
from cubinet.vendors.cuda.graph import selection


@dataclass(frozen=True, kw_only=True)
class Arguments(job.CudaArguments):
    host: str
    fatbin: str
    made_from: dict[str, str]
    logs: dict[str, str]
    lists: dict[str, str]
    """By pass, as are the logs: the files that each has read."""
    object: str
    log: str


def run(arguments: Arguments) -> None:
    toolchain = arguments.toolchain
    with enter(arguments, "object") as work:
        sandbox, symbol = work.sandbox, identity.fatbin_symbol(work.module_id)
        host = sandbox.link(f"{WORK}/host.o", arguments.host)
        symbols = Symbols.parse(sandbox.run([toolchain.nm, "--portability", host]))
        fatbin = sandbox.link(f"{WORK}/fatbin", arguments.fatbin)
        embedded = embedding.embed(symbol, fatbin, device_link.section(work.module_id, symbols))
        whole = device_link.with_fatbin(sandbox, toolchain, host, embedded)
        own = selection.capabilities(list(arguments.made_from.values()))
        shared = {*symbols.defined, *symbols.undefined, *symbols.merged}
        names = arch_list.true_names(shared, arguments.arch_list, own)
        sandbox.write(f"{WORK}/names", "".join(f"{old} {new}\n" for old, new in names.items()))
        changes = [f"--localize-symbol={symbol}{end}" for end in ("", "_end")]
        changes += [f"--redefine-syms={WORK}/names"] * bool(names)
        sandbox.run([toolchain.objcopy, *changes, whole])
        sandbox.take(whole, arguments.object)
    texts = {name: Path(path).read_text("utf-8") for name, path in arguments.logs.items()}
    Path(arguments.log).write_text(diagnostics.merge(texts), "utf-8")
    paths = (path for listing in arguments.lists.values() for path in reads.parse(listing))
    reads.append(arguments.reads, dict.fromkeys(paths))
