"""Calibrating a gyroscope against an attitude reference. Only `start` imports TensorFlow."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..catalogue import PresetName, find_preset
from ..classical.linear_calibration import LinearCalibration
from ..errors import InputError
from ..recordings.reading import load_source, recording_from
from ..recordings.recording import Recording
from ..recordings.signal_columns import AmbiguousColumns, Wanted
from ..runtime.offline import denoise
from ..units import Unit
from .alignment import CARD, SAMPLE_RATE, AlignedLog, align, checked_logs
from .drift.calibrated import remove_remaining_bias
from .motion_capture import read_attitude

if TYPE_CHECKING:
    import keras

File = str | os.PathLike[str]


def _read_log(path: File, sample_rate: float | None, unit: Unit, columns: Wanted | None) -> Recording:
    """Reads the gyroscope's columns, and the accelerometer's if the file has them."""
    source = load_source(path)
    try:
        return recording_from(source, replace(CARD, channels=6), sample_rate, unit, columns)
    except AmbiguousColumns:
        return recording_from(source, replace(CARD, channels=3), sample_rate, unit, columns)


def read(
    log: File,
    attitude: File,
    *,
    sample_rate: float | None = None,
    unit: Unit = None,
    columns: Wanted | None = None,
    attitude_columns: Wanted | None = None,
) -> list[AlignedLog]:
    """Reads a gyroscope's log and its motion-capture file, and aligns them.

    Args:
        log: a file in any format of `dz.read`.
        attitude: a file of quaternions and their times.
        sample_rate, unit, columns: the log's, as for `dz.read`.
        attitude_columns: the quaternion's w, x, y and z, for a file in which they are not clear.

    Returns:
        An `AlignedLog` for each part of the log, between long gaps, that matches the reference.

    Raises:
        InputError: if a file cannot be read, or no part matches.

    Example:
        >>> logs = dz.calibration.read("imu.csv", "mocap.csv")
    """
    recording, reference = (
        _read_log(log, sample_rate, unit, columns),
        read_attitude(attitude, attitude_columns),
    )
    unit = None if recording.units[0] == "counts" else recording.units[0]
    # `align` finds the unit from the reference, so until then the samples stay unscaled.
    recording = replace(recording, units=[CARD.unit] * len(recording.units))
    recording.check(CARD)
    parts, errors = [], {}
    for *_, samples in recording.stretches(CARD):
        try:
            parts.append(align(samples, recording.required_rate(), *reference, unit=unit))
        except InputError as error:
            errors[len(samples)] = error
    if not parts:
        raise InputError(f"{log} with {attitude}: {errors[max(errors)]}")
    return parts


def linear_calibration(logs: Sequence[AlignedLog]) -> LinearCalibration:
    gyro, truth = zip(*(log.smooth_rates() for log in logs), strict=True)
    return LinearCalibration.fit(np.concatenate(gyro), np.concatenate(truth))


def with_one_bias(logs: Sequence[AlignedLog]) -> list[AlignedLog]:
    """Gives logs of different days the same bias, so that training cannot blame the change on the gains.

    Each log's own bias is found as `denoise` will find it, without the reference.

    Args:
        logs: from `read` or `align`.

    Returns:
        The logs, with a constant taken from each one's gyroscope. Their mean bias stays.

    Raises:
        InputError: if the logs last under 10 s in all, or only some have an accelerometer.

    Example:
        >>> logs = dz.calibration.with_one_bias([monday, friday])
    """
    logs = checked_logs(logs)
    linear, biases = linear_calibration(logs), []
    for log in logs:
        before = linear(log.imu[:, :3])
        after = np.c_[before, log.imu[:, 3:]]
        remove_remaining_bias(log.imu, after, SAMPLE_RATE, 1)
        biases.append(np.mean(before - after[:, :3], axis=0) @ np.linalg.inv(linear.matrix))
    changes = np.pad(biases - np.mean(biases, axis=0), [(0, 0), (0, logs[0].imu.shape[1] - 3)])
    return [
        replace(log, imu=log.imu - change.astype(np.float32))
        for log, change in zip(logs, changes, strict=True)
    ]


def identity(channels: int) -> "keras.Model":
    """Builds a compiled model like `gyro_euroc` whose weights change nothing, with a card of its own."""
    from ..models.gyro_calibrator import CONTEXT, GyroCalibrator
    from ..training.defaults import compile_for_fine_tuning

    model = GyroCalibrator(channels, name="gyro_calibrator")
    takes = " Takes its x, y and z, then the accelerometer's, which come back as they were." * (channels > 3)
    model.card = replace(
        CARD,
        name="the identity",
        description=f"Calibrates and cleans one gyroscope, and no other.{takes}",
        training_data="none",
        removes_drift=True,
        channels=channels,
        context=CONTEXT,
        contexts_per_window=4,  # longer windows of so long a context would take 250 MB each
    )
    compile_for_fine_tuning(model)
    return model


def start(logs: AlignedLog | Sequence[AlignedLog]) -> "keras.Model":
    """Builds a calibration model for a new sensor, with no weights from any other. It loads TensorFlow.

    Args:
        logs: from `read` or `align`.

    Returns:
        A compiled Keras model that applies the least-squares matrix and bias of the logs.

    Raises:
        InputError: if the logs last under 10 s in all, or only some have an accelerometer.

    Example:
        >>> dz.calibration.start(logs).fit(dz.datasets.attitudes(logs), shuffle=False)
    """
    logs = checked_logs(logs)
    model, linear = identity(logs[0].imu.shape[1]), linear_calibration(logs)
    model.set_linear(linear.matrix, linear.offset)
    return model


def corrected(log: AlignedLog, preset: "PresetName | keras.Model") -> NDArray[Any]:
    """Returns the rate that a preset or a model gives for a log, (samples, 3) in rad/s."""
    if not callable(preset):
        return denoise(log.for_card(find_preset(preset).card).imu, preset, SAMPLE_RATE)[:, :3]
    from ..models.gyro_calibrator import GyroCalibrator

    if not isinstance(preset, GyroCalibrator):
        raise InputError(
            "Only a calibration is scored as a model. Save this one with dz.export.preset first."
        )
    card = preset.card or CARD
    reading = log.for_card(card).imu
    rate = np.array(preset(reading[None]))[0]
    if card.removes_drift:
        remove_remaining_bias(reading, rate, SAMPLE_RATE, 1)
    return rate[:, :3]


def attitude_error(
    logs: AlignedLog | Sequence[AlignedLog], preset: "PresetName | keras.Model | None" = None
) -> float:
    """Measures how far the integrated rate strays from the reference, starting from the true attitude.

    Args:
        logs: from `read` or `align`.
        preset: a gyro preset, or a model from `start`, that corrects the rate. None scores the raw log.

    Returns:
        The RMS angle in degrees, averaged over the logs.

    Raises:
        InputError: if the preset is not for a gyroscope, or needs an accelerometer that the logs lack.

    Example:
        >>> before, after = dz.calibration.attitude_error(log), dz.calibration.attitude_error(log, model)
    """
    listed = [logs] if isinstance(logs, AlignedLog) else logs
    return float(
        np.mean([log.error_deg(log.imu if preset is None else corrected(log, preset)) for log in listed])
    )
