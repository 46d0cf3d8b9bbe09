"""What the writers share: integer ranges, and formats without complex numbers or missing samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..recording import Recording
from ..samples import LazyColumn, Samples, blocks, extent

_MOST_COMPARED = 1 << 20


def shift_to_fit(new: Samples, old: Samples, low: float, high: float) -> float | None:
    """Returns 0 if `new` lies in range, the way to the baseline of `old` if it does there, or else None."""
    least, most, _ = extent(new)
    if low <= least and most <= high:
        return 0.0
    step = len(new) // _MOST_COMPARED + 1
    shifts = np.concatenate([a[::step] - b[::step] for a, b in zip(blocks(old), blocks(new), strict=True)])
    if most - least > high - low or not np.isfinite(shifts).any():
        return None
    baseline = float(np.median(shifts[np.isfinite(shifts)]))
    # Where the old samples had no offset to speak of, moving the new ones would add one.
    if abs(baseline) < (high - low) / 1000 and low < 0:
        return None
    return baseline if low <= least + baseline and most + baseline <= high else None


def fitted(new: NDArray[Any], old: NDArray[Any], low: float, high: float) -> NDArray[Any] | None:
    """Returns `new`, moved as `shift_to_fit` says, or None if it cannot be made to fit."""
    shift = shift_to_fit(new, old, low, high)
    return None if shift is None else new + shift


def little_endian(counts: NDArray[Any], width: int) -> NDArray[np.uint8]:
    """Returns whole numbers as signed integers of `width` bytes, one after another."""
    if width == 3:
        return counts.astype("<i4").ravel().view(np.uint8).reshape(-1, 4)[:, :3].ravel()
    return counts.astype(f"<i{width}").ravel().view(np.uint8)


def real_samples(recording: Recording) -> list[tuple[str, str, Samples]]:
    """Returns each column's name, unit and samples, with I and Q apart. Lazy samples stay lazy."""
    is_complex = recording.samples.dtype.kind == "c"
    columns: list[tuple[str, str, Samples]] = []
    for name, unit, values in zip(recording.columns, recording.unit_names, recording.samples.T, strict=True):
        if isinstance(values, LazyColumn):
            columns.append((name, unit, values))
            continue
        for suffix, part in ({" I": np.real, " Q": np.imag} if is_complex else {"": np.real}).items():
            label = ("signal" if " + j" in name else name) + suffix
            real = np.where(np.isfinite(values), part(values), np.nan)
            columns.append((label, unit, real.astype(np.float64, copy=False)))
    return columns


def real_columns(recording: Recording) -> list[tuple[str, str, NDArray[np.float64]]]:
    """Returns `real_samples` as arrays, for formats of real numbers."""
    return [(name, unit, np.asarray(samples)) for name, unit, samples in real_samples(recording)]


def refuse_missing(samples: Samples, format_name: str) -> None:
    if not all(np.isfinite(block).all() for block in blocks(samples)):
        raise InputError(f"{format_name} has no mark for missing samples. Write .csv, .hea or .npy instead.")
