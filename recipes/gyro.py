"""The recipes of `gyro` and `gyro_live`."""

from collections.abc import Callable, Sequence
from functools import partial

import keras
import numpy as np

from denoisezoo.datasets.pipelines.gyro_mixing import GyroMixer, at_speed
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.datasets.simulators.gyro import Array
from denoisezoo.datasets.tum_vi import SAMPLE_RATE, TRAIN
from denoisezoo.models.gyro_live_filters import CONTEXT as LIVE_CONTEXT
from denoisezoo.models.gyro_live_filters import FRAME, gyro_live_filters
from denoisezoo.models.gyro_masks import ALIGNMENT, CONTEXT, gyro_masks
from denoisezoo.training.gyro_loss import gyro_error_db
from denoisezoo.training.soap import annealed_soap

from .checkpoints import fit_resumably
from .protocols.gyro_shaken import SPEEDS, motion, score, snr_table
from .recipe import Recipe, Trained, Workspace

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
    **fractions: float,
) -> Trained:
    """`shapes` are the (windows, samples) of the batches, in a cycle. `fractions` are `GyroMixer`'s."""
    first, *others = motion(TRAIN, space)
    mixer = GyroMixer([first[:-VALIDATION_SAMPLES], *others], SAMPLE_RATE, **fractions)
    model.compile(annealed_soap(peak_rate, steps, weight_decay=0.01), gyro_error_db, jit_compile=False)
    batches_from = partial(stepwise, lambda step: mixer.batch(shapes[step % len(shapes)], seed, step))
    return model, fit_resumably(
        model, batches_from, steps, space.work / model.name, 1000, _validation(first[-VALIDATION_SAMPLES:])
    )


# A short recording is mostly its own mirror images, so the model has to meet some.
SHAPES = [*[(16, 1536)] * 11, (32, 300), *[(16, 1536)] * 11, (32, 100)]
STEPS, AIRFRAME_STEPS = 13_000, 4000  # in all, and of the last stage


def train_gyro(space: Workspace, seed: int, steps: int) -> Trained:
    last = steps * AIRFRAME_STEPS // STEPS
    model, seconds = train_on_mixtures(gyro_masks(name="gyro"), SHAPES, 3e-3, space, seed, steps - last)
    if last:
        seconds += train_on_mixtures(model, SHAPES, 1.5e-3, space, seed + 1, last, airframes=0.25)[1]
    return model, seconds


def train_gyro_live(space: Workspace, seed: int, steps: int) -> Trained:
    return train_on_mixtures(
        gyro_live_filters(name="gyro_live"), [(24, 1024)], 8e-3, space, seed, steps, everyday=0.4
    )


RECIPES = {
    "gyro": Recipe(
        card=CARD
        | {
            "description": "Removes white noise and vibration from any gyroscope, and keeps the mean rate.",
            "alignment": ALIGNMENT,
            "context": CONTEXT,
            "keeps_mean": True,
        },
        seed=1,
        steps=STEPS,
        train=train_gyro,
        score=score,
    ),
    "gyro_live": Recipe(
        card=CARD
        | {
            "description": "Cleans any gyroscope as its samples arrive, 25 ms late. Fits a microcontroller.",
            "alignment": FRAME,
            "context": LIVE_CONTEXT,
        },
        seed=1,
        steps=6500,
        train=train_gyro_live,
        score=score,
    ),
}
