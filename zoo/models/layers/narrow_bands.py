"""Long, narrow, zero-phase FIR filters at a small fraction of their plain cost."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .frames import Float32Layer, Tensor, regroup

FRAME, MOMENTS = 32, 5


def _cubic(t: NDArray[np.float64]) -> NDArray[np.float64]:
    """The four-point Lagrange interpolation kernel."""
    t = np.abs(t)
    inner, outer = (t * t - 1) * (t - 2) / 2, -(t - 1) * (t - 2) * (t - 3) / 6
    return np.where(t < 1, inner, np.where(t < 2, outer, 0))


def _as_cascade(kernel: NDArray[np.float64]) -> list[NDArray[np.float32]]:
    """Kernels that in turn do what one of (frames, FRAME, bands) does.

    With one band, a convolution leaves most lanes of a vector unit idle. A low-pass is so smooth within a
    frame that a few of the frame's moments carry all that it needs.
    """
    if kernel.shape[2] > 1:
        return [kernel.astype("float32")]
    moments = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, FRAME), MOMENTS - 1))[0]
    return [moments[None].astype("float32"), (moments.T @ kernel).astype("float32")]


@keras.saving.register_keras_serializable("denoisezoo")
class NarrowBands(Float32Layer):
    """The part of a signal within `cutoff` of any of `centres`, both in cycles per sample.

    Each band has the response of a 4th-order Butterworth run forwards and backwards, cut to `reach` frames
    on either side. `cutoff=None` gives a Hann-weighted mean, which is never negative on positive input.
    Bands are measured once a frame and interpolated. Signal and mask are (batch, whole frames, 1); the mask
    is 1 on real samples and 0 on padding, so that the ends of a recording are not mistaken for steps.
    """

    def __init__(
        self, cutoff: float | None, reach: int, centres: Sequence[float] = (0.0,), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.cutoff, self.reach, self.centres = cutoff, reach, tuple(centres)
        lag = np.arange((2 * reach + 1) * FRAME) - (reach + 0.5) * FRAME + 0.5
        position = np.abs(lag) / (len(lag) / 2)
        # Output sample p of a frame draws on the frames around it, whose centres are `offset` samples back.
        offset = np.arange(FRAME) - (FRAME - 1) / 2 - FRAME * np.arange(-2, 3)[:, None]
        if cutoff is None:
            low_pass = np.cos(np.pi / 2 * position) ** 2
            between = np.maximum(1 - np.abs(offset) / FRAME, 0)
        else:
            frequency = np.linspace(0, 4 * cutoff, 400, endpoint=False) + cutoff / 200
            low_pass = np.cos(2 * np.pi * np.outer(lag, frequency)) @ (1 / (1 + (frequency / cutoff) ** 8))
            low_pass *= np.cos(np.pi / 2 * np.clip(2 * position - 1, 0, 1)) ** 2
            between = _cubic(offset / FRAME)
        low_pass /= low_pass.sum()
        analysis, synthesis = [], []
        for centre in centres:
            for wave in (np.cos, np.sin) if centre else (np.cos,):
                analysis.append(low_pass * wave(2 * np.pi * centre * lag))
                synthesis.append(between * wave(2 * np.pi * centre * offset) * (2 if centre else 1))
        self._analysis = _as_cascade(np.stack(analysis, -1).reshape(2 * reach + 1, FRAME, -1))
        self._synthesis = np.stack(synthesis, 1).astype("float32")
        self._coverage = _as_cascade(low_pass.reshape(-1, FRAME, 1))

    @property
    def context(self) -> int:
        """Samples on either side that can reach an output sample."""
        return (self.reach + 3) * FRAME

    def call(self, signal: Tensor, valid: Tensor) -> Tensor:
        bands, coverage = regroup(signal, FRAME), regroup(valid, FRAME)
        for kernel in self._analysis:
            bands = ops.conv(bands, kernel, padding="same")
        for kernel in self._coverage:
            coverage = ops.conv(coverage, kernel, padding="same")
        # Past the end the coverage passes through zero. No real sample draws on those frames.
        bands = bands / ops.maximum(coverage, 1e-4)
        first, last = bands[:, :1], bands[:, -1:]
        bands = ops.concatenate([first, first, bands, last, last], axis=1)
        return regroup(ops.conv(bands, self._synthesis), 1) * valid

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cutoff": self.cutoff, "reach": self.reach, "centres": self.centres}
