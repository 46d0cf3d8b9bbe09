"""The tf.data pipeline that draws ECG windows and mixes noise into them on the fly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .stepwise import stepwise

if TYPE_CHECKING:
    import tensorflow as tf

Array = NDArray[np.float64]
MARGIN = 1024  # samples drawn on both sides of a window, so that filters see real context


@dataclass(frozen=True)
class Source:
    """A recording to draw from: (samples, channels) at its own rate."""

    signal: NDArray[np.float32]
    sample_rate: float


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _unit(x: Array) -> Array:
    x = x - x.mean()
    return x / (np.sqrt(np.mean(x * x)) + 1e-9)


class _Window:
    """The random draws of one example, on one grid of times and frequencies."""

    def __init__(self, rng: np.random.Generator, samples: int, sample_rate: float) -> None:
        self.rng, self.samples, self.sample_rate = rng, samples, sample_rate
        self.time_s = np.arange(samples) / sample_rate
        self.hz = fft.rfftfreq(samples, 1 / sample_rate)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def trace(self, spectrum: NDArray[np.complex128]) -> Array:
        return fft.irfft(spectrum, self.samples)

    def spectrum_of(self, source: Source, stretch: float, tilt_db: float) -> NDArray[np.complex128]:
        """A random stretch of a random lead, sped up or slowed by up to `stretch` and re-equalised."""
        speed = _log_uniform(self.rng, 1 / stretch, stretch)
        wanted = fft.next_fast_len(round(self.samples * speed * source.sample_rate / self.sample_rate))
        start = self.rng.integers(max(len(source.signal) - wanted, 0) + 1)
        weights = np.eye(source.signal.shape[1])[self.rng.integers(source.signal.shape[1])]
        if self.chance(0.5):
            weights = self.rng.normal(size=len(weights))
        lead = source.signal[start : start + wanted] @ (weights * self.rng.choice([-1, 1]))
        lead = np.pad(lead, (0, wanted - len(lead)), "symmetric")
        # Level ends: the transform joins them.
        full = fft.rfft(lead - np.linspace(lead[0], lead[-1], wanted))[: len(self.hz)]
        gains = 10 ** (self.rng.normal(0, tilt_db, 5) / 20)
        return np.pad(full, (0, len(self.hz) - len(full))) * np.interp(self.hz, [1, 4, 12, 35, 90], gains)

    def band(self, low_hz: float, high_hz: float, slope: float = 0.0) -> Array:
        """Gaussian noise of unit spread between two soft corners."""
        ratio = np.maximum(self.hz, 1e-3) / low_hz
        gain = ratio**2 / (1 + ratio**2) / (1 + (self.hz / high_hz) ** 2) * ratio**-slope
        return _unit(self.trace(gain * self.rng.normal(size=2 * len(gain)).view(complex)))

    def episode(self, shortest_s: float, longest_s: float, edge_s: float) -> Array:
        """1 during a random episode and 0 outside it."""
        middle, half = self.rng.uniform(0, self.time_s[-1]), _log_uniform(self.rng, shortest_s, longest_s) / 2
        return np.clip((half - np.abs(self.time_s - middle)) / edge_s + 0.5, 0, 1)

    def swell(self, depth: float, every_s: float) -> Array:
        """A positive gain that drifts."""
        knots = np.arange(-self.rng.uniform(0, every_s), self.time_s[-1] + every_s, every_s)
        return np.exp(np.interp(self.time_s, knots, self.rng.normal(0, depth, len(knots))))

    def hum(self, device_rate: float) -> Array:
        mains = self.rng.choice([50, 60]) + self.rng.normal(0, 0.15)
        total = np.zeros(self.samples)
        for harmonic in (1, 2, 3) if self.chance(0.6) else (1,):
            # Cheap devices sample without an anti-aliasing filter.
            hz = abs((harmonic * mains + device_rate / 2) % device_rate - device_rate / 2)
            if hz < self.sample_rate / 2:
                height = 1 if harmonic == 1 else self.rng.uniform(0, 0.6) ** 2
                total += height * np.sin(2 * np.pi * hz * self.time_s + self.rng.uniform(0, 6.3))
        return total * self.swell(self.rng.choice([0.01, 0.05, 0.3]), 3)

    def pops(self) -> Array:
        """Electrode pops and spikes: jumps that decay in anything from a sample to seconds."""
        total = np.zeros(self.samples)
        for start in self.rng.integers(0, self.samples, self.rng.integers(1, 7)):
            decay_s = _log_uniform(self.rng, 0.05, 5) if self.chance(0.5) else self.rng.uniform(0.0005, 0.004)
            total[start:] += self.rng.normal() * np.exp(-self.time_s[: self.samples - start] / decay_s)
        return total * _log_uniform(self.rng, 2, 25)


@dataclass(frozen=True)
class EcgMixer:
    """Draws (noisy, clean) windows. `hearts` pairs each group of recordings with its share of the draws.

    The clean window is the lead through a zero-phase 0.5 Hz high-pass, at unit RMS. Recorded `noises` are
    added from -18 dB up, beside synthetic wander, motion, muscle and white noise, hum, pops and dropouts.
    """

    hearts: Sequence[tuple[Sequence[Source], float]]
    noises: Mapping[str, Source]
    sample_rate: float
    holds_gaps: bool = False  # a stream holds the last sample, where `denoise` draws a line
    heavy_motion: float = 0.0  # the share of noisy windows given over to electrode motion at -15 to -4 dB
    recorded_only: float = 0.0  # the share of the other noisy windows with recorded noise and nothing else
    faint_hum: float = 0.0  # the share of leads with hum 20 dB or more below them, which is to be left alone

    def _hum(self, window: _Window, device_rate: float, highest: float) -> Array:
        return window.hum(device_rate) * _log_uniform(window.rng, 0.2 if self.faint_hum else 0.1, highest)

    def _heart(self, window: _Window) -> tuple[Array, Array]:
        """The clean lead, and the wander that it was recorded with."""
        rng = window.rng
        group = self.hearts[rng.choice(len(self.hearts), p=[share for _, share in self.hearts])][0]
        spectrum = window.spectrum_of(group[int(rng.integers(len(group)))], 1.35, rng.choice([0, 3]))
        if window.chance(0.15):
            spectrum = fft.rfft(window.trace(spectrum) * window.swell(0.15, 2))
        slow = 1 / (1 + (window.hz / 0.5) ** 8)
        clean, wander = window.trace(spectrum * (1 - slow)), window.trace(spectrum * slow)
        spread = clean[MARGIN:-MARGIN].std() if window.samples > 3 * MARGIN else clean.std()
        return clean / (spread + 1e-9), wander / (spread + 1e-9)

    def _recorded_noise(self, window: _Window) -> Array:
        rng, kinds = window.rng, list(self.noises)
        # Electrode motion is the hard kind, so it comes most often.
        odds = np.array([2.0 if kind == "em" else 1.0 for kind in kinds])
        chosen = kinds if window.chance(0.3) else [rng.choice(kinds, p=odds / odds.sum())]
        total = np.zeros(window.samples)
        for kind in chosen:
            part = window.trace(window.spectrum_of(self.noises[kind], rng.choice([1.08, 1.5]), 2))
            total += _unit(part[::-1] if window.chance(0.2) else part) * rng.lognormal(0, 0.3)
        return total

    def _synthetic_noise(self, window: _Window) -> Array:
        rng = window.rng
        kind = rng.choice(["white", "muscle", "motion", "wander"], p=[0.4, 0.2, 0.25, 0.15])
        if kind == "white":
            return rng.normal(size=window.samples) if window.chance(0.7) else window.band(0.1, 500, 0.5)
        if kind == "muscle":
            return window.band(rng.uniform(5, 30), rng.uniform(40, 200)) * window.swell(
                0.6, rng.uniform(0.3, 3)
            )
        if kind == "motion":
            return window.band(rng.uniform(0.2, 2), rng.uniform(1, 8)) * window.swell(
                0.6, rng.uniform(0.3, 3)
            )
        return window.band(0.05, rng.uniform(0.1, 0.6)) + np.sin(rng.uniform(0.6, 3.5) * window.time_s)

    def _noise(self, window: _Window, device_rate: float) -> Array:
        rng = window.rng
        if self.heavy_motion and window.chance(self.heavy_motion):
            motion = window.trace(window.spectrum_of(self.noises["em"], rng.choice([1.08, 1.5]), 2))
            return _unit(motion) * 10 ** (rng.uniform(4, 15) / 20)
        if self.recorded_only and window.chance(self.recorded_only):
            return _unit(self._recorded_noise(window)) * 10 ** (-rng.uniform(-8, 15) / 20)
        snr_db = rng.uniform(*[(-8, 14), (-18, -6), (12, 26)][rng.choice(3, p=[0.72, 0.2, 0.08])])
        noise = _unit(self._recorded_noise(window) if window.chance(0.8) else self._synthetic_noise(window))
        if window.chance(0.12):
            noise *= window.episode(1, 12, rng.uniform(0.02, 1))
        noise *= 10 ** (-snr_db / 20)
        if window.chance(0.12):
            noise += _unit(self._synthetic_noise(window)) * _log_uniform(rng, 0.03, 0.7)
        if window.chance(0.1):
            noise += self._hum(window, device_rate, 8)
        if window.chance(0.04):
            noise += window.pops()
        return noise

    def example(self, rng: np.random.Generator, samples: int) -> tuple[Array, Array]:
        """One noisy and clean pair, each (samples,)."""
        window = _Window(rng, fft.next_fast_len(samples + 2 * MARGIN, real=True), self.sample_rate)
        device_rate = rng.choice([100, 125, 128, 130, 200]) if window.chance(0.12) else 1000
        clean, wander = self._heart(window)
        draw = rng.random()
        if self.faint_hum and window.chance(self.faint_hum):
            clean = clean + window.hum(device_rate) * rng.uniform(0.02, 0.14)
            draw *= window.chance(0.7)  # many such recordings are otherwise good
        if draw < 0.12:  # a good recording, which must come back as it is
            noisy = clean + wander
        elif draw < 0.14:
            noisy = clean + wander + self._hum(window, device_rate, 5)
        else:
            if draw < 0.165:  # no heart at all
                clean, wander = 0 * clean, 0 * wander
            elif draw < 0.20:  # asystole, or a lead that comes off
                present = 1 - window.episode(2, 14, 0.1)
                clean, wander = clean * present, wander * present
            noisy = clean + wander * window.chance(0.4) + self._noise(window, device_rate)
        if device_rate < self.sample_rate:
            passed = np.clip((0.49 - window.hz / device_rate) / 0.03, 0, 1)
            noisy, clean = window.trace(fft.rfft(noisy) * passed), window.trace(fft.rfft(clean) * passed)
        if window.chance(0.03):  # a dropout, bridged as the runtime bridges it
            kept = window.episode(0.1, 8, 1e-3) < 0.5
            kept[[0, -1]] = True
            index = np.arange(window.samples)
            position = np.maximum.accumulate(index * kept) if self.holds_gaps else index
            noisy, clean = np.interp(position, index[kept], noisy[kept]), clean * kept
        return noisy[MARGIN : MARGIN + samples], clean[MARGIN : MARGIN + samples]

    def batch(self, seed: int, step: int, shapes: Sequence[tuple[int, int]]) -> NDArray[np.float32]:
        """The batch of one training step, (2, windows, samples, 1): noisy, then clean."""
        rng = np.random.default_rng([seed, step])
        windows, samples = shapes[step % len(shapes)]
        pairs = np.array([self.example(rng, samples) for _ in range(windows)], np.float32)
        return pairs.transpose(1, 0, 2)[..., None]

    def dataset(self, shapes: Sequence[tuple[int, int]], seed: int, first_step: int = 0) -> "tf.data.Dataset":
        """Endless batches that cycle through `shapes`, each (windows, samples)."""
        return stepwise(lambda step: self.batch(seed, step, shapes), first_step)
