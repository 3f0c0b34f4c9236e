"""Rows of text, for a terminal or a notebook."""

import html
from collections.abc import Sequence
from typing import Any


def cell_text(value: Any) -> str:
    """A value as a table shows it: short, and with no control characters."""
    if isinstance(value, tuple):
        text = "[" + ", ".join(map(cell_text, value[:20])) + "]"
    elif isinstance(value, float):
        text = f"{value:.7g}"
    else:
        text = "null" if value is None else str(value)
    return _printable(text if len(text) <= 60 else text[:59] + "…")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_text(caption: str, head: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> str:
    """Lined up in columns, below the caption."""
    rows = [[_printable(cell) for cell in row] for row in [*head, *body]]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join([caption, *("  ".join(map(str.rjust, row, widths)) for row in rows if row)])


def as_html(caption: str, head: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> str:
    """As a table, in which every cell stays text."""
    def part(rows: Sequence[Sequence[str]], tag: str) -> str:
        return "".join("<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
                       + "</tr>" for row in rows)

    # The classes keep a notebook from reading dollar signs as mathematics.
    return (f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p><table>'
            f'<thead>{part(head, "th")}</thead><tbody>{part(body, "td")}</tbody></table></div>')
