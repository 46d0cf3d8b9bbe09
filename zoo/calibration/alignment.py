"""Brings a gyroscope's log and its attitude reference onto one clock and one set of axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation, Slerp

from ..card import Card
from ..classical.linear_calibration import LinearCalibration
from ..errors import InputError, argument
from ..kinds import KINDS
from ..runtime.checks import checked_rate, checked_signal
from ..runtime.conversion import model_input
from ..runtime.levels import Level
from ..units import RAD_PER_S, Unit, scale_to_model
from .clock_matching import Array, Match, match, nearest_rotation, usual_peak
from .kinematics import angular_rate, integrate

SAMPLE_RATE = 200
CARD = Card("Calibration", "gyro", SAMPLE_RATE, KINDS["gyro"].rate_range, KINDS["gyro"].unit)
SHORTEST_S, LONGEST_S, SLOWEST_REFERENCE_HZ = 10, 4 * 3600, 5
LARGEST_MISFIT, LARGEST_GAIN_ERROR = 0.3, 1.3
LARGEST_MISALIGNMENT = np.radians(3)  # a rotation beyond this is the markers' doing, and not the sensor's
LONGEST_BRIDGE_S, LONGEST_DROPOUT_S, BREAK_MARGIN_S, SMOOTHING_S = 0.05, 3, 0.15, 0.25
SLOWEST_MOTION = 0.05  # rad/s
SPIKE = 20  # a rate this many times the log's usual peak is garbled
# (seconds, angle): a frame is a glitch if it lies so far from the median of so long around it.
GLITCHES = ((10, np.radians(2)), (0.3, np.radians(0.3)))
LARGEST_JUMP, LARGEST_JUMP_PER_S = np.radians(2), np.radians(0.5)


@dataclass(frozen=True, eq=False)
class AlignedLog:
    """A gyroscope's log at 200 Hz, with the true attitude of the sensor's axes at each sample.

    `align` and `read` make one. It can be sliced by sample, and printing it summarises the alignment.
    """

    imu: NDArray[np.float32]  # (samples, 3) in rad/s, or (samples, 6) with the accelerometer after that
    attitude: Rotation
    # 0 where the attitude is unknown. Two attitudes can be compared only if they share a number.
    stretch: NDArray[np.int_]
    offset_s: float = 0  # from the log's first sample to the reference's first frame
    drift: float = 0  # the fraction by which the log's clock runs fast
    marker_rotation_deg: float = 0  # taken out of the reference
    glitches: int = 0  # frames left out of the reference
    unit: Unit = None  # of the log as it came

    def __getitem__(self, rows: slice) -> "AlignedLog":
        return replace(self, imu=self.imu[rows], attitude=self.attitude[rows], stretch=self.stretch[rows])

    def __len__(self) -> int:
        return len(self.imu)

    def __str__(self) -> str:
        offset = self.offset_s
        return (
            f"{self.seconds:.0f} s with a reference, which starts {abs(offset):.4f} s "
            f"{'before' if offset < 0 else 'after'} the log. Clock drift {1e6 * self.drift:.0f} ppm, "
            f"markers rotated by {self.marker_rotation_deg:.0f}°, {self.glitches:,} glitches"
        )

    @property
    def seconds(self) -> float:
        """The length of time for which the attitude is known."""
        return np.count_nonzero(self.stretch) / SAMPLE_RATE

    def for_card(self, card: Card) -> "AlignedLog":
        """Returns the log with the columns that a preset takes."""
        if card.kind != "gyro":
            raise InputError(f"{card.name} is for {card.kind} signals. An attitude suits only a gyro preset.")
        if card.channels > self.imu.shape[1]:
            raise InputError(f"{card.name} needs an accelerometer's columns, and the log has none.")
        return replace(self, imu=self.imu[:, : max(card.channels, 3)])

    def true_rate(self) -> Array:
        rate = angular_rate(self.attitude, np.arange(len(self)) / SAMPLE_RATE)
        return np.pad(rate, ((1, 1), (0, 0)), "edge")

    def moving_rows(self) -> NDArray[np.intp]:
        """Returns the rows in which the attitude is known and the sensor rotates."""
        rate = ndimage.uniform_filter1d(self.true_rate(), round(SMOOTHING_S * SAMPLE_RATE), axis=0)
        return np.flatnonzero((self.stretch > 0) & (np.linalg.norm(rate, axis=1) > SLOWEST_MOTION))

    def smooth_rates(self) -> tuple[Array, Array]:
        """Returns the gyroscope's rate and the true one, averaged over short spans within a stretch."""
        size = 2 * round(SMOOTHING_S * SAMPLE_RATE / 2) + 1
        rows = np.flatnonzero(self.stretch)
        # A dropout counts too, since the attitude is carried across it: each cut would add noise.
        is_joined = (np.diff(self.stretch[rows]) == 0) & (np.diff(rows) < LONGEST_DROPOUT_S * SAMPLE_RATE)
        is_known = np.r_[False, is_joined, False][np.searchsorted(rows, np.arange(len(self)))]
        is_known = ndimage.minimum_filter1d(is_known, size, mode="constant")
        gyro, truth = (
            ndimage.uniform_filter1d(rate, size, 0, np.float64)[is_known]
            for rate in (self.imu[:, :3], self.true_rate())
        )
        return gyro, truth

    def error_deg(self, rate: NDArray[Any]) -> float:
        """Integrates `rate` (rad/s) from each stretch's first attitude, and returns the RMS angle error."""
        known = np.flatnonzero(self.stretch)
        drift = self.attitude[known] * integrate(rate[:, :3], SAMPLE_RATE)[known].inv()
        _, firsts, own = np.unique(self.stretch[known], return_index=True, return_inverse=True)
        return float(np.degrees(np.sqrt(np.mean((drift[firsts[own]].inv() * drift).magnitude() ** 2))))


def _checked_reference(
    quaternions: ArrayLike, time_s: ArrayLike, scalar_first: bool
) -> tuple[Array, Rotation]:
    """Returns the times and attitudes of the valid frames, in order. NaN or zeros mark a dropout."""
    try:
        values, times = np.asarray(quaternions, np.float64), np.asarray(time_s, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("The attitude and its times must be arrays of numbers.") from error
    if times.ndim != 1 or values.shape != (len(times), 4):
        raise InputError(
            f"The attitude has shape {values.shape} and its times {times.shape}. "
            "Pass quaternions, (frames, 4), and one time in seconds for each."
        )
    rows = np.flatnonzero(np.isfinite(times) & (np.abs(np.linalg.norm(values, axis=1) - 1) < 0.05))
    rows = rows[np.unique(times[rows], return_index=True)[1]]
    if len(rows) < 2:
        raise InputError("The attitude holds no quaternions of unit length. Check its columns.")
    usual = np.median(np.diff(times[rows]))
    if usual > 1.05 / SLOWEST_REFERENCE_HZ:
        raise InputError(
            f"The attitude has a frame every {usual:.3g} s, and needs {SLOWEST_REFERENCE_HZ} a second. "
            "Check that its times are in seconds."
        )
    # A garbled time lies far from all others.
    rows = rows[np.abs(times[rows] - ndimage.median_filter(times[rows], 5, mode="mirror")) < 60 + 5 * usual]
    return times[rows] - times[rows[0]], Rotation.from_quat(values[rows], scalar_first=scalar_first)


def _check_length(name: str, seconds: float) -> None:
    if seconds < SHORTEST_S:
        raise InputError(f"The {name} is too short: {seconds:.3g} s, of at least {SHORTEST_S}. Record more.")
    if seconds > LONGEST_S:
        raise InputError(
            f"The {name} spans {seconds / 3600:.3g} hours, of at most {LONGEST_S // 3600}. Cut it."
        )


def _holes(gyro: NDArray[Any], rate: float, samples: int) -> NDArray[np.bool_]:
    """Marks, at 200 Hz, where the log cannot be integrated: it is missing for long, or saturated."""
    is_missing = ~np.isfinite(gyro).all(axis=1)
    is_hole = ndimage.binary_opening(is_missing, np.ones(math.ceil(LONGEST_BRIDGE_S * rate)))
    size = np.abs(np.where(is_missing[:, None], 0.0, gyro))
    is_stuck = (gyro[:-2] == gyro[1:-1]) & (gyro[2:] == gyro[1:-1]) & (size[1:-1] > 0.95 * size.max())
    is_hole[1:-1] |= is_stuck.any(axis=1)
    count = np.interp(np.arange(samples + 1) * rate / SAMPLE_RATE, np.arange(len(gyro)), np.cumsum(is_hole))
    return np.diff(count) > 0


def _best_match(gyro: Array, time_s: Array, attitude: Rotation) -> tuple[Match, Rotation]:
    """Matches the attitude or its inverse, which also covers a quaternion with its scalar last."""
    found: list[tuple[Match, Rotation]] = []
    for reading in (attitude, attitude.inv()):
        if one := match(gyro, SAMPLE_RATE, time_s, reading):
            found.append((one, reading))
    found.sort(key=lambda pair: pair[0].misfit)
    if found and found[0][0].misfit < LARGEST_MISFIT:
        return found[0]
    if any(one.linear_misfit < LARGEST_MISFIT / 2 for one, _ in found):
        raise InputError(
            "The gyroscope's axes are mirrored or differ in scale: no rotation matches the reference. "
            "Check the order, signs and units of its columns."
        )
    raise InputError(
        "The reference does not overlap the log: nowhere do the two show the same motion. "
        f"Check that they are of one session, and that the sensor rotates for {SHORTEST_S} s of both."
    )


def _unit(unit: Unit, gain: float) -> Unit:
    """Returns the stated unit if the reference agrees with it. With none stated, picks rad/s or deg/s."""
    for name in ("rad/s", "deg/s") if unit is None else (unit,):
        if 1 / LARGEST_GAIN_ERROR < gain / scale_to_model(name, CARD) < LARGEST_GAIN_ERROR:
            return name
    raise InputError(
        f"The gyroscope is not in {unit or 'rad/s or deg/s'}: by the reference, one of its units is about "
        f"1/{RAD_PER_S['deg/s'] / gain:.4g} deg/s. Pass the size that its data sheet gives, "
        f"for example {argument('unit', '1/131 deg/s')}."
    )


def _is_not_glitch(drift: Rotation, frame_s: float) -> NDArray[np.bool_]:
    """Marks the good frames. `drift` is the reference against the integrated gyroscope, so it is slow."""
    entries, rows = drift.as_matrix().reshape(-1, 9), np.arange(len(drift))
    for seconds, least in GLITCHES:
        size = min(max(2 * round(seconds / frame_s / 2) + 1, 5), len(rows))
        errors = [x - ndimage.median_filter(x, size, mode="mirror") for x in entries[rows].T.copy()]
        angles = np.linalg.norm(errors, axis=0) / np.sqrt(2)
        rows = rows[angles <= max(least, 6 * np.median(angles))]
    return np.isin(np.arange(len(drift)), rows)


def _on_the_logs_clock(
    imu: NDArray[np.float32], rate: Array, is_hole: NDArray[np.bool_], time_s: Array, attitude: Rotation
) -> AlignedLog:
    """Resamples the attitude to the log's times, following the roughly calibrated `rate` between frames.

    Interpolation alone would blur fast motion, and a model would learn to do the same.
    """
    own_s, own, frame_s = np.arange(len(imu)) / SAMPLE_RATE, integrate(rate, SAMPLE_RATE), np.diff(time_s)
    drift = attitude * Slerp(own_s, own)(time_s).inv()
    is_good = _is_not_glitch(drift, float(np.median(frame_s)))
    time_s, drift = time_s[is_good], drift[is_good]
    pauses, jumps = np.diff(time_s), (drift[:-1].inv() * drift[1:]).magnitude()
    is_break = jumps > max(LARGEST_JUMP, 6 * np.median(jumps)) + LARGEST_JUMP_PER_S * pauses
    is_break |= np.diff(np.interp(time_s, own_s, np.cumsum(is_hole))) > 0
    # What broke the stretch may be a spike in the log, which a filter spreads.
    is_near = ndimage.maximum_filter1d(is_break, 2 * round(BREAK_MARGIN_S / np.median(frame_s)) + 1)
    is_known = ~is_near & (pauses <= max(LONGEST_BRIDGE_S, 2.5 * np.median(frame_s)))
    numbers = np.r_[0, (1 + np.cumsum(is_break)) * is_known, 0]
    full = Slerp(time_s, drift)(np.clip(own_s, time_s[0], time_s[-1])) * own
    return AlignedLog(imu, full, numbers[np.searchsorted(time_s, own_s)], glitches=int((~is_good).sum()))


def _marker_rotation(rotation: Rotation) -> Rotation:
    """Snaps a rotation to right angles if it is near them. What remains is the sensor's own error."""
    square = Rotation.create_group("O")
    angles = (square.inv() * rotation).magnitude()
    return square[int(angles.argmin())] if angles.min() < LARGEST_MISALIGNMENT else rotation


def align(
    imu: ArrayLike,
    sample_rate: float,
    attitude: ArrayLike,
    attitude_time_s: ArrayLike,
    *,
    unit: Unit = None,
    scalar_first: bool = True,
) -> AlignedLog:
    """Matches a log with a reference on another clock and other axes, and leaves out its glitches.

    Args:
        imu: evenly sampled x, y and z of a gyroscope, then those of an accelerometer if there is one.
        sample_rate: the log's, in Hz.
        attitude: (frames, 4) quaternions. Dropouts may be left out, NaN or zero.
        attitude_time_s: (frames,) in seconds, from any origin.
        unit: the gyroscope's, as for `denoise`. The reference tells rad/s from deg/s.
        scalar_first: whether quaternions are w, x, y, z and not x, y, z, w.

    Returns:
        An `AlignedLog`, for `start`, `attitude_error` and `dz.datasets.attitudes`.

    Raises:
        InputError: if the two share under 10 s of motion, either spans over 4 hours, or the unit is wrong.

    Example:
        >>> log = dz.calibration.align(gyro, 100, quaternions, frame_times_s)
    """
    signal, rate = checked_signal(imu, CARD), checked_rate(sample_rate, CARD)
    if signal.shape[1:] not in ((3,), (6,)):
        raise InputError(
            f"The log has shape {signal.shape}. Calibration takes the gyroscope's x, y and z, and after them "
            "the accelerometer's if there is one."
        )
    scale_to_model(unit, CARD)
    time_s, reference = _checked_reference(attitude, attitude_time_s, scalar_first)
    _check_length("log", len(signal) / rate)
    _check_length("reference", time_s[-1])
    size = np.abs(np.nan_to_num(signal[:, :3].astype(np.float64), posinf=0, neginf=0)).max(axis=1)
    signal = np.where(size[:, None] > SPIKE * usual_peak(size, rate), np.nan, signal)
    samples = model_input(signal, Level(), rate, CARD)
    is_hole = _holes(signal[:, :3], rate, len(samples))

    found, reference = _best_match(samples[:, :3].astype(np.float64), time_s, reference)
    unit = _unit(unit, found.gain)
    scale = scale_to_model(unit, CARD)
    samples[:, :3] *= scale
    time_s = found.clock(time_s)
    is_inside = (time_s >= 0) & (time_s <= (len(samples) - 1) / SAMPLE_RATE)
    time_s, reference = time_s[is_inside], reference[is_inside] * found.rotation

    calibration = LinearCalibration(found.calibration.matrix / scale, found.calibration.offset)
    for _ in range(2):
        log = _on_the_logs_clock(samples, calibration(samples[:, :3]), is_hole, time_s, reference)
        _check_length("overlap of the log and its reference", log.seconds)
        calibration = LinearCalibration.fit(*log.smooth_rates())
    rotation = _marker_rotation(found.rotation * nearest_rotation(calibration.matrix.T))
    return replace(
        log,
        attitude=log.attitude * (found.rotation.inv() * rotation),
        offset_s=found.clock.offset_s,
        drift=found.clock.drift,
        marker_rotation_deg=float(np.degrees(rotation.magnitude())),
        unit=unit,
    )


def checked_logs(logs: AlignedLog | Sequence[AlignedLog]) -> list[AlignedLog]:
    """Returns the logs as a list, after checking that one model can be trained on them."""
    listed = [logs] if isinstance(logs, AlignedLog) else list(logs)
    if not listed or not all(isinstance(log, AlignedLog) for log in listed):
        raise InputError("Pass logs as dz.calibration.align or dz.calibration.read gives them.")
    if len({log.imu.shape[1] for log in listed}) > 1:
        raise InputError(
            "Only some of the logs have an accelerometer. Choose the gyroscope's three columns in all, "
            f"with {argument('columns')}."
        )
    _check_length("overlap of the logs and their references", sum(log.seconds for log in listed))
    return listed
