"""Results as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from benchmarks.sidebyside import estimate
from benchmarks.sidebyside.results import TITLES, Results, Row

_COSTS = {
    "cpu_seconds": ("CPU, s", 1),
    "peak_bytes": ("Peak memory, MB", 1e6),
    "read_bytes": ("Read from the cache, MB", 1e6),
    "written_bytes": ("Written to it, MB", 1e6),
    "cache_bytes": ("Its size, MB", 1e6),
}
_GROWTH = {
    "analysis_seconds": ("Analysis, s", 1),
    "heap_bytes": ("Heap in use after it, MB", 1e6),
    "peak_bytes": ("Its peak memory, MB", 1e6),
    "wheel_bytes": ("Wheel, MB", 1e6),
    "packer_bytes": ("Packer's memory, MB", 1e6),
}


def render(results: Results) -> str:
    sections = [results.machine]
    for corpus in dict.fromkeys(row.corpus for row in results.rows):
        rows = [row for row in results.rows if row.corpus == corpus]
        builds = [row for row in rows if not row.scenario.endswith("-load")]
        loads = [row for row in rows if row not in builds]
        sections += [f"### {corpus}", *map(_times, filter(None, [builds, loads]))]
        sections += [_costs(builds)] if builds else []
    if results.growth:
        growth = [
            [
                name,
                *(number(f[key] / unit) if key in f else "" for key, (_, unit) in _GROWTH.items()),
            ]
            for name, f in results.growth.items()
        ]
        sections += ["### Growth", _table(["", *(t for t, _ in _GROWTH.values())], growth)]
    if release := [[basis, *map(number, hours)] for basis, hours in estimate.hours(results)]:
        heads = ["Every source like those of", *(f"Workers: {count}" for count in estimate.WORKERS)]
        sections += ["### Estimated hours for FlashInfer's release", _table(heads, release)]
    return "\n\n".join(sections)


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def _times(rows: list[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row.samples))
    lines = [
        [
            TITLES[row.scenario],
            *(_seconds(row, name) for name in names),
            f"{row.speedup:.2f}x" if row.speedup else "",
        ]
        for row in rows
    ]
    return _table(["Seconds", *names, "Best peer / cubinet"], lines)


def _seconds(row: Row, name: str) -> str:
    if name in row.as_cold:
        return "as cold"
    if not (times := [sample["seconds"] for sample in row.samples.get(name, [])]):
        return ""
    spread = f" ({number(min(times))} to {number(max(times))})" if len(times) > 1 else ""
    return number(row.median(name)) + spread


def _costs(rows: list[Row]) -> str:
    def lines() -> Iterator[list[str]]:
        for row in rows:
            cells = [
                " / ".join(number(row.median(name, figure) / unit) for name in row.samples)
                for figure, (_, unit) in _COSTS.items()
            ]
            yield [TITLES[row.scenario], *cells]

    return _table([" / ".join(rows[0].samples), *(title for title, _ in _COSTS.values())], lines())


def _table(heads: list[str], lines: Iterable[list[str]]) -> str:
    rows = [f"| {' | '.join(cells)} |" for cells in [heads, *lines]]
    return "\n".join([rows[0], "|---" * len(heads) + "|", *rows[1:]])
