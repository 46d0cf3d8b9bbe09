"""Losses and metrics in decibels."""

import keras
from keras import ops

from ..models.layers.frames import Tensor

_TINY = 1e-20


def _power(x: Tensor) -> Tensor:
    return ops.mean(ops.square(x), axis=(1, 2))


@keras.saving.register_keras_serializable("denoisezoo")
def negative_snr(clean: Tensor, estimate: Tensor, penalty: Tensor = 0.0) -> Tensor:
    """Each window's error in dB below the batch's mean power, levelling off at -30 dB.

    Its gradient is that of the mean SNR. The floor keeps near-perfect and silent windows from taking over.
    `penalty` counts as further error, as a share of that power.
    """
    power = ops.mean(_power(clean)) + _TINY
    return 10 * ops.log10(_power(estimate - clean) / power + penalty + 1e-3)


@keras.saving.register_keras_serializable("denoisezoo")
def snr_db(clean: Tensor, estimate: Tensor) -> Tensor:
    """The batch's pooled SNR."""
    return 10 * ops.log10((ops.mean(_power(clean)) + _TINY) / (ops.mean(_power(estimate - clean)) + _TINY))
