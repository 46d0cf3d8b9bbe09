"""A loss on rotation increments, which needs attitudes and no clean rate."""

import keras
from keras import ops

from ..models.layers.frames import Tensor
from .losses import residual

SPANS = (1, 4, 16, 64, 256, 1024, 4096)  # in samples
TARGET_COLUMNS = 8
FLOOR = 1e-5  # rad/s


def _to_world(attitude: Tensor, vector: Tensor) -> Tensor:
    def cross(a: Tensor, b: Tensor) -> Tensor:
        return ops.roll(a * ops.roll(b, -1, axis=-1) - ops.roll(a, -1, axis=-1) * b, -1, axis=-1)

    scalar, axis = attitude[..., :1], attitude[..., 1:]
    return vector + 2 * cross(axis, cross(axis, vector) + scalar * vector)


@keras.saving.register_keras_serializable("denoisezoo")
def increment_loss(target: Tensor, estimate: Tensor) -> Tensor:
    """The log of the squared angle between true and estimated increments, averaged over `SPANS`.

    Short spans teach denoising and long ones calibration; the log gives each the same weight. That angle is,
    to first order, the sum over the span of each sample's error rotated into the world frame.

    `target` has a sample's true angular rate (3 columns), its attitude (w, x, y, z) and the number of its
    stretch, 0 where the attitude is unknown. A span counts if both ends are in one stretch. A `target` of
    another width is taken for clean rates, as `pairs` gives them.
    """
    error, stretch = residual(target[..., :3], estimate[..., :3]), ops.ones_like(target[..., 0])
    if target.shape[-1] == TARGET_COLUMNS:
        error, stretch = _to_world(target[..., 3:7], error), target[..., 7]
    drift, total, spans = ops.cumsum(error, axis=1), 0.0, 0.0
    for span in SPANS:
        mean = error[:, 1:] if span == 1 else (drift[:, span:] - drift[:, :-span]) / span
        ends = stretch[:, span:]
        counts = ops.cast(ops.logical_and(ends == stretch[:, :-span], ends > 0), "float32")
        count = ops.sum(counts, axis=1)
        power = ops.sum(counts * ops.sum(ops.square(mean), axis=-1), axis=1) / ops.maximum(count, 1)
        # Less than two spans' worth could be fitted exactly.
        weight = ops.minimum(count / (2 * span), 1)
        total, spans = total + weight * ops.log(power + FLOOR**2), spans + weight
    return total / ops.maximum(spans, 1)
