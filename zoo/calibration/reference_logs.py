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
from .motion_capture import read_attitude

if TYPE_CHECKING:
    import keras

File = str | os.PathLike[str]


def _read_log(path: File, sample_rate: float | None, unit: Unit, columns: Wanted | None) -> Recording:
    """With the accelerometer if the file has one."""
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
    """A log's file aligned with its reference's: one entry for each part between long gaps that matches.

    `sample_rate`, `unit` and `columns` are the log's, as for `dz.read`. `attitude_columns` are the
    quaternion's w, x, y and z, for a file in which they cannot be told.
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


def identity(channels: int) -> "keras.Model":
    """`gyro_euroc`'s architecture with none of its weights, compiled, and with a card of its own."""
    from ..models.gyro_calibrator import CONTEXT, GyroCalibrator

    model = GyroCalibrator(channels, name="gyro_calibrator")
    takes = " Takes its x, y and z, then the accelerometer's, which come back as they were." * (channels > 3)
    model.card = replace(
        CARD,
        name="the identity",
        description=f"Calibrates and cleans one gyroscope, and no other.{takes}",
        training_data="none",
        channels=channels,
        context=CONTEXT,
        contexts_per_window=4,  # longer windows of so long a context would take 250 MB each
    )
    model.compile_for_fine_tuning()
    return model


def start(logs: AlignedLog | Sequence[AlignedLog]) -> "keras.Model":
    """A model for `fit` on `dz.datasets.attitudes(logs)`, which owes nothing to any other sensor.

    It is the identity, moved by one step of least squares to the logs' own matrix and bias.
    """
    logs = checked_logs(logs)
    model, linear = identity(logs[0].imu.shape[1]), linear_calibration(logs)
    model.set_linear(linear.matrix, linear.offset)
    return model


def corrected(log: AlignedLog, preset: "PresetName | keras.Model") -> NDArray[Any]:
    """The rate that a preset or a model gives for a log, (samples, 3) in rad/s."""
    card = getattr(preset, "card", CARD) if callable(preset) else find_preset(preset).card
    imu = log.for_card(card).imu
    if not callable(preset):
        return denoise(imu, preset, SAMPLE_RATE)[:, :3]
    if not hasattr(preset, "set_linear"):
        raise InputError(
            "Only a calibration is scored as a model. Save this one with dz.export.preset first."
        )
    return np.asarray(preset(imu[None]))[0, :, :3]


def attitude_error(
    logs: AlignedLog | Sequence[AlignedLog], preset: "PresetName | keras.Model | None" = None
) -> float:
    """The RMS angle in degrees between the integrated rate and the reference, averaged over the logs.

    Integration starts from the first true attitude. Without a preset, the rate is the log's own.
    """
    listed = [logs] if isinstance(logs, AlignedLog) else logs
    return float(
        np.mean([log.error_deg(log.imu if preset is None else corrected(log, preset)) for log in listed])
    )
