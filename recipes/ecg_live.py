"""The `ecg_live` preset."""

import keras

from denoisezoo.models.ecg_live_unet import ecg_live_unet

from .ecg_training import CARD, SAMPLE_RATE, Stage, train_in_stages
from .protocols.ecg_scores import score
from .recipe import Recipe, Workspace

STAGES = [
    Stage(18_000, 3e-3),
    Stage(10_000, 1.5e-3, mixing={"recorded_only": 0.4}, hearts=(0.42, 0.43, 0.15)),
]


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    return train_in_stages(
        ecg_live_unet(SAMPLE_RATE, name="ecg_live"), [(12, 4096)], STAGES, space, seed, steps
    )


RECIPE = Recipe(
    card=CARD
    | {"description": "Cleans a lead as it arrives, under half a second late. Fits a microcontroller."},
    seed=1,
    steps=sum(stage.steps for stage in STAGES),
    train=train,
    score=score,
)
