"""Prepares a recording for the drift estimator: a moderate rate, no gaps, and blocks of a few seconds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Long blocks average most of the motion out of the accelerometer. A short recording gets shorter ones.
BLOCK_RANGE_S, FEWEST_BLOCKS = (1, 4), 24
FASTEST_HZ, LONGEST_BRIDGE_S = 400, 0.06
CHUNK = 1 << 16  # samples that are worked on at once, which bounds the memory
GRAVITY = 9.81
LARGEST_RATE, LARGEST_ACCELERATION = 100, 200 * GRAVITY  # no sensor reads more, so such a sample is garbled
SMALLEST_SPIKE = 5  # rad/s
# A plateau at an axis's peak is saturation only above the smallest ranges that sensors have.
SMALLEST_RANGES = (2.0,) * 3 + (1.8 * GRAVITY,) * 3


@dataclass(frozen=True)
class Blocks:
    """A recording in rad/s and m/s², with straight lines across its gaps."""

    imu: NDArray[np.float32]  # (samples, 3), or (samples, 6) if there is an accelerometer that reads anything
    sample_rate: float
    is_missing: Mask  # like `imu`: in a gap that is too long to bridge
    is_saturated: Mask  # like `imu`

    @property
    def has_accelerometer(self) -> bool:
        return self.imu.shape[1] > 3

    @property
    def size(self) -> int:
        """The number of samples in a block."""
        seconds = np.clip(len(self.imu) / self.sample_rate / FEWEST_BLOCKS, *BLOCK_RANGE_S)
        return max(round(seconds * self.sample_rate), 1)

    @property
    def block_s(self) -> float:
        return self.size / self.sample_rate

    def __len__(self) -> int:
        return len(self.imu) // self.size

    def lost_s(self, columns: slice) -> Array:
        """Returns each block's time in which any of the columns is missing or saturated."""
        is_lost = (self.is_missing[:, columns] | self.is_saturated[:, columns]).max(axis=1)
        return grouped(is_lost, self.size).sum(axis=1) / self.sample_rate

    def index(self, time_s: float) -> int:
        """Returns the block that holds a time. The last one takes the samples that are left over."""
        return min(int(time_s / self.block_s), len(self) - 1)


def grouped(x: NDArray[Any], size: int) -> NDArray[Any]:
    """Reshapes (samples, ...) to (groups, size, ...), without the samples that are left over."""
    return x[: len(x) // size * size].reshape(len(x) // size, size, *x.shape[1:])


def _accelerometer_scale(accelerometer: NDArray[Any]) -> float:
    """Returns the factor to m/s² that makes the usual magnitude gravity's, or 0 if there is none."""
    some = np.abs(accelerometer[:: len(accelerometer) // CHUNK | 1].astype(np.float64))
    magnitudes = np.hypot.reduce(some, axis=1, initial=0)
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 1e-300)]
    return GRAVITY / float(np.median(magnitudes)) if len(magnitudes) else 0.0


def _averaged(signal: NDArray[Any], scales: Array, factor: int) -> NDArray[np.float32]:
    """Scales the columns, and takes the mean of the valid ones among each `factor` samples."""
    result, step = np.empty((len(signal) // factor, len(scales)), np.float32), CHUNK // factor + 1
    limits = np.repeat([LARGEST_RATE, LARGEST_ACCELERATION], 3)[: len(scales)]
    for start in range(0, len(result), step):
        with np.errstate(invalid="ignore", over="ignore"):
            chunk = grouped(signal[start * factor : (start + step) * factor, : len(scales)] * scales, factor)
            is_valid = np.abs(chunk) < limits
            if len(scales) > 3:  # loggers write zeros until the sensor answers
                is_valid &= chunk.any(axis=2, keepdims=True)
            result[start : start + step] = np.where(is_valid, chunk, 0).sum(axis=1) / is_valid.sum(axis=1)
    return result


def _drop_spikes(column: NDArray[np.float32]) -> None:
    """Sets a gyroscope's lone garbled samples to NaN: those far from two neighbours that agree."""
    before, middle, after = column[:-2], column[1:-1], column[2:]
    middle[np.abs(middle - (before + after) / 2) > SMALLEST_SPIKE + 5 * np.abs(after - before)] = np.nan


def _bridge(column: NDArray[np.float32], longest: int) -> Mask:
    """Draws lines across the gaps, in place, and marks the samples of those over `longest` samples."""
    is_missing = np.isnan(column)
    known, missing = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
    if len(missing):
        column[missing] = np.interp(missing, known, column[known]) if len(known) else 0
        lengths = np.diff(np.r_[-1, known, len(column)]) - 1
        is_missing[missing] = lengths[np.searchsorted(known, missing)] > longest
    return is_missing


def _is_saturated(column: NDArray[np.float32], smallest_range: float) -> Mask:
    """Marks the samples at either extreme, if the column ever stays there."""
    result = np.zeros(len(column), bool)
    for peak in (column.min(initial=0), column.max(initial=0)):
        is_there = column == peak
        if abs(peak) > smallest_range and (is_there[1:] & is_there[:-1]).sum() > 1 and np.ptp(column):
            result |= is_there
    return result


def prepare(signal: NDArray[Any], sample_rate: float, unit_scale: float) -> Blocks:
    """Makes `Blocks` of a (samples, 3 or 6) recording. `unit_scale` turns the gyroscope's unit into rad/s."""
    scales = [scale for scale in (unit_scale, _accelerometer_scale(signal[:, 3:])) if scale]
    factor = math.ceil(sample_rate / FASTEST_HZ)
    imu, sample_rate = _averaged(signal, np.repeat(scales, 3), factor), sample_rate / factor
    for column in imu.T[:3]:
        _drop_spikes(column)
    is_missing = [_bridge(column, math.ceil(LONGEST_BRIDGE_S * sample_rate)) for column in imu.T]
    is_saturated = [
        _is_saturated(column, least) for column, least in zip(imu.T, SMALLEST_RANGES, strict=False)
    ]
    return Blocks(imu, sample_rate, np.transpose(is_missing), np.transpose(is_saturated))
