"""The file in which polynomial_phase.py records its figures, and from which the docs' tables are written."""

import csv
from collections.abc import Sequence
from pathlib import Path

from denoisezoo.system.atomic import staged

RESULTS = Path(__file__).with_suffix(".csv")
PRESET, LIKELIEST, BOUND = "semantic_pps", "maximum likelihood", "Cramér-Rao bound"
THRESHOLDS = (0.2, 0.5, 0.8, 0.95)
PRESET_SNRS_DB = (-6, 0, 10, 20, 30, 40, 60)
LOWEST_AVERAGED_DB = -6

# Each row's figures, by its form ("" for a row that has none) and its name.
Rows = dict[tuple[str, str], Sequence[float]]
Results = dict[str, Rows]  # by table


def read_results(path: Path = RESULTS) -> Results:
    results: Results = {}
    with path.open(encoding="utf-8", newline="") as file:
        for table, form, name, *figures in list(csv.reader(file))[1:]:
            results.setdefault(table, {})[form, name] = [float(figure) for figure in figures]
    return results


def record_results(measured: Results, path: Path = RESULTS) -> None:
    """Replaces the tables of these names in a results file, and keeps its others."""
    results = (read_results(path) if path.exists() else {}) | measured
    with staged(path, overwrite=True) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["table", "form", "row", "figures"])
        for table, rows in sorted(results.items()):
            writer.writerows([table, *key, *(f"{x:.6g}" for x in figures)] for key, figures in rows.items())
