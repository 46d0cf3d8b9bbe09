"""Tells the latent of a clean signal from that of a noisy one."""

import keras
from keras import layers


def latent_discriminator(width: int = 128, window: int = 10, units: int = 150) -> keras.Model:
    """(batch, samples, width) to one logit of "clean" for each `window` samples.

    After a convolution down to one channel come three fully connected layers. The first is written as a
    strided convolution, so that a longer latent is judged window by window.
    """
    latent = keras.Input((None, width))
    x = layers.Conv1D(1, 1)(latent)
    x = layers.Conv1D(units, window, strides=window, padding="same", activation="relu")(x)
    x = layers.Dense(units, activation="relu")(x)
    return keras.Model(latent, layers.Dense(1)(x), name="discriminator")
