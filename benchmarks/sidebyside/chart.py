"""One corpus's times as an SVG bar chart, each row scaled to its slowest contender."""

from __future__ import annotations

from html import escape

from benchmarks.sidebyside.results import TITLES, Row
from benchmarks.sidebyside.tables import number

_COLORS = {"cubinet": "#2f6fc4", "ninja": "#7d8894", "sccache": "#d9822b", "ccache": "#8a56c9"}
_LEFT, _BARS, _LINE = 250, 380, 13


def render(rows: list[Row]) -> str:
    shapes, y = [], 12
    for row in (row for row in rows if row.samples.keys() <= _COLORS.keys()):
        longest = max(map(row.median, row.samples))
        middle = y + _LINE * len(row.samples) // 2 + 4
        shapes.append(
            f'<text x="8" y="{middle}" font-size="13">{escape(TITLES[row.scenario])}</text>'
        )
        for name in row.samples:
            width = max(round(_BARS * row.median(name) / longest), 1)
            label = f"{number(row.median(name))} s, {name}"
            shapes += [
                f'<rect x="{_LEFT}" y="{y}" width="{width}" height="11" fill="{_COLORS[name]}"/>',
                f'<text x="{_LEFT + width + 5}" y="{y + 10}">{label}</text>',
            ]
            y += _LINE
        y += _LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{y}" '
            'font-family="sans-serif" font-size="11">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
