"""Decides what a recording shows of its gyroscope's errors, and leaves out what it does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from .blocks import GRAVITY, Array, Blocks
from .gravity_fit import FIRST_BIAS, GravityFit
from .rests import Steady, agreeing, steady_spans
from .smoother import solve
from .wander import WANDER, bias_equations

FEWEST_BLOCKS, SLOWEST_HZ = 3, 10  # for a fit to gravity
LARGEST_STD = np.radians(0.15)  # per second. A bias that is less certain could add more drift than it removes
LEAST_TILT = 0.25  # the RMS sine of an axis's angle to the vertical. Below it, small errors are magnified
LARGEST_BARELY_SEEN_BIAS = np.radians(1)
# In m/s. Motion beyond the first speed may follow the tilt, as a drone's does. Beyond the second, gravity is
# lost in a vehicle's accelerations, or the two sensors disagree.
CALM_SPEED, FASTEST_SPEED = 0.25, 5
LARGEST_GAIN_ERROR = 0.2
# A steady rate that gravity cannot check is taken for a bias up to the first size, or up to three times the
# bias of the other axes, and never beyond the second.
SMALL_BIAS, LARGEST_UNCHECKED_BIAS = np.radians(2), 0.1
FASTEST_RATE = 75  # rad/s, just beyond the widest common range of 4,000 deg/s
LEAST_CHANGE = np.radians(0.1)  # of a calibration's bias, on gravity's word alone
REST_TOLERANCE = np.radians(1)  # between a rest and what gravity shows


@dataclass(frozen=True)
class Sensor:
    """What to expect of a gyroscope, in rad/s."""

    usual_bias: float
    largest_unchecked_bias: float  # a steady rate beyond it is a turn, where there is no gravity to tell
    usual_gain: float  # its error, as a fraction
    # Without a rest, a calibration's gains beat gravity's, and so does its bias unless it is far off.
    is_calibrated: bool = False


RAW = Sensor(np.radians(0.5), LARGEST_UNCHECKED_BIAS, 0.005)
CALIBRATED = Sensor(np.radians(0.05), SMALL_BIAS, 0.001, is_calibrated=True)


@dataclass(frozen=True)
class Errors:
    """The true rate is `gain @ (reading - bias)`, in rad/s."""

    time_s: Array  # (points,)
    bias: Array  # (points, 3), and linear in between
    gain: Array
    unknown: Array  # (0 to 3, 3): unit vectors, along which the bias cannot be told and is left at zero
    rest_s: float = 0
    turning_s: float = 0  # at a steady rate that was not taken for a bias
    uses_gravity: bool = False
    has_accelerometer: bool = False
    disagrees: bool = False  # whether the accelerometer was set aside
    saturated_s: float = 0
    is_too_fast: bool = False  # for a gyroscope, which points to a wrong unit

    @classmethod
    def none(cls) -> "Errors":
        return cls(np.zeros(1), np.zeros((1, 3)), np.eye(3), np.eye(3))


def _is_plausible(fit: GravityFit) -> bool:
    """Tells whether the fit found gravity, of one size throughout, and gains that a gyroscope can have."""
    least, most = np.quantile(np.linalg.norm(fit.up[fit.is_whole], axis=1), [0.1, 0.9])
    is_gravity = least > max(0.8 * most, 0.3 * GRAVITY) and fit.stray_speed < FASTEST_SPEED
    return is_gravity and np.abs(fit.gain - np.eye(3)).max() < LARGEST_GAIN_ERROR


def _axes(fit: GravityFit) -> tuple[Array, Array, Array]:
    """Returns the axes about which the bias is known, its standard deviations there, and the other axes."""
    correction, covariance = fit.mean_correction()
    variances, vectors = np.linalg.eigh(covariance)
    axes, stds = vectors.T, np.sqrt(variances.clip(0))
    sizes, up = np.abs(axes @ correction), fit.up[fit.is_whole]
    is_tilted = np.square(up @ vectors).sum(axis=0) < (1 - LEAST_TILT**2) * np.square(up).sum()
    is_known = stds < LARGEST_STD
    if fit.stray_speed < CALM_SPEED:
        is_small = sizes < max(LARGEST_BARELY_SEEN_BIAS, np.linalg.norm(sizes[is_tilted]))
        is_known = (is_known | (sizes > 3 * stds)) & (is_tilted | is_small)
    else:
        # Motion that follows the tilt makes the fit too sure of itself, and more so the faster it is.
        is_known &= is_tilted & (stds * fit.stray_speed / CALM_SPEED < 2 * LARGEST_STD)
    return axes[is_known], stds[is_known], axes[~is_known]


def _may_be_rests(spans: Sequence[Steady], fit: GravityFit) -> list[Steady]:
    """Leaves out the spans that gravity shows to be turns, and those too fast to be taken on trust."""
    known, stds, unknown = _axes(fit)

    def may_be_rest(span: Steady) -> bool:
        errors = known @ (span.rate - fit.bias[fit.blocks.index(span.time_s)])
        limit = np.clip(3 * np.linalg.norm(known @ span.rate), SMALL_BIAS, LARGEST_UNCHECKED_BIAS)
        is_small = np.linalg.norm(unknown @ span.rate) < limit
        return bool(is_small and (np.abs(errors) < REST_TOLERANCE + 4 * stds).all())

    return [span for span in spans if may_be_rest(span)]


def _from_gravity(
    blocks: Blocks, sensor: Sensor, spans: Sequence[Steady], earlier: Sequence[Steady]
) -> Errors | None:
    """Fits gravity alone, so that it can tell rests from turns, and then both. None: no plausible fit."""
    fit = GravityFit(blocks, sensor.usual_bias, sensor.usual_gain)
    for _ in range(4):
        fit.refine(earlier)
    if not _is_plausible(fit):
        return None
    rests = agreeing(_may_be_rests(spans, fit))
    if not rests and _seconds(spans) > 0.8 * len(blocks) * blocks.block_s:
        # In one long turn about the vertical, centripetal acceleration looks the same as a bias.
        return _from_rests(blocks, sensor, [], earlier)
    fit.refine([*earlier, *rests])
    trusts_calibration = sensor.is_calibrated and not rests
    if trusts_calibration or not fit.knows_gain or fit.stray_speed > CALM_SPEED:
        fit.drop_gain()
    fit.refine([*earlier, *rests])
    if not _is_plausible(fit):
        return None
    known, stds, unknown = _axes(fit)
    unknown = unknown[:0] if rests or earlier else unknown
    if len(unknown) == 3:
        return Errors.none()
    # About an unknown axis the mean rate stays as it was, whatever the gains do.
    correction = fit.mean_correction()[0] + fit.bias - fit.bias.mean(axis=0)
    bias = fit.bias - correction @ unknown.T @ unknown @ np.linalg.inv(fit.gain).T
    if trusts_calibration and (np.abs(bias @ known.T) < LEAST_CHANGE + 2 * stds).all():
        bias[:] = 0
    # The gain's rotation only leads to the accelerometer's axes. It causes no drift, so the gyroscope's stay.
    gain = linalg.polar(fit.gain)[1]
    return Errors(_middles(blocks), bias, gain, unknown, _seconds(rests), uses_gravity=True)


def _from_rests(blocks: Blocks, sensor: Sensor, spans: Sequence[Steady], earlier: Sequence[Steady]) -> Errors:
    rests = agreeing([span for span in spans if np.linalg.norm(span.rate) < sensor.largest_unchecked_bias])
    if not (rests or earlier):
        return Errors.none()
    equations = bias_equations(blocks, [*earlier, *rests], WANDER, 3, 0)
    bias = solve(equations, np.full(3, FIRST_BIAS), np.zeros(0)).states[:-1]
    return Errors(_middles(blocks), bias, np.eye(3), np.zeros((0, 3)), _seconds(rests))


def _middles(blocks: Blocks) -> Array:
    return (np.arange(len(blocks)) + 0.5) * blocks.block_s


def _seconds(spans: Sequence[Steady]) -> float:
    return sum(span.seconds for span in spans)


def estimate(blocks: Blocks, sensor: Sensor, before: Errors | None) -> Errors:
    """Finds the errors of a recording. `before` are those of the part that it continues."""
    if not len(blocks):
        return replace(Errors.none(), has_accelerometer=blocks.has_accelerometer)
    if (np.abs(blocks.imu[:, :3]) > FASTEST_RATE).mean() > 0.002:
        return replace(Errors.none(), is_too_fast=True)
    spans = list(steady_spans(blocks))
    earlier = [Steady(0, 0, before.bias[-1], LARGEST_STD / 5)] if before and not len(before.unknown) else []
    has_gravity = (
        blocks.has_accelerometer and len(blocks) >= FEWEST_BLOCKS and blocks.sample_rate >= SLOWEST_HZ
    )
    errors = _from_gravity(blocks, sensor, spans, earlier) if has_gravity else None
    errors = errors or replace(_from_rests(blocks, sensor, spans, earlier), disagrees=has_gravity)
    return replace(
        errors,
        turning_s=_seconds(spans) - errors.rest_s,
        has_accelerometer=blocks.has_accelerometer,
        saturated_s=blocks.is_saturated[:, :3].any(axis=1).sum() / blocks.sample_rate,
    )
