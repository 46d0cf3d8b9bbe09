"""The `gyro` preset."""

import keras

from denoisezoo.models.gyro_masks import ALIGNMENT, CONTEXT, gyro_masks

from .gyro_training import CARD, train_on_mixtures
from .protocols.gyro_shaken import score
from .recipe import Recipe, Workspace

# A short recording is mostly its own mirror images, so the model has to meet some.
SHAPES = [*[(16, 1536)] * 11, (32, 300), *[(16, 1536)] * 11, (32, 100)]
STEPS, AIRFRAME_STEPS = 13_000, 4000  # in all, and of the last stage


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    last = steps * AIRFRAME_STEPS // STEPS
    model, seconds = train_on_mixtures(gyro_masks(name="gyro"), SHAPES, 3e-3, space, seed, steps - last)
    if last:
        seconds += train_on_mixtures(model, SHAPES, 1.5e-3, space, seed + 1, last, airframes=0.25)[1]
    return model, seconds


RECIPE = Recipe(
    card=CARD
    | {
        "description": "Removes white noise and vibration from any gyroscope, and keeps the mean rate.",
        "alignment": ALIGNMENT,
        "context": CONTEXT,
        "keeps_mean": True,
    },
    seed=1,
    steps=STEPS,
    train=train,
    score=score,
)
