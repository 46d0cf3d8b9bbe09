"""The "Shaken" and three-speeds protocols: real motion with simulated errors, beside low-pass filters."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from scipy.signal import butter, lfilter

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.pipelines.gyro_mixing import at_speed
from denoisezoo.datasets.simulators.gyro import Array, add_gyro_errors
from denoisezoo.datasets.tum_vi import SAMPLE_RATE, TEST, TumVi
from denoisezoo.runtime.offline import denoise
from denoisezoo.scoring import snr_db
from denoisezoo.system.progress import progress_bar

from ..recipe import Workspace

SPEEDS = (1, 0.25, 2)  # the first is "Shaken"
CONDITIONS = list(product((0.01, 0.03, 0.1), (0, 0.2)))  # white noise and each tone, in rad/s
DRAWS = 6  # one tone near 15 Hz costs a low-pass several dB, so a single draw says little
TEST_SEED = 7_000_000
CUTOFFS_HZ = np.geomspace(2, 40, 22)
DELAY = 5  # samples that a causal filter may lag by: 25 ms
Method = Callable[[Array], Array]


def motion(split: str, space: Workspace) -> list[Array]:
    return [room["gyro"] for room in space.examples(TumVi, split)]


def shaken(reference: Array, seed: int) -> Iterator[Array]:
    """One draw of the reference under each of `CONDITIONS`."""
    for index, (white, vibration) in enumerate(CONDITIONS):
        yield add_gyro_errors(
            reference, SAMPLE_RATE, seed * len(CONDITIONS) + index, white=white, vibration=vibration
        )


def snr_table(reference: Array, methods: Sequence[Method], seed: int, draws: int = DRAWS) -> Array:
    """In dB: (draws, conditions, methods)."""
    return np.array(
        [
            [
                [snr_db(reference, method(noisy)) for method in methods]
                for noisy in shaken(reference, seed + draw)
            ]
            for draw in range(draws)
        ]
    )


def _zero_phase(hz: float) -> Method:
    return lambda noisy: zero_phase_butterworth(noisy, SAMPLE_RATE, high_hz=hz)


def _causal(order: int, hz: float) -> Method:
    def method(noisy: Array) -> Array:
        held = np.pad(noisy, [(50, DELAY), (0, 0)], "edge")
        return lfilter(*butter(order, hz, fs=SAMPLE_RATE), held, axis=0)[50 + DELAY :]

    return method


def _causal_filters() -> list[Method]:
    """Butterworths whose lag at low frequencies is about `DELAY`. Any other loses far more to its lag."""
    return [
        _causal(order, factor * SAMPLE_RATE / np.pi * np.arctan(0.5 / DELAY / np.sin(np.pi / 2 / order)))
        for order in (2, 3, 4, 5, 6)
        for factor in (0.99, 1, 1.01)
    ]


def _row(table: Array) -> dict[str, float]:
    """From (speeds, draws, conditions)."""
    row = {
        "shaken_snr_db": table[0].mean(),
        "shaken_worst_draw_snr_db": table[0].mean(axis=1).min(),
        "shaken_best_draw_snr_db": table[0].mean(axis=1).max(),
    }
    for (white, vibration), figure in zip(CONDITIONS, table[0].mean(axis=0), strict=True):
        row[f"white_{white}{'_tones' if vibration else ''}_snr_db"] = figure
    return row | {"three_speeds_snr_db": table.mean()}


def _best_single(table: Array) -> dict[str, float]:
    """Of (speeds, draws, conditions, filters): the best filter for "Shaken", and the best for all speeds."""
    for_all = table.mean(axis=(0, 1, 2)).max()
    return _row(table[..., table[0].mean(axis=(0, 1)).argmax()]) | {"three_speeds_snr_db": for_all}


def score(preset: Preset, space: Workspace) -> Scores:
    (reference,) = motion(TEST, space)
    methods: list[Method] = [lambda noisy: denoise(noisy, preset.folder, SAMPLE_RATE), lambda noisy: noisy]
    methods += [*map(_zero_phase, CUTOFFS_HZ), *(_causal_filters() if preset.card.is_live else [])]
    tables = []
    with progress_bar(f"Scoring {preset.card.name}", len(SPEEDS)) as advance:
        for speed in SPEEDS:
            played = reference if speed == 1 else at_speed(reference, speed)
            tables.append(snr_table(played.astype(np.float64), methods, TEST_SEED))
            advance(1)
    table = np.array(tables)
    low_pass, causal = np.split(table[..., 2:], [len(CUTOFFS_HZ)], axis=-1)
    shifts = [
        np.abs((methods[0](noisy) - noisy).mean(axis=0)).max() for noisy in shaken(reference, TEST_SEED)
    ]
    scores = {
        preset.card.name: _row(table[..., 0]) | {"mean_shift_urad_per_s": 1e6 * max(shifts)},
        "input": _row(table[..., 1]),
        "best single low-pass": _best_single(low_pass),
        "low-pass with hindsight": _row(low_pass.max(axis=-1)),
    }
    return scores | ({"best causal low-pass": _best_single(causal)} if causal.size else {})
