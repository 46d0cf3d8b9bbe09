"""Causal models whose state is explicit, so that one graph serves training, whole recordings and streams."""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from .denoiser import CoreDenoiser
from .layers.frames import Tensor


def rows(x: Tensor, channels: int) -> Tensor:
    """The same values as (batch, 1, time, channels)."""
    return ops.reshape(x, (ops.shape(x)[0], 1, -1, channels))


def with_history(x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """`x` behind the steps before it, and the next state. Tensors are (batch, 1, time, channels).

    The spare axis is TFLite's own for a convolution. Without it, each one gains two reshapes.
    """
    joined = ops.concatenate([state, x], axis=2)
    return joined, joined[:, :, -state.shape[2] :]


def running_mean(x: Tensor, state: Tensor, memory: int, reach: int = 20) -> tuple[Tensor, Tensor]:
    """The exponential mean of `x` with a time constant of `memory` steps, and the next state.

    A loop over time would not export, so the sum's reach doubles up to `reach` time constants. After 20, what
    is left is below float32's precision. A chunk of one step, as on a microcontroller, takes one round.
    """
    kept, shift = 1 - 1 / memory, 1
    total = ops.concatenate([state, x * (1 - kept)], axis=2)
    while shift < min(total.shape[2] or math.inf, reach * memory):
        total += kept**shift * ops.pad(total, [[0, 0], [0, 0], [shift, 0], [0, 0]])[:, :, :-shift]
        shift *= 2
    return total[:, :, 1:], total[:, :, -1:]


@keras.saving.register_keras_serializable("denoisezoo")
class LiveModel(CoreDenoiser):
    """(batch, samples, channels) to the same, without delay, by one call of `core` from zero states.

    `core` maps [chunk, *states] to [clean chunk, *next states]. A chunk is a whole number of `frame`s,
    and the clean one runs `lookahead` samples behind it.
    """

    def __init__(self, core: keras.Model, frame: int, lookahead: int, **kwargs: Any) -> None:
        super().__init__(core, **kwargs)
        self.frame, self.lookahead = frame, lookahead

    @property
    def state_shapes(self) -> list[tuple[int, ...]]:
        return [state.shape[1:] for state in self.core.inputs[1:]]

    def step(self, chunk: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        clean, *following = self.core([chunk, *states])
        return clean, following

    def call(self, signal: Tensor, training: bool = False) -> Tensor:
        """Keras hands `training` on to the layers, but `fit` passes it only to a model that names it."""
        (batch, length, _), last = ops.shape(signal), signal[:, -1:]
        extra = self.lookahead + (self.frame - (length + self.lookahead) % self.frame) % self.frame
        # The last sample is held, as `flush` holds it.
        held = ops.pad(signal - last, [[0, 0], [0, extra], [0, 0]]) + last
        clean, _ = self.step(held, [ops.zeros((batch, *shape)) for shape in self.state_shapes])
        return clean[:, self.lookahead : self.lookahead + length]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"frame": self.frame, "lookahead": self.lookahead}
