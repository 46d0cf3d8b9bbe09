"""Starts a ReLU network as a linear filter: the "looks linear" initialisation (Balduzzi et al., 2017)."""

import keras
import numpy as np


def start_linear(model: keras.Model) -> None:
    """Mirrors an untrained model's kernels, so that hidden channels pair up as relu(x) and relu(-x).

    Hidden widths must be even and differ from the signal's number of channels.
    """
    for weight in model.weights:
        if weight.name == "kernel":
            kernel = weight.numpy()
            for axis in (-1, -2):
                if kernel.shape[axis] != model.input_shape[-1]:
                    half = np.split(kernel, 2, axis)[0]
                    kernel = np.concatenate([half, -half], axis)
            weight.assign(kernel)
