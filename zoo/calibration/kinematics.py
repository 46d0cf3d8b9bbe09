"""Between angular rates and attitudes. An attitude turns the body's axes into the world's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation


def angular_rate(attitude: Rotation, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Body-frame rate in rad/s at `time_s[1:-1]`, by a central difference, which has no lag."""
    return (attitude[:-2].inv() * attitude[2:]).as_rotvec() / (time_s[2:] - time_s[:-2])[:, None]


def _running_product(turns: Rotation) -> Rotation:
    """By pairs, since a loop over samples would be a hundred times slower."""
    if len(turns) < 2:
        return turns
    result, odd = turns.as_quat(), _running_product(turns[:-1:2] * turns[1::2])
    result[1::2] = odd.as_quat()
    if len(turns) > 2:
        result[2::2] = (odd[: (len(turns) - 1) // 2] * turns[2::2]).as_quat()
    return Rotation.from_quat(result)


def integrate(rate: NDArray[Any], sample_rate: float) -> Rotation:
    """The attitude at each row of (samples, 3) in rad/s, from the identity, by the trapezoid rule."""
    turns = np.add(rate[:-1], rate[1:], dtype=np.float64) / (2 * sample_rate)
    return _running_product(Rotation.from_rotvec(np.vstack([np.zeros(3), turns])))
