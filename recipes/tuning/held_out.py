"""Scores a Keras model on the held-out part, and calibrates its error bars there."""

import math
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from denoisezoo.classical.baselines import Signal
from denoisezoo.evaluation.pairs import Scorer
from denoisezoo.evaluation.segments import Segment
from denoisezoo.models.error_bars import DenoiserWithStd, Detach
from denoisezoo.runtime.conversion import Block
from denoisezoo.runtime.offline import windowed_track
from denoisezoo.training.tuning_loss import COVERAGE, DEVIATIONS


def _log_std_bias(model: DenoiserWithStd) -> keras.Variable | None:
    """Finds the last bias of the model's `std_head`, if it has one."""
    features, bias = None, None
    for layer in model.core.layers:
        if isinstance(layer, Detach):
            features = layer.output
        elif isinstance(layer, keras.layers.Conv1D) and layer.input is features:
            features, bias = layer.output, layer.bias
    return bias


class HeldOut:
    """Pairs that training never sees. `model` is run as `evaluate` would run it, at the pairs' own rate."""

    def __init__(self, pairs: Sequence[Segment], model: keras.Model) -> None:
        self._model, self._card, self._scorer = model, model.card, Scorer(pairs, model.card)

        @tf.function(input_signature=[tf.TensorSpec((None, model.card.input_channels))], autograph=False)
        def run(window: tf.Tensor) -> tf.Tensor:
            # Where oneDNN is on, it can take a hundred times longer over a batch of one than of two.
            batch = window[None] if model.card.lead_range else tf.stack([window, window])
            if isinstance(model, DenoiserWithStd):
                return tf.concat(model.with_std(batch), axis=2)[0]
            return model(batch, training=False)[0]

        # (samples, channels) to the clean channels, and beside them any standard deviations
        self.run: Callable[[Block], Block] = lambda window: run(window).numpy()

    def _cleaned(self, noisy: Signal, rate: float, std: Signal | None = None) -> Signal:
        return np.concatenate(list(windowed_track(noisy, self.run, self._card, rate, 1.0, 1, std)))

    def snr_db(self) -> float:
        return self._scorer.score(self._cleaned)["mean_snr_db"]

    def baselines(self) -> dict[str, float]:
        return {name: row["mean_snr_db"] for name, row in self._scorer.baselines().items()}

    def calibrate_error_bars(self, largest_factor: float = 1e3) -> None:
        """Scales the model's error bars, if it has any, so that 90% intervals cover 90% of these samples.

        Training fits them to the training part, whose errors differ. They grow or shrink by at most
        `largest_factor`.
        """

        def with_std(noisy: Signal, rate: float) -> tuple[Signal, Signal]:
            std = np.empty_like(noisy)
            return self._cleaned(noisy, rate, std), std

        if isinstance(self._model, DenoiserWithStd) and (bias := _log_std_bias(self._model)) is not None:
            factor = np.quantile(self._scorer.errors_in_deviations(with_std), COVERAGE) / DEVIATIONS
            bias.assign(bias + math.log(np.clip(factor, 1 / largest_factor, largest_factor)))
