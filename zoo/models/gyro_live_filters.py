"""The network of the `gyro_live` preset: band levels choose, moment by moment, a blend of learnt filters.

All filters work on the differences of samples, so a bias or a steady spin passes through untouched.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from .layers.frames import Float32Layer, Tensor
from .live import LiveModel, rows, running_mean, with_history

FRAME, LOOKAHEAD = 2, 4  # with one sample waiting for its frame, 25 ms at 200 Hz
TAPS, BANDS, FILTERS = 32, 16, 24
QUICK, SLOW = 6, 100  # time constants, in frames
CONTEXT = 20 * SLOW * FRAME
LARGEST_STEP = 32.0  # rad/s from one sample to the next
_FLOOR, _LARGEST_BAND_STEP, _LARGEST_FEATURE = 1e-9, 1e3, 4.0


def _first_bands() -> NDArray[np.float64]:
    """(TAPS, cosines then sines): long, narrow bands low down, and short ones that see an impact at once."""
    cycles = np.r_[np.linspace(0.015, 0.14, 8), 0.17, 0.21, 0.26, 0.33, 0.42, 0.1, 0.25, 0.4]
    lengths = np.r_[[TAPS] * 8, 24, 20, 16, 12, 12, 8, 4, 4]
    age = np.arange(TAPS)[::-1, None] + 0.5
    waves = np.sin(np.pi * np.minimum(age / lengths, 1)) ** 2 * np.exp(2j * np.pi * cycles * age)
    return np.hstack([waves.real, waves.imag])


def _first_filters() -> NDArray[np.float64]:
    """(TAPS, FRAME x FILTERS): the corrections of Wiener filters for several speeds and vibrations."""
    cycles = np.linspace(0.001, 0.5, 500)
    phasor = np.exp(-2j * np.pi * cycles)
    response = (1 - phasor)[:, None] * phasor[:, None] ** np.arange(TAPS)[::-1]
    cases = [
        *product(np.geomspace(0.012, 0.2, 6), (1, 0.16, 0.08)),
        *product((0.17, 0.3), (0.25, 0.35)),  # a shudder beneath rotors
        *((0.4, 1), (5, 1)),  # impacts
    ]
    filters = []
    for lag in LOOKAHEAD + np.arange(FRAME)[::-1]:
        for corner, lowest_tone in cases:
            motion = (corner / np.hypot(cycles, corner / 10)) ** 5
            noise = np.where(cycles > lowest_tone, 100, 1)
            normal = (response.conj().T * (motion + noise)) @ response
            filters.append(np.linalg.solve(normal.real, -(response.conj().T @ (noise * phasor**lag)).real))
    return np.stack(filters, axis=1)


class _Bank(Float32Layer):
    """A layer with one bank of filters, each giving one value a frame."""

    def add_bank(self, first: NDArray[np.float64]) -> None:
        self.bank = self.add_weight((1, TAPS, 1, first.shape[1]), "zeros", name="bank")
        self.bank.assign(first[None, :, None])

    def filtered(self, steps: Tensor, training: bool) -> Tensor:
        if training:  # the same sum. TensorFlow's gradient of a kernel over one channel is 50 times slower
            windows = ops.conv(steps, np.eye(TAPS, dtype="float32")[None, :, None], strides=(1, FRAME))
            return ops.conv(windows, ops.reshape(self.bank, (1, 1, TAPS, -1)))
        return ops.conv(steps, self.bank, strides=(1, FRAME))


@keras.saving.register_keras_serializable("denoisezoo")
class GyroLiveFrontEnd(_Bank):
    """A chunk and `STATE_SHAPES` to features, the delayed trace, recent differences and next states.

    With `largest_step` the differences are cut to that size, so a glitch of any size is soon forgotten.
    """

    STATE_SHAPES = ((1, TAPS - FRAME + 1, 1), (1, 1, BANDS), (1, 1, BANDS), (1, 1, 1), (1, 1, 1))

    def __init__(self, largest_step: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.largest_step = largest_step

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"largest_step": self.largest_step}

    def build(self, chunk_shape: Any, states_shape: Any = None) -> None:
        self.add_bank(_first_bands())

    def call(self, chunk: Tensor, states: Sequence[Tensor], training: bool = False) -> list[Tensor]:
        raw, quick, slow, age, started = states
        chunk = rows(chunk, 1)
        # Zero states stand for a past that stayed at the first sample.
        joined, raw = with_history(chunk, raw + (1 - started) * chunk[:, :, :1])
        steps = joined[:, :, 1:] - joined[:, :, :-1]
        limit = self.largest_step or _LARGEST_BAND_STEP
        cut = ops.clip(steps, -limit, limit)
        waves = ops.square(self.filtered(cut, training))
        power = waves[..., :BANDS] + waves[..., BANDS:] + _FLOOR
        # In a gap the power falls to the floor, where the logarithm shows the faintest remains of the past.
        recent, quick = running_mean(power, quick, QUICK, reach=40)
        near = ops.log(recent)
        usual, slow = running_mean(ops.stop_gradient(near), slow, SLOW)
        coverage, age = running_mean(ops.ones_like(near[..., :1]), age, SLOW)
        usual = usual / coverage
        level = ops.mean(usual, axis=3, keepdims=True)
        features = [
            power / recent * 0.5,
            (near - level) * 0.35,
            (usual - level) * 0.35,
            level * 0.25 + 1,
            0.04 / coverage,
        ]
        features = ops.clip(ops.concatenate(features, axis=3), -_LARGEST_FEATURE, _LARGEST_FEATURE)
        trace = joined[:, :, TAPS - FRAME + 1 - LOOKAHEAD : -LOOKAHEAD]
        steps = cut if self.largest_step else steps
        return [features, trace, steps, raw, quick, slow, age, ops.minimum(started + 1, 1)]

    def compute_output_shape(self, chunk_shape: Any, states_shape: Any) -> list[Any]:
        return [*((chunk_shape[0], 1, None, channels) for channels in (3 * BANDS + 2, 1, 1)), *states_shape]


@keras.saving.register_keras_serializable("denoisezoo")
class GyroLiveBackEnd(_Bank):
    """Corrects the trace by the chosen blend of filters, and gives the next state.

    The correction's running mean is taken off it. Its sum is then a multiple of that mean, so the angle
    cannot drift however the blend changes.
    """

    STATE_SHAPE = (1, 1, 1)

    def build(self, trace_shape: Any) -> None:
        self.add_bank(_first_filters())

    def call(
        self, trace: Tensor, steps: Tensor, choice: Tensor, state: Tensor, training: bool = False
    ) -> list[Tensor]:
        batch = ops.shape(trace)[0]
        offers = ops.reshape(self.filtered(steps, training), (batch, -1, FRAME, FILTERS))
        weights = ops.reshape(ops.softmax(choice), (batch, -1, 1, FILTERS))
        correction = rows(ops.sum(offers * weights, axis=3), FRAME)
        drift, state = running_mean(ops.mean(correction, axis=3, keepdims=True), state, SLOW)
        return [ops.reshape(rows(trace, FRAME) + (correction - drift), (batch, -1, 1)), state]

    def compute_output_shape(self, trace_shape: Any, state_shape: Any) -> list[Any]:
        return [(trace_shape[0], None, 1), state_shape]


def gyro_live_filters(widths: Sequence[int] = (36, 24), name: str = "gyro_live_filters") -> LiveModel:
    """(batch, samples, 1) in rad/s to the same."""
    chunk, drift = keras.Input((None, 1)), keras.Input(GyroLiveBackEnd.STATE_SHAPE)
    states = [keras.Input(shape) for shape in GyroLiveFrontEnd.STATE_SHAPES]
    x, trace, steps, *following = GyroLiveFrontEnd(LARGEST_STEP, name="front_end")(chunk, states)
    for width in widths:
        x = layers.Conv2D(width, 1, activation="relu", kernel_initializer="he_normal")(x)
    clean, next_drift = GyroLiveBackEnd(name="back_end")(trace, steps, layers.Conv2D(FILTERS, 1)(x), drift)
    core = keras.Model([chunk, *states, drift], [clean, *following, next_drift], name="core")
    return LiveModel(core, FRAME, LOOKAHEAD, name=name)
