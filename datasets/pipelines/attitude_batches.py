"""Gyroscope logs and their attitudes as batches for `model.fit`."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from denoisezoo.calibration.alignment import SAMPLE_RATE, AlignedLog, checked_logs
from denoisezoo.training.increment_loss import TARGET_COLUMNS

LONGEST_WINDOW = 1 << 15  # so that a rest is in reach of as many samples as when the log is denoised
FEWEST_BATCHES = 20
LEAST_FRACTION_OF_MOTION = 0.05


def _simulated_motion(logs: Sequence[AlignedLog]) -> list[NDArray[np.float64]]:
    """Simulates rotation about any axis that the logs leave idle, as a wheeled robot's leave two.

    It goes into the input and the target alike. Otherwise the best filter for that axis would give zero.
    """
    rates = np.concatenate([log.smooth_rates()[1] for log in logs])
    powers, axes = np.linalg.eigh(np.cov(rates.T))
    idle = axes[:, powers < LEAST_FRACTION_OF_MOTION**2 * powers[-1]].T
    rng, motions = np.random.default_rng(0), []
    for log in logs:
        knots = np.arange(0, len(log) + SAMPLE_RATE, SAMPLE_RATE // 10)
        waves = [np.interp(np.arange(len(log)), knots, rng.normal(0, 0.3, len(knots))) for _ in idle]
        speed = np.linalg.norm(log.true_rate(), axis=1, keepdims=True)
        motions.append(speed * (np.reshape(waves, (len(idle), len(log))).T @ idle))
    return motions


def attitudes(logs: AlignedLog | Sequence[AlignedLog], *, seed: int = 0) -> tf.data.Dataset:
    """Cuts gyroscope logs with attitude references into batches for a model from `calibration.start`.

    Args:
        logs: one or more, from `calibration.align` or `calibration.read`.
        seed: draws the windows' order.

    Returns:
        A dataset of at least 20 (log, target) batches, each one window of up to 164 s. The log is
        (1, samples, 3 or 6) in rad/s and m/s², and `increment_loss` describes the target.

    Raises:
        InputError: if `logs` are not aligned logs with the same channels.

    Example:
        >>> dz.calibration.start(logs).fit(dz.datasets.attitudes(logs), epochs=10)
    """
    logs = checked_logs(logs)
    tables, windows, offset = [], [], 0
    for log, extra in zip(logs, _simulated_motion(logs), strict=True):
        quaternions = log.attitude.as_quat(scalar_first=True)
        table = np.c_[
            log.imu[:, :3] + extra, log.imu[:, 3:], log.true_rate() + extra, quaternions, log.stretch
        ]
        tables.append(table.astype(np.float32))
        size = min(len(log), LONGEST_WINDOW)
        for start in np.linspace(0, len(log) - size, 1 + round(2 * (len(log) / size - 1))).astype(int):
            if log.stretch[start : start + size].any():
                windows.append((offset + start, offset + start + size))
        offset += len(log)
    joined, columns = tf.constant(np.concatenate(tables)), tables[0].shape[1]

    def cut(window: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        rows = tf.ensure_shape(joined[None, window[0] : window[1]], (1, None, columns))
        return rows[..., :-TARGET_COLUMNS], rows[..., -TARGET_COLUMNS:]

    shuffled = tf.data.Dataset.from_tensor_slices(np.array(windows)).shuffle(len(windows), seed)
    return shuffled.repeat(math.ceil(FEWEST_BATCHES / len(windows))).map(cut)
