"""How the adversarial paper's networks train: the project's settings, and the paper's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from denoisezoo.training.adversarial import negative_pooled_snr

from .checkpoints import fit_resumably
from .protocols.adversarial_tasks import Pair

SAMPLES_PER_STEP = 512


@dataclass(frozen=True)
class Settings:
    window: int
    loss: Any
    optimizer: Callable[[int], keras.optimizers.Optimizer]  # for a run of so many steps


def _adam(steps: int) -> keras.optimizers.Optimizer:
    warm_up = steps // 20
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=1e-3, warmup_steps=warm_up
    )
    return keras.optimizers.Adam(rate, beta_2=0.99, global_clipnorm=1)


OURS = Settings(128, negative_pooled_snr, _adam)
# A rate of 1 is AdaDelta as published, which has none. Keras's default of 0.001 would barely move.
PAPER = Settings(10, "mse", lambda steps: keras.optimizers.Adadelta(1.0, epsilon=1e-6, weight_decay=5e-4))


def random_windows(pairs: Sequence[Pair], window: int, steps: int, seed: int) -> tf.data.Dataset:
    """`steps` batches of (noisy, clean) windows. None crosses from one recording into the next."""
    ends = np.cumsum([len(noisy) for noisy, _ in pairs])
    possible = np.concatenate([np.arange(a, b - window + 1) for a, b in zip([0, *ends], ends, strict=False)])
    starts = np.random.default_rng(seed).choice(possible, (steps, SAMPLES_PER_STEP // window, 1))
    joined = (np.concatenate(side, dtype=np.float32) for side in zip(*pairs, strict=True))
    return tf.data.Dataset.from_tensor_slices(tuple(side[starts + np.arange(window)] for side in joined))


def fit(
    model: keras.Model, pairs: Sequence[Pair], folder: Path, seed: int, steps: int, settings: Settings = OURS
) -> float:
    """Compiles and trains, or goes on from the last checkpoint under `folder`. Returns the CPU seconds."""
    model.compile(settings.optimizer(steps), settings.loss, jit_compile=False)
    batches = random_windows(pairs, settings.window, steps, seed)
    return fit_resumably(model, batches.skip, steps, folder / f"seed{seed}_steps{steps}")
