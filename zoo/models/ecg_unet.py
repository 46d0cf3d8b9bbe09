"""The network of the `ecg` preset: a residual U-Net at a reduced rate, with attention between beats."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from .error_bars import DenoiserWithStd, std_head
from .layers.blocks import Regroup, residual_block, small_start
from .layers.ecg_front_end import EcgFrontEnd
from .layers.frames import Float32Layer, Tensor, regroup
from .layers.local_attention import LocalAttention

STRIDE, ATTENTION_BLOCK = 8, 1024  # samples


@keras.saving.register_keras_serializable("denoisezoo")
class EcgBackEnd(Float32Layer):
    """Adds the network's correction to the front end's trace, and restores the lead's scale and length.

    Preset folders of version 0.1 hold this layer. The network's second channel gates the hum band back in.
    """

    def call(self, lead: Tensor, features: Tensor, scale: Tensor, output: Tensor) -> Tensor:
        correction, gate = ops.split(output, 2, axis=-1)
        clean = features[..., :1] + correction + gate * features[..., 1:2]
        return (clean * scale)[:, : ops.shape(lead)[1]]

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return lead_shape


@keras.saving.register_keras_serializable("denoisezoo")
class GatedEcgBackEnd(Float32Layer):
    """Makes the clean lead and its standard deviation, at the lead's scale and length.

    For each sample the network gives a correction, a gate on the hum band (which on a quiet lead is the
    QRS's), and a gate on the trace, to shut out an artefact too large to subtract. For each step it gives
    a gain on the first two, so that a good recording can pass exactly.
    """

    def call(self, lead: Tensor, features: Tensor, scale: Tensor, output: Tensor, log_std: Tensor) -> Any:
        trace, hum = (regroup(features[..., i : i + 1], STRIDE) for i in range(2))
        correction, hum_gate, trace_gate, gain = ops.split(output, [STRIDE, 2 * STRIDE, 3 * STRIDE], axis=-1)
        clean = ops.sigmoid(trace_gate + 4) * trace + 2 * ops.sigmoid(gain) * (correction + hum_gate * hum)
        std = ops.exp(ops.clip(log_std - 1.5, -9, 4))
        return tuple((regroup(x, 1) * scale)[:, : ops.shape(lead)[1]] for x in (clean, std))

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> Any:
        return lead_shape, lead_shape


def attended(x: Tensor, stride: int) -> Tensor:
    """Adds what the beats around each step that look like it have."""
    similar = LocalAttention(ATTENTION_BLOCK // stride, 32)(layers.LayerNormalization()(x))
    return x + layers.Conv1D(x.shape[-1], 3, padding="same", kernel_initializer=small_start())(similar)


def ecg_unet(
    sample_rate: float = 250,
    widths: Sequence[int] = (48, 64, 80, 80),
    attend_at: Sequence[int] = (16, 32),
    name: str = "ecg_unet",
) -> DenoiserWithStd:
    """Builds a model that cleans (batch, samples, 1), of any length, and gives error bars.

    Level `i` has `widths[i]` channels at a stride of `8 * 2**i`. Both encoder and decoder attend between
    beats at the strides in `attend_at`.
    """
    lead = keras.Input((None, 1))
    features, scale = EcgFrontEnd(sample_rate, ATTENTION_BLOCK, name="front_end")(lead)
    x = layers.Conv1D(widths[0], 3, padding="same")(Regroup(3 * STRIDE)(features))
    skips = []
    for level, width in enumerate(widths[1:]):
        x = residual_block(x)
        if STRIDE << level in attend_at:
            x = attended(x, STRIDE << level)
        skips.append(x)
        x = layers.Conv1D(width, 1)(Regroup(2 * widths[level])(x))
    x = residual_block(residual_block(x))
    for level, skip in reversed(list(enumerate(skips))):
        x = residual_block(skip + Regroup(widths[level])(layers.Conv1D(2 * widths[level], 1)(x)))
        if STRIDE << level in attend_at:
            x = residual_block(attended(x, STRIDE << level))
    output = layers.Conv1D(3 * STRIDE + 1, 3, padding="same", kernel_initializer="zeros", name="output")(x)
    outputs = GatedEcgBackEnd(name="back_end")(lead, features, scale, output, std_head(x, STRIDE))
    return DenoiserWithStd(keras.Model(lead, outputs, name="core"), name=name)
