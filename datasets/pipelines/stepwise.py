"""Batches that depend only on their step, so that a resumed run sees what an unbroken one would."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import tensorflow as tf


def stepwise(
    batch: Callable[[int], NDArray[np.float32]], first_step: int, channels: int | None = 1, targets: int = 1
) -> "tf.data.Dataset":
    """Gives endless (input, target) batches.

    `batch(step)` gives the input and then its `targets`, as one (1 + targets, windows, samples, channels).
    Several targets are put side by side as channels.
    """
    import tensorflow as tf

    def drawn(step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        fields = tf.numpy_function(lambda step: batch(int(step)), [step], tf.float32)
        noisy, *wanted = tf.unstack(tf.ensure_shape(fields, (1 + targets, None, None, channels)))
        return noisy, tf.concat(wanted, axis=2)

    return tf.data.Dataset.counter(first_step).map(drawn).prefetch(2)
