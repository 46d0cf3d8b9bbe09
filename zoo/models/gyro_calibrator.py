"""A gyroscope's calibration: a model of its errors, its bias at rest, and a filter that keeps angles."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .denoiser import Denoiser
from .layers import rest_bias
from .layers.frames import Float32Layer, Tensor, pad_to_multiple, regroup
from .layers.rest_bias import RestBias, held, pooled, summed

FRAME, BLOCK, VIBRATION_BLOCKS, GRAVITY_BLOCKS = 16, 32, 7, 31
GROUP = BLOCK * rest_bias.BLOCKS_PER_GROUP
CONTEXT = GROUP * (rest_bias.REACH_GROUPS + 1) + BLOCK * (rest_bias.STEADY_BLOCKS + GRAVITY_BLOCKS) // 2 + 1
USUAL_VIBRATION, LEAST_NOISE = 0.06, 1e-5  # mean second differences, in rad/s
# What a weight of 1 adds in rad/s, for each term: 1, the three rates, vibration, three accelerations in g.
TERM_SCALES = np.array([0.03, 0.1, 0.1, 0.1, 0.03, 0.01, 0.01, 0.01], np.float32)
# A sensor that hardly tilts would otherwise explain the drift of its bias by its accelerometer.
TERM_PENALTIES = np.array([0, 0, 0, 0, 1, 3, 3, 3], np.float32)


def _steps(x: Tensor) -> Tensor:
    return x - ops.concatenate([x[:, :1], x[:, :-1]], axis=1)


def _padded(x: Tensor) -> Tensor:
    """Pads to whole groups, and reshapes, since TFLite's converter loses the channels in the padding."""
    return regroup(pad_to_multiple(x, GROUP), x.shape[-1])


def _local_mean(x: Tensor, valid: Tensor, blocks: int) -> Tensor:
    """Returns the mean of the `blocks` blocks around each sample of a padded (batch, samples, 1)."""
    sums = summed(pooled(ops.concatenate([x, valid], axis=-1), BLOCK), np.ones(blocks))
    return held(sums[..., :1] / (sums[..., 1:] + 1e-9), BLOCK)


@keras.saving.register_keras_serializable("denoisezoo")
class SensorErrors(Float32Layer):
    """Gives the rate without its slow errors, and every channel's steps, both padded to whole groups."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rest_bias = RestBias()

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self.terms = self.add_weight((input_shape[-1] + 2, 3), "zeros", name="terms")
        self.rest_bias.build(None)

    def call(self, imu: Tensor) -> tuple[Tensor, Tensor]:
        count = self.terms.shape[0]
        valid, steps = _padded(ops.ones_like(imu[..., :1])), _steps(imu)
        imu, steps, bends = (_padded(x) for x in (imu, steps, _steps(steps[..., :3])))
        gyro, roughness = imu[..., :3], ops.mean(ops.abs(bends), axis=-1, keepdims=True)
        # Vibration rectifies into a bias.
        terms = [valid, gyro, ops.tanh(_local_mean(roughness, valid, VIBRATION_BLOCKS) / USUAL_VIBRATION)]
        if imu.shape[-1] > 3:
            # In units of its own magnitude, which is gravity's, so that any unit will do.
            magnitude = ops.sqrt(ops.sum(ops.square(imu[..., 3:]), axis=-1, keepdims=True))
            gravity = _local_mean(magnitude, valid, GRAVITY_BLOCKS) + 1e-12
            terms.append(imu[..., 3:] / gravity)
            steps = ops.concatenate([steps[..., :3], steps[..., 3:] / gravity], axis=-1)
        rate = gyro + ops.matmul(ops.concatenate(terms, axis=-1), self.terms * TERM_SCALES[:count, None])
        # A line drawn across missing samples is steady too, but it has no noise, and nor has the padding.
        is_real = ops.relu(2 * pooled(ops.minimum(roughness / LEAST_NOISE, 1), BLOCK) - 1)
        rate -= held(self.rest_bias(pooled(rate, BLOCK), is_real), BLOCK)
        self.add_loss(ops.sum(TERM_PENALTIES[:count, None] * ops.square(self.terms)))
        return rate, steps


@keras.saving.register_keras_serializable("denoisezoo")
class FramedFilter(Float32Layer):
    """A convolution to three channels, by one matrix product on frames of `FRAME` samples.

    On a log of minutes, the gradient of a `Conv1D` with so few channels takes thirty times as long.
    """

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self.taps = self.add_weight((2 * FRAME, input_shape[-1], 3), "zeros", name="taps")

    def call(self, x: Tensor) -> Tensor:
        frames = ops.pad(regroup(x, FRAME * x.shape[-1]), [[0, 0], [1, 1], [0, 0]])
        around = ops.concatenate([frames[:, :-2], frames[:, 1:-1], frames[:, 2:]], axis=-1)
        padded = ops.pad(self.taps, [[FRAME, FRAME], [0, 0], [0, 0]])
        shifted = [padded[FRAME - place - 1 : 4 * FRAME - place - 1] for place in range(FRAME)]
        matrix = ops.reshape(ops.concatenate(shifted, axis=-1), (-1, 3 * FRAME))
        return regroup(ops.matmul(around, matrix), 3)


@keras.saving.register_keras_serializable("denoisezoo")
class GyroCalibrator(Denoiser, keras.Model):
    """Corrects x, y and z in rad/s. Three further channels, an accelerometer's, help and pass through.

    It starts as the identity. Its filter sees only steps, so whatever that adds to an angle it takes back.
    """

    def __init__(self, channels: int = 6, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)
        self.channels = channels
        self.errors = SensorErrors(name="front_end")
        self.filter = FramedFilter(name="filter")
        self.errors.build(self.input_shape)
        self.filter.build(self.input_shape)
        self.built = True

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return None, None, self.channels

    def call(self, imu: Tensor) -> Tensor:
        rate, steps = self.errors(imu)
        rate = (rate + self.filter(steps))[:, : ops.shape(imu)[1]]
        return ops.concatenate([rate, imu[..., 3:]], axis=-1) if self.channels > 3 else rate

    def set_linear(self, matrix: NDArray[np.float64], offset: NDArray[np.float64]) -> None:
        """Makes the first terms `gyro @ matrix + offset`."""
        terms = self.errors.terms.numpy()
        terms[:4] = np.vstack([offset, matrix - np.eye(3)]) / TERM_SCALES[:4, None]
        self.errors.terms.assign(terms)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels}
