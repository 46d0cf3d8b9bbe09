"""The model of the `semantic_pps` preset: a semantic denoiser run over I/Q samples of any length."""

import keras
from keras import ops

from .layers.frames import Float32Layer, Tensor
from .layers.gabor import GaborTransform, power
from .layers.overlapping_blocks import CutBlocks, JoinBlocks
from .semantic_denoiser import region_logits

_TINY = 1e-30


@keras.saving.register_keras_serializable("denoisezoo")
class SplitOffset(Float32Layer):
    """A block as a rest and an offset, such as an unsigned converter's, which would pass for the signal.

    A mean with less than 30% of the power is left in, since a chirp that crosses 0 Hz has one too.
    """

    def call(self, block: Tensor) -> tuple[Tensor, Tensor]:
        # 0 on padding. A comparison, since TFLite Micro has no sign operator.
        recorded = ops.cast(ops.max(ops.abs(block), axis=2, keepdims=True) > 0, "float32")
        count = ops.maximum(ops.sum(recorded, axis=1, keepdims=True), 1.0)
        mean = recorded * (ops.sum(block, axis=1, keepdims=True) / count)
        part, whole = (ops.sum(ops.square(x), axis=(1, 2), keepdims=True) for x in (mean, block))
        offset = mean * ops.clip((part / (whole + _TINY) - 0.3) / 0.2, 0.0, 1.0)
        return block - offset, offset


@keras.saving.register_keras_serializable("denoisezoo")
class RestoreSignal(Float32Layer):
    """Gives back the fraction of what was removed that was signal, so that a clean input stays clean.

    Removed noise lies evenly over the plane, and removed signal lies in the region. The offset goes back too.
    """

    def call(self, noisy: Tensor, estimate: Tensor, region: Tensor, offset: Tensor) -> Tensor:
        removed = noisy - estimate
        rms = ops.sqrt(ops.mean(ops.square(removed), axis=(1, 2), keepdims=True) + _TINY)
        level = power(GaborTransform().call(removed / rms))
        total, inside, area = (
            ops.mean(ops.reshape(x, (-1, 1, x.shape[1] * x.shape[2])), axis=2, keepdims=True)
            for x in (level, level * region, region)
        )
        # Three times the level outside, because real noise is not quite white.
        excess = ops.relu(inside - 3 * area * (total - inside) / (1.001 - area))
        return estimate + removed * excess / (total + 1e-9) + offset


def _blocks(signal: Tensor) -> tuple[Tensor, Tensor]:
    return SplitOffset(name="front_end_offset")(CutBlocks(name="front_end_blocks")(signal))


def semantic_pps(denoiser: keras.Model, name: str = "semantic_pps") -> keras.Model:
    """Wraps a denoiser of 128-sample blocks into a model for signals of any length.

    Args:
        denoiser: a model from `semantic_denoiser` that has a segmenter.
        name: the new model's name.

    Returns:
        A model from I/Q samples, (batch, samples, 2), to the same shape. It shares the denoiser's weights.
    """
    probability = denoiser.get_layer("front_end_connection").input[2]
    on_blocks = keras.Model(denoiser.input["noisy"], [denoiser.output, probability], name="denoiser")
    signal = keras.Input((None, 2))
    noisy, offset = _blocks(signal)
    clean = RestoreSignal(name="back_end_restore")(noisy, *on_blocks(noisy), offset)
    return keras.Model(signal, JoinBlocks(name="back_end_blocks")(clean, signal), name=name)


def region_model(model: keras.Model) -> keras.Model:
    """From a `semantic_pps` model: (batch, samples, 2) to the region's probability, (batch, samples, 128)."""
    signal = keras.Input((None, 2))
    logits = region_logits(model.get_layer("denoiser").get_layer("segmenter"))(_blocks(signal)[0])
    return keras.Model(signal, JoinBlocks()(ops.sigmoid(logits[..., 0]), signal), name="region")
