"""Writes measured figures into the docs."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def print_row(cells: Iterable[object]) -> str:
    """Prints one row of a Markdown table, and returns it."""
    print(row := f"| {' | '.join(map(str, cells))} |", flush=True)
    return row


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    """Prints a table as its rows come, and returns it. The columns after `text_columns` hold figures."""
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return "\n".join(map(print_row, chain([header, rule], rows)))


def rewrite(page: str, section: str, text: str) -> None:
    """Replaces what lies between a section's two comments."""
    start, end = f"<!-- {section} -->\n", f"\n<!-- end of {section} -->"
    old = (DOCS / page).read_text(encoding="utf-8")
    (DOCS / page).write_text(old[: old.index(start)] + start + text + old[old.index(end) :], encoding="utf-8")
