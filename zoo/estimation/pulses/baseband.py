"""A pulse with its carrier taken off, which leaves its envelope, its phase error and noise.

Once demodulated, noise has a `variance` per sample in each of the real and imaginary parts. A model that
explains an energy E then has a log likelihood ratio of E / (2 * variance) nats.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

TERM_PENALTY = 2.5  # in nats, for each real number that describes an envelope
MOST_TERMS = 48  # of an envelope
MISFIT_NATS = 7.0  # how far above noise a misfit must be
ROUNDING = 1e-7  # of a pulse's power: noise is never taken to be weaker
_FEWEST_BLOCKS, _NOISE_TERMS = 512, 128


def median(values: NDArray[Any]) -> Any:
    """Returns the median along the last axis. On a few dozen values, `np.median` takes ten times as long."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def floor_variance(signal: NDArray[Any]) -> float:
    """Returns the variance that white noise of unit power has once it is demodulated."""
    return 0.5 if np.iscomplexobj(signal) else 2.0


def demodulated(signal: NDArray[Any], phase: NDArray[np.float64], guess: Any) -> NDArray[np.complex128]:
    """Returns the signal's complex amplitude along `phase`, with the noise of the whole band.

    A `guess` of that amplitude cancels a real signal's mirror image, and stands in for missing samples.
    """
    carrier = np.exp(1j * phase)
    left = signal - guess * carrier if np.iscomplexobj(signal) else 2 * (signal - (guess * carrier).real)
    left[np.isnan(left)] = 0
    return guess + left * carrier.conj()


def block_means(values: NDArray[Any], count: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Returns the means of at most `count` equally long blocks, and the blocks' centres in samples."""
    if len(values) <= count:
        return values, np.arange(len(values), dtype=np.float64)
    width = len(values) / count
    edges = np.arange(count + 1) * width
    whole = np.minimum(edges.astype(np.intp), len(values) - 1)
    # A sample on the border of two blocks is shared between them.
    sums = np.add.reduceat(values, whole[:-1]) + np.diff((edges - whole) * values[whole])
    sums[-1] -= values[-1]
    return sums / width, edges[:-1] + (width - 1) / 2


def cosine_terms(values: NDArray[Any], count: int) -> NDArray[Any]:
    """Returns the slowest terms of the cosine transform. A term's square is the energy that it holds."""
    means, _ = block_means(values, max(_FEWEST_BLOCKS, 8 * count))
    return fft.dct(means, norm="ortho")[:count] * (len(values) / len(means)) ** 0.5


def from_cosine_terms(terms: NDArray[Any], samples: int) -> NDArray[Any]:
    """Undoes `cosine_terms`."""
    count = min(samples, max(_FEWEST_BLOCKS, 8 * len(terms)))
    means = fft.idct(terms, n=count, norm="ortho") * (count / samples) ** 0.5
    return np.interp((np.arange(samples) + 0.5) * (count / samples) - 0.5, np.arange(count), means)


def significant(terms: NDArray[Any], variance: float) -> NDArray[Any]:
    """Cuts a series, after one term at least, where its penalised likelihood is highest."""
    gains = np.abs(terms) ** 2 / (2 * variance) - TERM_PENALTY * (1.5 if np.iscomplexobj(terms) else 1)
    return terms[: 1 + int(np.cumsum(gains).argmax())]


def variance_along(values: NDArray[np.complexfloating], expected: float, beyond: int = 0) -> float:
    """Measures the noise close to a demodulated pulse, but `beyond` the cosine terms that the pulse may fill.

    Unless it surely differs from what is `expected`, that is returned.
    """
    powers = np.abs(cosine_terms(values, _NOISE_TERMS + 2 * beyond)) ** 2
    flanks = powers[max(len(powers) // 8, min(beyond, len(powers) // 2)) :]
    measured = float(median(flanks)) / (2 * np.log(2)) + ROUNDING * powers.sum() / len(values) + 1e-300
    deviations = np.log(measured / expected) * len(flanks) ** 0.5 / 1.44
    return expected if -3 < deviations < 2 else float(measured)


def envelope_bandwidth(cycles: NDArray[np.float64], is_complex: bool) -> float:
    """Returns how fast an envelope may change: too slowly to take in a mirror image or a harmonic."""
    typical = float(np.abs(cycles - np.rint(cycles)).mean())
    return 1 / 12 if is_complex else min(1 / 12, typical / 2, (0.5 - typical) / 2)


def bandwidth_along(signal: NDArray[Any], phase: NDArray[np.float64]) -> float:
    """Returns the `envelope_bandwidth` of a pulse with this phase."""
    return envelope_bandwidth(np.diff(phase) / (2 * np.pi), np.iscomplexobj(signal))


def misfit_energy(across: NDArray[np.float64], variance: float, bandwidth: float) -> float:
    """Returns the slow energy in quadrature with a demodulated pulse, or 0 if noise could have given it."""
    terms = cosine_terms(across, int(np.clip(2 * bandwidth * len(across), 1, MOST_TERMS)))
    # A misfit is spread over many terms, so each is penalised less than when it must be estimated.
    excess = float(np.cumsum(terms**2 - 2 * variance).max())
    return excess if excess > 2 * variance * MISFIT_NATS else 0.0
