"""The method of Zhang et al. on 128 samples: find the signal's region, then denoise with its help."""

from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from ..errors import InputError
from .layers.frames import Float32Layer, Tensor
from .layers.gabor import BINS, GaborTransform, power
from .semantic_forms import (
    CoefficientsToSamples,
    Form,
    GaborBackEnd,
    RestoreScale,
    absolute_phase,
    check_form,
    relative_phase,
)

BLOCK = BINS
PAPER_THRESHOLD = 0.8


@dataclass(frozen=True)
class Connection:
    """What the denoising network is given beside the coefficients."""

    guide: str | None  # "segmenter", or the name of a further input: "region" or "noise_rms"
    thresholded: bool = False
    multiplies: bool = False  # the guide multiplies the coefficients, and is no channel of its own

    @property
    def channels(self) -> int:
        return 2 if self.guide is None or self.multiplies else 3


CONNECTIONS = {
    "probability": Connection("segmenter"),  # the paper's strategy 1
    "binary": Connection("segmenter", thresholded=True),  # 2
    "product": Connection("segmenter", thresholded=True, multiplies=True),  # 3
    "true_region": Connection("region"),  # its lower bound
    "none": Connection(None),  # its baseline
    "noise_level": Connection("noise_rms"),  # for FFDNet
}


@keras.saving.register_keras_serializable("denoisezoo")
class GaborFrontEnd(Float32Layer):
    """A block to its transform at unit power, that transform's magnitude, and the block's RMS."""

    def call(self, block: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rms = ops.sqrt(2 * ops.mean(ops.square(block), axis=(1, 2), keepdims=True) + 1e-30)
        coefficients = GaborTransform().call(block / rms)
        return coefficients, ops.sqrt(power(coefficients)), rms


@keras.saving.register_keras_serializable("denoisezoo")
class Connect(Float32Layer):
    """The paper's connection function. Returns the network's input, and the coefficients that it keeps."""

    def __init__(
        self, connection: str, threshold: float = PAPER_THRESHOLD, form: Form = "mask", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.connection, self.threshold, self.form = connection, threshold, form

    def call(self, coefficients: Tensor, magnitude: Tensor, guide: Tensor = None) -> tuple[Tensor, Tensor]:
        kind = CONNECTIONS[self.connection]
        if self.form == "paper":
            channels = absolute_phase(coefficients)
        else:
            channels = relative_phase(coefficients, magnitude)
        if kind.thresholded:
            guide = ops.cast(guide >= self.threshold, "float32")
        if kind.multiplies:
            return ops.concatenate([part * guide for part in channels], axis=-1), coefficients * guide
        return ops.concatenate(channels if guide is None else [*channels, guide], axis=-1), coefficients

    def get_config(self) -> dict[str, Any]:
        settings = {"connection": self.connection, "threshold": self.threshold, "form": self.form}
        return super().get_config() | settings


def region_logits(segmenter: keras.Model) -> keras.Model:
    """(batch, 128, 2) samples to the segmenter's logits, (batch, 128, 128, 1)."""
    noisy = keras.Input((BLOCK, 2))
    return keras.Model(noisy, segmenter(GaborFrontEnd(name="front_end")(noisy)[1]), name="region_logits")


def semantic_denoiser(
    network: keras.Model,
    connection: str,
    segmenter: keras.Model | None = None,
    threshold: float = PAPER_THRESHOLD,
    form: Form = "mask",
) -> keras.Model:
    """Builds the paper's denoiser for blocks of 128 I/Q samples.

    Args:
        network: from the connection's channels, (batch, 128, 128, 2 or 3), to real and imaginary parts.
        connection: what the network sees beside the Gabor coefficients. A key of `CONNECTIONS`.
        segmenter: from Gabor magnitudes, (batch, 128, 128, 1), to the logits of the signal's region.
        threshold: the probability from which the "binary" and "product" connections count a point as signal.
        form: with "paper", the network maps the coefficients of equation 5 to clean ones, and
            `DenoisingStage` trains it on equation 8. With "mask", it is given relative phases and returns a
            complex mask, as in `semantic_pps`.

    Returns:
        A model from a dictionary with `noisy`, (batch, 128, 2), and any input that the connection names,
        to clean samples.

    Raises:
        InputError: if the connection or the form is unknown, or a segmenter is needed and missing.

    Example:
        >>> denoiser = semantic_denoiser(vgg_encoder_decoder(3, 2), "binary", segmenter, form="paper")
    """
    check_form(form)
    if connection not in CONNECTIONS:
        raise InputError(
            f"There is no connection named {connection!r}. Choose from {', '.join(CONNECTIONS)}."
        )
    inputs, guide = {"noisy": keras.Input((BLOCK, 2), name="noisy")}, None
    coefficients, magnitude, rms = GaborFrontEnd(name="front_end")(inputs["noisy"])
    match CONNECTIONS[connection].guide:
        case "segmenter":
            if segmenter is None:
                raise InputError(f"The connection {connection!r} needs a segmenter. Pass one as segmenter=.")
            guide = ops.sigmoid(segmenter(magnitude))
        case "region":
            guide = inputs["region"] = keras.Input((BLOCK, BINS, 1), name="region")
        case "noise_rms":
            inputs["noise_rms"] = keras.Input((1, 1), name="noise_rms")
            guide = ops.ones_like(magnitude) * ops.expand_dims(inputs["noise_rms"] / rms, -1)
    connect = Connect(connection, threshold, form, name="front_end_connection")
    image, kept = connect(coefficients, magnitude, guide)
    if form == "paper":
        recovered = RestoreScale(name="back_end_scale")(network(image), rms)
        clean = CoefficientsToSamples(name="back_end")(recovered)
    else:
        clean = GaborBackEnd(name="back_end")(kept, network(image), rms)
    return keras.Model(inputs, clean, name="semantic_denoiser")


def form_of(denoiser: keras.Model) -> Form:
    """Returns the form that `semantic_denoiser` built a model in."""
    return denoiser.get_layer("front_end_connection").form


def coefficient_model(denoiser: keras.Model) -> keras.Model:
    """Cuts a denoiser of the paper's form short at its recovered coefficients, (batch, 128, 128, 2)."""
    return keras.Model(denoiser.input, denoiser.get_layer("back_end_scale").output, name="coefficients")
