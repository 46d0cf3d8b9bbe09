"""Real recordings as sources of excerpts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from ...simulators.random_draws import Rng
from .window import Array


@dataclass(frozen=True)
class Recorded:
    """(samples, channels) at their own rate. An excerpt longer than the recording goes round it again."""

    signal: Array
    sample_rate: float

    @property
    def channels(self) -> int:
        return self.signal.shape[1]

    def excerpt(self, rng: Rng, samples: int, leads: Array) -> Array:
        length = len(self.signal)
        if samples <= length:
            start = rng.integers(length - samples + 1)
            return leads @ self.signal[start : start + samples].T
        start = rng.integers(length)
        return np.tile(leads @ self.signal.T, samples // length + 2)[:, start : start + samples]

    def no_faster_than(self, sample_rate: float) -> "Recorded":
        """Divides the rate by a whole number, which makes excerpts cheaper."""
        factor = max(int(self.sample_rate // sample_rate), 1)
        slower = signal.resample_poly(self.signal, 1, factor, padtype="line").astype(np.float32)
        return Recorded(slower, self.sample_rate / factor)


def without_line(x: Array) -> Array:
    """Subtracts the straight line from the first to the last row of (samples, channels)."""
    return x - np.linspace(x[0], x[-1], len(x), dtype=np.float32)


def qrs_onsets(ecg: Recorded) -> NDArray[np.intp]:
    """Finds the sample just before each QRS complex of a good recording, from the slope of all its leads."""
    rate = ecg.sample_rate
    smooth = ndimage.gaussian_filter1d(ecg.signal, 0.005 * rate, axis=0, order=1)
    slope = ndimage.uniform_filter1d(np.linalg.norm(smooth, axis=1), round(0.02 * rate))
    peaks = signal.find_peaks(slope, 0.45 * np.percentile(slope, 99), distance=0.27 * rate)[0]
    reach = round(0.14 * rate)
    peaks = peaks[peaks > reach]
    before = slope[peaks[:, None] - np.arange(reach)]
    is_quiet = before <= before.min(axis=1, keepdims=True) + 0.07 * before[:, :1]
    return peaks - is_quiet.argmax(axis=1) - round(0.006 * rate)


def looped(ecg: Recorded) -> Recorded:
    """Cuts a short ECG to whole beats with level ends, so that its rhythm carries on where it repeats."""
    onsets = qrs_onsets(ecg)
    whole = ecg.signal[onsets[0] : onsets[-1]] if len(onsets) > 3 else ecg.signal
    return Recorded(without_line(whole), ecg.sample_rate)
