"""What gravity says about a gyroscope: rotated as the gyroscope tells, it must stay where it is.

The accelerometer reads gravity plus the change of velocity, and velocity stays bounded. An error of the rate
tilts gravity, and makes the velocity run away. All vectors are on the sensor's own axes, so the equations
are linear in gravity and velocity, and need no first attitude.
"""

import numpy as np

from .blocks import Array
from .preintegration import Increments
from .smoother import Equations
from .wander import BIAS

# The state at the start of each block, after the gyroscope's bias.
UP, VELOCITY, STATE_SIZE = slice(3, 6), slice(6, 9), 9
# The constants. All but the first are fitted only so that they cannot pass for errors of the gyroscope.
GAIN = slice(0, 9)  # the gyroscope's gain matrix, less the identity
ACCELEROMETER_BIAS, ACCELEROMETER_GAIN = slice(9, 12), slice(12, 21)
CRUISE = slice(21, 24)  # a velocity that turns with the sensor, as a vehicle's does
LEVER = slice(24, 27)  # from the centre of rotation to the sensor
CONSTANTS = 27


def _gyro_terms(increments: Increments, order: int, up: Array, gain: Array) -> Equations:
    """Starts equations with the gravity that errors of the rate tip over, integrated `order` times."""
    equations = Equations.zeros(len(up), STATE_SIZE, CONSTANTS)
    cross = np.cross(np.eye(3), up[:, None])
    by_bias, by_gain = cross @ increments.by_offset[:, order] @ gain, -cross @ increments.by_gain[:, order]
    equations.before[..., BIAS], equations.shared[..., GAIN] = by_bias, by_gain
    equations.target[:] = (by_bias @ increments.bias[..., None])[..., 0] + by_gain @ (
        gain - np.eye(3)
    ).ravel()
    return equations


def _less_acceleration(
    increments: Increments, order: int, up: Array, gain: Array, block_s: float
) -> Equations:
    """Starts equations with minus a block's change of velocity (order 0), or its integral (order 1)."""
    equations = _gyro_terms(increments, order + 1, -up, gain)
    equations.before[..., UP] = block_s ** (order + 1) / (order + 1) * np.eye(3)
    equations.shared[..., ACCELEROMETER_BIAS] = increments.by_offset[:, order]
    # The gains act on gravity alone, or the fit would shrink them to make the motion smaller.
    by_gain = np.einsum("bijkl,bk->bijl", increments.by_gravity[:, order], up)
    equations.shared[..., ACCELEROMETER_GAIN] = by_gain.reshape(-1, 3, 9)
    equations.target[:] += increments.acceleration[:, order]
    return equations


def equations(increments: Increments, up: Array, gain: Array, block_s: float) -> list[Equations]:
    """Linearises about `up`, which is gravity at each block's start, and the `gain` that was integrated with.

    Returns three sets: gravity rotates as the gyroscope says; velocity changes by what the accelerometer
    reads beyond gravity; and over a block the sensor goes nowhere, but for cruising and swinging.
    """
    tilt = _gyro_terms(increments, 0, up, gain)
    tilt.after[..., UP], tilt.before[..., UP] = increments.rotation, -np.eye(3)
    velocity, travel = (_less_acceleration(increments, order, up, gain, block_s) for order in (0, 1))
    velocity.after[..., VELOCITY], velocity.before[..., VELOCITY] = increments.rotation, -np.eye(3)
    travel.before[..., VELOCITY] = -block_s * np.eye(3)
    travel.shared[..., CRUISE] = increments.by_offset[:, 0]
    travel.shared[..., LEVER] = increments.rotation - np.eye(3)
    return [tilt, velocity, travel]


def whitened(travel: Equations, rotation: Array, correlation: float) -> Equations:
    """Takes from each block's travel what follows from that of the block before. The last step is void."""
    after, shared, target = (
        rotation @ np.roll(x, -1, axis=0) for x in (travel.before, travel.shared, travel.target[..., None])
    )
    return Equations(
        -correlation * travel.before,
        after,
        shared - correlation * travel.shared,
        target[..., 0] - correlation * travel.target,
    )
