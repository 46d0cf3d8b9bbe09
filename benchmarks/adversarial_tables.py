"""Measures and prints Table I (1) or Table II (2) of the adversarial paper, or its term over seeds (seeds).

Runs that the tables share are trained once, and a stopped command resumes.
"""

import csv
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

from adversarial_study import ECG_ID, STEPS, measure
from arguments import workspace_parser
from pages import markdown_table

from denoisezoo.datasets.euroc import SEQUENCES
from denoisezoo.errors import InputError
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.system.atomic import staged

RECORD = Path(__file__).with_name("adversarial_results.csv")
KEY, FIGURES = ("row", "fold", "seed"), ("snr_db", "parameters", "cpu_s")
# One from each room, and none of them used to choose a setting.
THREE_FOLDS = ("MH_04_difficult", "V1_03_difficult", "V2_02_medium")
SEED_FOLD, SEEDS = "V1_03_difficult", (0, 1, 2)
Measure = Callable[[str, str, int], dict[str, float]]
Table = list[list[str]]

# Title, row, whether on all 11 folds, and the paper's parameters, EuRoC and ECG-ID figures.
TABLE_1 = (
    ("input", "input", True, "", "12.57", "-6.72"),
    ("wavelets", "wavelets", True, "", "12.79", "-5.90"),
    ("autoencoder", "autoencoder", False, "102,855", "23.48", "4.67"),
    ("LSTM", "lstm", False, "62,155", "19.11", "2.65"),
    ("WaveNet", "wavenet", False, "463,747", "23.33", "4.45"),
    ("encoder-decoder", "encoder_decoder", True, "444,161", "25.21", "4.24"),
    ("adversarial encoder-decoder", "adversarial", True, "468,141", "32.08", "5.30"),
    ("adversarial, paper's settings", "adversarial_paper", False, "468,141", "32.08", "5.30"),
)
TABLE_2 = (
    TABLE_1[0],
    ("2 + 2 layers", "two_levels", False, "", "21.06", "3.36"),
    ("3 + 3 layers", "three_levels", False, "", "22.60", "3.49"),
    ("+ dilation", "dilated", False, "", "24.47", "5.09"),
    ("+ shortcuts", *TABLE_1[5][1:]),
    ("+ adversarial term", *TABLE_1[6][1:]),
)
LINEAR = (
    ("zero-phase Butterworth", "butterworth", True, "", "", ""),
    ("least squares, 31 or 4,096 taps", "least_squares", True, "", "", ""),
    ("least squares, 57 taps", "least_squares_57", True, "", "", ""),
)


def paper_table(rows: Sequence[tuple[str, str, bool, str, str, str]], result: Measure) -> Table:
    table = [["method", "parameters", "paper", "EuRoC, 3 folds", "11 folds", "paper", "ECG-ID", "paper"]]
    for title, row, on_all_folds, paper_size, paper_euroc, paper_ecg in (*rows, *LINEAR):
        snr = {fold: result(row, fold, 0)["snr_db"] for fold in (SEQUENCES if on_all_folds else THREE_FOLDS)}
        ecg = result(row, ECG_ID, 0)
        size = f"{ecg['parameters']:,.0f}" if "parameters" in ecg else ""
        three = f"{mean(snr[fold] for fold in THREE_FOLDS):.2f}"
        eleven = f"{mean(snr.values()):.2f}".replace("nan", "not run") if on_all_folds else ""
        table.append([title, size, paper_size, three, eleven, paper_euroc, f"{ecg['snr_db']:.2f}", paper_ecg])
    return table


def seeds_table(result: Measure) -> Table:
    plain, adversarial = (
        [result(row, SEED_FOLD, seed)["snr_db"] for seed in SEEDS]
        for row in ("encoder_decoder", "adversarial")
    )
    gain = [a - b for a, b in zip(adversarial, plain, strict=True)]
    table = [[f"EuRoC {SEED_FOLD}", *(f"seed {seed}" for seed in SEEDS), "mean"]]
    for model, row in {"without the term": plain, "with it": adversarial, "difference": gain}.items():
        table.append([model, *(f"{figure:.2f}" for figure in (*row, mean(row)))])
    return table


TABLES: dict[str, Callable[[Measure], Table]] = {
    "1": lambda result: paper_table(TABLE_1, result),
    "2": lambda result: paper_table(TABLE_2, result),
    "seeds": seeds_table,
}


def recorded() -> dict[tuple[str, str, int], dict[str, float]]:
    rows = csv.DictReader(RECORD.read_text().splitlines() if RECORD.exists() else [])
    return {(r["row"], r["fold"], int(r["seed"])): {f: float(r[f]) for f in FIGURES if r[f]} for r in rows}


def recorded_result(row: str, fold: str, seed: int) -> dict[str, float]:
    return recorded().get((row, fold, seed), {"snr_db": math.nan})


def record(results: dict[tuple[str, str, int], dict[str, float]]) -> None:
    with staged(RECORD, overwrite=True) as path, path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*KEY, *FIGURES])
        for key, result in sorted((recorded() | results).items()):
            writer.writerow([*key, *(f"{result[f]:g}" if f in result else "" for f in FIGURES)])


def main() -> None:
    parser = workspace_parser(__doc__, STEPS)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help=f"write the results into {RECORD.name}")
    mode.add_argument("--recorded", action="store_true", help="print from that file, and measure nothing")
    options = parser.parse_args()
    if options.steps != STEPS and (options.record or options.recorded):
        parser.error(f"{RECORD.name} holds runs of {STEPS} steps. Leave out --steps.")
    space = Workspace(options.data, options.work)
    results: dict[tuple[str, str, int], dict[str, float]] = {}

    def result(row: str, fold: str, seed: int) -> dict[str, float]:
        if (key := (row, fold, seed)) not in results:
            results[key] = measure(space, row, fold, seed, options.steps)
        return results[key]

    for name in options.tables:
        try:
            header, *rows = TABLES[name](recorded_result if options.recorded else result)
            markdown_table(header, rows, text_columns=1)
        except InputError as error:
            parser.exit(1, f"{error}\n")
        if options.record:
            record(results)


if __name__ == "__main__":
    main()
