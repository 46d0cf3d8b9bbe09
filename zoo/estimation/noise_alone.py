"""Whether coloured noise could explain a record as well as a chirp does.

A fit to narrowband noise takes up much of that noise, so what is left understates it. Here the noise gets an
autoregressive spectrum under each hypothesis, and Whittle's likelihoods are compared.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .phase_tracks import basis, chunks, coarse_frequency
from .track_fitting import Problem, Solution
from .track_noise import tapered

FEWEST_CELLS, MOST_CELLS = 256, 8192  # in the band that is looked at
MOST_POLES = 12
ENVELOPE_ORDER, ENVELOPE_PENALTY = 6, 14.0  # the penalty is in nats
TAPER = 0.15  # of the record, at each end
FLOOR = 0.03  # of the residual's mean density


def _band(problem: Problem, track: NDArray[np.float64], size: int) -> NDArray[np.intp]:
    """Returns the bins that the track crosses, and as many again on either side."""
    cycles = coarse_frequency(track, len(problem.signal))
    cycles = cycles if problem.parts == 2 else np.abs(cycles - np.rint(cycles))
    first, every = (0, size) if problem.parts == 2 else (1, (size - 1) // 2)
    count = min(max(int(3 * np.ptp(cycles) * size), FEWEST_CELLS), every)
    start = round((cycles.min() + cycles.max()) / 2 * size) - count // 2
    start = start if problem.parts == 2 else min(max(start, first), first + every - count)
    return np.arange(start, start + count) % size


def _without_envelope(
    problem: Problem, best: Solution, left: NDArray[Any], along: NDArray[Any]
) -> NDArray[Any]:
    """Returns the residual that would be left if the amplitude could change slowly."""
    samples, terms = len(left), ENVELOPE_ORDER + 1
    gram, moments, result = np.zeros((terms, terms)), np.zeros(terms), left.copy()
    for part in chunks(0, samples):
        polynomials = basis(samples, ENVELOPE_ORDER, part) * problem.is_observed(part)
        gram += polynomials @ polynomials.T
        moments += polynomials @ along[part]
    envelope = np.linalg.lstsq(gram, moments)[0] * np.sqrt(2 / problem.parts)
    for part in chunks(0, samples):
        wave = np.exp(1j * (best.track @ basis(samples, best.order, part))) * problem.is_observed(part)
        result[part] -= (
            envelope @ basis(samples, ENVELOPE_ORDER, part) * (wave if problem.parts == 2 else wave.real)
        )
    return result


def _powers(values: NDArray[Any], size: int, bins: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.abs(fft.fft(tapered(values, int(TAPER * len(values))), size)[bins]).astype(np.float64) ** 2


def _log_errors(powers: NDArray[np.float64], is_periodic: bool) -> NDArray[np.float64]:
    """Returns the log prediction error of autoregressive models of this band, with 0, 1, 2 ... poles."""
    # A band's two edges need not be alike. Mirrored, they may differ, and each pole has a twin.
    twins = 1 if is_periodic else 2
    correlations = fft.ifft(powers if is_periodic else np.r_[powers, powers[::-1]])
    lags = np.arange(twins * min(MOST_POLES, len(powers) // 8) + 1)
    return 2 * np.log(np.linalg.cholesky(correlations[lags[:, None] - lags]).diagonal().real[::twins])


def beats_coloured_noise(
    problem: Problem, best: Solution, left: NDArray[Any], along: NDArray[Any], needed: float
) -> bool:
    """Tells whether the fit gains `needed` nats. `left` is its residual, and `along` the part in phase."""
    samples = len(left)
    size = samples if samples < 1 << 16 else fft.next_fast_len(samples)
    bins = _band(problem, best.track, size)
    # Too few cells have no colour. With very many, the fit takes up too little to bias the residual.
    if not 8 <= len(bins) <= MOST_CELLS:
        return True
    cells, is_periodic = len(bins) * problem.observed / size, len(bins) == size
    mean = problem.signal.sum() / problem.observed * problem.is_observed(slice(0, samples))
    alone = _powers(problem.signal - mean, size, bins)

    def gain(residual: NDArray[Any]) -> float:
        powers = _powers(residual, size, bins)
        # Far below the noise lies only leakage from the record's ends, which a fit can cancel by chance.
        floor = FLOOR * powers.mean() + 1e-9 * alone.mean() + 1e-300
        before, after = (_log_errors(p + floor, is_periodic) for p in (alone, powers))
        poles = 1 + int(np.argmin((cells * after + np.arange(len(after)))[1:]))
        return float(max(cells - poles - best.order / 2 - 1, 0) * (before[poles] - after[poles]))

    return (
        gain(left) > needed or gain(_without_envelope(problem, best, left, along)) > needed + ENVELOPE_PENALTY
    )
