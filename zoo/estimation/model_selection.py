"""Chooses among the accounts of a record: with an offset or none, and in white or coloured noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import track_noise
from .noise_alone import beats_coloured_noise
from .phase_tracks import Positions, chunks, frequency, outline
from .search_plan import USUAL_ORDER
from .track_fitting import NOISE_FLOOR, Problem, Solution, fit_tracks, jacobian, regularised, residual
from .track_search import Proposals, usual_tracks, wild_tracks

HIGHEST_ORDER = 8
MAYBE_COLOURED, SURELY_COLOURED = 0.05, 1e-4  # chances that white noise would look so
UNEVEN = 0.01  # likewise
OFFSET_NATS = 9.0  # white noise has a mean that gains so much once in 8,000 records
MARGIN = 9.0  # in nats, beyond the price of the order
BEYOND_DOUBT = 10.0  # nats of evidence
FEWEST_TURNS = 4  # in coloured noise, a track with fewer cannot be told from drift


@dataclass(frozen=True)
class Account:
    """The record is `mean + scale * problem.signal`."""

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
        """Of each real number of the scaled noise."""
        squares = self.best.squares + NOISE_FLOOR * self.problem.observed
        return float(squares / self.problem.freedom(self.best.order))

    @cached_property
    def residuals(self) -> tuple[NDArray[Any], NDArray[np.complex64]]:
        """As it is, and dechirped."""
        return residual(self.problem, self.best)

    @property
    def gapped_variance(self) -> float:
        """With the gaps counted as zeros."""
        return self.variance * self.problem.observed / len(self.problem.signal)

    @property
    def noise_power(self) -> float:
        return self.variance * self.problem.parts * self.scale**2

    @property
    def margin(self) -> float:
        """In nats: how far past an order's price noise alone may get."""
        return MARGIN + 0.4 * self.best.order + 0.3 * math.log(max(len(self.problem.signal) / 128, 1))

    @cached_property
    def evidence(self) -> float:
        """In nats, above what noise alone reaches in fewer than one record in a hundred."""
        problem, best = self.problem, self.best
        # Against an offset and noise, whether or not the fit has an offset.
        power = 1 - abs(problem.signal.sum() / problem.observed) ** 2
        cost = problem.cost(best.squares / max(power, NOISE_FLOOR), best.order)
        evidence = -cost - self.margin
        if self.density is not None:
            samples = len(problem.signal)
            cycles = outline(best.track, samples)
            if np.abs(cycles - np.rint(cycles)).mean() * samples < FEWEST_TURNS:
                return min(evidence, 0)
        return float(evidence)

    @cached_property
    def is_found(self) -> bool:
        """The chirp must also beat coloured noise, unless it is strong and what is left looks white."""
        if self.evidence <= 0 or (self.density is None and self.evidence > BEYOND_DOUBT):
            return self.evidence > 0
        left, dechirped = self.residuals
        needed = self.problem.price(self.best.order) + self.margin
        return beats_coloured_noise(self.problem, self.best, left, dechirped.real, needed)

    def covariance(self) -> NDArray[np.float64]:
        """Of the amplitude and the track. In coloured noise, a sample's noise is that at its frequency."""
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
    """A phase for each coefficient, and a number to spare for the noise. A real record has an offset."""
    return max(order + 1, (order + 2 * has_offset + 4) // 2) if is_complex else order + 4


def _as_proposals(solutions: list[Solution], highest: int) -> Proposals:
    tracks = np.array([np.pad(solution.track, (0, highest - solution.order)) for solution in solutions])
    return tracks, np.array([solution.order for solution in solutions])


def _or_better(account: Account, proposals: Proposals) -> Account:
    solutions = fit_tracks(account.problem, *proposals)
    return replace(account, solutions=solutions) if solutions[0].cost < account.best.cost else account


def _has_loose_ends(account: Account) -> bool:
    """A few samples that are lost at an end leave a large residual there, or are bought with a high order."""
    left, _ = account.residuals
    edge = len(left) // 16
    worst = max(np.mean(np.abs(end) ** 2) for end in (left[:edge], left[-edge:]))
    is_high = account.best.order > max(USUAL_ORDER, account.problem.lowest)
    return is_high or bool(worst > 3 * account.variance * account.problem.parts)


def _extrapolated(account: Account) -> Proposals:
    """The fits to the record without its ends. In a strong signal they point to where the ends lie."""
    problem = account.problem
    positions = np.flatnonzero(problem.is_observed(slice(0, len(problem.signal))))
    inner = positions[len(positions) // 12 : -(len(positions) // 12)]
    signal = np.zeros_like(problem.signal)
    signal[inner] = problem.signal[inner]
    trimmed = replace(problem, signal=signal, positions=inner)
    return _as_proposals(
        fit_tracks(trimmed, *_as_proposals([account.best], problem.highest)), problem.highest
    )


def _in_its_noise(account: Account, is_sure: bool) -> Account:
    """With the noise measured along the track, which may then support a lower order."""
    left, dechirped = account.residuals
    density = track_noise.spectrum(left)
    # The search favours tracks that happen to lie in quiet, so one measure alone cannot lower the noise.
    least = (
        min(track_noise.density_at(density, outline(account.best.track, len(left))).mean(), 1)
        if is_sure
        else 1
    )
    colour = track_noise.colour(dechirped.imag, account.best.order, account.gapped_variance)
    problem = replace(account.problem, colour=max(colour, least))
    solutions = fit_tracks(problem, *_as_proposals(account.solutions, problem.highest))
    return replace(account, problem=problem, solutions=solutions, density=density)


def _in_white_noise(
    signal: NDArray[Any], positions: Positions, order: int | None, has_offset: bool
) -> Account:
    problem = Problem(signal, positions, has_offset, order or 1, order or HIGHEST_ORDER)
    mean = signal.sum() / problem.observed * has_offset
    signal = signal - mean * problem.is_observed(slice(0, len(signal)))
    scale = math.sqrt(np.vdot(signal, signal).real / problem.observed)
    signal /= scale
    # About as many numbers should be left for the noise as the track takes.
    highest = order or int(np.clip((problem.freedom(1) + 3 - problem.parts) // 2, 1, HIGHEST_ORDER))
    problem = replace(problem, signal=signal, highest=highest)
    solutions = fit_tracks(problem, *usual_tracks(signal, positions, problem.lowest, highest))
    account = Account(problem, solutions, mean, scale)
    if highest == 1:
        return account
    # An amplitude that comes and goes is the mark of a track that is partly lost.
    if (
        account.evidence <= 0
        or track_noise.evenness(account.residuals[1].real, account.gapped_variance) < UNEVEN
    ):
        account = _or_better(account, wild_tracks(signal, positions, highest))
    if problem.observed >= 24 and account.evidence > 0 and _has_loose_ends(account):
        account = _or_better(account, _extrapolated(account))
    return account


def _account(signal: NDArray[Any], positions: Positions, order: int | None, has_offset: bool) -> Account:
    white = _in_white_noise(signal, positions, order, has_offset)
    problem = white.problem
    chance = track_noise.whiteness(white.residuals[0], problem.observed)
    if chance > MAYBE_COLOURED or white.best.squares < NOISE_FLOOR * problem.observed:
        return white
    coloured = _in_its_noise(white, chance < SURELY_COLOURED)
    density = coloured.density
    if chance > SURELY_COLOURED or density is None or density.max() < 2 * density.min():
        return coloured
    # The strongest track may be no more than the loudest band of the noise.
    flat = track_noise.whitened(problem.signal, density) * problem.is_observed(slice(0, len(signal)))
    solutions = fit_tracks(problem, *usual_tracks(flat, positions, problem.lowest, problem.highest))
    other = _in_its_noise(replace(white, solutions=solutions), is_sure=True)
    is_better = other.is_found and (other.evidence > coloured.evidence or not coloured.is_found)
    return other if is_better else coloured


def best_account(signal: NDArray[Any], positions: Positions, order: int | None) -> Account:
    """`signal` is float64 or complex128, not flat, and zero except at `positions` (None: everywhere).

    A complex record gets an offset only if it needs one, since a slow tone is nearly an offset itself.
    """
    is_complex = np.iscomplexobj(signal)
    plain = _account(signal, positions, order, has_offset=not is_complex)
    observed = plain.problem.observed
    own_mean = plain.problem.signal.sum() / observed
    left_mean = plain.residuals[0].sum() / observed / math.sqrt(2 * plain.variance)
    has_mean = observed * max(abs(left_mean), abs(own_mean)) ** 2 > OFFSET_NATS or abs(own_mean) > 0.9
    if not is_complex or not has_mean or observed < fewest_samples(order or 1, True, True) + 2:
        return plain
    raised = _account(signal, positions, order, has_offset=True)
    colour = max(plain.problem.colour, 1) if plain.is_found else 1
    saved = observed / colour * math.log(plain.noise_power / raised.noise_power)
    price = math.log(observed) * (raised.best.order - plain.best.order) + OFFSET_NATS / 2
    return raised if saved > price or (raised.is_found and not plain.is_found) else plain
