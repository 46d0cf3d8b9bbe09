"""The `ecg` preset."""

import keras

from denoisezoo.models.ecg_unet import ecg_unet

from .ecg_training import CARD, SAMPLE_RATE, Stage, train_in_stages
from .protocols.ecg_scores import score
from .recipe import Recipe, Workspace

# The odd lengths teach the ends of recordings, and the short ones short recordings.
SHAPES = [*[(16, 4096)] * 8, (16, 3400), *[(16, 4096)] * 8, (24, 1500), (16, 3900), (32, 500)]
STAGES = [
    Stage(34_000, 2.5e-3),
    Stage(3500, 5e-4, envelope_weight=0.5, mixing={"heavy_motion": 0.27, "faint_hum": 0.25}),
    Stage(
        18_000,
        1.3e-3,
        envelope_weight=0.35,
        mixing={"heavy_motion": 0.2, "recorded_only": 0.55, "faint_hum": 0.2},
        hearts=(0.42, 0.43, 0.15),
    ),
]


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    return train_in_stages(ecg_unet(SAMPLE_RATE, name="ecg"), SHAPES, STAGES, space, seed, steps)


RECIPE = Recipe(
    card=CARD
    | {"description": "Removes wander, electrode motion, muscle and white noise and hum from any lead."},
    seed=1,
    steps=sum(stage.steps for stage in STAGES),
    train=train,
    score=score,
)
