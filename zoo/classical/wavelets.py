"""Denoising by thresholds on the undecimated wavelet transform."""

from typing import Any

import numpy as np
import pywt
from numpy.typing import NDArray

_MAD_PER_SIGMA = 0.6745


def wavelet_denoise(signal: NDArray[Any], wavelet: str = "sym8", levels: int = 5) -> NDArray[np.float64]:
    """Soft universal thresholds along axis 0, with the noise estimated per level and channel."""
    samples = len(signal)
    # The transform is circular and takes multiples of 2**levels. A mirrored margin keeps the ends apart.
    margin = pywt.Wavelet(wavelet).dec_len * 2**levels
    padding = [(margin, margin + -samples % 2**levels)] + [(0, 0)] * (signal.ndim - 1)
    padded, inside = np.pad(signal.astype(np.float64), padding, "symmetric"), slice(margin, margin + samples)
    approximation, *details = pywt.swt(padded, wavelet, levels, axis=0, trim_approx=True)
    for detail in details:
        sigma = np.median(np.abs(detail[inside]), axis=0) / _MAD_PER_SIGMA
        threshold = sigma * np.sqrt(2 * np.log(samples))
        detail -= np.clip(detail, -threshold, threshold)
    return pywt.iswt([approximation, *details], wavelet, axis=0)[inside]
