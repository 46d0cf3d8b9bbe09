"""Tables for the terminal."""

import re
from collections.abc import Iterable, Sequence

from denoisezoo.card import Scores

# The ECG benchmarks' measures, by the first pattern that matches their names.
TOPICS = {
    "Error bars": r"coverage_percent$|rank_correlation$|_auc$",
    "Faithfulness (1 is all kept)": r"_kept$|_under_half_percent$|_ringing_uv$",
    "Beat detection under motion": r"_f1_|_errors_removed_",
    "Waveform errors, as recorded": r"_qrs_error_percent$|_st_error_uv$",
    "Twelve leads": r"^twelve_leads_",
    "Wrists": r"^wrists_",
    "Added noise": r"^(qt|arrhythmia)_.*snr_db$",
}


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*(header or ()), box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if console.is_terminal:
        console.print(table)
        return
    console.width = 160
    with console.capture() as captured:
        console.print(table)
    print(re.sub(r" +$", "", captured.get(), flags=re.MULTILINE), end="")  # rich pads every row


def _topic(measure: str) -> str:
    return next((topic for topic, pattern in TOPICS.items() if re.search(pattern, measure)), "measure")


def print_scores(scores: Scores) -> None:
    """Prints a table for each topic, with a column for each method that has figures on it."""
    by_topic: dict[str, list[str]] = {}
    for measure in dict.fromkeys(measure for row in scores.values() for measure in row):
        by_topic.setdefault(_topic(measure), []).append(measure)
    for number, (topic, measures) in enumerate(by_topic.items()):
        shown = {method: row for method, row in scores.items() if row.keys() & measures}
        rows = ([m, *(f"{row[m]:.4g}" if m in row else "" for row in shown.values())] for m in measures)
        print(end="\n" if number else "")
        print_table([topic, *shown], rows)
