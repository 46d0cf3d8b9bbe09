"""The recipe of `chirp`."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from numpy.typing import NDArray

from denoisezoo.datasets.pipelines.chirp_batches import SHAPES, SIGNAL_FLOOR, chirp_batch
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.datasets.simulators.chirp import simulate_chirps
from denoisezoo.models.chirp_pursuit import chirp_pursuit, with_drafts
from denoisezoo.models.layers.chirp_front_end import MARGIN
from denoisezoo.models.layers.chirplets import HOP
from denoisezoo.models.layers.frames import Tensor
from denoisezoo.models.layers.gabor import as_channels
from denoisezoo.scoring import snr_db
from denoisezoo.training.soap import Soap, warm_up_and_decay

from .checkpoints import fit_resumably
from .precision import fast_precision
from .protocols.chirp_scores import score
from .recipe import Recipe, Trained, Workspace

FIRST_STEPS, STEPS, WARM_UP_STEPS, PEAK_RATE = 8700, 11_100, 60, 2e-3
# Steps are counted as in a run of the full length. After a cosine decay, the rate starts twice more from a
# lower value, and falls along a line: (first step, last step, rate).
POLISHES = ((6000, 7500, 5e-4), (7500, FIRST_STEPS, 4e-4))
# From each step on, the fractions of the long and of the short signals that are crowded ones in white noise.
# They teach the network to follow ridges. Too many short ones make it worse in band-limited noise.
CROWDED_FROM = {0: (0.85, 0.85), 1200: (0.5, 0.5), 6000: (0.75, 0.75), 7500: (0.8, 0.1)}
SHORT = 512  # samples
LAST_RATE, PACKED_FRACTION = 5e-4, 0.2  # of the stage after `FIRST_STEPS`
ERASING_WEIGHT = 60.0  # in dB, for a clean signal that is wholly erased
LOSS_WEIGHTS = (1.0, 0.1, 0.15)  # of the output, and of the two passes' drafts
VALIDATION_SEEDS = range(1_000_000, 1_000_048)


class _Rates(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, steps: int) -> None:
        self.steps = steps

    def __call__(self, step: Tensor) -> Tensor:
        done = ops.cast(step, "float32") * (FIRST_STEPS / self.steps)
        main = warm_up_and_decay(
            PEAK_RATE, POLISHES[0][0], WARM_UP_STEPS, PEAK_RATE / 30, last_fraction=0.005
        )
        rate = main(done)
        for first, last, start in POLISHES:
            rate = ops.where(done < first, rate, start * (last - done) / (last - first))
        return rate

    def get_config(self) -> dict[str, int]:
        return {"steps": self.steps}


def _error_db(clean: Tensor, estimate: Tensor) -> Tensor:
    """Each signal's error above the level that `chirp_batch` makes negligible."""
    return 10 * ops.log10(2 * ops.mean(ops.square(estimate - clean), axis=(1, 2)) + 1)


def _error_and_erasure_db(clean: Tensor, estimate: Tensor) -> Tensor:
    """Also charges for a clean signal's lost fraction, since a logarithm gives up on what is mostly lost."""
    lost = 2 * SIGNAL_FLOOR * ops.mean(ops.square(estimate - clean), axis=(1, 2))
    return _error_db(clean, estimate) + ERASING_WEIGHT * lost


def _draft_error_db(clean: Tensor, draft: Tensor) -> Tensor:
    """The same for a pass's estimate, which need not be better than 22 dB.

    Without this loss the last pass does nearly all the work, and the first learns nothing.
    """
    error = draft[:, MARGIN : MARGIN + ops.shape(clean)[1]] - clean
    return 10 * ops.log10(2 * ops.mean(ops.square(error) + 0.006 * ops.square(clean), axis=(1, 2)) + 1)


def _validation() -> Callable[[keras.Model], dict[str, float]]:
    held_out = [
        simulate_chirps(1024, seed, is_real=True, components=3 + seed % 6, noise="white")
        for seed in VALIDATION_SEEDS
    ]
    clean = np.stack([chirps.clean for chirps in held_out])

    def output_db(model: keras.Model, input_db: float) -> float:
        noisy = as_channels(np.stack([chirps.noisy(input_db) for chirps in held_out]))
        return float(snr_db(clean, np.asarray(model(noisy)[0])[..., 0], axis=1).mean())

    return lambda model: {f"validation_at_{db}_db": output_db(model, db) for db in (-5, 0, 10, 20)}


def _fit(
    model: keras.Model,
    batch: Callable[[int], NDArray[np.float32]],
    output_loss: Callable[[Tensor, Tensor], Tensor],
    rates: keras.optimizers.schedules.LearningRateSchedule,
    steps: int,
    space: Workspace,
) -> float:
    # The limit is below every batch's norm. Without it, the noisy gradients of short signals drown the rest.
    trainer, optimizer = with_drafts(model), Soap(rates, weight_decay=0.04, global_clipnorm=1)
    losses = (output_loss, _draft_error_db, _draft_error_db)

    def batches_from(step: int) -> tf.data.Dataset:
        pairs = stepwise(batch, step, channels=2)
        return pairs.map(lambda noisy, clean: (noisy, (clean,) * len(losses)))

    with fast_precision(
        layer for layer in model.layers if not layer.name.startswith(("front_end", "back_end"))
    ):
        trainer.compile(optimizer, losses, loss_weights=LOSS_WEIGHTS, jit_compile=False)
        return fit_resumably(trainer, batches_from, steps, space.work / model.name, 500, _validation())


def _is_short(step: int) -> bool:
    return SHAPES[step % len(SHAPES)][2] <= SHORT


def _last_stage(model: keras.Model, space: Workspace, seed: int, steps: int) -> float:
    """Teaches the network to keep clean components that crowd a narrow band, which it takes for noise."""

    def batch(step: int) -> NDArray[np.float32]:
        return chirp_batch(seed, step, CROWDED_FROM[max(CROWDED_FROM)][_is_short(step)], PACKED_FRACTION)

    rates = warm_up_and_decay(LAST_RATE, steps, steps // 30, LAST_RATE / 30, last_fraction=0.005)
    return _fit(model, batch, _error_and_erasure_db, rates, steps, space)


def train(space: Workspace, seed: int, steps: int) -> Trained:
    model, first_steps = chirp_pursuit(name="chirp"), steps * FIRST_STEPS // STEPS

    def batch(step: int) -> NDArray[np.float32]:
        stage = max(first for first in CROWDED_FROM if step * FIRST_STEPS >= first * first_steps)
        return chirp_batch(seed, step, CROWDED_FROM[stage][_is_short(step)])

    seconds = _fit(model, batch, _error_db, _Rates(first_steps), first_steps, space)
    return model, seconds + _last_stage(model, space, seed + 1, steps - first_steps)


RECIPES = {
    "chirp": Recipe(
        card={
            "kind": "chirp",
            "sample_rate": 1000,  # nominal: chirps are never resampled
            "alignment": HOP,
            "contexts_per_window": 14,
            "description": "Real or complex chirps, up to eight, in white, coloured or band-limited noise",
            "training_data": "The project's simulator: sums of chirps at -14 dB and up, and noise alone.",
            "licence": "Apache-2.0",
        },
        seed=1,
        steps=STEPS,
        train=train,
        score=score,
    ),
}
