"""VGG16's thirteen convolutions as an encoder and their mirror image as a decoder, joined by skips."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers

from .layers.frames import Tensor
from .layers.gabor import BINS
from .layers.image_cells import to_cells, to_pixels, upsampled

VGG16_BLOCKS = ((2, 64), (2, 128), (3, 256), (3, 512), (3, 512))  # convolutions, channels


def _block(x: Tensor, depth: int, channels: int) -> Tensor:
    for _ in range(depth):
        noise = keras.initializers.VarianceScaling(0.3)
        layer = layers.Conv2D(channels, 3, padding="same", activation="relu", kernel_initializer=noise)
        x = layer(x)
        # Starting near the identity lets 26 plain layers train as quickly as residual ones.
        kernel = layer.kernel.numpy()
        kernel[1, 1] += 0.8 * np.eye(*kernel.shape[2:])
        layer.kernel.assign(kernel)
    return x


def vgg_encoder_decoder(
    inputs: int,
    outputs: int,
    width: float = 1.0,
    most_channels: int = 512,
    cell: Sequence[int] = (1, 1),
    name: str = "vgg_encoder_decoder",
) -> keras.Model:
    """Builds the image network that serves as segmenter and as denoiser. The defaults give its full size.

    Args:
        inputs: the channels of the input, (batch, 128, 128, inputs).
        outputs: the channels of the output, (batch, 128, 128, outputs), which has no final activation.
        width: multiplies VGG16's channels.
        most_channels: the limit on any layer's channels.
        cell: how many frames and bins the first block takes as one position.
        name: the model's name.
    """
    blocks = [(depth, min(max(round(width * full), 1), most_channels)) for depth, full in VGG16_BLOCKS]
    image = keras.Input((BINS, BINS, inputs))
    x, skips = to_cells(image, cell, blocks[0][1]), []
    for block in blocks[:-1]:
        skips.append(_block(x, *block))
        x = layers.MaxPooling2D(padding="same")(skips[-1])
    x = _block(_block(x, *blocks[-1]), *blocks[-1])
    for (depth, channels), skip in zip(blocks[-2::-1], skips[::-1], strict=True):
        x = upsampled(x, (2, 2), channels, keras.initializers.VarianceScaling(0.3))
        if x.shape != skip.shape:  # pooling rounded an odd size up
            x = layers.Cropping2D([(0, x.shape[axis] - skip.shape[axis]) for axis in (1, 2)])(x)
        x = _block(x + skip, depth, channels)
    return keras.Model(image, to_pixels(x, cell, outputs), name=name)
