"""Quasi-maximum likelihood (QML), the usual estimator for a polynomial-phase signal of known order."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legint, legvander
from numpy.typing import NDArray
from scipy import fft

WIDTHS = (8, 12, 16, 20, 24, 32, 40, 48, 64)
BINS = 512
SMOOTHING = 9  # samples
GAUSS_NEWTON_STEPS = 4


def quasi_maximum_likelihood(noisy: NDArray[Any], order: int) -> NDArray[np.complex128]:
    """The fit to (samples,), 16 or more, whose frequency lies between zero and the sample rate.

    For each window width, a polynomial through the STFT's peaks is refined by the phase that is left after
    dechirping and smoothing, and then by Gauss-Newton steps. The smallest residual wins.
    """
    samples = len(noisy)
    time = np.linspace(-1, 1, samples)
    polynomials = legvander(time, order)
    projection = polynomials @ np.linalg.pinv(polynomials)
    fits = []
    for width in (width for width in WIDTHS if width <= samples - order):
        peaks = np.abs(fft.fft(sliding_window_view(noisy.astype(complex), width), BINS)).argmax(axis=1) / BINS
        centres = (time[: len(peaks)] + time[width - 1 :]) / 2
        frequency = np.linalg.lstsq(legvander(centres, order - 1), peaks)[0]
        coarse = polynomials @ legint(np.pi * (samples - 1) * frequency)
        smooth = np.convolve(noisy * np.exp(-1j * coarse), np.ones(SMOOTHING), "same")
        phase = coarse + projection @ np.unwrap(np.angle(smooth))
        for _ in range(GAUSS_NEWTON_STEPS):
            left = noisy * np.exp(-1j * phase)
            phase += projection @ (left / left.mean()).imag
        unit = np.exp(1j * phase)
        fits.append(unit * np.vdot(unit, noisy) / samples)
    return min(fits, key=lambda fit: np.sum(np.abs(noisy - fit) ** 2))
