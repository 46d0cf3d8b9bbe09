"""What our layers build on: their base class, and reshapes that hold at any length and export everywhere."""

from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any


class Float32Layer(keras.layers.Layer):
    """Stays in float32 under mixed precision: half precision cannot hold a signal's offset, scale or sums.

    Saved models name the arguments of a layer's `call` and `build`, so a released layer keeps those names.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)


def regroup(x: Tensor, channels: int) -> Tensor:
    """Reshapes (batch, time, any) to (batch, new time, channels): frames to samples, or back."""
    return ops.reshape(x, (ops.shape(x)[0], -1, channels))


def pad_to_multiple(x: Tensor, multiple: int) -> Tensor:
    """Pads the end of (batch, time, channels) with zeros, up to a whole number of `multiple` steps."""
    length = ops.shape(x)[1]
    return ops.pad(x, [[0, 0], [0, (multiple - length % multiple) % multiple], [0, 0]])
