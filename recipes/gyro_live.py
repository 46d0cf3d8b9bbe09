"""The `gyro_live` preset."""

import keras

from denoisezoo.models.gyro_live_filters import CONTEXT, FRAME, gyro_live_filters

from .gyro_training import CARD, train_on_mixtures
from .protocols.gyro_shaken import score
from .recipe import Recipe, Workspace


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    return train_on_mixtures(
        gyro_live_filters(name="gyro_live"), [(24, 1024)], 8e-3, space, seed, steps, everyday=0.4
    )


RECIPE = Recipe(
    card=CARD
    | {
        "description": "Cleans any gyroscope as its samples arrive, 25 ms late. Fits a microcontroller.",
        "alignment": FRAME,
        "context": CONTEXT,
    },
    seed=1,
    steps=6500,
    train=train,
    score=score,
)
