"""The first and last layers of the QT beats benchmark's models, which take one beat in each window."""

from typing import Any

import keras
from keras import ops

from .frames import Float32Layer, Tensor, pad_to_multiple

WINDOW = 512


@keras.saving.register_keras_serializable("denoisezoo")
class BeatFrontEnd(Float32Layer):
    """Cuts (batch, samples, 1) into windows at zero mean and unit RMS, and gives each one's former RMS."""

    def call(self, lead: Tensor) -> tuple[Tensor, Tensor]:
        windows = ops.reshape(pad_to_multiple(lead, WINDOW), (-1, WINDOW, 1))
        windows = windows - ops.mean(windows, axis=1, keepdims=True)
        scale = ops.sqrt(ops.mean(windows * windows, axis=1, keepdims=True)) + 1e-12
        return windows / scale, scale

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> Any:
        return (None, WINDOW, 1), (None, 1, 1)


@keras.saving.register_keras_serializable("denoisezoo")
class BeatBackEnd(Float32Layer):
    """The network's first channel, plus the window gated by its second, at the lead's scale and length."""

    def call(self, lead: Tensor, windows: Tensor, scale: Tensor, output: Tensor) -> Tensor:
        drawn, gate = ops.split(output, 2, axis=-1)
        clean = ops.reshape((drawn + gate * windows) * scale, (ops.shape(lead)[0], -1, 1))
        return clean[:, : ops.shape(lead)[1]]

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return lead_shape
