"""Chooses among the hypotheses about a record: with an offset or none, and in white or coloured noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import track_noise
from .noise_alone import beats_coloured_noise
from .phase_tracks import Positions, chunks, coarse_frequency, frequency
from .search_plan import USUAL_ORDER
from .track_fitting import NOISE_FLOOR, Problem, Solution, fit_tracks, jacobian, regularised, residual
from .track_search import Proposals, unusual_tracks, usual_tracks

HIGHEST_ORDER = 8
MAYBE_COLOURED, SURELY_COLOURED = 0.05, 1e-4  # p-values of the test for white noise
UNEVEN = 0.01  # p-value of the test for a constant amplitude
OFFSET_NATS = 9.0  # white noise has a mean that gains so much once in 8,000 records
MARGIN = 9.0  # in nats, beyond the penalty of the order
BEYOND_DOUBT = 10.0  # nats of evidence
FEWEST_CYCLES = 4  # in coloured noise, a track with fewer cannot be told from drift


@dataclass(frozen=True)
class Hypothesis:
    """One model of a record, with its fits. The record is `mean + scale * problem.signal`."""

    problem: Problem
    solutions: list[Solution]  # the best first
    mean: complex
    scale: float
    density: NDArray[np.float64] | None = None  # of the noise; None if it is white

    @property
    def best(self) -> Solution:
        return self.solutions[0]

    @property
    def variance(self) -> float:
        """The variance of the scaled noise, in each real or imaginary part."""
        squares = self.best.squares + NOISE_FLOOR * self.problem.observed
        return float(squares / self.problem.degrees_of_freedom(self.best.order))

    @cached_property
    def residuals(self) -> tuple[NDArray[Any], NDArray[np.complex64]]:
        """The best fit's residual, and the same dechirped."""
        return residual(self.problem, self.best)

    @property
    def gapped_variance(self) -> float:
        """The noise variance, with the gaps counted as zeros."""
        return self.variance * self.problem.observed / len(self.problem.signal)

    @property
    def noise_power(self) -> float:
        return self.variance * self.problem.parts * self.scale**2

    @property
    def margin(self) -> float:
        """How many nats beyond the order's penalty a fit to noise alone may gain."""
        return MARGIN + 0.4 * self.best.order + 0.3 * math.log(max(len(self.problem.signal) / 128, 1))

    @cached_property
    def evidence(self) -> float:
        """The fit's gain in nats, above what noise alone reaches in under one record in a hundred."""
        problem, best = self.problem, self.best
        # Against an offset and noise, whether or not the fit has an offset.
        power = 1 - abs(problem.signal.sum() / problem.observed) ** 2
        cost = problem.cost(best.squares / max(power, NOISE_FLOOR), best.order)
        evidence = -cost - self.margin
        if self.density is not None:
            samples = len(problem.signal)
            cycles = coarse_frequency(best.track, samples)
            if np.abs(cycles - np.rint(cycles)).mean() * samples < FEWEST_CYCLES:
                return min(evidence, 0)
        return float(evidence)

    @cached_property
    def is_found(self) -> bool:
        """The chirp must also beat coloured noise, unless it is strong and what is left looks white."""
        if self.evidence <= 0 or (self.density is None and self.evidence > BEYOND_DOUBT):
            return self.evidence > 0
        left, dechirped = self.residuals
        needed = self.problem.penalty(self.best.order) + self.margin
        return beats_coloured_noise(self.problem, self.best, left, dechirped.real, needed)

    def covariance(self) -> NDArray[np.float64]:
        """Returns the covariance of amplitude and track, from the noise density along the track."""
        problem, row, samples = self.problem, self.best.row(self.problem), len(self.problem.signal)
        gram, weighted, weights = np.zeros((row.size,) * 2), np.zeros((row.size,) * 2), 0.0
        for part in chunks(0, samples):
            columns = jacobian(problem, row, part)[0, :-1]
            gram += (columns @ columns.conj().T).real
            if self.density is not None:
                cycles = frequency(self.best.track, samples, part)
                local = track_noise.density_at(self.density, cycles) * problem.is_observed(part)
                weighted += (columns * local @ columns.conj().T).real
                weights += local.sum() / problem.observed
        inverse = np.linalg.inv(regularised(gram))
        if self.density is not None:
            inverse = inverse @ weighted @ inverse * (problem.colour / weights)
        covariance = self.variance * inverse[problem.offsets :, problem.offsets :]
        # The bound takes the phase to be nearly known. Where it is least so, at the ends, coherence is lost.
        covariance[1:, 1:] *= math.exp(np.clip(covariance[1:, 1:].sum(), 0, 1))
        return covariance


def fewest_samples(order: int, is_complex: bool, has_offset: bool = False) -> int:
    """Returns the fewest samples that fix every parameter, with one number left for the noise."""
    return max(order + 1, (order + 2 * has_offset + 4) // 2) if is_complex else order + 4


def _as_proposals(solutions: list[Solution], highest: int) -> Proposals:
    tracks = np.array([np.pad(solution.track, (0, highest - solution.order)) for solution in solutions])
    return tracks, np.array([solution.order for solution in solutions])


def _or_better(hypothesis: Hypothesis, proposals: Proposals) -> Hypothesis:
    solutions = fit_tracks(hypothesis.problem, *proposals)
    return (
        replace(hypothesis, solutions=solutions) if solutions[0].cost < hypothesis.best.cost else hypothesis
    )


def _fits_ends_badly(hypothesis: Hypothesis) -> bool:
    """Tells whether the fit may have lost the track at an end: a large residual there, or a high order."""
    left, _ = hypothesis.residuals
    edge = len(left) // 16
    worst = max(np.mean(np.abs(end) ** 2) for end in (left[:edge], left[-edge:]))
    is_high = hypothesis.best.order > max(USUAL_ORDER, hypothesis.problem.lowest)
    return is_high or bool(worst > 3 * hypothesis.variance * hypothesis.problem.parts)


def _extrapolated(hypothesis: Hypothesis) -> Proposals:
    """Proposes tracks that are fitted without the record's ends, and extrapolated to them."""
    problem = hypothesis.problem
    positions = np.flatnonzero(problem.is_observed(slice(0, len(problem.signal))))
    inner = positions[len(positions) // 12 : -(len(positions) // 12)]
    signal = np.zeros_like(problem.signal)
    signal[inner] = problem.signal[inner]
    trimmed = replace(problem, signal=signal, positions=inner)
    return _as_proposals(
        fit_tracks(trimmed, *_as_proposals([hypothesis.best], problem.highest)), problem.highest
    )


def _in_coloured_noise(hypothesis: Hypothesis, is_sure: bool) -> Hypothesis:
    """Refits with the noise measured along the track, which may then support a lower order."""
    left, dechirped = hypothesis.residuals
    density = track_noise.spectrum(left)
    # The search favours tracks that happen to lie in quiet, so one measure alone cannot lower the noise.
    least = (
        min(track_noise.density_at(density, coarse_frequency(hypothesis.best.track, len(left))).mean(), 1)
        if is_sure
        else 1
    )
    colour = track_noise.colour(dechirped.imag, hypothesis.best.order, hypothesis.gapped_variance)
    problem = replace(hypothesis.problem, colour=max(colour, least))
    solutions = fit_tracks(problem, *_as_proposals(hypothesis.solutions, problem.highest))
    return replace(hypothesis, problem=problem, solutions=solutions, density=density)


def _in_white_noise(
    signal: NDArray[Any], positions: Positions, order: int | None, has_offset: bool
) -> Hypothesis:
    problem = Problem(signal, positions, has_offset, order or 1, order or HIGHEST_ORDER)
    mean = signal.sum() / problem.observed * has_offset
    signal = signal - mean * problem.is_observed(slice(0, len(signal)))
    scale = math.sqrt(np.vdot(signal, signal).real / problem.observed)
    signal /= scale
    # About as many numbers should be left for the noise as the track takes.
    highest = order or int(
        np.clip((problem.degrees_of_freedom(1) + 3 - problem.parts) // 2, 1, HIGHEST_ORDER)
    )
    problem = replace(problem, signal=signal, highest=highest)
    solutions = fit_tracks(problem, *usual_tracks(signal, positions, problem.lowest, highest))
    hypothesis = Hypothesis(problem, solutions, mean, scale)
    if highest == 1:
        return hypothesis
    # An amplitude that comes and goes is the mark of a track that is partly lost.
    if (
        hypothesis.evidence <= 0
        or track_noise.evenness(hypothesis.residuals[1].real, hypothesis.gapped_variance) < UNEVEN
    ):
        hypothesis = _or_better(hypothesis, unusual_tracks(signal, positions, highest))
    if problem.observed >= 24 and hypothesis.evidence > 0 and _fits_ends_badly(hypothesis):
        hypothesis = _or_better(hypothesis, _extrapolated(hypothesis))
    return hypothesis


def _in_any_noise(
    signal: NDArray[Any], positions: Positions, order: int | None, has_offset: bool
) -> Hypothesis:
    white = _in_white_noise(signal, positions, order, has_offset)
    problem = white.problem
    chance = track_noise.whiteness(white.residuals[0], problem.observed)
    if chance > MAYBE_COLOURED or white.best.squares < NOISE_FLOOR * problem.observed:
        return white
    coloured = _in_coloured_noise(white, chance < SURELY_COLOURED)
    density = coloured.density
    if chance > SURELY_COLOURED or density is None or density.max() < 2 * density.min():
        return coloured
    # The strongest track may be no more than the loudest band of the noise.
    flat = track_noise.whitened(problem.signal, density) * problem.is_observed(slice(0, len(signal)))
    solutions = fit_tracks(problem, *usual_tracks(flat, positions, problem.lowest, problem.highest))
    other = _in_coloured_noise(replace(white, solutions=solutions), is_sure=True)
    is_better = other.is_found and (other.evidence > coloured.evidence or not coloured.is_found)
    return other if is_better else coloured


def best_hypothesis(signal: NDArray[Any], positions: Positions, order: int | None) -> Hypothesis:
    """Returns the best hypothesis about a signal that is not flat.

    `signal` is float64 or complex128, and zero except at `positions` (None: everywhere).
    A complex record gets an offset only if it needs one, since a slow tone is nearly an offset itself.
    """
    is_complex = np.iscomplexobj(signal)
    plain = _in_any_noise(signal, positions, order, has_offset=not is_complex)
    observed = plain.problem.observed
    own_mean = plain.problem.signal.sum() / observed
    left_mean = plain.residuals[0].sum() / observed / math.sqrt(2 * plain.variance)
    has_mean = observed * max(abs(left_mean), abs(own_mean)) ** 2 > OFFSET_NATS or abs(own_mean) > 0.9
    if not is_complex or not has_mean or observed < fewest_samples(order or 1, True, True) + 2:
        return plain
    raised = _in_any_noise(signal, positions, order, has_offset=True)
    colour = max(plain.problem.colour, 1) if plain.is_found else 1
    saved = observed / colour * math.log(plain.noise_power / raised.noise_power)
    penalty = math.log(observed) * (raised.best.order - plain.best.order) + OFFSET_NATS / 2
    return raised if saved > penalty or (raised.is_found and not plain.is_found) else plain
