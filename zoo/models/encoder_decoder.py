"""The network of Casas et al., "Adversarial Signal Denoising with Encoder-Decoder Networks"."""

from collections.abc import Sequence

import keras
from keras import layers

CONTEXT = 28  # samples on either side that reach an output sample, with the default arguments


def encoder_and_decoder(
    channels: int = 1,
    dilations: Sequence[int] = (3, 3, 6),
    shortcuts: bool = True,
    width: int = 128,
    final_kernel: int = 1,
) -> tuple[keras.Model, keras.Model]:
    """Builds the paper's encoder and decoder, which keep any length. The defaults have 444,161 parameters.

    Args:
        channels: of the signal, (batch, samples, channels).
        dilations: one for each level.
        shortcuts: whether each level of the encoder also feeds the decoder.
        width: the channels of every hidden layer.
        final_kernel: the taps of the last convolution.

    Returns:
        The encoder, which gives a list of the latent, (batch, samples, width), and the shortcuts from the
        deepest up; and the decoder, which takes that list.
    """

    def convolution(dilation: int = 1) -> layers.Layer:
        return layers.Conv1D(width, 3, padding="same", dilation_rate=dilation, activation="relu")

    signal = keras.Input((None, channels))
    levels = [convolution()(signal)]
    for dilation in dilations:
        levels.append(convolution(dilation)(levels[-1]))
    encoded = levels[::-1] if shortcuts else levels[-1:]

    received = [keras.Input((None, width)) for _ in encoded]
    x = received[0]
    for depth, dilation in enumerate(reversed(dilations), 1):
        # At stride 1 a deconvolution is a convolution with a flipped kernel. Only this form runs on CPU.
        x = convolution(dilation)(x)
        if shortcuts:
            x = convolution()(x + received[depth])
    clean = layers.Conv1D(channels, final_kernel, padding="same")(x)
    return keras.Model(signal, encoded, name="encoder"), keras.Model(received, clean, name="decoder")


def joined(encoder: keras.Model, decoder: keras.Model) -> keras.Model:
    """Chains an encoder and a decoder into one model, which shares their weights."""
    signal = keras.Input(encoder.input_shape[1:])
    return keras.Model(signal, decoder(encoder(signal)), name="denoiser")
