"""Figures of merit, in NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def snr_db(reference: NDArray[Any], estimate: NDArray[Any], axis: int | None = None) -> Any:
    """`10 log10(sum(reference²) / sum(error²))`, pooled unless an axis is given. inf for a perfect match."""
    reference = np.asarray(reference, np.result_type(reference, np.float64))
    with np.errstate(divide="ignore"):
        return 10 * np.log10(
            np.sum(np.abs(reference) ** 2, axis) / np.sum(np.abs(estimate - reference) ** 2, axis)
        )
