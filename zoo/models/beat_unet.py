"""A residual U-Net for single beats that sit at a fixed place in windows of a fixed length."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from .layers.blocks import Regroup, residual_block, small_start
from .layers.frames import Tensor, pad_to_multiple

WINDOW = 512


@keras.saving.register_keras_serializable("denoisezoo")
class BeatFrontEnd(layers.Layer):
    """Cuts (batch, samples, 1) into windows at zero mean and unit spread, and gives each one's spread."""

    def call(self, lead: Tensor) -> tuple[Tensor, Tensor]:
        windows = ops.reshape(pad_to_multiple(lead, WINDOW), (-1, WINDOW, 1))
        windows = windows - ops.mean(windows, axis=1, keepdims=True)
        scale = ops.sqrt(ops.mean(windows * windows, axis=1, keepdims=True)) + 1e-12
        return windows / scale, scale

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> Any:
        return (None, WINDOW, 1), (None, 1, 1)


@keras.saving.register_keras_serializable("denoisezoo")
class BeatBackEnd(layers.Layer):
    """The network's first channel, plus the window gated by its second, at the lead's scale and length."""

    def call(self, lead: Tensor, windows: Tensor, scale: Tensor, output: Tensor) -> Tensor:
        drawn, gate = ops.split(output, 2, axis=-1)
        clean = ops.reshape((drawn + gate * windows) * scale, (ops.shape(lead)[0], -1, 1))
        return clean[:, : ops.shape(lead)[1]]

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return lead_shape


def _whole_window(x: Tensor, steps: int, hidden: int = 128, narrow: int = 12) -> Tensor:
    """A dense block over all steps. Its biases also tell each step where in the beat it lies."""
    flat = layers.Reshape((steps * narrow,))(layers.Conv1D(narrow, 1)(x))
    mixed = layers.Dense(steps * narrow)(layers.Dense(hidden, activation="silu")(flat))
    return x + layers.Conv1D(x.shape[-1], 1, kernel_initializer=small_start())(
        layers.Reshape((steps, narrow))(mixed)
    )


def beat_unet(
    stride: int = 4, widths: Sequence[int] = (24, 32, 48, 64), name: str = "beat_unet"
) -> keras.Model:
    """(batch, 512, 1) to the same. Longer input is taken as windows in a row, each on its own."""
    lead = keras.Input((None, 1))
    windows, scale = BeatFrontEnd(name="front_end")(lead)
    x = layers.Conv1D(widths[0], 3, padding="same")(Regroup(stride)(windows))
    skips = []
    for level, width in enumerate(widths[1:]):
        skips.append(x := residual_block(x))
        x = layers.Conv1D(width, 1)(Regroup(2 * widths[level])(x))
    for _ in range(2):
        x = residual_block(_whole_window(x, WINDOW // stride >> len(skips)))
    for level, skip in reversed(list(enumerate(skips))):
        x = residual_block(skip + Regroup(widths[level])(layers.Conv1D(2 * widths[level], 1)(x)))
    output = Regroup(2)(layers.Conv1D(2 * stride, 3, padding="same", kernel_initializer="zeros")(x))
    return keras.Model(lead, BeatBackEnd(name="back_end")(lead, windows, scale, output), name=name)
