"""Solves the equations of `gravity` by Gauss-Newton steps, and learns from the residuals what to trust."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from . import gravity
from .blocks import GRAVITY, Array, Blocks, grouped
from .gravity import CONSTANTS, GAIN, STATE_SIZE, UP
from .preintegration import Increments, preintegrate
from .rests import Steady
from .smoother import Equations, Solution, solve
from .wander import BIAS, WANDER, bias_equations

# Standard deviations before any data. Those of the gyroscope are then fitted, and pulled to the usual ones.
FIRST_BIAS = 0.05  # rad/s
FIRST_GAIN = 0.02
ACCELEROMETER_BIAS, TIGHT_ACCELEROMETER_BIAS, ACCELEROMETER_GAIN = 0.5, 0.1, 0.01  # m/s², and a fraction
CRUISE, LEVER, ANY_VELOCITY = 30, 0.5, 100  # m/s, m and m/s
# What the equations leave out, in each root of a second: a floor, and a fraction of the rate or acceleration.
TILT_NOISE, TILT_NOISE_PER_RATE, VELOCITY_NOISE, VELOCITY_NOISE_PER_SHAKING = 1e-4, 2e-4, 0.003, 0.01
FIRST_SLACK = 0.05  # more tilt noise while the fit is far from its answer. Each step leaves a fifth of it
SLOWEST_TRAVEL, TRAVEL_BLOCKS, LARGEST_CORRELATION = 0.01, 5, 0.9  # m/s; blocks that share a variance
WANDER_LAG_S = 200
IS_DIAGONAL = np.eye(3, dtype=bool).ravel()


def _fitted_std(values: Array, variances: Array, std: float, usual: float) -> float:
    """Updates the standard deviation of a prior from what was estimated under it, by MacKay's rule."""
    return float(np.sqrt((values @ values + usual**2) / (max(np.sum(1 - variances / std**2), 0) + 1)))


class GravityFit:
    """The estimate for one recording. Each call of `refine` improves it.

    Args:
        usual_bias: the size of bias to expect, in rad/s, until the axes that gravity shows say otherwise.
        usual_gain: the same for the errors of the gains, as a fraction.

    Attributes:
        bias: (blocks, 3) in rad/s.
        gain: (3, 3). The true rate is `gain @ (reading - bias)`.
        up: (blocks, 3), gravity as the accelerometer reads it.
        is_whole: marks the blocks without gaps or saturation, or else those with the least.
    """

    solution: Solution

    def __init__(self, blocks: Blocks, usual_bias: float, usual_gain: float) -> None:
        self.blocks, count = blocks, len(blocks)
        self.bias, self.gain, self.up = np.zeros((count, 3)), np.eye(3), np.zeros((count, 3))
        self._lost_s = blocks.lost_s(slice(3)), blocks.lost_s(slice(6))
        self.is_whole = self._lost_s[1] <= np.quantile(self._lost_s[1], 0.1)
        self._mean_reading = grouped(blocks.imu, blocks.size).mean(axis=1, dtype=np.float64)
        self._bias_std, self._gain_stds, self._wander = FIRST_BIAS, np.full(9, FIRST_GAIN), WANDER
        self._accelerometer_bias_std, self._slack = TIGHT_ACCELEROMETER_BIAS, FIRST_SLACK
        self._travel_std, self._correlation = np.full(count, blocks.block_s), 0.0
        self._outliers, self._fits_gain = np.ones((2, count)), True
        self._usual_bias, self._usual_gain = usual_bias, usual_gain

    def refine(self, rests: Sequence[Steady]) -> None:
        """Integrates the recording with the present estimate, and takes two steps from there."""
        increments, gain = preintegrate(self.blocks, self.bias, self.gain), self.gain
        for _ in range(2):
            tilt, velocity, travel = gravity.equations(increments, self.up, gain, self.blocks.block_s)
            tilt_std, velocity_std, travel_std = self._noise(increments)
            others = [self._accelerometer_bias_std, ACCELEROMETER_GAIN, CRUISE, LEVER]
            self._used_gain_stds = self._gain_stds.copy() if self._fits_gain else np.full(9, 1e-9)
            self.solution = solve(
                [
                    (tilt, tilt_std * self._outliers[0]),
                    (velocity, velocity_std * self._outliers[1]),
                    (gravity.whitened(travel, increments.rotation, min(self._correlation, 0)), travel_std),
                    *bias_equations(self.blocks, rests, self._wander, STATE_SIZE, CONSTANTS),
                ],
                np.repeat([self._bias_std, 100 * GRAVITY, ANY_VELOCITY], 3),
                np.r_[self._used_gain_stds, np.repeat(others, [3, 9, 3, 3])],
            )
            # The first step only finds gravity, without which the gyroscope's errors have no effect.
            is_first, states = not self.up.any(), self.solution.states[:-1]
            self.bias, self.up = states[:, BIAS], states[:, UP]
            self.gain = np.eye(3) + self._fits_gain * self.solution.constants[GAIN].reshape(3, 3)
            errors = [
                np.linalg.norm(self._residuals(equations), axis=1) / std
                for equations, std in ((tilt, tilt_std), (velocity, velocity_std))
            ]
            # Cauchy's weights, for the few. If all could be outliers, gravity would follow any acceleration.
            usual = np.quantile(errors, 0.8, axis=1, keepdims=True).clip(1)
            self._outliers, self._slack = np.sqrt(1 + np.square(errors / usual) / 4), self._slack / 5
            self._learn_travel(self._residuals(travel), increments.rotation, travel_std)
            if not is_first:
                self._learn_priors(increments)

    def drop_gain(self) -> None:
        """Holds the gain at the identity from now on."""
        self._fits_gain, self.gain = False, np.eye(3)

    def _residuals(self, equations: Equations) -> Array:
        return equations.residuals(self.solution.states, self.solution.constants)

    def _noise(self, increments: Increments) -> tuple[Array, Array, Array]:
        """Returns the standard deviations of the three sets of equations."""
        block_s, speed, shaking = self.blocks.block_s, increments.speed, increments.shaking
        white = np.quantile(increments.noise[self.is_whole], 0.02) / np.sqrt(self.blocks.sample_rate)
        angle = np.sqrt(
            block_s * (TILT_NOISE**2 + white**2 + (TILT_NOISE_PER_RATE * speed) ** 2 + self._slack**2)
        )
        velocity = np.sqrt(block_s) * np.hypot(VELOCITY_NOISE, VELOCITY_NOISE_PER_SHAKING * shaking)
        # In a gap, and beyond a sensor's range, the errors are about as large as the motion around.
        lost_angle = self._lost_s[0] * (speed / 2 + 0.2)
        lost_velocity = self._lost_s[1] * (shaking + 1) + GRAVITY * lost_angle * block_s / 2
        travel = self._travel_std + block_s / 2 * (lost_velocity + np.roll(lost_velocity, -1))
        return GRAVITY * (angle + lost_angle), velocity + lost_velocity, np.r_[travel[:-1], np.inf]

    def _learn_travel(self, travel: Array, rotation: Array, std: Array) -> None:
        """Finds how far the sensor goes in a block, and whether it then comes back or goes on."""
        now, later = travel[:-1], (rotation[:-1] @ travel[1:, :, None])[..., 0]
        weighted = now / std[:-1, None] ** 2
        correlation = (weighted * later).sum() / ((weighted * now).sum() + 1e-30)
        self._correlation = correlation = min(max(correlation, -LARGEST_CORRELATION), LARGEST_CORRELATION)
        # Travel that goes on is not whitened, which would weight the fast motions, but counts for less.
        variance = np.square(later - min(correlation, 0) * now).mean(axis=1)
        is_whole = self.is_whole[:-1] & self.is_whole[1:]
        rows = np.flatnonzero(is_whole if is_whole.any() else ~is_whole)
        variance = ndimage.uniform_filter1d(variance[rows], TRAVEL_BLOCKS).clip(0)
        variance = np.interp(np.arange(len(travel)), rows, variance)
        variance *= max((1 + correlation) / (1 - correlation), 1)
        self._travel_std = np.sqrt(variance + (SLOWEST_TRAVEL * self.blocks.block_s) ** 2)

    def _learn_priors(self, increments: Increments) -> None:
        variances = np.diag(self.solution.covariance)
        self._bias_std = _fitted_std(
            self.bias.mean(axis=0), variances[BIAS], self._bias_std, self._usual_bias
        )
        lag = round(WANDER_LAG_S / self.blocks.block_s)
        if len(self.bias) > 2 * lag:
            changes = self.bias[lag:] - self.bias[:-lag]
            self._wander = max(WANDER, float(np.sqrt(np.square(changes).mean() / WANDER_LAG_S)))
        # A drone accelerates by tilting, so its accelerometer hardly sees the tilt. With free gains, the fit
        # would explain that by a gyroscope that reads far too much.
        if not self._fits_gain or abs(self._tilt_seen(increments) - 1) > 0.5:
            self._gain_stds[:], self._accelerometer_bias_std = self._usual_gain, TIGHT_ACCELEROMETER_BIAS
            return
        self._accelerometer_bias_std = ACCELEROMETER_BIAS
        values, variances = self.solution.constants[GAIN], variances[STATE_SIZE:][GAIN]
        for group in (IS_DIAGONAL, ~IS_DIAGONAL):
            std = self._gain_stds[group][0]
            self._gain_stds[group] = _fitted_std(values[group], variances[group], std, self._usual_gain)

    def _tilt_seen(self, increments: Increments) -> float:
        """Returns the slope of the accelerometer's reading against gravity: 1 if it shows every tilt."""
        rows, block_s = self.is_whole, self.blocks.block_s
        up = self.up[rows] / (np.linalg.norm(self.up[rows], axis=1, keepdims=True) + 1e-12)
        mean_up = (up[:, None] @ increments.by_offset[rows, 0]).mean(axis=0)[0] / block_s
        along = (increments.acceleration[rows, 0] * up).sum(axis=1).mean() / block_s
        covariance = along - self._mean_reading[rows, 3:].mean(axis=0) @ mean_up
        return float(covariance / (along * (1 - mean_up @ mean_up) + 1e-9))

    @property
    def stray_speed(self) -> float:
        """The speed in m/s that the fit puts down to motion, which it exceeds for a fifth of the time."""
        return float(np.quantile(self._travel_std[self.is_whole], 0.8)) / self.blocks.block_s

    @property
    def knows_gain(self) -> bool:
        """Whether the data settle at least two of the gain matrix's nine degrees of freedom."""
        variances = np.diag(self.solution.covariance)[STATE_SIZE:][GAIN]
        return bool(np.sum(1 - variances / self._used_gain_stds**2) >= 2)

    def mean_correction(self) -> tuple[Array, Array]:
        """Returns the mean of what is subtracted from the rate, in rad/s, and its covariance."""
        rate = self._mean_reading[:, :3].mean(axis=0) - self.bias.mean(axis=0)
        slopes = np.zeros((3, STATE_SIZE + CONSTANTS))
        slopes[:, BIAS], slopes[:, STATE_SIZE:][:, GAIN] = np.eye(3), -np.kron(np.eye(3), rate)
        return self.bias.mean(axis=0) + rate - self.gain @ rate, slopes @ self.solution.covariance @ slopes.T
