"""Scores a chirp preset on simulated signals that no training has seen."""

from collections.abc import Callable

import numpy as np

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.classical.thresholding import garrote
from denoisezoo.datasets.simulators.chirp import MOST_COMPONENTS, NOISES, Array, simulate_chirps
from denoisezoo.runtime.offline import denoise
from denoisezoo.scoring import snr_db

from ..recipe import Workspace

Method = Callable[[Array], Array]
SAMPLES, LEVELS_DB = 1024, (-10, 0, 10, 20, 30)
TEST_SEEDS = range(2_000_000, 2_000_032)  # real and complex, with each number of components twice


def _row(method: Method) -> dict[str, float]:
    row, untouched, left = {}, [], []
    for noise in NOISES:
        cases = [
            simulate_chirps(
                SAMPLES, seed, is_real=seed % 2 == 0, components=1 + seed // 2 % MOST_COMPONENTS, noise=noise
            )
            for seed in TEST_SEEDS
        ]
        for level in LEVELS_DB:
            gains = [snr_db(case.clean, method(case.noisy(level))) - level for case in cases]
            row[f"gain, {noise} noise at {level} dB"] = float(np.mean(gains))
        untouched += [snr_db(case.clean, method(case.clean)) for case in cases]
        left += [np.mean(np.abs(method(case.noise)) ** 2) for case in cases]
    return row | {
        "clean input, median dB": float(np.median(untouched)),
        "clean input, worst dB": min(untouched),
        "noise alone, dB left": 10 * np.log10(np.mean(left)),
    }


def score(preset: Preset, space: Workspace) -> Scores:
    return {
        preset.card.name: _row(lambda noisy: denoise(noisy, preset.folder, preset.card.sample_rate)),
        "STFT garrote": _row(garrote),
    }
