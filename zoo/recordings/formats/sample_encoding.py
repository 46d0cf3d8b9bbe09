"""What the writers share: integer ranges, and formats without complex numbers or missing samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..recording import Recording


def fitted(new: NDArray[Any], old: NDArray[Any], low: float, high: float) -> NDArray[Any] | None:
    """Returns `new` if it lies in range, or moved to the baseline of `old` if it does there, or else None."""
    known = np.isfinite(new) & np.isfinite(old)
    least, most = np.nanmin(new, initial=np.inf), np.nanmax(new, initial=-np.inf)
    if low <= least and most <= high:
        return new
    if most - least > high - low or not known.any():
        return None
    baseline = np.median(old[known] - new[known])
    # Where the old samples had no offset to speak of, moving the new ones would add one.
    if abs(baseline) < (high - low) / 1000 and low < 0:
        return None
    lifted = new + baseline
    return lifted if low <= least + baseline and most + baseline <= high else None


def real_columns(recording: Recording) -> list[tuple[str, str, NDArray[np.float64]]]:
    """Returns each column's name, unit and samples, with I and Q apart, for formats of real numbers."""
    parts = {" I": np.real, " Q": np.imag} if np.iscomplexobj(recording.signal) else {"": np.real}
    columns = []
    for name, unit, values in zip(recording.columns, recording.unit_names, recording.signal.T, strict=True):
        for suffix, part in parts.items():
            label = ("signal" if " + j " in name else name) + suffix
            columns.append(
                (label, unit, np.where(np.isfinite(values), part(values), np.nan).astype(np.float64))
            )
    return columns


def refuse_missing(values: NDArray[Any], format_name: str) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{format_name} has no mark for missing samples. Write .csv, .hea or .npy instead.")
