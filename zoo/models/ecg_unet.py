"""The network of the `ecg` preset: a residual U-Net at a reduced rate, with attention between beats."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from .layers.blocks import Regroup, residual_block, small_start
from .layers.ecg_front_end import EcgFrontEnd
from .layers.frames import Float32Layer, Tensor
from .layers.local_attention import LocalAttention

ATTENTION_BLOCK = 1024  # samples


@keras.saving.register_keras_serializable("denoisezoo")
class EcgBackEnd(Float32Layer):
    """Adds the network's correction to the front end's trace, and restores the lead's scale and length.

    The network's second channel gates the hum band back in, since on a quiet lead that band is the QRS's.
    """

    def call(self, lead: Tensor, features: Tensor, scale: Tensor, output: Tensor) -> Tensor:
        correction, gate = ops.split(output, 2, axis=-1)
        clean = features[..., :1] + correction + gate * features[..., 1:2]
        return (clean * scale)[:, : ops.shape(lead)[1]]

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return lead_shape


def _attended(x: Tensor, stride: int) -> Tensor:
    similar = LocalAttention(ATTENTION_BLOCK // stride, 32)(layers.LayerNormalization()(x))
    return x + layers.Conv1D(x.shape[-1], 3, padding="same", kernel_initializer=small_start())(similar)


def ecg_unet(
    sample_rate: float = 250,
    stride: int = 8,
    widths: Sequence[int] = (40, 56, 72, 72),
    attend_at: Sequence[int] = (16, 32),
    name: str = "ecg_unet",
) -> keras.Model:
    """(batch, samples, 1) to the same, at any length. Level `i` has `widths[i]` channels at `stride * 2**i`.

    Both encoder and decoder attend between beats at the strides in `attend_at`.
    """
    lead = keras.Input((None, 1))
    features, scale = EcgFrontEnd(sample_rate, ATTENTION_BLOCK, name="front_end")(lead)
    x = layers.Conv1D(widths[0], 3, padding="same")(Regroup(3 * stride)(features))
    skips = []
    for level, width in enumerate(widths[1:]):
        x = residual_block(x)
        if stride << level in attend_at:
            x = _attended(x, stride << level)
        skips.append(x)
        x = layers.Conv1D(width, 1)(Regroup(2 * widths[level])(x))
    x = residual_block(residual_block(x))
    for level, skip in reversed(list(enumerate(skips))):
        x = residual_block(skip + Regroup(widths[level])(layers.Conv1D(2 * widths[level], 1)(x)))
        if stride << level in attend_at:
            x = residual_block(_attended(x, stride << level))
    output = Regroup(2)(layers.Conv1D(2 * stride, 3, padding="same", kernel_initializer="zeros")(x))
    return keras.Model(lead, EcgBackEnd(name="back_end")(lead, features, scale, output), name=name)
