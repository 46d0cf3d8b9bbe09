"""The first layer of the `chirp` preset."""

from typing import Any

import keras
from keras import ops

from .frames import Float32Layer, Tensor, pad_to_multiple, regroup
from .narrow_bands import NarrowBands

MARGIN = 64  # zeros on either side of the signal
_TINY = 1e-30


@keras.saving.register_keras_serializable("denoisezoo")
class ChirpFrontEnd(Float32Layer):
    """Pads a signal, and takes off an offset that would dwarf it.

    Gives the rest, the offset, a mask that is 0 on padding, and `shares`, (batch, 1, frames, 3): the
    fractions of each `MARGIN` samples that are inside the signal, live (not silence or a bridged gap), and
    have a Q.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = NarrowBands(None, 32)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """The filter is constant."""

    def call(self, signal: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        def padded(x: Tensor) -> Tensor:
            return ops.pad(pad_to_multiple(x, 2 * MARGIN), [[0, 0], [MARGIN, MARGIN], [0, 0]])

        inside, signal = padded(ops.ones_like(signal[..., :1])), padded(signal)
        i, q = ops.split(signal, 2, axis=2)
        mean_i, mean_q, power = (self.mean(x, inside) for x in (i, q, i * i + q * q))
        # A smaller mean is left to the network, since red noise and a chirp that crosses 0 Hz have one too.
        fraction = ops.clip(((mean_i * mean_i + mean_q * mean_q) / (power + _TINY) - 0.3) / 0.2, 0.0, 1.0)
        offset = ops.concatenate([mean_i, mean_q], axis=2) * fraction
        around = ops.pad(signal, [[0, 0], [1, 1], [0, 0]])
        bend = ops.abs(around[:, 2:] + around[:, :-2] - 2 * signal) - 2e-6 * ops.abs(signal)
        marks = [ops.cast(x > 0, "float32") for x in (ops.max(bend, axis=2, keepdims=True), ops.abs(q))]
        shares = [ops.mean(regroup(x * inside, MARGIN), axis=2, keepdims=True) for x in (inside, *marks)]
        return signal - offset, offset, inside, ops.expand_dims(ops.concatenate(shares, axis=2), 1)
