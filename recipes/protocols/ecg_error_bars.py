"""Error bars: whether the predicted standard deviation covers the true error, and rises and falls with it."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import stats

from denoisezoo.datasets import Challenge2017
from denoisezoo.datasets.challenge_2017 import NOISY

from ..recipe import Workspace
from .ecg_stress import LEVELS_DB, Array, StressSet, records
from .ecg_wrists import RATE, wrist_cases

MethodWithStd = Callable[[Array, float], tuple[Array, Array]]
NINETY_PERCENT = 1.645  # standard deviations


def _coverages_and_correlation(
    method: MethodWithStd, cases: Iterable[tuple[Array, Array]], rate: int
) -> tuple[list[float], float]:
    """Gives each case's coverage in percent, and the rank correlation of every second's two RMS errors."""
    coverages, seconds = [], []
    for noisy, reference in cases:
        clean, std = method(noisy, rate)
        coverages.append(100 * float(np.mean(np.abs(clean - reference) <= NINETY_PERCENT * std)))
        both = np.stack([std, clean - reference])[:, : len(std) // rate * rate] / reference.std(axis=0)
        seconds.append(np.mean(both.reshape(2, -1, rate, std.shape[1]) ** 2, axis=2).reshape(2, -1))
    return coverages, float(stats.spearmanr(*np.concatenate(seconds, axis=1)).statistic)


def on_stress_cuts(method: MethodWithStd, data: StressSet) -> dict[str, float]:
    """The lowest and highest coverage are over the kinds and levels of noise."""
    cases = ((data.noisy(kind, level), data.reference) for kind in data.noises for level in LEVELS_DB)
    coverages, correlation = _coverages_and_correlation(method, cases, round(data.sample_rate))
    return {
        "coverage_percent": float(np.mean(coverages)),
        "lowest_coverage_percent": min(coverages),
        "highest_coverage_percent": max(coverages),
        "error_rank_correlation": correlation,
    }


def on_real_noise(method: MethodWithStd, split: str, space: Workspace) -> dict[str, float]:
    """The correlation on Wrists, and the area under the ROC curve for Challenge 2017's noisy class."""
    cases = ((noisy, reference) for _, noisy, reference in wrist_cases(split, space))
    doubts: dict[bool, list[float]] = {True: [], False: []}
    for record in records(Challenge2017, split, space):
        clean, std = method(record["signal"].astype(float), float(record["sample_rate"]))
        doubts[record["label"].decode() == NOISY].append(np.median(std) / clean.std())
    return {
        "wrists_error_rank_correlation": _coverages_and_correlation(method, cases, RATE)[1],
        "challenge_noisy_auc": float(np.mean(np.greater.outer(doubts[True], doubts[False]))),
    }
