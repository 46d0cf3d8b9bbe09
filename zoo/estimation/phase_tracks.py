"""Phase tracks: Legendre coefficients in radians, over a time that runs from -1 to 1 across the record."""

from collections.abc import Iterator
from functools import lru_cache
from math import comb, factorial
from typing import Any

import numpy as np
from numpy.polynomial.legendre import Legendre, legder, legval, legvander
from numpy.typing import NDArray

Tracks = NDArray[np.float64]  # (count, order + 1)
Positions = NDArray[np.intp] | None  # of the samples that are not missing; None if none is
CHUNK = 8192  # samples that are worked on at a time


def scaled_time(positions: NDArray[Any], samples: int) -> NDArray[np.float64]:
    return (2.0 * positions - (samples - 1)) / max(samples - 1, 1)


@lru_cache(maxsize=4)
def _whole_basis(samples: int, order: int) -> NDArray[np.float64]:
    return np.ascontiguousarray(legvander(scaled_time(np.arange(samples), samples), order).T)


def basis(samples: int, order: int, part: slice) -> NDArray[Any]:
    """Returns Legendre polynomials, (order + 1, the part's length). `tracks @ basis` is the phase."""
    if part.start >= 0 and part.stop <= samples <= CHUNK:
        return _whole_basis(samples, max(order, 8))[: order + 1, part]
    return legvander(scaled_time(np.arange(part.start, part.stop), samples), order).T


def phase_at(track: NDArray[np.float64], samples: int, start: int, stop: int) -> NDArray[np.float64]:
    """Returns the phase from `start` to `stop`, which may lie beyond the `samples` that the track covers."""
    return np.asarray(legval(scaled_time(np.arange(start, stop), samples), track), np.float64)


def chunks(start: int, stop: int, length: int = CHUNK) -> Iterator[slice]:
    return (slice(first, min(first + length, stop)) for first in range(start, stop, length))


def conjugate_carriers(phase: NDArray[np.float64]) -> NDArray[np.complex64]:
    """Computes `exp(-1j * phase)` in single precision, in which sines are ten times quicker."""
    cycles = phase * (-0.5 / np.pi)
    cycles -= np.rint(cycles)
    angle = cycles.astype(np.float32) * np.float32(2 * np.pi)
    result = np.empty(phase.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


@lru_cache(maxsize=16)
def _derivative(order: int) -> NDArray[Any]:
    return legder(np.eye(order + 1), axis=1)


def frequency(tracks: Tracks, samples: int, part: slice) -> NDArray[np.float64]:
    """Returns the frequency of one or more tracks over a part of the record, in cycles per sample."""
    order = tracks.shape[-1] - 1
    slopes = tracks @ _derivative(order) / (np.pi * (samples - 1))
    return slopes @ basis(samples, order - 1, part)


@lru_cache(maxsize=16)
def _coarse_basis(order: int) -> NDArray[np.float64]:
    return _derivative(order) @ legvander(np.linspace(-1, 1, 65), order - 1).T / np.pi


def coarse_frequency(tracks: Tracks, samples: int) -> NDArray[np.float64]:
    """Returns the frequency at 65 evenly spaced times, which is enough to show where a track runs."""
    return tracks @ _coarse_basis(tracks.shape[-1] - 1) / (samples - 1)


def without_aliases(track: NDArray[np.float64], samples: int) -> NDArray[np.float64]:
    """Returns the least curved of the tracks that give the same samples. Its frequency is left alone.

    A binomial coefficient is a polynomial that is whole at every sample, so 2 pi times one changes nothing.
    """
    track = track.copy()
    for order in range(len(track) - 1, 1, -1):
        leading = 2 * np.pi * float(samples - 1) ** order / (factorial(order) * comb(2 * order, order))
        if multiple := round(track[order] / leading):
            binomial = Legendre.fromroots(scaled_time(np.arange(order), samples)).coef
            track[: order + 1] -= multiple * leading * binomial / binomial[-1]
    return track


@lru_cache(maxsize=16)
def to_powers(order: int, start_s: float, duration_s: float) -> NDArray[np.float64]:
    """Returns the matrix from a track to coefficients of powers of time, which starts at `start_s`."""
    terms = range(order + 1)
    # First to the powers of the fraction of the record that has passed.
    to_fraction = [[(-1) ** (k + m) * comb(k, m) * comb(k + m, m) for k in terms] for m in terms]
    shift = [[comb(m, j) * (-start_s / duration_s) ** max(m - j, 0) for m in terms] for j in terms]
    return np.array(shift) @ np.array(to_fraction) / duration_s ** np.arange(order + 1.0)[:, None]
