"""Short resamplers, for streams and for impacts: soxr would hold back seconds at these rates, and rings."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

FEWEST_CROSSINGS, MOST_CROSSINGS, KAISER_BETA = 5, 10, 6.0  # of the sinc, on either side


@dataclass(frozen=True)
class Kernel:
    """A resampler's filter, which gives `ratio` output samples for each input sample.

    Times are counted in ticks: an input sample lasts `ratio.numerator` and an output `ratio.denominator`.
    """

    ratio: Fraction
    ahead: int  # an output draws on the inputs up to this many ticks after it
    taps: NDArray[np.float32]  # (one row for each tick of an input sample, inputs that an output draws on)


def _lags(up: int, ahead: int, length: int) -> NDArray[np.float64]:
    """Gives the time from an output to each input that it draws on, in input samples, shaped like `taps`."""
    return np.arange(1 - length, 1) + (ahead - np.arange(up)[:, None]) / up


def _normalised(ratio: Fraction, ahead: int, taps: NDArray[np.float64]) -> Kernel:
    return Kernel(ratio, ahead, (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32))


def crossings_for(model_delay: int) -> int:
    """Chooses the sinc's length. A model with little delay gets a short one, with a softer band edge."""
    return min(max(model_delay, FEWEST_CROSSINGS), MOST_CROSSINGS)


def sinc_kernel(ratio: Fraction, crossings: int) -> Kernel:
    """Designs a windowed sinc, which keeps what lies below half the slower rate and removes the rest."""
    up, down = ratio.as_integer_ratio()
    reach = 0 if up == down else math.ceil(crossings * max(down / up, 1))
    lag = _lags(up, reach * up, 2 * reach + 1)
    window = np.i0(KAISER_BETA * np.sqrt(1 - (lag / (reach + 1)) ** 2))
    return _normalised(ratio, reach * up, np.sinc(lag * min(up / down, 1)) * window)


def fitted_kernel(ratio: Fraction, before: int, after: int, band: float = 1.0) -> Kernel:
    """Designs by least squares a filter that has no lag, though it may look much less far ahead than back.

    It is all but exact at low frequencies, and at those that would alias to them.

    Args:
        ratio: output samples for each input sample.
        before, after: an output draws on the inputs within so many ticks of it.
        band: the fraction of the input's band to keep.
    """
    up = ratio.numerator
    lag = _lags(up, after - 1, math.ceil((before + after) / up))
    frequency = np.linspace(0, 0.5, 16 * lag.shape[1]) / band  # 0.5 is the band's edge
    weight = (np.abs(frequency - np.round(frequency)) + 0.01)[:, None] ** -3.5
    radians = 2 * np.pi * band * frequency[:, None]
    given = weight * np.exp(1j * radians * (lag[0] - lag[0, -1]))
    wanted = weight * (frequency[:, None] <= 0.5) * np.exp(-1j * radians * lag[:, -1])
    taps = np.linalg.lstsq(np.vstack([given.real, given.imag]), np.vstack([wanted.real, wanted.imag]), None)
    return _normalised(ratio, after - 1, taps[0].T)


def _windows(samples: NDArray[np.float32], length: int) -> NDArray[np.float32]:
    """Gives what `sliding_window_view` does along axis 0, whose checks take longer than a short block."""
    samples = np.ascontiguousarray(samples)
    shape = len(samples) - length + 1, samples.shape[1], length
    return np.ndarray(shape, samples.dtype, samples, strides=(*samples.strides, samples.strides[0]))


class Polyphase:
    """Resamples with no shift in time, whatever the chunking. It pads the start with the first sample."""

    def __init__(self, kernel: Kernel) -> None:
        self._ticks, self._taps = kernel.ratio.as_integer_ratio(), kernel.taps
        self._held: NDArray[np.float32] | None = None
        self._position = kernel.ahead  # of the next output's window in `_held`, in ticks

    def push(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """Takes a block, (samples, channels), and returns the outputs whose inputs have all come."""
        (up, down), taps = self._ticks, self._taps
        if up == down or not len(block):
            return block
        length = taps.shape[1]
        before = block[:1].repeat(length - 1, axis=0) if self._held is None else self._held
        held = np.concatenate([before, block])
        positions = np.arange(self._position, (len(held) - length + 1) * up, down)
        used, self._position = divmod(self._position + len(positions) * down, up)
        self._held = held[used:].copy()
        if not len(positions):
            return block[:0]
        starts, phases = np.divmod(positions, up)
        return np.einsum("nct,nt->nc", _windows(held, length)[starts], taps[phases])


class SincRoundTrip:
    """Resamples a stream to a model's rate, which is `ratio` times its own, and the model's output back.

    Attributes:
        delay: of the stream's own samples, in all, if the model lags by `model_delay` of its samples.
    """

    def __init__(self, ratio: Fraction, model_delay: int, crossings: int) -> None:
        there, back = sinc_kernel(ratio, crossings), sinc_kernel(1 / ratio, crossings)
        self.there, self.back = Polyphase(there).push, Polyphase(back).push
        self.delay = math.ceil((there.ahead + model_delay * ratio.denominator + back.ahead) / ratio.numerator)
