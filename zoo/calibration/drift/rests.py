"""Finds where a gyroscope rests. There, its mean rate is its bias."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from .blocks import Array, Blocks, grouped

# The rate is steady where its means over 9 slices of an eighth of a second hardly differ.
SLICE_S, WINDOW_SLICES, LONGEST_PIECE_S = 0.125, 9, 10
LARGEST_STD, LARGEST_NOISY_STD, SMALLEST_STD = 0.004, 0.03, 1e-4  # of those means, in rad/s
LARGEST_SHAKING, LARGEST_NOISY_SHAKING = 0.06, 0.15  # the same for the accelerometer, in m/s²
SLOWEST_TILT = np.radians(0.05)  # per second. An accelerometer's own drift stays below it
# Two rests agree within this many rad/s, and this much more for each root of a second between them.
AGREEMENT, AGREEMENT_PER_ROOT_S = np.radians(0.1), np.radians(0.02)
ENOUGH_REST_S = 4


@dataclass(frozen=True)
class Steady:
    """A few seconds of constant rate: a rest, or else a steady turn."""

    time_s: float  # of its middle
    seconds: float
    rate: Array  # (3,), its mean in rad/s
    std: float  # of that mean


def _tilts(accelerometer: Array, slice_s: float) -> bool:
    """Tells whether the direction of gravity moves, by the slope of a line through it."""
    directions = accelerometer / (np.linalg.norm(accelerometer, axis=1, keepdims=True) + 1e-12)
    directions -= directions.mean(axis=0)
    time_s = (np.arange(len(directions)) - (len(directions) - 1) / 2) * slice_s
    slope = time_s @ directions / (time_s @ time_s)
    variance = np.square(directions - np.outer(time_s, slope)).sum() / (len(time_s) - 2) / (time_s @ time_s)
    return bool(np.linalg.norm(slope) > max(SLOWEST_TILT, 3 * np.sqrt(variance)))


def _windows(x: NDArray[Any]) -> NDArray[Any]:
    return sliding_window_view(x, WINDOW_SLICES, axis=0)


def _variation(slices: NDArray[np.float32], means: Array) -> tuple[Array, Array]:
    """Returns the means' standard deviation in each window, and each mean's variance from white noise."""
    steps = np.mean([np.square(np.diff(slices[..., axis])).mean(axis=1) for axis in range(3)], axis=0)
    return np.sqrt(_windows(means).var(axis=2, ddof=1).mean(axis=1)), steps / (2 * slices.shape[1])


def _explained_std(noise: Array) -> Array:
    """Returns the largest standard deviation that white noise alone gives the means in each window."""
    return 1.6 * np.sqrt(np.median(_windows(noise), axis=1))


def steady_spans(blocks: Blocks) -> Iterator[Steady]:
    """Yields the spans in which the rate is constant, and gravity, if it is measured, stays where it is."""
    size = max(round(SLICE_S * blocks.sample_rate), 2)
    slices, slice_s = grouped(blocks.imu, size), size / blocks.sample_rate
    if len(slices) < WINDOW_SLICES:
        return
    means = slices.mean(axis=1, dtype=np.float64)
    std, noise = _variation(slices[..., :3], means[:, :3])
    is_steady = std < np.clip(_explained_std(noise), LARGEST_STD, LARGEST_NOISY_STD)
    is_missing = grouped(blocks.is_missing[:, :3], size).max(axis=(1, 2))
    is_steady &= ~_windows(is_missing).any(axis=1)
    if blocks.has_accelerometer:
        shaking, its_noise = _variation(slices[..., 3:], means[:, 3:])
        is_steady &= shaking < np.clip(_explained_std(its_noise), LARGEST_SHAKING, LARGEST_NOISY_SHAKING)
    # A frozen reading has no noise. It counts only where no other span does, as on a coarse sensor.
    if (is_alive := is_steady & (_windows(noise).min(axis=1) > 0)).any():
        is_steady = is_alive
    if not is_steady.any():
        return
    # A hand that holds still moves more than a sensor that lies still.
    is_steady &= std <= 3 * max(np.quantile(std[is_steady], 0.1), SMALLEST_STD)
    for (run,) in ndimage.find_objects(ndimage.label(is_steady)[0]):
        # Less a slice at each end, which may hold the start of a motion.
        rows = np.arange(run.start + 1, run.stop + WINDOW_SLICES - 2)
        for piece in np.array_split(rows, np.ceil(len(rows) * slice_s / max(LONGEST_PIECE_S, 20 * slice_s))):
            rates, accelerometer = means[piece, :3], means[piece, 3:]
            if not (blocks.has_accelerometer and _tilts(accelerometer, slice_s)):
                variance, seconds = rates.var(axis=0, ddof=1).mean() + SMALLEST_STD**2, len(piece) * slice_s
                # What is not white noise is a slight motion, which averages out more slowly.
                error = np.sqrt(variance / len(piece) + max(variance - 2 * noise[piece].mean(), 0) / seconds)
                yield Steady((piece.mean() + 0.5) * slice_s, seconds, rates.mean(axis=0), error)


def agreeing(spans: Sequence[Steady]) -> list[Steady]:
    """Picks the spans that share one slowly wandering rate. Of rates that last, the slowest is the bias."""
    rates, times_s, seconds = (
        np.array([getattr(s, name) for s in spans]) for name in ("rate", "time_s", "seconds")
    )

    def agrees(span: Steady, apart_s: Array | float) -> Array:
        tolerance = AGREEMENT + AGREEMENT_PER_ROOT_S * np.sqrt(apart_s) + 3 * (span.std + stds)
        return np.linalg.norm(rates - span.rate, axis=1) < tolerance

    def merit(span: Steady) -> float:
        return min(seconds @ agrees(span, 0), ENOUGH_REST_S) / (float(np.linalg.norm(span.rate)) + AGREEMENT)

    if not spans:
        return []
    stds = np.array([span.std for span in spans])
    best = max(spans, key=merit)
    return [span for span, ok in zip(spans, agrees(best, np.abs(times_s - best.time_s)), strict=True) if ok]
