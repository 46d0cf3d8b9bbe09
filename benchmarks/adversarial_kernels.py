"""Faster ways to compute Keras's layers while they train on a CPU. The weights and results stay the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import keras
import tensorflow as tf
from keras import layers

from denoisezoo.recipes.precision import fast_precision

_SHORT_WINDOW = 16  # samples


def _along_rows(layer: layers.Conv1D | layers.Dense, rows: tf.Tensor, dilation: int) -> tf.Tensor:
    kernel = tf.convert_to_tensor(layer.kernel)
    y = tf.raw_ops.Conv2D(
        input=tf.expand_dims(rows, 0),
        filter=tf.reshape(kernel, (1, -1, *kernel.shape[-2:])),
        strides=(1, 1, 1, 1),
        padding=getattr(layer, "padding", "valid").upper(),
        dilations=(1, 1, dilation, 1),
    )
    return tf.squeeze(layer.activation(tf.nn.bias_add(y, layer.bias)), 0)


def _convolution(layer: layers.Conv1D | layers.Dense, x: tf.Tensor, **unused: object) -> tf.Tensor:
    """Runs a layer as one fused oneDNN convolution. Keras would copy the signal to dilate the kernel."""
    (batch, samples, width), (dilation,) = x.shape, getattr(layer, "dilation_rate", [1])
    if samples > _SHORT_WINDOW or getattr(layer, "padding", None) != "same":
        return _along_rows(layer, x, dilation)
    # oneDNN is slow on short rows, so the windows are interleaved in one, and the taps spread to match.
    row = tf.reshape(tf.transpose(x, (1, 0, 2)), (1, -1, width))
    return tf.transpose(
        tf.reshape(_along_rows(layer, row, dilation * batch), (samples, batch, -1)), (1, 0, 2)
    )


def _lstm(layer: layers.LSTM, sequences: tf.Tensor, **unused: object) -> tf.Tensor:
    """Runs an LSTM as one operation, where Keras loops over time."""
    cell, state = layer.cell, tf.zeros((sequences.shape[0], layer.units))

    def reordered(weights: tf.Tensor) -> tf.Tensor:
        # BlockLSTMV2 takes the gates in Keras's order, but TensorFlow's gradient of it assumes this one.
        entry, forget, candidate, output = tf.split(weights, 4, axis=-1)
        return tf.concat([entry, candidate, forget, output], -1)

    result = tf.raw_ops.BlockLSTM(
        seq_len_max=sequences.shape[1],
        x=tf.transpose(sequences, (1, 0, 2)),
        w=reordered(tf.concat([cell.kernel, cell.recurrent_kernel], 0)),
        b=reordered(cell.bias),
        forget_bias=0,
        cell_clip=-1,
        **dict.fromkeys(("cs_prev", "h_prev"), state),
        **dict.fromkeys(("wci", "wcf", "wco"), state[0]),
    )
    return tf.transpose(result.h, (1, 0, 2))


def _leaves(model: keras.Model) -> list[keras.Layer]:
    return [
        leaf for part in model.layers for leaf in (_leaves(part) if isinstance(part, keras.Model) else [part])
    ]


@contextmanager
def fast_kernels(denoiser: keras.Model) -> Iterator[None]:
    """Makes a denoiser fast in the functions that are traced inside the block.

    Hidden convolutions compute in bfloat16 where the CPU has it. The layers that touch the signal stay in
    float32, since bfloat16 would round it at about 55 dB.
    """
    channels, leaves = denoiser.input_shape[-1], _leaves(denoiser)
    weighted = [layer for layer in leaves if isinstance(layer, layers.Conv1D | layers.Dense)]
    hidden = [layer for layer in weighted if channels not in layer.kernel.shape[-2:]]
    with fast_precision(hidden):
        calls = {layer: _convolution for layer in hidden if layer.compute_dtype == "bfloat16"}
        faster = calls | {layer: _lstm for layer in leaves if isinstance(layer, layers.LSTM)}
        for layer, call in faster.items():
            layer.call = partial(call, layer)
        try:
            yield
        finally:
            for layer in faster:
                del layer.call
