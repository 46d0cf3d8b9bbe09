"""The Attitude protocol: the error of integrating EuRoC's corrected gyroscope, beside linear calibrations."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from denoisezoo.calibration import reference_logs as calibration
from denoisezoo.calibration.alignment import AlignedLog
from denoisezoo.calibration.drift.removal import estimate_drift
from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.classical.linear_calibration import LinearCalibration
from denoisezoo.datasets import euroc
from denoisezoo.runtime.graph import preset_graph
from denoisezoo.scoring import snr_db

from ..recipe import Workspace
from .adversarial_tasks import euroc_task


@cache
def flights(space: Workspace) -> dict[str, AlignedLog]:
    """The ground truth is on the IMU's clock and axes, so the protocol aligns nothing."""
    return {
        example["sequence"].decode(): AlignedLog(
            np.c_[example["gyro"], example["accelerometer"]],
            Rotation.from_quat(example["attitude"], scalar_first=True),
            np.ones(len(example["gyro"]), int),
        )
        for example in space.examples(euroc.Euroc, "all")
    }


def score(preset: Preset, space: Workspace) -> Scores:
    """Attitude error and SNR: the mean over the test sequences, and each one's own error."""
    task, logs = euroc_task(space), flights(space)
    fixed, linear_filter = (
        LinearCalibration.fit(*map(np.concatenate, zip(*task.train, strict=True))),
        task.least_squares(),
    )
    methods: dict[str, Callable[[AlignedLog], NDArray[Any]]] = {
        preset.card.name: lambda log: calibration.corrected(log, preset.folder),
        "remove_drift": lambda log: estimate_drift(log.imu, euroc.SAMPLE_RATE).corrected[:, :3],
        "input": lambda log: log.imu[:, :3],
        "linear_calibration": lambda log: fixed(log.imu[:, :3]),
        "least_squares": lambda log: linear_filter(log.imu[:, :3]),
        "true_mean_bias": lambda log: log.imu[:, :3] - np.mean(log.imu[:, :3] - log.true_rate(), axis=0),
    }
    if preset.card.removes_drift:  # what its exports compute
        methods["model_alone"] = lambda log: preset_graph(preset)(log.for_card(preset.card).imu)[:, :3]
    scores = {}
    for method, correct in methods.items():
        rates = {name: correct(logs[name]) for name in task.test}
        errors = {f"attitude_deg_{name}": logs[name].error_deg(rate) for name, rate in rates.items()}
        snrs = [snr_db(task.test[name][0][1], rate) for name, rate in rates.items()]
        scores[method] = {
            "attitude_deg": float(np.mean(list(errors.values()))),
            "snr_db": float(np.mean(snrs)),
        } | errors
    return scores
