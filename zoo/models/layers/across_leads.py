"""Lets the leads of one heart share features, whatever their number and order."""

from typing import Any

import keras
from keras import layers, ops

from .frames import Float32Layer, Tensor


def _by_heart(x: Tensor, hearts: Tensor) -> Tensor:
    """Turns (batch x leads, steps, channels) into (batch, leads, steps, channels)."""
    return ops.reshape(x, (ops.shape(hearts)[0], -1, ops.shape(x)[1], x.shape[-1]))


@keras.saving.register_keras_serializable("denoisezoo")
class MeanOverLeads(Float32Layer):
    """Averages (batch x leads, steps, channels) over each heart's leads, weighted by each step's score."""

    def call(self, values: Tensor, scores: Tensor, leads: Tensor) -> Tensor:
        weights = _by_heart(ops.sigmoid(scores) + 1e-3, leads)
        return ops.sum(_by_heart(values, leads) * weights, axis=1) / ops.sum(weights, axis=1)

    def compute_output_shape(self, values_shape: Any) -> Any:
        return values_shape


@keras.saving.register_keras_serializable("denoisezoo")
class AddToEachLead(Float32Layer):
    """Adds a heart's features, (batch, steps, channels), to those of each of its leads, and rectifies."""

    def call(self, x: Tensor, shared: Tensor) -> Tensor:
        total = ops.relu(_by_heart(x, shared) + ops.expand_dims(shared, 1))
        return ops.reshape(total, (-1, ops.shape(x)[1], x.shape[-1]))

    def compute_output_shape(self, x_shape: Any) -> Any:
        return x_shape


def exchanged(x: Tensor, leads: Tensor, width: int, name: str) -> Tensor:
    """Adds to each lead's features what the clearer leads show at that moment. At first it adds nothing.

    Each lead sends and receives `width` channels. The shared features are computed once for all leads, so
    their layers can be wider.
    """

    def conv(part: str, channels: int, size: int = 1, **options: Any) -> layers.Layer:
        return layers.Conv1D(channels, size, padding="same", name=f"{name}_{part}", **options)

    mean = MeanOverLeads()(conv("value", width, activation="relu")(x), conv("score", 1)(x), leads)
    shared = ops.concatenate([mean, conv("shared", 64, 5, activation="relu")(mean)], axis=-1)
    merged = AddToEachLead()(conv("own", width)(x), conv("message", width, 3)(shared))
    return x + conv("output", x.shape[-1], kernel_initializer="zeros")(merged)
