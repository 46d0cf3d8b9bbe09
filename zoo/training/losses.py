"""Losses and metrics in decibels."""

import keras
from keras import ops

from ..errors import InputError
from ..models.layers.frames import Tensor

_TINY = 1e-20
ERROR_FLOOR = 1e-3  # of the signal's power


def _power(x: Tensor) -> Tensor:
    return ops.mean(ops.square(x), axis=tuple(range(1, len(x.shape))))


def residual(clean: Tensor, estimate: Tensor) -> Tensor:
    """Returns `estimate - clean`, and refuses shapes that would only match by broadcasting."""
    ours, theirs = tuple(estimate.shape), tuple(clean.shape)
    if len(ours) != len(theirs) or any(a and b and a != b for a, b in zip(ours, theirs, strict=True)):
        raise InputError(f"The model gives {ours}, and the targets are {theirs}. Pass them in one shape.")
    return estimate - clean


@keras.saving.register_keras_serializable("denoisezoo")
def negative_snr(clean: Tensor, estimate: Tensor, penalty: Tensor = 0.0) -> Tensor:
    """Returns each window's error in dB below the batch's mean power, levelling off at -30 dB.

    Its gradient is that of the mean SNR. The floor keeps near-perfect and silent windows from taking over.
    `penalty` counts as further error, as a fraction of that power.
    """
    power = ops.mean(_power(clean)) + _TINY
    return 10 * ops.log10(_power(residual(clean, estimate)) / power + penalty + ERROR_FLOOR)


@keras.saving.register_keras_serializable("denoisezoo")
def snr_db(clean: Tensor, estimate: Tensor) -> Tensor:
    """Returns the SNR in dB, pooled over the batch."""
    signal, error = (ops.mean(_power(x)) + _TINY for x in (clean, residual(clean, estimate)))
    return 10 * ops.log10(signal / error)
