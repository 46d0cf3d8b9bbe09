"""Decides how a stream reads each chunk: a flat list may be some samples, or one sample of some channels."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import Card
from ..errors import InputError
from .checks import MOST_COLUMNS_OF_A_SHORT_SIGNAL, check_columns, checked_signal, numeric_array, result_type

MAINS_HZ = np.array([50, 60])
FEWEST_VALUES, MOST_CHUNKS = 96, 1024  # short chunks of one length are judged from the one to the other


def _are_interleaved(chunks: NDArray[Any], rate: float) -> bool:
    """Tells whether each value is plainly nearer to that in the chunk before than to its own neighbour."""
    turns = np.pi * MAINS_HZ / rate
    if (np.abs(np.sin(turns * chunks.shape[1])) < 0.55 * np.abs(np.sin(turns))).any():
        return False  # hum would repeat from chunk to chunk too
    chunks = chunks[np.isfinite(chunks).all(axis=1)].astype(float)
    across, along = np.abs(np.diff(chunks, axis=0)), np.abs(np.diff(chunks.ravel()))
    return chunks.size >= FEWEST_VALUES and bool(across.mean() < 0.5 * along.mean())


class ChunkReader:
    """Checks the chunks of one recording, and gives them all the same shape of a sample.

    Attributes:
        empty: no samples, in the shape and type of the stream's results.
    """

    def __init__(self, card: Card, rate: float, channels: int | None) -> None:
        if channels is not None:
            if isinstance(channels, bool) or not isinstance(channels, Integral) or channels < 1:
                raise InputError(f"channels must be a whole number from 1 up, not {channels!r}.")
            check_columns(channels, card)
        self._card, self._rate, self._has_started = card, rate, False
        self._stated = channels or (card.channels if card.channels > 1 else None)
        self._doubted: list[NDArray[Any]] = []  # every chunk so far, while they may each be one sample
        self.empty: NDArray[Any] = np.zeros(0 if (self._stated or 1) == 1 else (0, self._stated or 1))

    def _ambiguous(self, count: int) -> InputError:
        return InputError(
            f"A chunk of {count} values may be one sample of {count} channels, or {count} samples of one. "
            f"Say which when you start the stream: dz.stream(..., channels={count}) or channels=1."
        )

    def _start(self, array: NDArray[Any]) -> None:
        if self._stated is None:
            if len(array):
                checked_signal(array, self._card)
            if array.ndim == 1 and (axes := self._card.traits.axes) and len(array) in (axes, 2 * axes):
                raise self._ambiguous(len(array))
        elif (array.shape[1:] or (1,)) != (self._stated,):
            raise InputError(
                f"The stream has {self._stated} channels, and this chunk has shape {array.shape}. "
                f"Pass (samples, {self._stated}), or the values of one sample."
            )
        self.empty, self._has_started = np.zeros((0, *array.shape[1:]), result_type(array)), bool(len(array))
        if self._stated is None and array.ndim == 1 and 1 < len(array) <= MOST_COLUMNS_OF_A_SHORT_SIGNAL:
            self._doubted = [array.copy()]

    def _judge(self, array: NDArray[Any]) -> None:
        """Refuses flat chunks that turn out to be samples of several leads, each time their count doubles."""
        count = len(self._doubted) + 1
        if len(array) != len(self._doubted[0]) or count > MOST_CHUNKS:
            self._doubted = []
        elif count.bit_count() == 1 and _are_interleaved(np.stack([*self._doubted, array]), self._rate):
            raise self._ambiguous(len(array))
        else:
            self._doubted.append(array.copy())

    def read(self, chunk: ArrayLike) -> NDArray[Any]:
        """Returns a chunk as (samples,) or (samples, channels). One that is refused changes nothing."""
        array = numeric_array(np.atleast_1d(chunk) if np.isscalar(chunk) else chunk, self._card)
        if not len(array) and (array.ndim == 1 or self._has_started):
            return array
        if array.ndim == 1 and len(array) > 1 and array.shape == self.empty.shape[1:]:
            array = array[None]
        if not self._has_started:
            self._start(array)
        elif array.shape[1:] != self.empty.shape[1:]:
            raise InputError(
                f"The stream's samples have shape {self.empty.shape[1:]}, this chunk's {array.shape[1:]}. "
                "Keep the columns the same until flush."
            )
        elif self._doubted:
            self._judge(array)
        return array
