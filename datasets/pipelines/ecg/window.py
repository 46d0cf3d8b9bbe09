"""The grid of times and frequencies on which one training example is drawn."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...simulators.random_draws import Rng, log_uniform

Array = NDArray[np.floating]  # time is the last axis
Spectrum = NDArray[np.complexfloating]
Option = TypeVar("Option")
EQUALISER_HZ = (1, 4, 12, 35, 90)


class Excerptable(Protocol):
    """A heart or a noise that excerpts of any length can be drawn from."""

    @property
    def sample_rate(self) -> float: ...

    @property
    def channels(self) -> int: ...

    def excerpt(self, rng: Rng, samples: int, leads: Array) -> Array:
        """Gives (..., leads, samples). `leads` is (leads, channels): each lead's weights on the channels."""
        ...


def standardised(x: Array) -> Array:
    """Brings each row to zero mean and unit standard deviation."""
    x = x - x.mean(axis=-1, keepdims=True)
    return x / (np.sqrt(np.mean(x * x, axis=-1, keepdims=True)) + 1e-9)


class Window:
    """Random signals and gains that all have the same length and rate."""

    def __init__(self, rng: Rng, samples: int, sample_rate: float) -> None:
        self.rng, self.samples, self.sample_rate = rng, samples, sample_rate
        self.time_s = np.arange(samples, dtype=np.float32) / np.float32(sample_rate)
        self.hz = fft.rfftfreq(samples, 1 / sample_rate).astype(np.float32)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options: Sequence[Option]) -> Option:
        return options[int(self.rng.integers(len(options)))]

    def speed(self, most: float) -> float:
        """Draws a playback speed between 1 / `most` and `most`."""
        return log_uniform(self.rng, 1 / most, most)

    def trace(self, spectrum: Spectrum) -> Array:
        return fft.irfft(spectrum, self.samples)

    def filtered(self, x: Array, gain: Array) -> Array:
        return self.trace(fft.rfft(x) * gain.astype(np.float32))

    def spectrum_of(self, source: Excerptable, leads: Array, speed: float, tilt_db: float) -> Spectrum:
        """Plays a random excerpt at `speed`, through a random equaliser whose gains vary by `tilt_db`."""
        wanted = round(self.samples * speed * source.sample_rate / self.sample_rate)
        wanted = fft.next_fast_len(wanted, real=True)
        x = source.excerpt(self.rng, wanted, leads.astype(np.float32))
        # The transform joins the two ends, so they are brought level.
        x = x - x[..., :1] - (x[..., -1:] - x[..., :1]) * (np.arange(wanted, dtype=np.float32) / wanted)
        gains = 10 ** (self.rng.normal(0, tilt_db, len(EQUALISER_HZ)) / 20) * self.samples / wanted
        spectrum = np.zeros((*x.shape[:-1], len(self.hz)), np.complex64)
        spectrum[..., : wanted // 2 + 1] = fft.rfft(x)[..., : len(self.hz)]
        return spectrum * np.interp(self.hz, EQUALISER_HZ, gains).astype(np.float32)

    def band(self, low_hz: float, high_hz: float, slope: float = 0.0) -> Array:
        """Draws Gaussian noise of unit standard deviation between two soft corners."""
        ratio = np.maximum(self.hz, 1e-3) / low_hz
        gain = ratio**2 / (1 + ratio**2) / (1 + (self.hz / high_hz) ** 2) * ratio**-slope
        white = self.rng.standard_normal(2 * len(gain), np.float32).view(np.complex64)
        return standardised(self.trace(gain * white))

    def episode(self, shortest_s: float, longest_s: float, edge_s: float) -> Array:
        """Draws a gain that is 1 during one episode and 0 outside it."""
        middle, half = self.rng.uniform(0, self.time_s[-1]), log_uniform(self.rng, shortest_s, longest_s) / 2
        return np.clip((half - np.abs(self.time_s - middle)) / edge_s + 0.5, 0, 1)

    def swell(self, depth: float, every_s: float) -> Array:
        """Draws a positive gain that drifts."""
        knots = np.arange(-self.rng.uniform(0, every_s), self.time_s[-1] + every_s, every_s)
        log_gain = np.interp(self.time_s, knots, self.rng.normal(0, depth, len(knots)))
        return np.exp(log_gain.astype(np.float32))
