"""The recipes of `gyro` and `gyro_live`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
import soxr

from denoisezoo.card import KEPT_IN_IMPACTS
from denoisezoo.datasets.broad import Broad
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
VIBRATED_TRIAL = b"26"  # of BROAD. A phone shakes its sensor, so it cannot stand for clean motion
CARD = {
    "kind": "gyro",
    "sample_rate": SAMPLE_RATE,
    "above_band": KEPT_IN_IMPACTS,
    "training_data": "Rooms 1 to 3 of the TUM VI dataset (Schubert et al., 2018, CC BY 4.0), trials 02, "
    "05, 07, 10 and 24 of BROAD (Laidig et al., 2021, CC BY 4.0), and the project's simulator.",
    "licence": "Apache-2.0",
}


def _broad(split: str, count: int, space: Workspace) -> list[Array]:
    """Reads the trials at the models' rate, without the long rests at their ends."""
    motions = []
    for trial in space.examples(Broad, split, count):
        if not trial["trial"].startswith(VIBRATED_TRIAL):
            first, last = np.flatnonzero(trial["moving"])[[0, -1]]
            motions.append(soxr.resample(trial["gyro"][first:last], trial["sample_rate"], SAMPLE_RATE))
    return motions


def _validation(motions: dict[str, Array]) -> Callable[[keras.Model], dict[str, float]]:
    def validate(model: keras.Model) -> dict[str, float]:
        def method(noisy: Array) -> Array:
            return model.predict_on_batch(noisy.T[..., None].astype(np.float32))[..., 0].T

        return {
            f"validation_{name}_db": snr_table(held_out, [method], VALIDATION_SEED, 2).mean()
            for name, held_out in motions.items()
        }

    return validate


def train_on_mixtures(
    model: keras.Model,
    shapes: Sequence[tuple[int, int]],
    peak_rate: float,
    space: Workspace,
    seed: int,
    steps: int,
    **mixing: Any,
) -> Trained:
    """`shapes` are the (windows, samples) of the batches, in a cycle. `mixing` goes to `GyroMixer`."""
    first, *others = motion(TRAIN, space)
    rooms, held_out = [first[:-VALIDATION_SAMPLES], *others], first[-VALIDATION_SAMPLES:]
    mixer = GyroMixer([rooms, _broad("train", 6, space)], SAMPLE_RATE, **mixing)
    validation = {f"speed_{speed}": at_speed(held_out, speed) for speed in SPEEDS}
    validation["broad"] = np.hstack([trial[:VALIDATION_SAMPLES] for trial in _broad("validation", 2, space)])
    model.compile(annealed_soap(peak_rate, steps, weight_decay=0.01), gyro_error_db, jit_compile=False)
    batches_from = partial(stepwise, lambda step: mixer.batch(shapes[step % len(shapes)], seed, step))
    return model, fit_resumably(
        model, batches_from, steps, space.work / model.name, 2000, _validation(validation)
    )


# A short recording is mostly its own mirror images, so the model has to meet some.
SHAPES = [*[(16, 1536)] * 11, (32, 300), *[(16, 1536)] * 11, (32, 100)]


def train_gyro(space: Workspace, seed: int, steps: int) -> Trained:
    model = gyro_masks(name="gyro")
    return train_on_mixtures(
        model, SHAPES, 3e-3, space, seed, steps, everyday=0.2, airframes=0.2, slower=0.22
    )


def train_gyro_live(space: Workspace, seed: int, steps: int) -> Trained:
    model = gyro_live_filters(name="gyro_live")
    mixing = {"everyday": 0.42, "airframes": 0.14, "slower": 0.22, "is_live": True}
    return train_on_mixtures(model, [(24, 1024)], 8e-3, space, seed, steps, **mixing)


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
        steps=22_000,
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
        steps=8000,
        train=train_gyro_live,
        score=score,
    ),
}
