"""The network of the `ecg` preset: a residual U-Net at a reduced rate, with attention between beats."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from .error_bars import DenoiserWithStd, std_from, std_head
from .layers.blocks import Regroup, residual_block, small_start
from .layers.ecg_front_end import EcgFrontEnd
from .layers.frames import Float32Layer, Tensor, regroup
from .layers.local_attention import LocalAttention

STRIDE, ATTENTION_BLOCK = 8, 1024  # samples
WIDTHS = (48, 64, 80, 80)  # channels at strides of 8, 16, 32 and 64
ATTEND_AT = (16, 32)  # the strides at which both encoder and decoder attend between beats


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
class GatedCorrection(Float32Layer):
    """Makes the clean lead from the front end's features and scale, and the network's `gates`.

    For each sample the network gives a correction, a gate on the hum band (which on a quiet lead is the
    QRS's), and a gate on the trace, to shut out an artefact too large to subtract. For each step it gives
    a gain on the first two, so that a good recording can pass exactly.
    """

    def call(self, features: Tensor, scale: Tensor, output: Tensor) -> Tensor:
        trace, hum = (regroup(features[..., i : i + 1], STRIDE) for i in range(2))
        correction, hum_gate, trace_gate, gain = ops.split(output, [STRIDE, 2 * STRIDE, 3 * STRIDE], axis=-1)
        clean = ops.sigmoid(trace_gate + 4) * trace + 2 * ops.sigmoid(gain) * (correction + hum_gate * hum)
        return regroup(clean, 1) * scale

    def compute_output_shape(self, scale_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return scale_shape


@keras.saving.register_keras_serializable("denoisezoo")
class CleanAndStd(Float32Layer):
    """Gives the clean lead and its standard deviation, both cut to the lead's length."""

    def call(self, lead: Tensor, scale: Tensor, clean: Tensor, log_std: Tensor) -> tuple[Tensor, Tensor]:
        samples = ops.shape(lead)[1]
        return clean[:, :samples], std_from(log_std, scale)[:, :samples]

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> Any:
        return lead_shape, lead_shape


def _attended(x: Tensor, stride: int) -> Tensor:
    """Adds what the beats around each step that look like it have."""
    similar = LocalAttention(ATTENTION_BLOCK // stride, 32)(layers.LayerNormalization()(x))
    return x + layers.Conv1D(x.shape[-1], 3, padding="same", kernel_initializer=small_start())(similar)


def first_features(features: Tensor) -> Tensor:
    """Brings the front end's features to the U-Net's first stride and width."""
    return layers.Conv1D(WIDTHS[0], 3, padding="same")(Regroup(3 * STRIDE)(features))


def unet(x: Tensor, insert: Callable[[Tensor, str], Tensor] = lambda x, place: x) -> Tensor:
    """Runs the residual U-Net. `insert` may add layers at each level, at places such as "down16" or "up8"."""
    skips = []
    for level, width in enumerate(WIDTHS[1:]):
        x = insert(residual_block(x), f"down{STRIDE << level}")
        if STRIDE << level in ATTEND_AT:
            x = _attended(x, STRIDE << level)
        skips.append(x)
        x = layers.Conv1D(width, 1)(Regroup(2 * WIDTHS[level])(x))
    x = residual_block(insert(residual_block(x), f"down{STRIDE << len(skips)}"))
    for level, skip in reversed(list(enumerate(skips))):
        x = skip + Regroup(WIDTHS[level])(layers.Conv1D(2 * WIDTHS[level], 1)(x))
        x = residual_block(insert(x, f"up{STRIDE << level}"))
        if STRIDE << level in ATTEND_AT:
            x = residual_block(_attended(x, STRIDE << level))
    return x


def gates(x: Tensor) -> Tensor:
    """Turns the U-Net's last features into what `GatedCorrection` takes. At first they change nothing."""
    return layers.Conv1D(3 * STRIDE + 1, 3, padding="same", kernel_initializer="zeros", name="output")(x)


def ecg_unet(sample_rate: float = 250, name: str = "ecg_unet") -> DenoiserWithStd:
    """Builds a model that cleans (batch, samples, 1), of any length, and gives error bars."""
    lead = keras.Input((None, 1))
    features, scale = EcgFrontEnd(sample_rate, ATTENTION_BLOCK, name="front_end")(lead)
    x = unet(first_features(features))
    clean = GatedCorrection(name="back_end_correction")(features, scale, gates(x))
    outputs = CleanAndStd(name="back_end")(lead, scale, clean, std_head(x, STRIDE))
    return DenoiserWithStd(keras.Model(lead, outputs, name="core"), name=name)
