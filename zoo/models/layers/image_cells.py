"""Between the pixels of a time-frequency image and coarser cells, which hold several pixels as channels.

A Gabor transform with a frame at every sample is 128 times redundant, so cells lose little and save much.
"""

from collections.abc import Sequence
from typing import Any

from keras import layers

from .frames import Tensor

MARGIN_BINS = 16


def to_cells(image: Tensor, cell: Sequence[int], channels: int) -> Tensor:
    """A linear map of each cell's pixels. Frequency is circular, so each edge borrows from the other."""
    _, frames, bins, depth = image.shape
    columns, margin = bins // cell[1], MARGIN_BINS // cell[1]
    x = layers.Reshape((frames, columns, cell[1] * depth))(image)
    x = layers.Conv2D(channels, (cell[0], 1), strides=(cell[0], 1))(x)
    top, bottom = (layers.Cropping2D((0, cut))(x) for cut in ((columns - margin, 0), (0, columns - margin)))
    return layers.Concatenate(axis=2)([top, x, bottom])


def upsampled(x: Tensor, factors: Sequence[int], channels: int, initializer: Any) -> Tensor:
    """Each position becomes `factors` positions, by a linear map."""
    _, rows, columns, _ = x.shape
    x = layers.Conv2D(factors[0] * factors[1] * channels, 1, kernel_initializer=initializer)(x)
    x = layers.Permute((1, 3, 2, 4))(layers.Reshape((rows, columns, factors[0], factors[1] * channels))(x))
    return layers.Reshape((rows * factors[0], columns * factors[1], channels))(x)


def to_pixels(x: Tensor, cell: Sequence[int], channels: int) -> Tensor:
    """Back to the image that `to_cells` took. It starts out as zeros."""
    return upsampled(layers.Cropping2D((0, MARGIN_BINS // cell[1]))(x), cell, channels, "zeros")


def normalised_stack(x: Tensor, depth: int) -> Tensor:
    """`depth` times convolution, batch normalisation and ReLU: the body of DnCNN and of FFDNet."""
    for _ in range(depth):
        x = layers.Conv2D(x.shape[-1], 3, padding="same", use_bias=False, kernel_initializer="orthogonal")(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    return x
