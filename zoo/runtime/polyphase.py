"""A short resampler for streams: soxr would hold back seconds at these rates."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

FEWEST_CROSSINGS, MOST_CROSSINGS, KAISER_BETA = 5, 10, 6.0  # of the sinc, on either side


class Polyphase:
    """Gives `up` samples for every `down`, whatever the chunking. It pads the start with the first sample."""

    def __init__(self, up: int, down: int, channels: int, crossings: int = MOST_CROSSINGS) -> None:
        self._up, self._down = up, down
        self.reach = reach_of(up, down, crossings)
        lag = np.arange(-self.reach, self.reach + 1) - np.arange(up)[:, None] / up
        window = np.i0(KAISER_BETA * np.sqrt(1 - (lag / (self.reach + 1)) ** 2))
        taps = np.sinc(lag * min(up / down, 1)) * window
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)
        self._held = np.zeros((0, channels), np.float32)
        self._position = 0  # of the next output's window in `_held`, in steps of 1 / up

    def push(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """Resamples a block, (samples, channels). Each output waits for `reach` further input samples."""
        if not self.reach or not len(block):
            return block
        before = self._held if len(self._held) else block[:1].repeat(self.reach, axis=0)
        held = np.concatenate([before, block])
        positions = np.arange(self._position, (len(held) - 2 * self.reach) * self._up, self._down)
        used, self._position = divmod(self._position + len(positions) * self._down, self._up)
        self._held = held[used:].copy()
        if not len(positions):
            return block[:0]
        starts, phases = np.divmod(positions, self._up)
        windows = sliding_window_view(held, 2 * self.reach + 1, axis=0)
        return np.einsum("nct,nt->nc", windows[starts], self._taps[phases])


def crossings_for(model_delay: int) -> int:
    """Chooses the sinc's length. A model with little delay gets a short one, with a softer band edge."""
    return min(max(model_delay, FEWEST_CROSSINGS), MOST_CROSSINGS)


def reach_of(up: int, down: int, crossings: int) -> int:
    """Counts the input samples on either side that an output sample draws on."""
    return 0 if up == down else math.ceil(crossings * max(down / up, 1))
