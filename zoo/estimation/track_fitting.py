"""Refines proposed tracks to the least-squares fit, and chooses the order on the way."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .phase_tracks import CHUNK, Positions, Tracks, basis, chunks, coarse_frequency, conjugate_carriers
from .search_plan import USUAL_ORDER

Matrix = NDArray[np.float64]
# A row of parameters is the offset (none, one or two values), the amplitude, and then the track.
NOISE_FLOOR = 1e-13  # of the power. What lies below it is rounding, and supports no higher order.
MOST_STEPS = 25
CONVERGED = 0.02  # in nats
RIVAL_MARGIN = 4.0  # in nats: a fit that is further behind the best is forgotten
# For each order, in nats for each e-fold of length. Noise gains about that much from the wider search.
ORDER_PENALTY = 0.77
HIGH_ORDER_PENALTY = 2.5  # more, in nats, for each order above the usual
TRUNCATION = 6.0  # from the scatter of fits to simulated hyperbolic sweeps


def order_penalty(orders: Any, samples: int, lowest: int) -> Any:
    """Returns the log likelihood, in nats, that an order must gain to be chosen."""
    beyond = np.maximum(orders - max(USUAL_ORDER, lowest), 0)
    return ORDER_PENALTY * math.log(max(samples, 64)) * orders + HIGH_ORDER_PENALTY * beyond


def truncation_factor(order: int, lowest: int) -> float:
    """Returns the factor on a track's covariance that allows for the terms beyond its order.

    An unusually high order that the data chose mostly stands in for another curve, such as a hyperbola.
    The next terms are then as large as the order's penalty lets the noise hide.
    """
    return TRUNCATION if order > max(USUAL_ORDER, lowest) else 1.0


@dataclass(frozen=True)
class Problem:
    signal: NDArray[Any]  # (samples,), real or complex, of about unit power, and zero where missing
    positions: Positions
    has_offset: bool
    lowest: int  # order
    highest: int
    colour: float = 1.0  # the noise density along the track, over its mean across the band

    @cached_property
    def parts(self) -> int:
        """The count of real numbers in a sample: 2 if it is complex."""
        return 2 if np.iscomplexobj(self.signal) else 1

    @property
    def observed(self) -> int:
        return len(self.signal if self.positions is None else self.positions)

    @property
    def offsets(self) -> int:
        return self.parts * self.has_offset

    def degrees_of_freedom(self, orders: Any) -> Any:
        return np.maximum(self.parts * self.observed - self.offsets - orders - 2, 0)

    def penalty(self, orders: Any) -> Any:
        return order_penalty(orders, len(self.signal), self.lowest)

    def cost(self, squares: Any, orders: Any) -> Any:
        """Returns minus the log likelihood ratio against a signal of unit power, plus the penalty."""
        fraction = np.maximum(squares / self.observed, 0) + NOISE_FLOOR
        return self.degrees_of_freedom(orders) / 2 * np.log(fraction) / self.colour + self.penalty(orders)

    def is_observed(self, part: slice) -> NDArray[np.bool_]:
        mask = np.full(part.stop - part.start, self.positions is None)
        if self.positions is not None:
            first, last = np.searchsorted(self.positions, [part.start, part.stop])
            mask[self.positions[first:last] - part.start] = True
        return mask


@dataclass(frozen=True)
class Solution:
    offset: complex
    amplitude: float
    track: NDArray[np.float64]  # (order + 1,)
    squares: float  # of the residual
    cost: float

    @property
    def order(self) -> int:
        return len(self.track) - 1

    def row(self, problem: Problem) -> Matrix:
        """Returns the parameters as one row, (1, parameters)."""
        return np.r_[(self.offset.real, self.offset.imag)[: problem.offsets], self.amplitude, self.track][
            None
        ]


def jacobian(problem: Problem, rows: Matrix, part: slice) -> NDArray[Any]:
    """Returns the model's derivatives and then the residual, (rows, parameters + 1, samples)."""
    at = problem.offsets
    polynomials = basis(len(problem.signal), rows.shape[1] - at - 2, part)
    phase, amplitude = rows[:, at + 1 :] @ polynomials, rows[:, at, None]
    if problem.parts == 2:
        wave = np.exp(1j * phase)
        phase_slope = 1j * amplitude * wave
    else:
        wave, phase_slope = np.cos(phase), -amplitude * np.sin(phase)
    columns = np.empty((len(rows), rows.shape[1] + 1, phase.shape[1]), wave.dtype)
    columns[:, at] = wave
    np.multiply(phase_slope[:, None], polynomials, out=columns[:, at + 1 : -1])
    columns[:, -1] = problem.signal[part] - amplitude * wave
    for index, unit in enumerate((1, 1j)[:at]):
        columns[:, index] = unit
        columns[:, -1] -= unit * rows[:, index, None]
    if problem.positions is not None:
        columns *= problem.is_observed(part)
    return columns


def _products(problem: Problem, rows: Matrix) -> Matrix:
    """Returns each Jacobian's Gram matrix, which holds normal equations, gradient and squared residual."""
    total = np.zeros((len(rows), rows.shape[1] + 1, rows.shape[1] + 1))
    for part in chunks(0, len(problem.signal), CHUNK // 4):
        columns = jacobian(problem, rows, part).view(np.float64)
        total += columns @ columns.transpose(0, 2, 1)
    return total


def regularised(gram: Matrix) -> Matrix:
    diagonal = np.einsum("...ii->...i", gram)
    return gram + (1e-12 * diagonal + 1e-18)[..., None] * np.eye(gram.shape[-1])


def _step(problem: Problem, rows: Matrix, products: Matrix) -> tuple[Matrix, NDArray[np.intp], Matrix]:
    """Takes a Gauss-Newton step to the order of least predicted cost. Returns rows, orders and costs.

    In the coordinates of the Cholesky factor, each order removes its own part of the squared residual.
    """
    root = np.linalg.cholesky(regularised(products[:, :-1, :-1]))
    inverse = np.linalg.inv(root)
    move, held = (inverse @ products[:, :-1, -1:])[..., 0], (rows[:, None] @ root)[:, 0]
    reductions = (move + held) ** 2
    left_out = np.zeros_like(reductions)
    left_out[:, :-1] = np.cumsum(reductions[:, :0:-1], axis=1)[:, ::-1]
    least = np.maximum(products[:, -1, -1] - np.sum(move**2, axis=1), 0)
    column_orders = np.arange(rows.shape[1]) - problem.offsets - 1
    allowed = slice(problem.offsets + 1 + problem.lowest, None)
    costs = problem.cost(least[:, None] + left_out[:, allowed], column_orders[allowed])
    orders = problem.lowest + costs.argmin(axis=1)
    is_kept = column_orders <= orders[:, None]
    return (
        (rows + (np.where(is_kept, move, -held)[:, None] @ inverse)[:, 0]) * is_kept,
        orders,
        costs.min(axis=1),
    )


def residual(problem: Problem, solution: Solution) -> tuple[NDArray[Any], NDArray[np.complex64]]:
    """Returns the residual, and the same dechirped (real part in phase with the fit). Gaps are zero."""
    signal = problem.signal
    left = np.empty(len(signal), np.complex64 if problem.parts == 2 else np.float32)
    dechirped = np.empty(len(signal), np.complex64)
    for part in chunks(0, len(signal)):
        wave = np.exp(1j * (solution.track @ basis(len(signal), solution.order, part)))
        model = solution.amplitude * wave + solution.offset
        left[part] = (signal[part] - (model if problem.parts == 2 else model.real)) * problem.is_observed(
            part
        )
        dechirped[part] = left[part] * wave.conj() * math.sqrt(2 / problem.parts)
    return left, dechirped


def _first_rows(problem: Problem, tracks: Tracks) -> Matrix:
    """Gives each track the amplitude and phase that suit it."""
    signal, at = problem.signal, problem.offsets
    mean = signal.sum() / problem.observed * problem.has_offset
    sums = np.zeros(len(tracks), complex)
    for part in chunks(0, len(signal)):
        carriers = conjugate_carriers(tracks @ basis(len(signal), tracks.shape[1] - 1, part))
        sums += carriers @ (signal[part] - mean * problem.is_observed(part))
    rows = np.zeros((len(tracks), at + 2 + problem.highest))
    rows[:, :at] = (mean.real, mean.imag)[:at]
    rows[:, at] = np.abs(sums) / problem.observed * (2 / problem.parts)
    rows[:, at + 1 : at + 1 + tracks.shape[1]] = tracks
    rows[:, at + 1] += np.angle(sums)
    return rows


def _shape_penalties(problem: Problem, rows: Matrix) -> Matrix:
    """Penalises tracks that leave the band, in nats. Noise often gives them, and true chirps seldom."""
    cycles = coarse_frequency(rows[:, problem.offsets + 1 :], len(problem.signal))
    low, high = 2 * cycles.min(axis=1), 2 * cycles.max(axis=1)
    # Real signals fold at each half of the rate. Complex ones wrap at either zero or half of it.
    wraps = np.floor(high) - np.floor(low) >= problem.parts
    return 3.0 * wraps + np.clip(10 * (high - low - 0.75 * problem.parts), 0, 4)


def _solution(problem: Problem, row: Matrix, order: int, squares: float, cost: float) -> Solution:
    at = problem.offsets
    amplitude, track = float(row[at]), row[at + 1 : at + 2 + order].copy()
    track[0] += np.pi * (amplitude < 0)
    return Solution(complex(*row[:at]), abs(amplitude), track, float(squares), float(cost))


def fit_tracks(problem: Problem, tracks: Tracks, orders: NDArray[np.intp]) -> list[Solution]:
    """Fits from each of these tracks. Returns the best fit and then its close rivals, with repeats."""
    trials, trial_orders = _first_rows(problem, tracks), np.maximum(orders, problem.lowest)
    rows, orders, penalties = trials.copy(), trial_orders.copy(), _shape_penalties(problem, trials)
    costs, squares = np.full(len(rows), np.inf), np.zeros(len(rows))
    active = np.arange(len(rows))
    for _ in range(MOST_STEPS):
        products = _products(problem, trials)
        reached = problem.cost(products[:, -1, -1], trial_orders)
        is_better, has_moved = reached < costs[active], np.abs(reached - costs[active]) > CONVERGED
        better = active[is_better]
        rows[better], orders[better] = trials[is_better], trial_orders[is_better]
        costs[better], squares[better] = reached[is_better], products[is_better, -1, -1]
        onward, onward_orders, promised = _step(problem, trials, products)
        # A step that made things worse is halved.
        trials = np.where(is_better[:, None], onward, (trials + rows[active]) / 2)
        trial_orders = np.where(is_better, onward_orders, np.maximum(trial_orders, orders[active]))
        gain, totals = reached - promised, costs + penalties
        goes_on = has_moved & (gain > CONVERGED) & (totals[active] - 3 * gain < totals.min() + 1)
        active, trials, trial_orders = active[goes_on], trials[goes_on], trial_orders[goes_on]
        if not len(active):
            break
    totals = costs + _shape_penalties(problem, rows)
    ranked = np.argsort(totals)[: np.sum(totals <= totals.min() + RIVAL_MARGIN)]
    return [_solution(problem, rows[i], orders[i], squares[i], totals[i]) for i in ranked]
