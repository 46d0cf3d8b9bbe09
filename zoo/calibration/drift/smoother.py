"""Weighted least squares over a chain of states and a few constants, in time linear in the chain's length.

It gives what a Kalman smoother would, by one banded Cholesky factorisation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .blocks import Array


@dataclass(frozen=True)
class Equations:
    """At step k, `before[k] @ state[k] + after[k] @ state[k + 1] + shared[k] @ constants = target[k]`."""

    before: Array  # (steps, equations, state size)
    after: Array
    shared: Array  # (steps, equations, constants)
    target: Array  # (steps, equations)

    @classmethod
    def zeros(cls, steps: int, state_size: int, constants: int) -> "Equations":
        """Makes three empty equations for each step, to be filled in."""
        before, after = np.zeros((2, steps, 3, state_size))
        return cls(before, after, np.zeros((steps, 3, constants)), np.zeros((steps, 3)))

    def residuals(self, states: Array, constants: Array) -> Array:
        chain = self.before @ states[:-1, :, None] + self.after @ states[1:, :, None]
        return chain[..., 0] + self.shared @ constants - self.target


@dataclass(frozen=True)
class Solution:
    states: Array  # (steps + 1, state size)
    constants: Array
    covariance: Array  # of the states' mean over the chain, followed by the constants


def solve(weighted: Sequence[tuple[Equations, Array]], state_stds: Array, constant_stds: Array) -> Solution:
    """Solves sets of equations, each with the standard deviation of its error at every step.

    An infinite one leaves that step's equations out. The priors have zero mean, and the given standard
    deviations: those of the constants, and those of a state that never changed.
    """
    weights = np.concatenate([np.repeat(1 / std[:, None, None], 3, axis=1) for _, std in weighted], axis=1)
    chain = weights * np.concatenate([np.dstack([e.before, e.after]) for e, _ in weighted], axis=1)
    others = weights * np.concatenate([np.dstack([e.shared, e.target]) for e, _ in weighted], axis=1)
    steps, size, count = len(chain), len(state_stds), len(constant_stds)

    products, band = chain.mT @ chain, np.zeros((2 * size, steps + 1, size))
    for below in range(2 * size):
        diagonal = np.zeros((steps, 2 * size))
        diagonal[:, : 2 * size - below] = products.diagonal(-below, 1, 2)
        band[below, :-1] += diagonal[:, :size]
        band[below, 1:] += diagonal[:, size:]
    band[0] += state_stds**-2.0 / (steps + 1)
    # The right-hand sides: the constants' columns, the targets, and the mean of each state.
    products, sides = chain.mT @ others, np.zeros((steps + 1, size, count + 1 + size))
    sides[:-1, :, : count + 1] += products[:, :size]
    sides[1:, :, : count + 1] += products[:, size:]
    sides[..., count + 1 :] = np.eye(size) / (steps + 1)
    columns = sides.reshape((steps + 1) * size, -1)
    solved = linalg.solveh_banded(band.reshape(2 * size, -1), columns, lower=True)

    # The Schur complement gives the constants.
    inner, others = columns.T @ solved, others.reshape(-1, count + 1)
    reduced = others.T @ others - inner[: count + 1, : count + 1]
    covariance = np.linalg.inv(reduced[:count, :count] + np.diag(constant_stds**-2.0))
    constants = covariance @ reduced[:count, count]
    states = (solved[:, count] - solved[:, :count] @ constants).reshape(steps + 1, size)
    effects = np.vstack([-inner[count + 1 :, :count], np.eye(count)])
    joint = effects @ covariance @ effects.T
    joint[:size, :size] += inner[count + 1 :, count + 1 :]
    return Solution(states, constants, joint)
