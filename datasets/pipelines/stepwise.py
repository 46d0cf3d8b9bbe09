"""Batches that depend only on their step, so that a resumed run sees what an unbroken one would."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import tensorflow as tf


def stepwise(
    batch: Callable[[int], NDArray[np.float32]], first_step: int, channels: int = 1
) -> "tf.data.Dataset":
    """Endless (noisy, clean) batches. `batch(step)` gives both as one (2, windows, samples, channels)."""
    import tensorflow as tf

    def drawn(step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        pair = tf.numpy_function(lambda step: batch(int(step)), [step], tf.float32)
        pair = tf.ensure_shape(pair, (2, None, None, channels))
        return pair[0], pair[1]

    return tf.data.Dataset.counter(first_step).map(drawn).prefetch(2)
