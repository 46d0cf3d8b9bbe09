"""Thresholding of the short-time Fourier transform: the usual way to clean several chirps at once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError

LONGEST_WINDOW_SIGMA = 64  # samples


def garrote(signal: ArrayLike, threshold: float = 1.5) -> NDArray[Any]:
    """Removes white noise by thresholding the short-time Fourier transform with the non-negative garrote.

    Each coefficient is scaled by `1 - (threshold * noise / magnitude)²`, or dropped where that is negative.
    The noise's level comes from the median coefficient. The Gaussian window is as wide in time as in
    frequency, each as a fraction of the signal's whole extent, up to `LONGEST_WINDOW_SIGMA`.

    Args:
        signal: (samples,), real or complex, in any unit.
        threshold: in standard deviations of a coefficient's noise.

    Returns:
        The clean signal, in the same shape and unit.

    Raises:
        InputError: if the signal has another shape, or missing samples.

    Example:
        >>> clean = garrote(noisy, threshold=2)
    """
    from scipy.signal import ShortTimeFFT, windows

    noisy = np.asarray(signal)
    if noisy.ndim != 1 or not noisy.size or noisy.dtype.kind not in "iufc" or not np.isfinite(noisy).all():
        raise InputError("garrote takes one signal, (samples,), of finite numbers.")
    sigma = min(np.sqrt(len(noisy) / (2 * np.pi)), LONGEST_WINDOW_SIGMA)
    window = windows.gaussian(2 * round(4 * sigma) + 1, sigma)
    mode = "twosided" if np.iscomplexobj(noisy) else "onesided"
    transform = ShortTimeFFT(window, max(1, int(sigma / 2)), 1, fft_mode=mode, mfft=2 * len(window))
    padded = np.pad(noisy, (0, max(len(window) - len(noisy), 0)))
    cells = transform.stft(padded)
    power = np.abs(cells) ** 2
    centres = transform.t(len(padded))
    # The power of a cell of noise is exponential, so its median is ln 2 of its mean.
    noise_power = np.median(power[:, (centres >= 0) & (centres < len(noisy))]) / np.log(2)
    kept = np.divide(power - threshold**2 * noise_power, power, out=np.zeros_like(power), where=power > 0)
    return transform.istft(cells * np.maximum(kept, 0), k1=len(padded))[: len(noisy)]
