"""A gyroscope's bias of the day, measured wherever it lies at rest."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .frames import Float32Layer, Tensor

BLOCKS_PER_GROUP, REACH_GROUPS, STEADY_BLOCKS = 8, 60, 9
LARGEST_BIAS, LARGEST_STD = 0.02, 0.003  # of the blocks' mean rates at rest, in rad/s
PRIOR_BLOCKS = 0.3  # with this much rest in reach, half of what it shows is believed
TRUST_SCALE = 10  # trust moves this much faster than its weight
TRUST_PENALTY = 0.05  # a slow, steady rotation would pass for a bias, so trust is penalised


def pooled(x: Tensor, size: int) -> Tensor:
    """The mean of each `size` steps of (batch, time, channels)."""
    return ops.mean(ops.reshape(x, (ops.shape(x)[0], -1, size, x.shape[-1])), axis=2)


def held(x: Tensor, size: int) -> Tensor:
    """Each step `size` times over: the way back from `pooled`."""
    repeated = ops.expand_dims(x, 2) + np.zeros((size, x.shape[-1]), np.float32)
    return ops.reshape(repeated, (ops.shape(x)[0], -1, x.shape[-1]))


def summed(x: Tensor, weights: NDArray[np.float64]) -> Tensor:
    """The weighted sum around each step, with nothing beyond the ends."""
    kernel = np.tile(weights[:, None, None], (1, x.shape[-1], 1)).astype(np.float32)
    return ops.depthwise_conv(x, kernel, padding="same")


def _up_to_full_trust(weight: Tensor) -> Tensor:
    return ops.clip(weight, 0, 1 / TRUST_SCALE)


@keras.saving.register_keras_serializable("denoisezoo")
class RestBias(Float32Layer):
    """The mean rate over the rests within reach of each block, times a learnt trust that starts at zero.

    It takes blocks' mean rates in rad/s, (batch, blocks, 3), and (batch, blocks, 1) that is 0 for blocks
    without real samples and 1 for the others. `blocks` is a multiple of `BLOCKS_PER_GROUP`.
    """

    def build(self, rate_shape: Any, is_real_shape: Any = None) -> None:
        self.trust = self.add_weight((1,), "zeros", name="trust", constraint=_up_to_full_trust)

    def call(self, rate: Tensor, is_real: Tensor) -> Tensor:
        rate = ops.clip(rate, -0.5, 0.5)  # or the square of a spike would overflow
        weight = ops.stop_gradient(is_real * self._at_rest(rate, is_real))
        evidence = pooled(ops.concatenate([weight * rate, weight], axis=-1), BLOCKS_PER_GROUP)
        nearness = 1 - np.linspace(-1, 1, 2 * REACH_GROUPS + 1) ** 2
        total = summed(evidence, BLOCKS_PER_GROUP * nearness)
        bias = total[..., :3] / (total[..., 3:] + PRIOR_BLOCKS)
        self.add_loss(TRUST_PENALTY * TRUST_SCALE * ops.sum(self.trust))
        # TFLite's converter folds a product with exactly zero into a constant of the wrong shape.
        return held((TRUST_SCALE * self.trust + 1e-12) * bias, BLOCKS_PER_GROUP)

    @staticmethod
    def _at_rest(rate: Tensor, is_real: Tensor) -> Tensor:
        """Near 1 where the rate is both steady and small enough to be a bias."""
        size = ops.sum(ops.square(rate), axis=-1, keepdims=True)
        moments = ops.concatenate([is_real * rate, is_real * size, is_real], axis=-1)
        sums = summed(moments, np.ones(STEADY_BLOCKS))
        means = sums[..., :4] / (sums[..., 4:] + 1e-9)
        variance = means[..., 3:] - ops.sum(ops.square(means[..., :3]), axis=-1, keepdims=True)
        is_steady = 1 / (1 + ops.square(variance / LARGEST_STD**2))
        # A lone block has no variance, so most of its neighbours must be there.
        is_long = ops.clip(sums[..., 4:] - STEADY_BLOCKS // 2, 0, 1)
        return is_steady * is_long * ops.exp(-ops.square(size / LARGEST_BIAS**2))
