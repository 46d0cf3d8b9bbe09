"""FFDNet (Zhang et al., 2018): a plain stack of convolutions at half resolution, told the noise level."""

from collections.abc import Sequence

import keras
from keras import layers

from .layers.gabor import BINS
from .layers.image_cells import normalised_stack, to_cells, to_pixels


def ffdnet(
    inputs: int = 3, width: float = 1.0, depth: int = 15, cell: Sequence[int] = (1, 1), name: str = "ffdnet"
) -> keras.Model:
    """Builds a network from (batch, 128, 128, inputs), the last being the noise level, to 2 channels."""
    channels, image = round(64 * width), keras.Input((BINS, BINS, inputs))
    doubled = [2 * side for side in cell]
    x = layers.Conv2D(channels, 3, padding="same", activation="relu")(to_cells(image, doubled, channels))
    x = layers.Conv2D(channels, 3, padding="same")(normalised_stack(x, depth - 2))
    return keras.Model(image, to_pixels(x, doubled, 2), name=name)
