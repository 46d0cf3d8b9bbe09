"""The tables of the polynomial-phase paper's page, from its results file and the card of `semantic_pps`."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from pages import markdown_table
from polynomial_phase_results import (
    LIKELIEST,
    LOWEST_AVERAGED_DB,
    PRESET,
    PRESET_SNRS_DB,
    THRESHOLDS,
    Rows,
    read_results,
)

from denoisezoo.datasets.simulators.polynomial_phase import SNRS_DB

from . import by_method

PAGE = "polynomial_phase.md"
PAPER_TABLE_1 = {
    "IoU": (0.9555, 0.9716, 0.9720, 0.9799, 0.9816, 0.9850, 0.9857, 0.9871, 0.9876, 0.9890),
    "precision": (0.9794, 0.9897, 0.9897, 0.9941, 0.9952, 0.9965, 0.9962, 0.9969, 0.9969, 0.9969),
    "recall": (0.9733, 0.9808, 0.9807, 0.9850, 0.9864, 0.9887, 0.9907, 0.9912, 0.9921, 0.9933),
    "F1": (0.9762, 0.9852, 0.9851, 0.9895, 0.9908, 0.9926, 0.9934, 0.9940, 0.9945, 0.9951),
}
BY_SNR = [f"{snr} dB" for snr in SNRS_DB]


def plain(title: str, columns: Sequence[str], digits: int, rows: Rows) -> str:
    """Makes a table with a line for each row, and a column for its form if any row has one."""
    first = 0 if any(form for form, _ in rows) else 1
    lines = [[*key, *(f"{x:,.{digits}f}" for x in figures)][first:] for key, figures in rows.items()]
    return markdown_table(["form", title, *columns][first:], lines, 2 - first)


def gains(rows: Rows) -> str:
    first = SNRS_DB.index(LOWEST_AVERAGED_DB)
    with_means: Rows = {key: [*figures, fmean(figures[first:])] for key, figures in rows.items()}
    return plain("gain, dB", [*BY_SNR, f"mean from {LOWEST_AVERAGED_DB} dB"], 1, with_means)


def segmentation(rows: Rows) -> str:
    published: Rows = {("", f"{measure}, as published"): row for measure, row in PAPER_TABLE_1.items()}
    return plain("", BY_SNR, 3, published | rows)


def forms_side_by_side(rows: Rows) -> str:
    forms = list(dict.fromkeys(form for form, _ in rows))
    lines: dict[str, list[str]] = {}
    for (_, name), (gain, advantage, low, high, seconds) in rows.items():
        interval = f"{advantage:+.2f} ({low:+.2f} to {high:+.2f})" if high > low else ""
        lines.setdefault(name, [name]).extend([f"{gain:.1f}", interval, f"{seconds:.0f}"])
    columns = [text for form in forms for text in (f"**{form}**: gain, dB", "over no semantics", "CPU s")]
    padded = [line + [""] * (1 + len(columns) - len(line)) for line in lines.values()]
    return markdown_table(["", *columns], padded, 1)


def complexity(rows: Rows) -> str:
    sizes = ("narrow", "full size")
    columns = [
        f"{size}: {count}" for size in sizes for count in ("thousand weights", "million multiply-adds")
    ]
    return plain("one network", columns, 0, rows)


LAYOUTS: dict[str, Callable[[Rows], str]] = {
    "preset_gain": gains,
    "preset_cases": partial(plain, "output SNR, dB", [f"{snr} dB" for snr in PRESET_SNRS_DB], 1),
    "segmentation": segmentation,
    "forms": forms_side_by_side,
    "gain": gains,
    "rmse": partial(plain, "RMSE", BY_SNR, 3),
    "thresholds": partial(plain, "mean gain, dB, at a threshold of", list(map(str, THRESHOLDS)), 2),
    "strategies": partial(plain, "", ["strategy 1", "strategy 2", "strategy 3"], 2),
    "optimiser": gains,
    "orders_gain": gains,
    "orders_f1": partial(plain, "F1 at 0.5", BY_SNR, 3),
    "complexity": complexity,
}


def tables() -> dict[str, str]:
    measures = {
        "mean gain from -6 to 8 dB, in dB": ("mean gain, -6 to 8 dB", 1),
        "gain at -10 dB": ("gain at -10 dB", 1),
        "the region's lowest F1 from 0 to 8 dB": ("lowest F1, 0 to 8 dB", 3),
        "its F1 at -6 dB": ("F1 at -6 dB", 3),
    }
    card = by_method(measures, [PRESET, f"{LIKELIEST}, told the order"])
    return {"preset": card} | {name: LAYOUTS[name](rows) for name, rows in read_results().items()}
