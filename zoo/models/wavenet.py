"""A non-causal WaveNet denoiser (Rethage, Pons and Serra, 2018)."""

from collections.abc import Sequence

import keras
from keras import layers


def wavenet(
    channels: int = 1,
    dilations: Sequence[int] = (1, 2, 4, 8, 1, 2, 4, 8),
    width: int = 72,
    head: Sequence[int] = (192, 160),
) -> keras.Model:
    """One gated residual block per dilation. Their skip outputs are summed and go through the `head`."""
    signal = keras.Input((None, channels))
    x = layers.Conv1D(width, 3, padding="same")(signal)
    skips = []
    for dilation in dilations:
        value, gate = (
            layers.Conv1D(width, 3, padding="same", dilation_rate=dilation, activation=activation)(x)
            for activation in ("tanh", "sigmoid")
        )
        gated = value * gate
        skips.append(layers.Dense(width)(gated))
        x = x + layers.Dense(width)(gated)
    x = layers.Add()(skips)
    for filters in head:
        x = layers.Conv1D(filters, 3, padding="same")(layers.ReLU()(x))
    return keras.Model(signal, layers.Dense(channels)(x), name="wavenet")
