"""Trains one of the adversarial paper's networks until its validation SNR stops improving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from adversarial_kernels import fast_kernels
from keras import ops
from numpy.typing import NDArray

from denoisezoo.recipes.adversarial import random_windows
from denoisezoo.recipes.protocols.adversarial_tasks import Pair
from denoisezoo.scoring import snr_db
from denoisezoo.training.adversarial import AdversarialDenoiser, negative_pooled_snr
from denoisezoo.training.soap import Soap

LEAST_GAIN_DB = 0.1
WARM_UP_STEPS = 20
Weights = list[NDArray[np.float32]]


def _mean_error_db(clean: tf.Tensor, estimate: tf.Tensor) -> tf.Tensor:
    """Returns each window's error in dB, so that those with a poor reference do not outweigh the rest."""
    return 10 * ops.log10(ops.mean(ops.square(estimate - clean), axis=(1, 2)) + 1e-12)


LOSSES = {"mse": "mse", "pooled_db": negative_pooled_snr, "mean_db": _mean_error_db}


@dataclass(frozen=True)
class Settings:
    batch: int
    window: int  # samples
    loss: str  # a key of LOSSES
    soap_rate: float | None  # None: the paper's AdaDelta, which has no rate to warm up or to halve
    average_momentum: float  # of the moving average of the weights that is validated and kept. 0: none
    steps_per_check: int
    patience: int  # checks
    most_passes: float
    least_passes: float = 0

    def optimizer(self) -> keras.optimizers.Optimizer:
        if self.soap_rate:
            return Soap(self.soap_rate, beta_1=0.9, global_clipnorm=1)
        # A rate of 1 is AdaDelta as published. Keras's default of 0.001 would barely move.
        return keras.optimizers.Adadelta(1.0, epsilon=1e-6, weight_decay=5e-4)


@dataclass
class Progress:
    """The validation SNR at each check of a run, and the stopping rule that follows it.

    A check gains if it beats the last check that gained by `LEAST_GAIN_DB`. The run stops by the rule after
    `patience` checks in a row without a gain, once it has had its least passes, or else at its cap.
    """

    settings: Settings
    passes_per_check: float
    curve_db: list[float] = field(default_factory=list)
    last_gain_db: float = -math.inf
    checks_since_gain: int = 0
    checks_without_gain: int = 0

    def add(self, validation_db: float) -> None:
        self.curve_db.append(validation_db)
        if validation_db > self.last_gain_db + LEAST_GAIN_DB:
            self.last_gain_db, self.checks_since_gain = validation_db, 0
        else:
            self.checks_since_gain += 1
            self.checks_without_gain += 1

    @property
    def passes(self) -> float:
        return len(self.curve_db) * self.passes_per_check

    @property
    def stopped_by(self) -> str | None:
        if self.checks_since_gain >= self.settings.patience and self.passes >= self.settings.least_passes:
            return "rule"
        return "cap" if self.passes >= self.settings.most_passes else None


def denoiser_of(model: keras.Model) -> keras.Model:
    return model.denoiser if isinstance(model, AdversarialDenoiser) else model


class Trainer:
    """Holds a model's traced training step, which serves every run of that model and those settings."""

    def __init__(self, model: keras.Model, settings: Settings) -> None:
        self._model, self._denoiser, self._settings = model, denoiser_of(model), settings
        model.compile(settings.optimizer(), LOSSES[settings.loss], jit_compile=False)
        self._optimizers = [model.optimizer]
        if isinstance(model, AdversarialDenoiser):
            self._optimizers.append(model.discriminator_optimizer)
        else:
            model.optimizer.build(model.trainable_variables)
        self._first_state = [(v, v.numpy()) for optimizer in self._optimizers for v in optimizer.variables]
        self._averages = [tf.Variable(weight) for weight in self._denoiser.get_weights()]
        self._step = tf.function(self._train_and_average, autograph=False)
        self._predict = tf.function(self._denoiser, autograph=False)

    def _train_and_average(self, batch: Any) -> None:
        self._model.train_step(batch)
        for average, weight in zip(self._averages, self._denoiser.weights, strict=True):
            average.assign_add((1 - self._settings.average_momentum) * (weight.value - average))

    def _train_until_check(self, pairs: Sequence[Pair], progress: Progress, rng: np.random.Generator) -> None:
        settings = self._settings
        windows = random_windows(pairs, (settings.steps_per_check, settings.batch, settings.window), rng)
        first = len(progress.curve_db) * settings.steps_per_check + 1
        for step, batch in enumerate(zip(*windows, strict=True), first):
            if settings.soap_rate:
                rate = settings.soap_rate * min(1, step / WARM_UP_STEPS) / 2**progress.checks_without_gain
                for optimizer in self._optimizers:
                    optimizer.learning_rate = rate
            self._step(batch)

    def _validation_db(self, weights: Weights, groups: Sequence[Pair]) -> float:
        """Returns the mean over the groups of each one's pooled SNR."""
        current = self._denoiser.get_weights()
        self._denoiser.set_weights(weights)
        figures = [
            snr_db(clean, np.stack([self._predict(batch) for batch in noisy])) for noisy, clean in groups
        ]
        self._denoiser.set_weights(current)
        return float(np.mean(figures))

    def train(
        self, first_weights: Weights, pairs: Sequence[Pair], validation: Sequence[Pair], seed: int
    ) -> tuple[Weights, Progress]:
        """Returns the denoiser's weights at its best check, and the run's progress.

        `validation` holds groups of noisy and clean windows, each (batches, windows, samples, channels).
        """
        settings, rng = self._settings, np.random.default_rng(seed)
        self._model.set_weights(first_weights)
        best = self._denoiser.get_weights()
        for variable, value in (*self._first_state, *zip(self._averages, best, strict=True)):
            variable.assign(value)
        samples_per_check = settings.steps_per_check * settings.batch * settings.window
        progress = Progress(settings, samples_per_check / sum(len(noisy) for noisy, _ in pairs))
        with fast_kernels(self._denoiser):
            while not progress.stopped_by:
                self._train_until_check(pairs, progress, rng)
                weights = [average.numpy() for average in self._averages]
                progress.add(self._validation_db(weights, validation))
                if progress.curve_db[-1] == max(progress.curve_db):
                    best = weights
        return best, progress
