"""Noisy beats for the QT beats protocol: its fixed pairs, and fresh ones for training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from denoisezoo.datasets.qt_beats import FIRST, SAMPLES

Windows = NDArray[np.float32]  # (beats, SAMPLES)
RATIO_PERCENT = (20, 200)  # of the noise's peak-to-peak to the beat's
WARP, SWELL = 0.18, 0.4  # standard deviations of the logarithms of a beat's local speed and gain
BLENDED, FLIPPED = 0.7, 0.1  # the fractions of beats that are mixed with another, and inverted


def with_noise(beats: Windows, chunks: Windows, ratios: NDArray[np.float64]) -> Windows:
    gain = ratios * np.ptp(beats, axis=1) / np.ptp(chunks, axis=1)
    return (beats + gain[:, None] * chunks).astype(np.float32)


def consecutive_chunks(noise: NDArray[np.float32], count: int) -> Windows:
    """Whole chunks from the start of `noise`, wrapping round."""
    chunks = noise[: len(noise) // SAMPLES * SAMPLES].reshape(-1, SAMPLES)
    return chunks[np.arange(count) % len(chunks)]


def _curves(rng: np.random.Generator, count: int, std: float, every: int) -> NDArray[np.float64]:
    """Positive gains, (count, SAMPLES), that drift between knots `every` samples apart."""
    knots = np.arange(0, SAMPLES + every, every)
    hats = np.maximum(1 - np.abs(np.arange(SAMPLES) - knots[:, None]) / every, 0)
    return np.exp(rng.normal(0, std, (count, len(knots))) @ hats)


@dataclass(frozen=True)
class BeatMixer:
    """Draws beats reshaped into those of other hearts. The noise is only shifted and flipped."""

    beats: Windows
    records: NDArray[np.int64]  # of each beat
    noise: NDArray[np.float32]

    @cached_property
    def _lengths(self) -> NDArray[np.int64]:
        return SAMPLES - FIRST - np.argmax(self.beats[:, ::-1] != 0, axis=1)

    @cached_property
    def _peaks(self) -> NDArray[np.int64]:
        """Each QRS complex's place after its beat's start: the centre of the steepest slopes."""
        steepness = (self.beats[:, FIRST + 4 : 220] - self.beats[:, FIRST:216]) ** 4 + 1e-20
        return (steepness @ np.arange(2, 218 - FIRST) / steepness.sum(axis=1)).astype(int)

    @cached_property
    def _odds(self) -> NDArray[np.float64]:
        """Cumulative. A record of few beats is a new heart too, and tall beats weigh most in the score."""
        weights = np.bincount(self.records)[self.records] ** -0.6 * np.minimum(np.ptp(self.beats, axis=1), 4)
        return np.cumsum(weights) / weights.sum()

    def _at(self, chosen: NDArray[np.int64], position: NDArray[np.float64]) -> NDArray[np.float64]:
        """The chosen beats at fractional places after their starts, held level past their ends."""
        position = np.clip(position, 0, self._lengths[chosen, None] - 1.001) + FIRST
        below, fraction = position.astype(int), position % 1
        return (
            self.beats[chosen[:, None], below] * (1 - fraction)
            + self.beats[chosen[:, None], below + 1] * fraction
        )

    def _clean(self, rng: np.random.Generator, count: int) -> Windows:
        first, second = np.searchsorted(self._odds, rng.random((2, count)))
        speed = _curves(rng, count, WARP, 96) * rng.lognormal(0, WARP / 2, (count, 1))
        position = np.cumsum(speed, axis=1) - speed[:, :1]
        one = self._at(first, position)
        other = self._at(second, position + (self._peaks[second] - self._peaks[first])[:, None])
        fraction = rng.uniform(-0.5, 1, count) * (rng.random(count) < BLENDED)
        beats = one + other * (fraction * np.ptp(one, axis=1) / (np.ptp(other, axis=1) + 1e-3))[:, None]
        beats *= _curves(rng, count, SWELL, 64) * np.where(rng.random((count, 1)) < FLIPPED, -1, 1)
        length = np.minimum(np.sum(position < self._lengths[first, None], axis=1), SAMPLES - FIRST)
        beats -= ((beats[:, 0] + beats[np.arange(count), length - 1]) / 2)[:, None]
        beats *= np.arange(SAMPLES) < length[:, None]
        return np.roll(beats, FIRST, axis=1).astype(np.float32)

    def batch(self, seed: int, step: int, count: int) -> NDArray[np.float32]:
        """The batch of one training step, (2, count, SAMPLES, 1): noisy, then clean."""
        rng = np.random.default_rng([seed, step])
        clean = self._clean(rng, count)
        order = np.where(rng.random((count, 1)) < 0.3, np.arange(SAMPLES)[::-1], np.arange(SAMPLES))
        chunks = self.noise[rng.integers(len(self.noise) - SAMPLES, size=(count, 1)) + order]
        ratios = rng.integers(*RATIO_PERCENT, count) / 100
        return np.stack([with_noise(clean, chunks * rng.choice([-1, 1], (count, 1)), ratios), clean])[
            ..., None
        ]
