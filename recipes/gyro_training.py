"""The training that `gyro` and `gyro_live` share."""

from collections.abc import Callable, Sequence
from functools import partial

import keras
import numpy as np

from denoisezoo.datasets.pipelines.gyro_mixing import GyroMixer, at_speed
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.datasets.simulators.gyro import Array
from denoisezoo.datasets.tum_vi import SAMPLE_RATE, TRAIN
from denoisezoo.training.gyro_loss import gyro_error_db
from denoisezoo.training.soap import annealed_soap

from .checkpoints import fit_resumably
from .protocols.gyro_shaken import SPEEDS, motion, snr_table
from .recipe import Workspace

VALIDATION_SAMPLES, VALIDATION_SEED = 7000, 6_000_000  # the end of room 1
CARD = {
    "kind": "gyro",
    "sample_rate": SAMPLE_RATE,
    "training_data": "Rooms 1 to 3 of the TUM VI dataset (Schubert et al., 2018, CC BY 4.0), and the "
    "project's simulator.",
    "licence": "Apache-2.0",
}


def _validation(held_out: Array) -> Callable[[keras.Model], dict[str, float]]:
    def validate(model: keras.Model) -> dict[str, float]:
        def method(noisy: Array) -> Array:
            return model.predict_on_batch(noisy.T[..., None].astype(np.float32))[..., 0].T

        tables = {
            speed: snr_table(at_speed(held_out, speed), [method], VALIDATION_SEED, 2) for speed in SPEEDS
        }
        return {f"validation_speed_{speed}_db": table.mean() for speed, table in tables.items()}

    return validate


def train_on_mixtures(
    model: keras.Model,
    shapes: Sequence[tuple[int, int]],
    peak_rate: float,
    space: Workspace,
    seed: int,
    steps: int,
    **shares: float,
) -> tuple[keras.Model, float]:
    """`shapes` are the (windows, samples) of the batches, in a cycle. `shares` are `GyroMixer`'s."""
    first, *others = motion(TRAIN, space)
    mixer = GyroMixer([first[:-VALIDATION_SAMPLES], *others], SAMPLE_RATE, **shares)
    model.compile(annealed_soap(peak_rate, steps, weight_decay=0.01), gyro_error_db, jit_compile=False)
    batches_from = partial(stepwise, lambda step: mixer.batch(shapes[step % len(shapes)], seed, step))
    folder = space.work / f"{model.name}-seed{seed}-{steps}steps"
    return model, fit_resumably(
        model, batches_from, steps, folder, 1000, _validation(first[-VALIDATION_SAMPLES:])
    )
