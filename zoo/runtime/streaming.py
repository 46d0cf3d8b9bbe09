"""Cleans a signal as it arrives."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..catalogue import Preset, PresetName, find_preset, presets
from ..errors import InputError
from ..units import Unit, scale_to_model
from .checks import checked_rate, checked_signal, result_type
from .conversion import tracks
from .graph import preset_graph
from .levels import Level
from .polyphase import Polyphase, crossings_for, reach_of
from .stateful import StatefulRun

_PIECE = 1 << 14  # a long chunk goes through in pieces, which bounds the memory that it takes


class _Track:
    """The state of the columns that the model takes together. Blocks are (samples, channels)."""

    def __init__(
        self, ratio: Fraction, crossings: int, run: StatefulRun, channels: int, gain: float, centred: bool
    ) -> None:
        up, down = ratio.as_integer_ratio()
        self._stages = (
            Polyphase(up, down, channels, crossings),
            run,
            Polyphase(down, up, channels, crossings),
        )
        self._level, self._needs_offset = Level(gain=gain), centred
        self._last = np.zeros((1, channels), np.float32)
        self._ready, self._missing = np.zeros((0, channels), np.float32), np.zeros((0, channels), bool)

    def push(self, block: NDArray[Any], count: int) -> NDArray[np.float64]:
        """Takes a block, and gives the next `count` clean samples."""
        missing = ~np.isfinite(block)
        if self._needs_offset and not missing.all():
            self._level, self._needs_offset = Level(float(block[~missing][0]), self._level.gain), False
        values = self._level.to_model(block)
        if missing.any():  # the far side of a gap has not come yet, so the last value is held
            latest = np.maximum.accumulate(np.where(missing, 0, 1 + np.arange(len(block))[:, None]))
            values = np.take_along_axis(np.concatenate([self._last, values]), latest, axis=0)
        self._last = values[-1:].copy()
        for stage in self._stages:
            values = stage.push(values)
        ready, missing = np.concatenate([self._ready, values]), np.concatenate([self._missing, missing])
        self._ready, self._missing = ready[count:].copy(), missing[count:].copy()
        return np.where(missing[:count], np.nan, self._level.from_model(ready[:count]))


class Stream:
    """A live preset's running state, which `stream` makes. It can be pickled mid-run.

    Attributes:
        delay: in samples. Once `n` samples are pushed, exactly `n - delay` have come back.
        card: the preset's card.
    """

    def __init__(self, preset: Preset, sample_rate: float | None, unit: Unit) -> None:
        card = self.card = preset.card
        if card.frame is None or card.lookahead is None:
            live = [name for name, other in presets().items() if other.is_live and other.kind == card.kind]
            advice = f"Use {live[0]}" if live else "Use denoise on the whole recording"
            raise InputError(f"{card.name} looks too far ahead to run as a stream. {advice}.")
        self._graph, self._timing = preset_graph(preset), (card.frame, card.lookahead)
        self._gain = scale_to_model(unit, card)
        rate = checked_rate(sample_rate, card)
        is_near = abs(rate / card.sample_rate - 1) <= card.traits.rate_tolerance
        # The way back uses the same ratio, so its error (under 0.05%) never adds up to a drift.
        self._ratio = Fraction(1 if is_near else card.sample_rate / rate).limit_denominator(1000)
        up, down = self._ratio.as_integer_ratio()
        model_delay = card.lookahead + card.frame - 1
        self._crossings = crossings_for(model_delay)
        at_model_rate = model_delay + reach_of(down, up, self._crossings)
        self.delay: int = reach_of(up, down, self._crossings) + math.ceil(at_model_rate / self._ratio)
        self._restart()

    def _restart(self) -> None:
        self._tracks: list[_Track] = []
        self._pushed = 0
        self._empty: NDArray[Any] = np.zeros(0 if self.card.channels == 1 else (0, self.card.channels))

    def push(self, chunk: ArrayLike) -> NDArray[Any]:
        """Takes the next samples, and returns the clean ones that are now due.

        Args:
            chunk: (samples,) or (samples, channels), of any length. NaN and inf mark missing samples.

        Raises:
            InputError: if the chunk is not numeric, or its columns differ from those before it.
        """
        noisy = checked_signal(
            np.atleast_1d(chunk) if np.isscalar(chunk) else chunk, self.card, may_be_empty=True
        )
        if not self._tracks and (len(noisy) or noisy.ndim == 2):
            self._empty = np.zeros((0, *noisy.shape[1:]), result_type(noisy))
        if not len(noisy):
            return self._empty
        if noisy.shape[1:] != self._empty.shape[1:]:
            raise InputError(
                f"The stream's samples have shape {self._empty.shape[1:]}, this chunk's {noisy.shape[1:]}. "
                "Keep the columns the same until flush."
            )
        self._tracks = self._tracks or [self._new_track() for _ in tracks(noisy, self.card)]
        clean = np.empty((self._due(len(noisy)), *noisy.shape[1:]), self._empty.dtype)
        done = 0
        for start in range(0, len(noisy), _PIECE):
            piece = noisy[start : start + _PIECE]
            count = self._due(len(piece))
            ends = zip(tracks(piece, self.card), tracks(clean[done : done + count], self.card), strict=True)
            for track, (source, target) in zip(self._tracks, ends, strict=True):
                target[:] = track.push(source, count)
            self._pushed, done = self._pushed + len(piece), done + count
        return clean

    def flush(self) -> NDArray[Any]:
        """Returns the samples still held back. The stream then starts afresh, for another recording."""
        gap = np.full((self.delay if self._pushed else 0, *self._empty.shape[1:]), np.nan)
        rest = self.push(gap)
        self._restart()
        return rest

    def _due(self, samples: int) -> int:
        return max(self._pushed + samples - self.delay, 0) - max(self._pushed - self.delay, 0)

    def _new_track(self) -> _Track:
        run = StatefulRun(self._graph, *self._timing)
        return _Track(
            self._ratio, self._crossings, run, self.card.channels, self._gain, self.card.traits.zero_baseline
        )


def stream(preset: PresetName, sample_rate: float | None = None, *, unit: Unit = None) -> Stream:
    """Starts a stream that cleans a signal as it arrives, without importing TensorFlow.

    Args:
        preset: a live preset's name or folder, such as "ecg_live".
        sample_rate: in Hz. It is required, and may be fractional.
        unit: a gyroscope's, as for `denoise`.

    Returns:
        A `Stream`. All that its `push` and `flush` return, joined, is what `denoise` gives.

    Raises:
        InputError: if the preset is not live, or does not take this rate or unit.

    Example:
        >>> live = dz.stream("ecg_live", sample_rate=250)
        >>> clean = np.concatenate([live.push(noisy[:100]), live.push(noisy[100:]), live.flush()])
    """
    return Stream(find_preset(preset), sample_rate, unit)
