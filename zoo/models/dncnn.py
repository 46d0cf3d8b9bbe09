"""DnCNN (Zhang et al., 2017): a plain stack of convolutions that predicts the noise."""

from collections.abc import Sequence

import keras
from keras import layers

from .layers.gabor import BINS
from .layers.image_cells import normalised_stack, to_cells, to_pixels


def dncnn(
    width: float = 1.0, depth: int = 17, cell: Sequence[int] = (1, 1), name: str = "dncnn"
) -> keras.Model:
    """Builds a network for the form "paper": from coefficients, (batch, 128, 128, 2), to them less noise."""
    channels, image = round(64 * width), keras.Input((BINS, BINS, 2))
    x = layers.Conv2D(channels, 3, padding="same", activation="relu")(to_cells(image, cell, channels))
    x = layers.Conv2D(channels, 3, padding="same")(normalised_stack(x, depth - 2))
    return keras.Model(image, image - to_pixels(x, cell, 2), name=name)
