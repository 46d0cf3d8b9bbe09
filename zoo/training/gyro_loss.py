"""The loss that the gyroscope presets train on."""

import keras
from keras import ops

from ..models.layers.frames import Tensor
from .losses import residual

EDGE, EDGE_WEIGHT = 32, 0.1


@keras.saving.register_keras_serializable("denoisezoo")
def gyro_error_db(clean: Tensor, estimate: Tensor) -> Tensor:
    """Returns each window's error in dB, levelling off 60 dB below its motion.

    The first and last `EDGE` samples count for less: they are the hardest, and far rarer in a recording than
    in a window.
    """
    squares = ops.square(residual(clean, estimate))
    error = EDGE_WEIGHT * ops.mean(squares, axis=(1, 2)) + ops.mean(squares[:, EDGE:-EDGE], axis=(1, 2))
    return 10 * ops.log10(error + 1e-6 * ops.var(clean, axis=(1, 2)) + 1e-9)
