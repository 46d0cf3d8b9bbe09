"""A residual U-Net for single beats that sit at a fixed place in windows of a fixed length."""

from collections.abc import Sequence

import keras
from keras import layers

from denoisezoo.models.layers.beat_windows import WINDOW, BeatBackEnd, BeatFrontEnd
from denoisezoo.models.layers.blocks import Regroup, residual_block, small_start
from denoisezoo.models.layers.frames import Tensor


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
