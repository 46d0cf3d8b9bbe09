"""The recipe of `chirp`."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from numpy.typing import NDArray

from denoisezoo.datasets.pipelines.chirp_batches import chirp_batch
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.datasets.simulators.chirp import simulate_chirps
from denoisezoo.models.chirp_pursuit import ALIGNMENT, chirp_pursuit, with_drafts
from denoisezoo.models.layers.chirplets import HOP
from denoisezoo.models.layers.frames import Tensor
from denoisezoo.models.layers.gabor import as_channels
from denoisezoo.scoring import snr_db
from denoisezoo.training.soap import Soap

from .checkpoints import fit_resumably
from .protocols.chirp_scores import score
from .recipe import Recipe, Trained, Workspace

STEPS, WARM_UP_STEPS = 8200, 60
# The learning rate holds, then cools to zero, then starts again lower for a polish on crowded signals.
COOLING_FROM, POLISH_FROM = 3200 / STEPS, 7200 / STEPS
PEAK_RATE, POLISH_RATE, CROWDED_FRACTION = 3e-3, 6e-4, 0.5
# Before the cooling, and from then on. The first teaches what noise looks like, but rewards silence so highly
# that faint signals go with it. The second brings them back.
NOISE_FLOORS = (0.004, 0.06)
LOSS_WEIGHTS = (1.0, 0.15, 0.25)  # of the output, and of the two passes' drafts
VALIDATION_SEEDS = range(1_000_000, 1_000_016)


class _Rates(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, steps: int) -> None:
        self.steps = steps

    def __call__(self, step: Tensor) -> Tensor:
        done = ops.cast(step, "float32")
        fraction, rise = done / self.steps, ops.minimum((done + 1) / WARM_UP_STEPS, 1.0)
        main = PEAK_RATE * ops.minimum(rise, (POLISH_FROM - fraction) / (POLISH_FROM - COOLING_FROM))
        return ops.where(fraction < POLISH_FROM, main, POLISH_RATE * (1 - fraction) / (1 - POLISH_FROM))

    def get_config(self) -> dict[str, int]:
        return {"steps": self.steps}


def _error_db(clean: Tensor, estimate: Tensor) -> Tensor:
    """Each signal's error above the level that `chirp_batch` makes negligible."""
    return 10 * ops.log10(2 * ops.mean(ops.square(estimate - clean), axis=(1, 2)) + 1)


def _draft_error_db(clean: Tensor, draft: Tensor) -> Tensor:
    """The same for a pass's estimate, which need not be better than 22 dB.

    Without this loss the last pass does nearly all the work, and the first learns nothing.
    """
    error = draft[:, HOP : HOP + ops.shape(clean)[1]] - clean
    return 10 * ops.log10(2 * ops.mean(ops.square(error) + 0.006 * ops.square(clean), axis=(1, 2)) + 1)


def _validation() -> Callable[[keras.Model], dict[str, float]]:
    held_out = [
        simulate_chirps(1024, seed, is_real=True, components=4 + index % 5, noise="white")
        for index, seed in enumerate(VALIDATION_SEEDS)
    ]
    clean = np.stack([chirps.clean for chirps in held_out])

    def output_db(model: keras.Model, input_db: float) -> float:
        noisy = as_channels(np.stack([chirps.noisy(input_db) for chirps in held_out]))
        return float(snr_db(clean, np.asarray(model(noisy)[0])[..., 0], axis=1).mean())

    return lambda model: {f"validation_at_{db}_db": output_db(model, db) for db in (-5, 0, 10, 20)}


def train(space: Workspace, seed: int, steps: int) -> Trained:
    model = chirp_pursuit(name="chirp")
    trainer, optimizer = with_drafts(model), Soap(_Rates(steps), weight_decay=0.04, global_clipnorm=10)
    losses = (_error_db, _draft_error_db, _draft_error_db)
    trainer.compile(optimizer, losses, loss_weights=LOSS_WEIGHTS, jit_compile=False)

    def batch(step: int) -> NDArray[np.float32]:
        is_cooling, is_polish = (step >= round(steps * fraction) for fraction in (COOLING_FROM, POLISH_FROM))
        return chirp_batch(seed, step, NOISE_FLOORS[is_cooling], CROWDED_FRACTION * is_polish)

    def batches_from(step: int) -> tf.data.Dataset:
        pairs = stepwise(batch, step, channels=2)
        return pairs.map(lambda noisy, clean: (noisy, (clean,) * len(losses)))

    return model, fit_resumably(trainer, batches_from, steps, space.work / model.name, 400, _validation())


RECIPES = {
    "chirp": Recipe(
        card={
            "kind": "chirp",
            "sample_rate": 1000,  # nominal: chirps are never resampled
            "alignment": ALIGNMENT,
            "contexts_per_window": 6,
            "description": "Real or complex chirps, up to eight, in white, coloured or band-limited noise",
            "training_data": "The project's simulator: sums of chirps at -11 dB and up, and noise alone.",
            "licence": "Apache-2.0",
        },
        seed=1,
        steps=STEPS,
        train=train,
        score=score,
    ),
}
