"""Removes a gyroscope's drift, using nothing but the recording itself."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import DriftWarning, InputError
from ..runtime.checks import checked_rate, checked_signal, result_type
from ..units import Unit, scale_to_model
from .alignment import CARD as CALIBRATION_CARD

CARD = replace(CALIBRATION_CARD, name="Drift removal", rate_range=None)
LARGEST_BIAS, LARGEST_STD = 0.1, 0.02  # at rest, in rad/s


@dataclass(frozen=True, eq=False)
class DriftFit:
    """What `estimate_drift` found. Printing it gives `summary`."""

    corrected: NDArray[Any]  # what `remove_drift` returns
    bias: NDArray[np.float64]  # (3,), the mean of what was subtracted, in the gyroscope's unit
    is_complete: bool  # false if the recording cannot show some or all of the bias, which was then left in
    summary: str  # for people: what was removed, or why nothing was

    def __str__(self) -> str:
        return self.summary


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
    signal, rate, scale = (
        checked_signal(imu, CARD),
        checked_rate(sample_rate, CARD),
        scale_to_model(unit, CARD),
    )
    if signal.shape[1:] not in ((3,), (6,)):
        raise InputError(
            f"The recording has shape {signal.shape}. Drift removal takes the gyroscope's x, y and z, and "
            "after them the accelerometer's if there is one."
        )
    corrected, size = signal.astype(result_type(signal)), max(round(2 * rate), 2)
    spans = scale * corrected[: len(signal) // size * size, :3].reshape(-1, size, 3)
    means = spans.mean(axis=1)
    rests = means[(spans.std(axis=1) < LARGEST_STD).all(axis=1) & (np.abs(means) < LARGEST_BIAS).all(axis=1)]
    if not len(rests):
        return DriftFit(corrected, np.zeros(3), False, "No drift was removed: the sensor never rests.")
    bias = np.median(rests, axis=0)
    corrected[:, :3] -= bias / scale
    degrees = ", ".join(f"{axis:.3f}" for axis in np.degrees(bias))
    return DriftFit(corrected, bias / scale, True, f"Removed a bias of ({degrees}) deg/s, found at rest.")


def remove_drift(imu: ArrayLike, sample_rate: float, *, unit: Unit = None) -> NDArray[Any]:
    """Removes the errors that make a gyroscope's integrated angle drift. It needs no reference or TensorFlow.

    Where the recording cannot show the bias, it is left in, with a `DriftWarning`.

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
