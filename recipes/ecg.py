"""The `ecg` preset."""

import keras

from denoisezoo.models.ecg_unet import ecg_unet
from denoisezoo.recipes.ecg_scores import score
from denoisezoo.recipes.ecg_training import CARD, SAMPLE_RATE, train_on_mixtures
from denoisezoo.recipes.recipe import Recipe, Workspace
from denoisezoo.training.qrs_loss import qrs_envelope_loss

# The odd lengths teach the ends of recordings, and the short ones short recordings.
SHAPES = [*[(16, 4096)] * 8, (16, 3400), *[(16, 4096)] * 8, (24, 1500), (16, 3900), (32, 500)]
STEPS, MOTION_STEPS = 37_500, 3500  # in all, and of the last stage


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    """A long stage on all noises, then a short one for heavy motion and for good recordings."""
    last = steps * MOTION_STEPS // STEPS
    model, seconds = train_on_mixtures(
        ecg_unet(SAMPLE_RATE, name="ecg"), SHAPES, 2.5e-3, space, seed, steps - last
    )
    if last:
        loss = qrs_envelope_loss(SAMPLE_RATE, weight=0.5)
        shares = {"heavy_motion": 0.27, "faint_hum": 0.25}
        seconds += train_on_mixtures(model, SHAPES, 5e-4, space, seed + 1, last, loss, **shares)[1]
    return model, seconds


RECIPE = Recipe(
    card=CARD
    | {"description": "Removes wander, electrode motion, muscle and white noise and hum from any lead."},
    seed=1,
    steps=STEPS,
    train=train,
    score=score,
)
