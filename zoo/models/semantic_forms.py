"""The two forms of the polynomial-phase paper's denoiser: what its network is given, and what it returns.

In the form "paper" the network maps noisy Gabor coefficients to clean ones. In the form "mask", which is
ours, it is given relative phases and returns a complex mask for the noisy coefficients.
"""

from typing import Literal, get_args

import keras
import numpy as np
from keras import ops

from ..errors import InputError
from .layers.frames import Float32Layer, Tensor
from .layers.gabor import BINS, GaborTransform, InverseGaborTransform, as_channels

Form = Literal["paper", "mask"]
FORMS: tuple[Form, ...] = get_args(Form)
_REFERENCE_BINS = 2
# Equation 5 counts phase from the block's first sample, and `GaborTransform` from each frame's centre.
_CENTRE_TO_START = as_channels(np.exp(-2j * np.pi * np.outer(np.arange(BINS), np.arange(BINS)) / BINS))[None]


def check_form(form: str) -> None:
    if form not in FORMS:
        raise InputError(f"There is no form named {form!r}. Choose from {', '.join(FORMS)}.")


def _product(a: Tensor, b: Tensor, conjugate: bool = False) -> list[Tensor]:
    """Returns the real and imaginary parts of a times b, or of a times b's conjugate."""
    (p, q), (r, s) = ops.split(a, 2, axis=-1), ops.split(b, 2, axis=-1)
    return [p * r + q * s, q * r - p * s] if conjugate else [p * r - q * s, q * r + p * s]


def absolute_phase(coefficients: Tensor) -> list[Tensor]:
    """Returns the real and imaginary parts of a block's coefficients as equation 5 defines them."""
    return _product(coefficients, ops.convert_to_tensor(_CENTRE_TO_START))


def relative_phase(coefficients: Tensor, magnitude: Tensor) -> list[Tensor]:
    """Returns the real and imaginary parts of each coefficient, less the phase of the one two bins below.

    The absolute phase is random and rotates at every frame, and a short run never learns to see past it.
    """

    def below(x: Tensor) -> Tensor:
        return ops.concatenate([x[:, :, -_REFERENCE_BINS:], x[:, :, :-_REFERENCE_BINS]], axis=2)

    reference = below(magnitude) + 1e-6
    return [part / reference for part in _product(coefficients, below(coefficients), conjugate=True)]


def paper_coefficients(block: Tensor) -> Tensor:
    """Computes equation 5: from (batch, 128, 2) samples to (batch, 128, 128, 2) coefficients."""
    return ops.concatenate(absolute_phase(GaborTransform().call(block)), axis=-1)


@keras.saving.register_keras_serializable("denoisezoo")
class GaborBackEnd(Float32Layer):
    """Multiplies the coefficients by the network's complex mask, and goes back to samples at their scale."""

    def call(self, coefficients: Tensor, mask: Tensor, rms: Tensor) -> Tensor:
        return InverseGaborTransform().call(ops.concatenate(_product(coefficients, mask), axis=-1)) * rms


@keras.saving.register_keras_serializable("denoisezoo")
class RestoreScale(Float32Layer):
    """Takes the network's coefficients from unit power back to the block's own scale."""

    def call(self, coefficients: Tensor, rms: Tensor) -> Tensor:
        return coefficients * ops.expand_dims(rms, -1)


@keras.saving.register_keras_serializable("denoisezoo")
class CoefficientsToSamples(Float32Layer):
    """Inverts `paper_coefficients`, by least squares."""

    def call(self, coefficients: Tensor) -> Tensor:
        centred = _product(coefficients, ops.convert_to_tensor(_CENTRE_TO_START), conjugate=True)
        return InverseGaborTransform().call(ops.concatenate(centred, axis=-1))
