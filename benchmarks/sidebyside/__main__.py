"""Times cubinet, ninja + nvcc, sccache and ccache on the same sources. Needs an idle machine."""

from __future__ import annotations

import argparse
import compileall
import json
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

import psutil

from benchmarks.sidebyside import chart, estimate, growth, loads, plan, published, tables, toolchain
from benchmarks.sidebyside.contenders import CONTENDERS, Cubinet
from benchmarks.sidebyside.results import TITLES, Results
from benchmarks.sidebyside.scenarios import Result, Session
from cubinet.core.errors import CubinetError

_ANALYSIS = "analysis"


def _names(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = re.findall(r"[^\s,;]+", text.lower().replace("_", "-")) or [text]
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(known)}")
        return names

    return parse


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    choices: dict[str, Collection[str]] = {
        "scenario": [*TITLES, plan.GROWTH, _ANALYSIS],
        "corpus": [*plan.FULL, *plan.QUICK],
        "contender": CONTENDERS,
    }
    for name, known in choices.items():
        parser.add_argument(
            f"--{name}", type=_names(known), action="extend", help=f"of {', '.join(known)}"
        )
    parser.add_argument("--quick", action="store_true", help="two tiny modules, and one run a row")
    parser.add_argument("--json", type=Path, metavar="FILE", help="gets every sample")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="an SVG of the first corpus")
    options = parser.parse_args()
    for path in filter(None, [options.json, options.chart]):
        if path.is_dir() or not path.parent.is_dir():
            parser.error(f"cannot write {path}; name a file in a folder that exists")
    options.plan = _plan(options)
    for scenario in [name for name in options.scenario or () if name != _ANALYSIS]:
        lacking = [corpus for corpus, chosen in options.plan.items() if scenario not in chosen]
        if lacking and (options.corpus or len(lacking) == len(options.plan)):
            parser.error(f"the scenario {scenario} does not run on {lacking[0]}; leave one out")
        if scenario == plan.GROWTH and "cubinet" not in (options.contender or ["cubinet"]):
            parser.error(f"the scenario {scenario} measures only cubinet; name that contender")
    return options


def _plan(options: argparse.Namespace) -> dict[str, list[str]]:
    """The scenarios of each corpus. One that is named also runs those outside its usual plan."""
    chosen = {}
    for name in options.corpus or (plan.QUICK if options.quick else plan.FULL):
        entry = (plan.FULL | plan.QUICK)[name]
        allowed = [s for s in entry.possible if s in entry.usual or options.corpus]
        chosen[name] = [s for s in allowed if s in (options.scenario or entry.usual)]
    return chosen


def _corpus(name: str, folder: Path, options: argparse.Namespace, results: Results) -> None:
    entry, chosen = (plan.FULL | plan.QUICK)[name], options.plan[name]
    if not chosen:
        return
    corpus = entry.make(folder / "original")
    builds = [scenario for scenario in chosen if scenario not in loads.TITLES]
    first: dict[str, tuple[str, Result]] = {}
    for who in options.contender or entry.contenders:
        contender = entry.contender(who)(folder / who, corpus)
        session = Session(contender, once=options.quick)
        try:
            for scenario in builds:
                if scenario != plan.GROWTH:
                    result = session.run(scenario)
                    _compare(scenario, who, result, *first.setdefault(scenario, (who, result)))
                    _record(results, name, scenario, who, result)
                elif isinstance(contender, Cubinet):
                    session.run("cold")
                    contender.new_runner()
                    results.growth[name] = growth.of_corpus(contender, 1 if options.quick else 3)
        finally:
            contender.close()
    if entry.jit and len(builds) < len(chosen):
        for scenario, who, samples in entry.jit(folder / "jit", corpus, options.quick):
            if scenario in chosen:
                _record(results, name, scenario, who, Result(samples))


def _compare(scenario: str, who: str, result: Result, other: str, expected: Result) -> None:
    for wheel, kernels in result.code.items():
        if differing := {name for name, _ in kernels.items() ^ expected.code[wheel].items()}:
            raise CubinetError(
                f"{scenario}: {who} and {other} have different SASS for {min(differing)} in {wheel}"
            )


def _record(results: Results, corpus: str, scenario: str, who: str, result: Result) -> None:
    row = results.row(corpus, scenario)
    row.samples[who] = [asdict(sample) for sample in result.samples]
    row.as_cold += [who] * result.as_cold
    print(f"{corpus}, {scenario}, {who}: {row.median(who):.3f} s", file=sys.stderr, flush=True)


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{toolchain.CORES} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total >> 30} GiB. CUDA {toolchain.CUDA}, and "
        f"{published.TORCH_2_7.cuda} for wrapped builds."
    )


def _save(results: Results, options: argparse.Namespace) -> None:
    if options.json:
        options.json.write_text(json.dumps(asdict(results), indent=1) + "\n")
    if options.chart and (rows := results.rows):
        options.chart.write_text(chart.render([r for r in rows if r.corpus == rows[0].corpus]))


def main() -> int:
    options, results = _parse(), Results(_machine())
    # As pip leaves an installed package.
    compileall.compile_dir(toolchain.CHECKOUT / "python", quiet=1)
    whole = not (options.quick or options.corpus or options.contender)
    try:
        for name in options.plan:
            with tempfile.TemporaryDirectory(prefix="cubinet-benchmark-") as folder:
                _corpus(name, Path(folder), options, results)
            _save(results, options)
        if _ANALYSIS in options.scenario if options.scenario else whole:
            with tempfile.TemporaryDirectory(prefix="cubinet-benchmark-") as folder:
                graph = growth.of_flashinfer(Path(folder), 1 if options.quick else 3)
                results.growth[estimate.WHOLE_GRAPH] = graph
    except CubinetError as error:
        sys.exit(f"benchmarks/run: {error}")
    finally:
        _save(results, options)
    print(tables.render(results))
    return 0


if __name__ == "__main__":
    sys.exit(main())
