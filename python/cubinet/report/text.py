"""A document for a terminal, and as Markdown for a CI job's summary."""

from __future__ import annotations

import re

from cubinet.report import names
from cubinet.report.document import Document, Table, cell


def printable(text: str) -> str:
    """A name must not move the cursor, start a line, or be read as a CI runner's command."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def terminal(document: Document, rows: int) -> str:
    lines = list(map(printable, [document.title, *document.lines, *document.warnings]))
    for table in document.tables:
        grid = [[column.title for column in table.columns], *_cells(table, rows)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines += ["", _title(table, rows)]
        for row in grid:
            cells = [
                text.rjust(width) if column.unit else text.ljust(width)
                for text, width, column in zip(row, widths, table.columns, strict=True)
            ]
            lines.append(f"  {'  '.join(cells)}".rstrip())
        lines += [f"  {table.note}"] if table.note else []
    return "\n".join(lines) + "\n"


def markdown(document: Document, rows: int) -> str:
    blocks = [f"## {_literal(document.title)}", *document.lines]
    blocks += [f"> {warning}" for warning in document.warnings]
    for table in document.tables:
        grid = [
            [column.title for column in table.columns],
            ["--:" if column.unit else ":--" for column in table.columns],
            *(
                [t if c.unit else _literal(t) for t, c in zip(row, table.columns, strict=True)]
                for row in _cells(table, rows)
            ),
        ]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in grid)
        blocks += filter(None, [f"### {_title(table, rows)}", lines, table.note])
    return "\n\n".join(blocks) + "\n"


def _literal(text: str) -> str:
    """A code span is the one form in which GitHub makes no link, mention or emoji."""
    text = printable(text)
    if re.fullmatch(r"[A-Za-z0-9 ]*|[a-z]+_\d+[a-z]?", text):
        return text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    # A bar ends the cell even inside a span, and a backslash before it would undo its escape.
    text = re.sub(r"\\(?=\|)", r"\\ ", text).replace("|", r"\|")
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def _title(table: Table, rows: int) -> str:
    shown = len(_shown(table, rows))
    return table.title + (f" ({shown} of {len(table.rows)})" if shown < len(table.rows) else "")


def _shown(table: Table, rows: int) -> list[list[object]]:
    return table.rows if not rows or table.name in ("steps", "gencodes") else table.rows[:rows]


def _cells(table: Table, rows: int) -> list[list[str]]:
    shown, columns = _shown(table, rows), []
    for at, column in enumerate(table.columns):
        # A name must also differ from those of the rows that are left out.
        short = {} if column.unit else names.shorten(str(row[at]) for row in table.rows)
        texts = (cell(row[at], column.unit) for row in shown)
        columns.append([printable(short.get(text, text)) for text in texts])
    return list(map(list, zip(*columns, strict=True)))
