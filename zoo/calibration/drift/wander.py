"""How a gyroscope's bias changes with time, and what rests say about it."""

from collections.abc import Sequence

import numpy as np

from .blocks import Array, Blocks
from .rests import Steady
from .smoother import Equations

BIAS = slice(0, 3)  # of the state
WANDER = 2e-5  # rad/s in each root of a second, as a random walk
JUMP = 5e-4  # rad/s. Acceleration and vibration shift the bias by about this when a motion starts or stops


def bias_equations(
    blocks: Blocks, rests: Sequence[Steady], wander: float, state_size: int, constants: int
) -> list[tuple[Equations, Array]]:
    """Returns two sets with their standard deviations: the bias changes slowly, and is the rate at rest."""
    walk, still = (Equations.zeros(len(blocks), state_size, constants) for _ in range(2))
    walk.before[..., BIAS], walk.after[..., BIAS], still.before[..., BIAS] = -np.eye(3), np.eye(3), np.eye(3)
    weights, is_still = np.full(len(blocks), 1e-30), np.zeros(len(blocks) + 1, bool)
    for rest in rests:
        block = blocks.index(rest.time_s)
        weights[block] += rest.std**-2
        still.target[block] += rest.rate * rest.std**-2
        first, last = (round((rest.time_s + side * rest.seconds / 2) / blocks.block_s) for side in (-1, 1))
        is_still[min(first, block) : max(last, block + 1)] = True
    still.target[:] /= weights[:, None]
    is_still[-1] = is_still[-2]
    return [
        (walk, np.hypot(wander * np.sqrt(blocks.block_s), JUMP * np.diff(is_still))),
        (still, weights**-0.5),
    ]
