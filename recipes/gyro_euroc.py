"""The recipe of `gyro_euroc`."""

from collections.abc import Sequence
from pathlib import Path

import keras

from denoisezoo.calibration import reference_logs as calibration
from denoisezoo.calibration.alignment import AlignedLog
from denoisezoo.datasets import euroc
from denoisezoo.datasets.pipelines.attitude_batches import attitudes
from denoisezoo.training.defaults import compile_calibrator

from .checkpoints import fit_resumably
from .protocols import gyro_attitude
from .recipe import Recipe, Trained, Workspace

EUROC_TRAIN = tuple(name for name in euroc.SEQUENCES if name not in euroc.TEST)


def fit_calibrator(logs: Sequence[AlignedLog], folder: Path, seed: int, steps: int) -> Trained:
    keras.utils.set_random_seed(seed)
    model = calibration.start(logs)
    compile_calibrator(model, steps, 2e-2)
    # A shuffled pipeline gives another order each time that it is read, so each reading gets a new one.
    return model, fit_resumably(
        model, lambda step: attitudes(logs, seed=seed).repeat().skip(step), steps, folder
    )


def train_gyro_euroc(space: Workspace, seed: int, steps: int) -> Trained:
    logs = [gyro_attitude.flights(space)[name] for name in EUROC_TRAIN]
    return fit_calibrator(logs, space.work / "gyro_euroc", seed, steps)


RECIPES = {
    "gyro_euroc": Recipe(
        card={
            "kind": "gyro",
            "sample_rate": euroc.SAMPLE_RATE,
            "rate_range": (100, 1000),
            "description": (
                "Calibrates and cleans the gyroscope of EuRoC's sensor, and no other. Takes its x, y and z, "
                "then the accelerometer's, which come back as they were. Non-commercial use only."
            ),
            "training_data": f"EuRoC MAV (Burri et al., 2016): {', '.join(EUROC_TRAIN)}",
            "licence": "Non-commercial use only, as the EuRoC data",
        },
        seed=0,
        steps=600,
        train=train_gyro_euroc,
        score=gyro_attitude.score,
    ),
}
