"""Removes a gyroscope's drift, using nothing but the recording itself."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...card import Card
from ...errors import DriftWarning, InputError
from ...kinds import KINDS
from ...runtime.checks import checked_rate, checked_signal, result_type
from ...units import Unit, scale_to_model
from .blocks import CHUNK, LARGEST_RATE, prepare
from .estimator import RAW, Errors, Sensor, estimate
from .summary import summarise

CARD = Card("Drift removal", "gyro", 1, unit=KINDS["gyro"].unit)  # for the checks. It takes any rate
LONGEST_PART_S = 4000  # a longer recording is fitted in parts, which bounds the memory


@dataclass(frozen=True, eq=False)
class DriftFit:
    """What `estimate_drift` found. Printing it gives `summary`."""

    corrected: NDArray[Any]  # what `remove_drift` returns: `gain @ (reading - bias)`
    bias: NDArray[np.float64]  # (3,), in the gyroscope's unit. It may wander, and this is its mean
    gain: NDArray[np.float64]  # (3, 3), the identity unless gravity showed the gains
    is_complete: bool  # false if the recording cannot show some or all of the bias, which was then left in
    summary: str  # for people: what was removed, or why nothing was

    def __str__(self) -> str:
        return self.summary


def _parts(signal: NDArray[Any], sample_rate: float) -> list[NDArray[Any]]:
    return np.array_split(signal, math.ceil(len(signal) / max(LONGEST_PART_S * sample_rate, CHUNK)))


def find_errors(signal: NDArray[Any], sample_rate: float, unit_scale: float, sensor: Sensor) -> list[Errors]:
    """Estimates the errors of each part of a checked recording. `unit_scale` turns its unit into rad/s."""
    found: list[Errors] = []
    for part in _parts(signal, sample_rate):
        found.append(estimate(prepare(part, sample_rate, unit_scale), sensor, found[-1] if found else None))
    return found


def correct(signal: NDArray[Any], sample_rate: float, unit_scale: float, found: Sequence[Errors]) -> None:
    """Takes what `find_errors` found out of the gyroscope's columns, in place."""
    for part, errors in zip(_parts(signal, sample_rate), found, strict=True):
        for start in range(0, len(part), CHUNK):
            rows = part[start : start + CHUNK]
            rows[np.isinf(rows)] = np.nan
            gyro = rows[:, :3]
            time_s = (start + np.arange(len(gyro))) / sample_rate
            rate = gyro - np.transpose(
                [np.interp(time_s, errors.time_s, b / unit_scale) for b in errors.bias.T]
            )
            # A missing or garbled sample must not spread to the other axes.
            valid = np.where(np.abs(rate) < LARGEST_RATE / unit_scale, rate, 0)
            gyro[:] = rate + valid @ (errors.gain - np.eye(3)).T


def estimate_drift(imu: ArrayLike, sample_rate: float, *, unit: Unit = None) -> DriftFit:
    """Does what `remove_drift` does, and returns what it found instead of warning.

    Args:
        imu, sample_rate, unit: as for `remove_drift`.

    Returns:
        A `DriftFit`, with the corrected recording and a summary.

    Raises:
        InputError: if the shape, rate or unit is not one that it takes.

    Example:
        >>> print(dz.estimate_drift(imu, sample_rate=200))
    """
    signal, rate = checked_signal(imu, CARD), checked_rate(sample_rate, CARD)
    if signal.shape[1:] not in ((3,), (6,)):
        raise InputError(
            f"The recording has shape {signal.shape}. Drift removal takes (samples, 3), the gyroscope's x, y "
            "and z, or (samples, 6), with the accelerometer's after them."
        )
    scale, corrected = scale_to_model(unit, CARD), signal.astype(result_type(signal))
    found = find_errors(corrected, rate, scale, RAW)
    correct(corrected, rate, scale, found)
    return DriftFit(
        corrected,
        np.mean([errors.bias.mean(axis=0) for errors in found], axis=0) / scale,
        np.mean([errors.gain for errors in found], axis=0),
        not any(len(errors.unknown) for errors in found),
        summarise(found),
    )


def remove_drift(imu: ArrayLike, sample_rate: float, *, unit: Unit = None) -> NDArray[Any]:
    """Removes the errors that make a gyroscope's integrated angle drift. It needs no reference or TensorFlow.

    The bias comes from the recording's rests. With an accelerometer, it comes from gravity too, as do the
    gains, and no rest is needed. A bias that the recording cannot show is left in, with a `DriftWarning`.

    Args:
        imu: (samples, 3), a gyroscope's x, y and z, or (samples, 6), with an accelerometer's after them in
            any unit. NaN marks missing samples.
        sample_rate: in Hz.
        unit: the gyroscope's, if not rad/s: "deg/s", or the size of one count, such as "1/131 deg/s".

    Returns:
        The recording in its own shape and units. The accelerometer's columns come back as they were.

    Raises:
        InputError: if the shape, rate or unit is not one that it takes.

    Example:
        >>> steady = dz.remove_drift(imu, sample_rate=200)
    """
    fit = estimate_drift(imu, sample_rate, unit=unit)
    if not fit.is_complete:
        warnings.warn(fit.summary, DriftWarning, stacklevel=2)
    return fit.corrected
