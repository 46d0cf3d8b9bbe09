"""The `gyro_euroc` preset, and the Attitude protocol that scores it."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from denoisezoo.calibration import reference_logs as calibration
from denoisezoo.calibration.alignment import SAMPLE_RATE, AlignedLog
from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.classical.linear_calibration import LinearCalibration
from denoisezoo.datasets import euroc
from denoisezoo.datasets.pipelines.attitude_batches import attitudes
from denoisezoo.scoring import snr_db

from .checkpoints import fit_resumably
from .protocols.adversarial_tasks import euroc_task
from .recipe import Recipe, Workspace

TRAIN = tuple(name for name in euroc.SEQUENCES if name not in euroc.TEST)
PEAK_RATE = 2e-2


@cache
def flights(space: Workspace) -> dict[str, AlignedLog]:
    """The ground truth is on the IMU's clock and axes, so the protocol aligns nothing."""
    return {
        example["sequence"].decode(): AlignedLog(
            np.c_[example["gyro"], example["accelerometer"]],
            Rotation.from_quat(example["attitude"], scalar_first=True),
            np.ones(len(example["gyro"]), int),
        )
        for example in euroc.Euroc(source=space.data, data_dir=space.prepared).examples("all")
    }


def fit(logs: Sequence[AlignedLog], folder: Path, seed: int, steps: int) -> tuple[keras.Model, float]:
    model, batches = calibration.start(logs), attitudes(logs, seed=seed).repeat()
    model.compile_for_steps(steps, PEAK_RATE)
    return model, fit_resumably(model, batches.skip, steps, folder)


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    folder = space.work / f"gyro_euroc-seed{seed}-{steps}steps"
    return fit([flights(space)[name] for name in TRAIN], folder, seed, steps)


def score(preset: Preset, space: Workspace) -> Scores:
    """Attitude error and SNR: the mean over the test sequences, and each one's own error."""
    task, logs = euroc_task(space), flights(space)
    fixed, linear_filter = (
        LinearCalibration.fit(*map(np.concatenate, zip(*task.train, strict=True))),
        task.least_squares(),
    )
    methods: dict[str, Callable[[AlignedLog], NDArray[Any]]] = {
        preset.card.name: lambda log: calibration.corrected(log, preset.folder),
        "input": lambda log: log.imu[:, :3],
        "linear_calibration": lambda log: fixed(log.imu[:, :3]),
        "least_squares": lambda log: linear_filter(log.imu[:, :3]),
        "true_mean_bias": lambda log: log.imu[:, :3] - np.mean(log.imu[:, :3] - log.true_rate(), axis=0),
    }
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


RECIPE = Recipe(
    card={
        "kind": "gyro",
        "sample_rate": SAMPLE_RATE,
        "rate_range": (100, 1000),
        "description": (
            "Calibrates and cleans the gyroscope of EuRoC's sensor, and no other. Takes its x, y and z, then "
            "the accelerometer's, which come back as they were. Non-commercial use only."
        ),
        "training_data": f"EuRoC MAV (Burri et al., 2016): {', '.join(TRAIN)}",
        "licence": "Non-commercial use only, as the EuRoC data",
    },
    seed=0,
    steps=600,
    train=train,
    score=score,
)
