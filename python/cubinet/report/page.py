"""A document as one HTML page that loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from pathlib import Path
from typing import Any

from cubinet.report import names
from cubinet.report.document import Document, Table, cell


def render(document: Document, timeline: list[dict[str, Any]]) -> str:
    """Users' names travel as JSON, and `page.js` puts them into the page as text only."""
    tables = [
        table._asdict()
        | {
            "columns": [column._asdict() for column in table.columns],
            "rows": _rows(table),
        }
        for table in document.tables
    ]
    data = json.dumps(
        document._asdict() | {"tables": tables, "timeline": timeline}, separators=(",", ":")
    )
    inert = data.replace("<", "\\u003c")
    style, script = (Path(__file__).with_suffix(end).read_text("utf-8") for end in (".css", ".js"))
    policy = f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}"
    return f"""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{html.escape(document.title)}</title>
<style>{style}</style>
<main></main>
<noscript>This page needs JavaScript. `cubinet report --format markdown` does not.</noscript>
<script type="application/json" id="data">{inert}</script>
<script>{script}</script>
</html>
"""


def _rows(table: Table) -> list[tuple[list[Any], ...]]:
    """A cell is [text], [short text, text] or [number, text]."""
    columns = []
    for at, column in enumerate(table.columns):
        values = [row[at] for row in table.rows]
        if column.unit:
            columns.append([[value, cell(value, column.unit)] for value in values])
        else:
            short = {} if column.prose else names.shorten(values)
            columns.append([[*dict.fromkeys([short.get(text, text), text])] for text in values])
    return list(zip(*columns, strict=True))


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
