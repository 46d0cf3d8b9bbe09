"""The causal ECG front end: hum and wander out, and the recent level scaled to one."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..live import rows, with_history
from .frames import Float32Layer, Tensor

FRAME, NOTCH_TAPS, MEMORY = 32, 96, 24  # the last in frames
LARGEST_FEATURE = 8.0  # bounds the range that int8 must cover


def _fitted_taps(cycles: NDArray, weight: NDArray, wanted: NDArray, taps: int) -> NDArray[np.float64]:
    """The causal filter nearest in weighted squares to a response, oldest tap first, with a DC gain of 1."""
    response = np.exp(-2j * np.pi * np.outer(cycles, np.arange(taps)[::-1]))
    normal = response.conj().T * weight
    fitted = np.linalg.solve((normal @ response).real, (normal @ wanted).real)
    return fitted / fitted.sum()


def _notch(sample_rate: float) -> NDArray[np.float64]:
    hz = np.arange(0, sample_rate / 2, 0.05)
    is_hum = np.abs(hz[:, None] - [50, 60, 100, 120]).min(axis=1) < 0.3
    # An ECG's power lies low, so the notches' ripple is pushed to high frequencies.
    weight = np.where(is_hum, 2e5 / (hz + 1), 1 + 100 / (1 + (hz / 20) ** 4))
    return _fitted_taps(hz / sample_rate, weight, ~is_hum, NOTCH_TAPS)


def _wander(sample_rate: float, lag: int) -> NDArray[np.float64]:
    """(MEMORY + 1, 2): from frame means to what lies below 0.5 Hz, `lag` before a frame's start and end."""
    cycles = np.linspace(0.002, 0.5, 500)
    hz = cycles * sample_rate / FRAME
    wanted = np.exp(-2j * np.pi * cycles * (lag / FRAME - 0.5)) / (1 + (hz / 0.5) ** 8)
    taps = _fitted_taps(cycles, 1 + (0.45 / hz) ** 3, wanted, MEMORY)
    return np.stack([np.r_[taps, 0], np.r_[0, taps]], axis=1)


@keras.saving.register_keras_serializable("denoisezoo")
class EcgLiveFrontEnd(Float32Layer):
    """A chunk, (batch, whole frames, 1), and `state_shapes` to features, trace, scale and the next states.

    Features are the present samples, scaled. The trace and its scale run `lookahead` behind, where the
    wander is better known. An offset changes nothing, and a gain changes only those two.

    Preset folders of version 0.1 have `keeps_origin`: samples count from the first frame's mean for good, so
    a glitch in that frame costs precision ever after. Without it, a sample is forgotten within seven seconds.
    """

    def __init__(self, sample_rate: float, lookahead: int, keeps_origin: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sample_rate, self.lookahead, self.keeps_origin = sample_rate, lookahead, keeps_origin
        self.state_shapes = [
            (1, n, 1) for n in (*[1] * keeps_origin, NOTCH_TAPS - 1, MEMORY, lookahead, lookahead)
        ]
        self.state_shapes.append((1, MEMORY, 2))
        ramp = (np.arange(FRAME) + 0.5) / FRAME
        age = np.arange(MEMORY + 1)[::-1]
        recent = np.minimum(age + 1, 4) * np.cos(np.pi / 2 * age / (MEMORY + 1))
        kernels = {
            "notch": _notch(sample_rate)[:, None, None],
            "mean": np.full((1, FRAME, 1), 1 / FRAME),
            "wander_now": _wander(sample_rate, 0)[:, None],
            "wander_then": _wander(sample_rate, lookahead)[:, None],
            "ramp": np.stack([1 - ramp, ramp])[None],
            "repeat": np.ones((1, 1, FRAME)),
            "level": 2 * recent[:, None, None] * [[1], [0]],
            "coverage": recent[:, None, None] * [[0], [1]],
        }
        self._kernels = {name: kernel[None].astype("float32") for name, kernel in kernels.items()}

    def build(self, chunk_shape: Any, states_shape: Any = None) -> None:
        """The filters are constants."""

    def call(self, chunk: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        def through(x: Tensor, *names: str) -> Tensor:
            for name in names:
                x = ops.conv(x, self._kernels[name])
            return x

        *origin, raw, means, traces, scales, levels = states
        # Zero states stand for a past that lay level at the first frame's mean.
        start = (1 - levels[:, :, -1:, 1:]) * through(rows(chunk[:, :FRAME], FRAME), "mean")
        samples = rows(chunk, 1)
        if self.keeps_origin:
            origin = [origin[0] + start]
            samples -= origin[0]
        else:
            raw, means, traces = raw + start, means + start, traces + start
        joined, raw = with_history(samples, raw)
        trace = through(joined, "notch")
        frames = rows(trace, FRAME)
        past, means = with_history(through(frames, "mean"), means)
        core = frames - through(past, "wander_now", "ramp")
        # The second channel marks the frames that there have been.
        level = ops.pad(through(ops.abs(core), "mean"), [[0, 0]] * 3 + [[0, 1]], constant_values=1.0)
        joined, levels = with_history(level, levels)
        scale = through(through(joined, "level") / through(joined, "coverage") + 1e-30, "repeat")
        features = ops.clip(core / scale, -LARGEST_FEATURE, LARGEST_FEATURE)
        trace, traces = with_history(trace, traces)
        scale, scales = with_history(rows(scale, 1), scales)
        trace = trace[:, :, : -self.lookahead] - rows(through(past, "wander_then", "ramp"), 1)
        return [features, trace, scale[:, :, : -self.lookahead], *origin, raw, means, traces, scales, levels]

    def compute_output_shape(self, chunk_shape: Any, states_shape: Any) -> list[Any]:
        return [*((chunk_shape[0], 1, None, channels) for channels in (FRAME, 1, 1)), *states_shape]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "sample_rate": self.sample_rate,
            "lookahead": self.lookahead,
            "keeps_origin": self.keeps_origin,
        }
