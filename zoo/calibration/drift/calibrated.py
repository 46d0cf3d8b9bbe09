"""The last step of a calibration: it removes the bias by which a recording differs from the stored one.

That takes the whole recording, so it is outside the Keras model, which sees only a finite context.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .blocks import CHUNK
from .estimator import CALIBRATED, RAW, Errors
from .removal import correct, find_errors


def _mean_bias(found: list[Errors]) -> NDArray[np.float64]:
    return np.mean([errors.bias.mean(axis=0) for errors in found], axis=0)


def _unknown(found: list[Errors]) -> int:
    return max(len(errors.unknown) for errors in found)


def remove_remaining_bias(
    reading: NDArray[Any], calibrated: NDArray[Any], sample_rate: float, unit_scale: float
) -> bool:
    """Corrects `calibrated`, a model's output for `reading`, in place. Returns whether the bias showed."""
    found = find_errors(calibrated, sample_rate, unit_scale, CALIBRATED)
    if _unknown(found) or any(errors.turning_s and not errors.rest_s for errors in found):
        # The stored bias may be so wrong that it makes the rests look like turns. So try without it too.
        rows = slice(None, None, len(reading) // CHUNK + 1)
        changes = reading[rows, :3] - calibrated[rows, :3]
        changes = changes[np.isfinite(changes).all(axis=1)]
        stored = np.median(changes, axis=0) if len(changes) else np.zeros(3)
        undone = calibrated.copy()
        undone[:, :3] += stored
        other = find_errors(undone, sample_rate, unit_scale, RAW)
        # Only what the recording shows can contradict the stored bias.
        shown = stored * unit_scale - other[0].unknown.T @ other[0].unknown @ stored * unit_scale
        bias = _mean_bias(other)
        if _unknown(other) < 3 and np.linalg.norm(bias) < np.linalg.norm(bias - shown):
            calibrated[:], found = undone, other
    correct(calibrated, sample_rate, unit_scale, found)
    return not _unknown(found)
