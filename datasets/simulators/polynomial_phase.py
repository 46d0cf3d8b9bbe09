"""Polynomial-phase signals in complex white noise. NumPy only."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyint, polyvander
from numpy.typing import ArrayLike, NDArray

from denoisezoo.errors import InputError

SAMPLES, RATE_HZ = 128, 128
BAND_HZ = (10, 110)
SNRS_DB = tuple(range(-10, 10, 2))
HIGHEST_ORDER = 8  # above it, hardly a track stays in the band
TIME_S = np.arange(SAMPLES) / RATE_HZ


@dataclass(frozen=True)
class PolynomialPhaseSignals:
    clean: NDArray[np.complex64]  # (count, 128), of unit amplitude
    noisy: NDArray[np.complex64]
    coefficients: NDArray[np.float64]  # (count, order + 1): the phase is sum(a[m] * seconds**m), in radians
    snr_db: NDArray[np.float64]  # (count,)


def white_noise(rng: np.random.Generator, snr_db: NDArray[Any]) -> NDArray[np.complex64]:
    """(count, 128), each row so far below unit power."""
    pairs = rng.normal(size=(len(snr_db), SAMPLES, 2)) * np.sqrt(10 ** (-snr_db / 10) / 2)[:, None, None]
    return pairs.astype(np.float32).view(np.complex64)[..., 0]


def _frequency_polynomials(rng: np.random.Generator, count: int, order: int) -> NDArray[np.float64]:
    """(count, order), in Hz: each passes through `order` random frequencies and stays in the band."""
    through_knots = np.linalg.inv(polyvander(np.linspace(0, TIME_S[-1], order), order - 1))
    kept = np.zeros((0, order))
    while len(kept) < count:
        drawn = rng.uniform(*BAND_HZ, (count, order)) @ through_knots.T
        tracks = drawn @ polyvander(TIME_S, order - 1).T
        kept = np.r_[kept, drawn[((tracks >= BAND_HZ[0]) & (tracks <= BAND_HZ[1])).all(axis=1)]]
    return kept[:count]


def simulate_polynomial_phase(
    count: int = 1, order: int = 2, snr_db: ArrayLike = 0.0, seed: Any = 0
) -> PolynomialPhaseSignals:
    """Simulates polynomial-phase signals of 128 samples at 128 Hz, within 10 to 110 Hz, in white noise.

    Args:
        count, order: how many signals, and their phase's order, from 1 to 8. Order 2 is a linear chirp.
        snr_db: one figure, or one for each signal.
        seed: whatever `numpy.random.default_rng` takes.

    Returns:
        `clean` and `noisy`, complex and (count, 128), with the phases' `coefficients` and `snr_db`.

    Raises:
        InputError: if the order or count is out of range, or `snr_db` has another length.

    Example:
        >>> noisy = dz.datasets.simulate_polynomial_phase(order=3, snr_db=-4).noisy[0]
    """
    if order not in range(1, HIGHEST_ORDER + 1):
        raise InputError(f"The order must be a whole number from 1 to {HIGHEST_ORDER}, not {order!r}.")
    if count < 1 or np.shape(snr_db) not in ((), (count,)):
        raise InputError("Ask for one signal or more, and pass one SNR for all of them or one for each.")
    rng, levels = np.random.default_rng(seed), np.full(count, snr_db, np.float64)
    coefficients = 2 * np.pi * polyint(_frequency_polynomials(rng, count, order), axis=1).astype(np.float64)
    coefficients[:, 0] = rng.uniform(-np.pi, np.pi, count)
    clean = np.exp(1j * (coefficients @ polyvander(TIME_S, order).T)).astype(np.complex64)
    return PolynomialPhaseSignals(clean, clean + white_noise(rng, levels), coefficients, levels)
