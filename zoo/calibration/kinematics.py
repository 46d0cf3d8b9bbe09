"""Converts between angular rates and attitudes. An attitude rotates the body's axes into the world's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation


def angular_rate(attitude: Rotation, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the body-frame rate in rad/s at `time_s[1:-1]`, by a central difference, which has no lag."""
    return (attitude[:-2].inv() * attitude[2:]).as_rotvec() / (time_s[2:] - time_s[:-2])[:, None]


def running_product(rotations: Rotation) -> Rotation:
    """Multiplies rotations cumulatively. It works on pairs, since a loop would be a hundred times slower."""
    if len(rotations) < 2:
        return rotations
    result, odd = rotations.as_quat(), running_product(rotations[:-1:2] * rotations[1::2])
    result[1::2] = odd.as_quat()
    if len(rotations) > 2:
        result[2::2] = (odd[: (len(rotations) - 1) // 2] * rotations[2::2]).as_quat()
    return Rotation.from_quat(result)


def integrate(rate: NDArray[Any], sample_rate: float) -> Rotation:
    """Integrates angular rate into attitude by the trapezoid rule, starting from the identity.

    Args:
        rate: (samples, 3) in rad/s, about the body's axes.
        sample_rate: in Hz.

    Returns:
        A SciPy `Rotation` with one attitude for each sample.

    Example:
        >>> quaternions = dz.calibration.integrate(rate, 200).as_quat(scalar_first=True)
    """
    rotations = np.add(rate[:-1], rate[1:], dtype=np.float64) / (2 * sample_rate)
    return running_product(Rotation.from_rotvec(np.vstack([np.zeros(3), rotations])))
