"""Finds where pulses may be, by matching short linear chirps (chirplets) of many lengths and rates."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from ..phase_tracks import chunks, conjugate_carriers
from .baseband import median

# For each window length, the most sweep rates to try. Faster sweeps are left to shorter windows.
RATES = {32: 96, 64: 96, 128: 96, 256: 96, 512: 96, 1024: 96, 2048: 32, 4096: 32, 16384: 16}
# A thorough search of a short record tries more rates: so many times its samples, up to a limit.
THOROUGH_WORK, MOST_RATES, LONGEST_THOROUGH = 6_000_000, 384, 4096
SWEEP_STEP = 6  # in FFT bins across the window. Between two rates, at most 1 dB is lost.
MARGIN = 2.0  # in nats, above the highest score that noise usually reaches
_FLANKS = np.r_[-17:-1, 2:18]  # the bins beside a peak, which show the noise around it
_BATCH = 1 << 16  # values in a work array, which should fit the processor's cache


class Chirplet(NamedTuple):
    """A linear chirp under a sine window, and how well it matches the signal."""

    centre: int
    length: int
    frequency: float  # at the centre, in cycles per sample
    rate: float  # in cycles per sample squared
    score: float  # the energy that it matches, in nats over the noise floor

    def phase(self, positions: NDArray[Any]) -> NDArray[np.float64]:
        lags = positions - self.centre
        return 2 * np.pi * lags * (self.frequency + self.rate / 2 * lags)

    def span(self, samples: int) -> slice:
        return slice(max(self.centre - self.length // 2, 0), min(self.centre + self.length // 2, samples))

    def powers(self, signal: NDArray[Any]) -> NDArray[np.float64]:
        """Returns the scores of this chirplet at every frequency, with its own first."""
        span = self.span(len(signal))
        positions = np.arange(span.start, span.stop)
        window = _window(positions - self.centre, self.length)
        values = np.nan_to_num(signal[span]) * window * conjugate_carriers(self.phase(positions))
        return np.abs(fft.fft(values, self.length)) ** 2


def _window(lags: NDArray[Any], length: int) -> NDArray[np.float32]:
    return np.cos(lags.astype(np.float32) * (np.pi / length)) * (2 / length) ** 0.5


def _sweeps(length: int, is_complex: bool, most: int) -> NDArray[np.intp]:
    """Lists sweeps in bins across the window. A real signal's negative frequencies show its falling ones."""
    if is_complex:
        reach = min(length // SWEEP_STEP, most // 2)
        return SWEEP_STEP * np.arange(-reach, reach + 1)
    return SWEEP_STEP * np.arange(min(length // (2 * SWEEP_STEP) + 1, most))


def _peaks(heights: NDArray[np.float32], threshold: float) -> Iterator[tuple[int, int, int, float]]:
    """Yields the frame, sweep, bin and score of each peak that stands above the floor and its own flanks."""
    best, length = heights.max(axis=1), heights.shape[2]
    frames, bins = np.nonzero(best > threshold**0.5)
    around = best[frames[:, None], (bins[:, None] + np.arange(-2, 3)) % length]
    is_peak = around.argmax(axis=1) == 2
    frames, bins = frames[is_peak], bins[is_peak]
    sweeps, scores = heights[frames, :, bins].argmax(axis=1), best[frames, bins].astype(float) ** 2
    # A click or a burst of noise raises the flanks as well. The floor alone gives them a median of 0.7.
    flanks = heights[frames[:, None], sweeps[:, None], (bins[:, None] + _FLANKS) % length]
    is_clear = scores > threshold * (2.2 * median(flanks) ** 2 - 1.2)
    return zip(*(x[is_clear].tolist() for x in (frames, sweeps, bins, scores)), strict=True)


def _of_length(signal: NDArray[Any], length: int, most: int, wanted: NDArray[np.bool_]) -> Iterator[Chirplet]:
    hop, is_complex = length // 2, np.iscomplexobj(signal)
    frames = sliding_window_view(np.pad(signal, length), length)[hop::hop]
    halves = np.logical_or.reduceat(wanted, np.arange(0, len(signal), hop))
    chosen = np.flatnonzero(np.r_[halves, False] | np.r_[False, halves])
    sweeps, lags = _sweeps(length, is_complex, most), np.arange(length) - hop
    bank = conjugate_carriers(np.pi * sweeps[:, None] * (lags / length) ** 2) * _window(lags, length)
    threshold = np.log(2 * len(signal) * len(sweeps)) + MARGIN
    for part in chunks(0, len(chosen), _BATCH // bank.size + 1):
        heights = np.abs(fft.fft(frames[chosen[part], None] * bank, overwrite_x=True))
        if heights.max() < threshold**0.5:
            continue
        for frame, sweep, place, score in _peaks(heights, threshold):
            # At 0 Hz and at half the rate, a real chirplet lies on its own mirror image and has no phase.
            if not is_complex and place % hop in (hop - 1, 0, 1):
                continue
            frequency = (place / length + 0.5) % 1 - 0.5
            sign = -1 if frequency < 0 and not is_complex else 1
            centre, rate = int(chosen[part][frame]) * hop, float(sweeps[sweep]) / length**2
            yield Chirplet(centre, length, sign * frequency, sign * rate, score)


def matching_chirplets(signal: NDArray[Any], wanted: NDArray[np.bool_], is_thorough: bool) -> list[Chirplet]:
    """Lists the chirplets that stand out of white noise of unit power, the best first.

    Only windows that hold a `wanted` sample are looked at.
    """
    signal = np.nan_to_num(signal).astype(np.complex64 if np.iscomplexobj(signal) else np.float32)
    found: list[Chirplet] = []
    for length, most in RATES.items():
        if is_thorough and length <= LONGEST_THOROUGH:
            most = max(most, min(THOROUGH_WORK // len(signal), MOST_RATES))
        if length <= len(signal):
            found += _of_length(signal, length, most, wanted)
    # A long window gathers energy from several pulses, so it must score more to go first.
    return sorted(found, key=lambda chirplet: -chirplet.score / chirplet.length**0.25)
