"""Writes measured figures into the docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    """Prints each row as it comes. The columns after `text_columns` hold figures."""
    lines = [f"| {' | '.join(header)} |", "|---" * text_columns + "|--:" * (len(header) - text_columns) + "|"]
    for row in rows:
        lines.append(f"| {' | '.join(row)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def rewrite(page: str, section: str, text: str) -> None:
    """Replaces what lies between a section's two comments."""
    start, end = f"<!-- {section} -->\n", f"\n<!-- end of {section} -->"
    old = (DOCS / page).read_text(encoding="utf-8")
    (DOCS / page).write_text(old[: old.index(start)] + start + text + old[old.index(end) :], encoding="utf-8")
