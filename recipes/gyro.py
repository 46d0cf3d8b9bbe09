"""The `gyro` preset."""

import keras

from denoisezoo.models.gyro_masks import ALIGNMENT, CONTEXT, gyro_masks
from denoisezoo.recipes.gyro_shaken import score
from denoisezoo.recipes.gyro_training import CARD, train_on_mixtures
from denoisezoo.recipes.recipe import Recipe, Workspace

# A short recording is mostly its own mirror images, so the model has to meet some.
SHAPES = [*[(16, 1536)] * 11, (32, 300), *[(16, 1536)] * 11, (32, 100)]


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    return train_on_mixtures(gyro_masks(name="gyro"), SHAPES, 3e-3, space, seed, steps)


RECIPE = Recipe(
    card=CARD
    | {
        "description": "Removes white noise and vibration from any gyroscope, and keeps the mean rate.",
        "alignment": ALIGNMENT,
        "context": CONTEXT,
        "keeps_mean": True,
    },
    seed=1,
    steps=9000,
    train=train,
    score=score,
)
