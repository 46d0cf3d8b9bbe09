"""Building blocks that several convolutional networks share."""

from typing import Any

import keras
from keras import layers

from .frames import Float32Layer, Tensor, regroup


@keras.saving.register_keras_serializable("denoisezoo")
class Regroup(Float32Layer):
    """Trades time for channels, or back. With a 1x1 convolution it halves or doubles the rate."""

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = channels

    def call(self, x: Tensor) -> Tensor:
        return regroup(x, self.channels)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], None, self.channels)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels}


def small_start() -> keras.initializers.Initializer:
    """Small initial weights, so that a residual branch starts close to doing nothing."""
    return keras.initializers.VarianceScaling(0.1)


def residual_block(x: Tensor) -> Tensor:
    """Adds two convolutions of three taps to (batch, time, channels)."""
    width = x.shape[-1]
    hidden = layers.Conv1D(width, 3, padding="same", activation="relu", kernel_initializer="he_normal")(x)
    return x + layers.Conv1D(width, 3, padding="same", kernel_initializer=small_start())(hidden)
