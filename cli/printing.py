"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from denoisezoo.card import Scores


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*(header or ()), box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    console.print(table)


def print_scores(scores: Scores) -> None:
    measures = dict.fromkeys(measure for row in scores.values() for measure in row)
    rows = ([m, *(f"{row[m]:.4g}" if m in row else "" for row in scores.values())] for m in measures)
    print_table(["measure", *scores], rows)
