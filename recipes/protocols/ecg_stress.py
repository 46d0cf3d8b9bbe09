"""The ECG stress protocol: 30 s cuts of real records, with real noise added at known levels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, resample_poly, sosfiltfilt

from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets import MitBihArrhythmia, NoiseStress, QtDatabase
from denoisezoo.scoring import snr_db

from ..recipe import Workspace

Array = NDArray[np.float64]
Record = dict[str, Any]
Method = Callable[[Array, float], Array]  # (samples, cuts) and the rate, to the same shape

SETS = {"qt": QtDatabase, "arrhythmia": MitBihArrhythmia}
CUT_S, STARTS_S, LEVELS_DB = 30, range(60, 661, 120), (-6, 0, 6, 12)


@dataclass(frozen=True)
class StressSet:
    """Arrays are (samples, cuts), in mV. Each lead gives `len(STARTS_S)` cuts in a row."""

    sample_rate: float
    recorded: Array
    reference: Array
    noises: dict[str, Array]  # at zero mean and unit variance
    beats: list[tuple[NDArray[np.int64], NDArray[np.str_]]]  # each cut's samples and symbols

    def noisy(self, kind: str, level_db: float) -> Array:
        spread = np.sqrt(np.mean(self.reference**2, axis=0))
        return self.reference + self.noises[kind] * spread * 10 ** (-level_db / 20)

    def snr_db(self, estimate: Array) -> float:
        return float(np.mean(snr_db(self.reference, estimate, axis=0)))

    def snr_by_noise(self, method: Method) -> dict[str, float]:
        """The mean output SNR over cuts and levels. The protocol's score is the mean of these."""
        return {
            kind: float(
                np.mean([self.snr_db(method(self.noisy(kind, db), self.sample_rate)) for db in LEVELS_DB])
            )
            for kind in self.noises
        }


def records(builder: type, split: str, space: Workspace) -> list[Record]:
    """Gives a split in the order of its records' names or numbers."""
    return sorted(space.examples(builder, split), key=lambda r: r["record"].zfill(9 * r["record"].isdigit()))


def high_passed(x: Array, rate: float) -> Array:
    """Gives the reference of a short recording: a zero-phase 0.5 Hz high-pass, with the ends mirrored."""
    high_pass = butter(4, 0.5, "high", fs=rate, output="sos")
    return sosfiltfilt(
        high_pass, x.astype(float), axis=0, padtype="even", padlen=min(len(x) - 1, round(3 * rate))
    )


def standardised(x: Array) -> Array:
    return (x - x.mean(axis=0)) / x.std(axis=0)


def noise_cuts(split: str, space: Workspace, rate: float, samples: int, count: int) -> dict[str, Array]:
    cuts = {}
    for record in records(NoiseStress, split, space):
        ratio = Fraction(round(rate), round(record["sample_rate"]))
        noise = resample_poly(record["signal"][:, 1].astype(float), ratio.numerator, ratio.denominator)
        starts = np.linspace(0, len(noise) - samples, count).astype(int)
        cuts[record["record"].decode()] = standardised(noise[starts + np.arange(samples)[:, None]])
    return cuts | {"mix": standardised(np.sum(list(cuts.values()), axis=0))}


def _cuts(record: Record) -> Iterator[tuple[Array, Array, Any]]:
    rate, signal = round(record["sample_rate"]), record["signal"].astype(float)
    reference = zero_phase_butterworth(signal, rate, low_hz=0.5)
    samples, symbols = record["beats"]["sample"], record["beats"]["symbol"].astype(str)
    for channel in range(signal.shape[1]):
        for start_s in STARTS_S:
            span = slice(start_s * rate, (start_s + CUT_S) * rate)
            inside = (samples >= span.start) & (samples < span.stop)
            yield (
                signal[span, channel],
                reference[span, channel],
                (samples[inside] - span.start, symbols[inside]),
            )


def stress_set(name: str, split: str, space: Workspace) -> StressSet:
    """`name` is a key of `SETS`. The protocol is the "test" split; "validation" is for choosing models."""
    chosen = records(SETS[name], split, space)
    rate = float(chosen[0]["sample_rate"])
    recorded, reference, beats = zip(*(cut for record in chosen for cut in _cuts(record)), strict=True)
    noises = noise_cuts(split, space, rate, len(recorded[0]), len(recorded))
    return StressSet(rate, np.stack(recorded, axis=1), np.stack(reference, axis=1), noises, list(beats))
