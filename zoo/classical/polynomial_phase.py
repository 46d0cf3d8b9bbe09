"""The Cramér-Rao bound and the best fit for one polynomial-phase signal in complex white noise."""

from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy import fft

_OVERSAMPLING = 4


def _orthonormal_polynomials(samples: int, order: int) -> NDArray[np.float64]:
    return np.linalg.qr(legvander(np.linspace(-1, 1, samples), order))[0]


def cramer_rao_error(samples: int, order: int) -> NDArray[np.float64]:
    """Returns the least mean squared error of an unbiased estimate at each sample, over the noise power.

    Its mean is (order + 2) / (2 samples): half of the noise along each real parameter stays.
    """
    return (np.sum(_orthonormal_polynomials(samples, order) ** 2, axis=1) + 1 / samples) / 2


def maximum_likelihood_chirp(noisy: NDArray[Any]) -> NDArray[np.complex128]:
    """The linear chirp nearest to (samples,), of those that sweep up to the sample rate in either direction.

    A grid over rate and frequency finds the peak, and Newton steps climb it. The cost is quadratic in length.
    """
    samples = len(noisy)
    time = np.arange(samples) - (samples - 1) / 2
    # One step in rate moves the phase at the ends by pi/4.
    bends = np.pi * np.arange(-samples, samples + 1)[:, None] * (time / samples) ** 2
    spectra = np.abs(fft.fft(noisy * np.exp(-1j * bends), _OVERSAMPLING * samples))
    rate, frequency = np.unravel_index(spectra.argmax(), spectra.shape)
    phase = bends[rate] + 2 * np.pi * frequency * time / spectra.shape[1]
    basis = _orthonormal_polynomials(samples, 2)
    for _ in range(4):
        phase += np.angle(np.vdot(np.exp(1j * phase), noisy))
        left = noisy * np.exp(-1j * phase)
        phase += basis @ np.linalg.lstsq(basis.T * left.real @ basis, basis.T @ left.imag)[0]
    unit = np.exp(1j * phase)
    return unit * np.vdot(unit, noisy) / samples
