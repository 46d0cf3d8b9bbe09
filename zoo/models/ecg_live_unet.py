"""The network of the `ecg_live` preset: a small causal U-Net that corrects a delayed trace."""

from typing import Any

import keras
from keras import layers, ops

from .layers.blocks import Regroup
from .layers.ecg_live_front_end import FRAME, EcgLiveFrontEnd
from .layers.frames import Float32Layer, Tensor
from .live import LiveModel, rows, with_history

LOOKAHEAD = 88  # with up to 31 samples waiting for their frame, 0.476 s at 250 Hz


@keras.saving.register_keras_serializable("denoisezoo")
class Rows(Regroup):
    """Trades time for channels, or back, in (batch, 1, time, channels)."""

    def call(self, x: Tensor) -> Tensor:
        return rows(x, self.channels)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (input_shape[0], 1, None, self.channels)


@keras.saving.register_keras_serializable("denoisezoo")
class History(Float32Layer):
    """`with_history` as a layer."""

    def call(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return with_history(x, state)

    def compute_output_shape(self, x_shape: Any, state_shape: Any) -> tuple[Any, Any]:
        return x_shape, state_shape


@keras.saving.register_keras_serializable("denoisezoo")
class EcgLiveBackEnd(Float32Layer):
    """Adds the network's correction to the trace, as (batch, samples, 1)."""

    def call(self, trace: Tensor, scale: Tensor, correction: Tensor) -> Tensor:
        return ops.reshape(trace + scale * rows(correction, 1), (ops.shape(trace)[0], -1, 1))

    def compute_output_shape(self, trace_shape: Any) -> tuple[int | None, ...]:
        return (trace_shape[0], None, 1)


def ecg_live_unet(
    sample_rate: float = 250, widths: tuple[int, int, int] = (24, 32, 32), name: str = "ecg_live_unet"
) -> LiveModel:
    """(batch, samples, 1) to the same. The three levels have `widths` channels at strides 8, 16 and 32.

    TFLite Micro's arena goes on operators more than on activations, so there are few blocks.
    """
    chunk = keras.Input((None, 1))
    front_end = EcgLiveFrontEnd(sample_rate, LOOKAHEAD, keeps_origin=False, name="front_end")
    states = [keras.Input(shape) for shape in front_end.state_shapes]
    features, trace, scale, *following = front_end(chunk, list(states))

    def past(x: Tensor, steps: int) -> Tensor:
        states.append(keras.Input((1, steps, x.shape[-1])))
        joined, state = History()(x, states[-1])
        following.append(state)
        return joined

    def conv(x: Tensor, width: int, size: int = 1, **options: Any) -> Tensor:
        return layers.Conv2D(width, (1, size), **options)(past(x, size - 1) if size > 1 else x)

    def block(x: Tensor, size: int = 3, squeeze: int | None = None) -> Tensor:
        """`squeeze` narrows the input, which buys a long kernel for few weights and little state."""
        width, source = x.shape[-1], conv(x, squeeze) if squeeze else x
        hidden = conv(source, width, size, activation="relu", kernel_initializer="he_normal")
        return x + conv(hidden, width, kernel_initializer=keras.initializers.VarianceScaling(0.3))

    def merged(skip: Tensor, delay: int, below: Tensor) -> Tensor:
        """The delay puts the output's own moment in the middle of what the skip's path sees."""
        width = skip.shape[-1]
        return past(skip, delay)[:, :, :-delay] + Rows(width)(conv(below, 2 * width))

    fine = block(conv(Rows(8)(features), widths[0], 3))
    middle = block(conv(Rows(2 * widths[0])(fine), widths[1]))
    coarse = conv(Rows(2 * widths[1])(middle), widths[2])
    coarse = block(block(coarse, 11, squeeze=16), 11, squeeze=16)
    x = block(merged(middle, 1, coarse))
    x = block(block(merged(fine, 7, x)))
    clean = EcgLiveBackEnd(name="back_end")(trace, scale, conv(x, 8, 3, kernel_initializer="zeros"))
    return LiveModel(
        keras.Model([chunk, *states], [clean, *following], name="core"), FRAME, LOOKAHEAD, name=name
    )
