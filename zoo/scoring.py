"""Figures of merit, in NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def snr_db(reference: NDArray[Any], estimate: NDArray[Any], axis: int | None = None) -> Any:
    """Computes the signal-to-noise ratio of an estimate, `10 log10(sum(reference²) / sum(error²))`.

    Args:
        reference: the clean signal, real or complex.
        estimate: of the reference's shape and unit.
        axis: the axis to sum over. The default pools all samples into one figure.

    Returns:
        The SNR in dB, which is inf for a perfect match.

    Example:
        >>> gain_db = snr_db(clean, denoised) - snr_db(clean, noisy)
    """
    reference = np.asarray(reference, np.result_type(reference, np.float64))
    with np.errstate(divide="ignore"):
        return 10 * np.log10(
            np.sum(np.abs(reference) ** 2, axis) / np.sum(np.abs(estimate - reference) ** 2, axis)
        )
