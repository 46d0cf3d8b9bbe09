"""A denoising autoencoder (Vincent et al., 2010): three layers in, three layers out."""

from collections.abc import Sequence

import keras
from keras import layers


def autoencoder(channels: int = 1, widths: Sequence[int] = (192, 160, 104), window: int = 10) -> keras.Model:
    """Fully connected over every run of `window` samples, with the overlapping reconstructions summed."""
    signal = keras.Input((None, channels))
    x = layers.Conv1D(widths[0], window, activation="relu")(layers.ZeroPadding1D(window - 1)(signal))
    for width in (*widths[1:], *widths[-2::-1]):
        x = layers.Dense(width, activation="relu")(x)
    return keras.Model(signal, layers.Conv1D(channels, window)(x), name="autoencoder")
