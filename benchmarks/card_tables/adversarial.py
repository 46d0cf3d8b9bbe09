"""The adversarial paper's page: its presets from their cards, and its tables from the committed results."""

from collections.abc import Sequence
from itertools import product
from statistics import mean

from adversarial_results import ECG_ID, SEED_FOLD, SEEDS, THREE_FOLDS, Run, recorded
from pages import markdown_table

from denoisezoo.datasets.euroc import SEQUENCES

from . import figure

PAGE = "adversarial.md"
RESULTS = recorded()
CAPPED, MISSING = "†", "not run"
DATASETS = {"EuRoC": SEED_FOLD, "ECG-ID": ECG_ID}
PRESETS = {
    "adversarial_euroc": (
        "x, y and z of EuRoC's gyroscope, at 100 to 1,000 Hz",
        "MH_02, MH_04, V1_01, V1_03, V2_02",
    ),
    "adversarial_ecgid": ("an ECG lead in any unit, at 100 to 2,000 Hz", "persons 9, 18, ... 90"),
}
# Each row's parameters, and its SNR on EuRoC and on ECG-ID, as the paper prints them.
PAPER = {
    "input": ("", "12.57", "-6.72"),
    "wavelets": ("", "12.79", "-5.90"),
    "autoencoder": ("102,855", "23.48", "4.67"),
    "lstm": ("62,155", "19.11", "2.65"),
    "wavenet": ("463,747", "23.33", "4.45"),
    "two_levels": ("", "21.06", "3.36"),
    "three_levels": ("", "22.60", "3.49"),
    "dilated": ("", "24.47", "5.09"),
    "encoder_decoder": ("444,161", "25.21", "4.24"),
    "adversarial": ("468,141", "32.08", "5.30"),
    "adversarial_paper": ("468,141", "32.08", "5.30"),
}
METHODS = {
    "input": "input",
    "wavelets": "wavelets",
    "autoencoder": "autoencoder",
    "lstm": "LSTM",
    "wavenet": "WaveNet",
    "encoder_decoder": "encoder-decoder",
    "adversarial": "adversarial encoder-decoder",
    "adversarial_paper": "the same, paper's settings (not converged)",
    "butterworth": "zero-phase Butterworth",
    "least_squares": "least squares, 31 or 4,096 taps",
    "least_squares_57": "least squares, 57 taps",
}
COMPONENTS = {
    "two_levels": "2 + 2 layers",
    "three_levels": "3 + 3 layers",
    "dilated": "+ dilation",
    "encoder_decoder": "+ shortcuts",
    "adversarial": "+ adversarial term",
}
SETTINGS = {"ours": "", "the paper's": "_short_paper"}  # and the ending of their rows' names
WEIGHTS = {
    "0": "encoder_decoder",
    "0.1": "adversarial_weight_0.1",
    "1": "adversarial",
    "10": "adversarial_weight_10",
}


def _mark(runs: Sequence[Run]) -> str:
    return CAPPED * any(RESULTS[run].get("stopped_by") == "cap" for run in runs)


def _snr(runs: Sequence[Run]) -> str:
    """Gives the runs' mean test SNR, marked if any of them was stopped by its cap."""
    if not set(runs) <= set(RESULTS):
        return MISSING
    return f"{mean(RESULTS[run]['snr_db'] for run in runs):.2f}{_mark(runs)}"


def _passes(runs: Sequence[Run]) -> str:
    passes = sorted(RESULTS[run]["passes"] for run in runs if "passes" in RESULTS.get(run, {}))
    ends = [f"{count:.{0 if count >= 5 else 1}f}" for count in passes[:1] + passes[-1:]]
    return " to ".join(dict.fromkeys(ends))


def _beside(ours: str, papers: str) -> str:
    return f"{ours} ({papers})" if papers else ours


def _presets() -> str:
    rows = (
        [
            f"`{name}`",
            *about,
            *(figure(m, "snr_db", 2, [name]) for m in (name, "butterworth", "least_squares")),
        ]
        for name, about in PRESETS.items()
    )
    return markdown_table(
        ["preset", "input", "tested on", "SNR, dB", "Butterworth", "least squares"], rows, 3
    )


def _paper_table(titles: dict[str, str]) -> str:
    rows = []
    for row, title in titles.items():
        size, on_euroc, on_ecg = PAPER.get(row, ("", "", ""))
        euroc, ecg = [Run(row, fold) for fold in THREE_FOLDS], [Run(row, ECG_ID)]
        parameters = RESULTS[ecg[0]].get("parameters")
        cells = _beside(_snr(euroc), on_euroc), _passes(euroc), _beside(_snr(ecg), on_ecg), _passes(ecg)
        rows.append([title, _beside(f"{parameters:,}", size) if parameters else "", *cells])
    return markdown_table(["", "parameters", "EuRoC, 3 folds", "passes", "ECG-ID", "passes"], rows, 1)


def _all_folds() -> str:
    rows = ("input", "wavelets", "butterworth", "least_squares", "adversarial")
    cells = [_snr([Run(row, fold) for fold in SEQUENCES]) for row in rows]
    return markdown_table(["", *(METHODS[row] for row in rows)], [["EuRoC, 11 folds", *cells]], 1)


def _term() -> str:
    rows = []
    for (dataset, fold), (settings, suffix) in product(DATASETS.items(), SETTINGS.items()):
        pairs = [
            [Run(row + suffix, fold, seed) for row in ("encoder_decoder", "adversarial")] for seed in SEEDS
        ]
        done = [pair for pair in pairs if set(pair) <= set(RESULTS)]
        gains = [
            f"{RESULTS[pair[1]]['snr_db'] - RESULTS[pair[0]]['snr_db']:+.2f}{_mark(pair)}"
            if pair in done
            else MISSING
            for pair in pairs
        ]
        plain, adversarial = ([pair[side] for pair in done or pairs] for side in (0, 1))
        rows.append([dataset, settings, _snr(plain), _snr(adversarial), *gains, _passes(plain + adversarial)])
    header = ["", "settings", "without", "with", *(f"gain, seed {seed}" for seed in SEEDS), "passes"]
    return markdown_table(header, rows, 2)


def _weights() -> str:
    rows = ([name, *(_snr([Run(row, fold)]) for row in WEIGHTS.values())] for name, fold in DATASETS.items())
    return markdown_table(["weight of the term", *WEIGHTS], rows, 1)


def tables() -> dict[str, str]:
    return {
        "presets": _presets(),
        "methods": _paper_table(METHODS),
        "all folds": _all_folds(),
        "components": _paper_table(COMPONENTS),
        "term": _term(),
        "weights": _weights(),
    }
