"""The `ecg` preset."""

import keras

from denoisezoo.models.ecg_unet import ecg_unet
from denoisezoo.recipes.ecg_scores import score
from denoisezoo.recipes.ecg_training import CARD, SAMPLE_RATE, train_on_mixtures
from denoisezoo.recipes.recipe import Recipe, Workspace

# The odd lengths teach the ends of recordings, and the short ones short recordings.
SHAPES = [*[(16, 4096)] * 8, (16, 3400), *[(16, 4096)] * 8, (24, 1500), (16, 3900), (32, 500)]


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    return train_on_mixtures(ecg_unet(SAMPLE_RATE, name="ecg"), SHAPES, 2.5e-3, space, seed, steps)


RECIPE = Recipe(
    card=CARD
    | {"description": "Removes wander, electrode motion, muscle and white noise and hum from any lead."},
    seed=1,
    steps=34_000,
    train=train,
    score=score,
)
