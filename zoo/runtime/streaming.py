"""Cleans a signal as it arrives."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..catalogue import Preset, PresetName, find_preset, presets
from ..errors import InputError
from ..units import Unit, scale_to_model
from .checks import checked_rate
from .chunks import ChunkReader
from .conversion import Block
from .glitches import MovingOffset
from .graph import preset_graph
from .gyro_rates import RoundTrip
from .levels import Level
from .pacing import pacing_spikes
from .polyphase import SincRoundTrip, crossings_for
from .stateful import StatefulRun

Stage = Callable[[Block], Block]
_CROSSINGS_WITH_SPIKES = 6  # a shorter resampler makes up for the time that it takes to recognise a spike
# A long chunk goes through in pieces, which bounds the memory that it takes.
_MOST_SAMPLES, _MOST_VALUES = 1 << 14, 1 << 17


def _side_by_side(stages: Sequence[Stage], block: Block) -> Block:
    """Deals a block's columns out to the stages in equal groups, and joins what they give."""
    if len(stages) == 1:
        return stages[0](block)
    width = block.shape[1] // len(stages)
    return np.concatenate([stage(block[:, n * width : (n + 1) * width]) for n, stage in enumerate(stages)], 1)


class _Pipeline:
    """The state of a recording on its way through the model. Blocks are (samples, channels).

    Each stage takes a block and gives what it can so far. An ECG has `offsets`, one for each lead.
    A short block costs as much with one column as with many, so a stage takes them all at once where it can.
    """

    def __init__(
        self, stages: Sequence[Stage], level: Level, offsets: Sequence[MovingOffset], channels: int
    ) -> None:
        self._stages, self._level, self._offsets = stages, level, offsets
        self._last, self._missing = np.zeros((1, channels), np.float32), np.zeros((0, channels), bool)

    def push(self, block: NDArray[np.float64]) -> NDArray[np.float64]:
        """Takes a block, which it may overwrite, and gives the next clean samples, as many as there are."""
        missing = ~np.isfinite(block)
        for lead, offset in enumerate(self._offsets):
            block[:, lead] = offset.push(block[:, lead])
        values = self._level.to_model(block)
        if missing.any():  # the far side of a gap has not come yet, so the last value is held
            latest = np.maximum.accumulate(np.where(missing, 0, 1 + np.arange(len(block))[:, None]))
            values = np.take_along_axis(np.concatenate([self._last, values]), latest, axis=0)
        self._last = values[-1:].copy()
        for stage in self._stages:
            values = stage(values)
        missing = np.concatenate([self._missing, missing])
        self._missing = missing[len(values) :].copy()
        clean = self._level.from_model(values)
        clean[missing[: len(clean)]] = np.nan
        return clean


class Stream:
    """A live preset's running state, which `stream` makes. It can be pickled mid-run.

    Attributes:
        delay: in samples. Once `n` samples are pushed, exactly `n - delay` have come back.
        card: the preset's card.
    """

    def __init__(
        self, preset: Preset, sample_rate: float | None, unit: Unit, channels: int | None = None
    ) -> None:
        card = self.card = preset.card
        if card.frame is None or card.lookahead is None:
            live = [name for name, other in presets().items() if other.is_live and other.kind == card.kind]
            advice = f"Use {live[0]}" if live else "Use denoise on the whole recording"
            raise InputError(f"{card.name} looks too far ahead to run as a stream. {advice}.")
        self._graph, self._timing = preset_graph(preset), (card.frame, card.lookahead)
        self._gain = scale_to_model(unit, card)
        rate = checked_rate(sample_rate, card)
        self._rate, self._channels, spikes = rate, channels, pacing_spikes(card, rate)
        ratio, model_delay = card.rate_ratio(rate), card.lookahead + card.frame - 1
        self._new_resampler: Callable[[], RoundTrip | SincRoundTrip]
        if card.keeps_impacts and ratio != 1:
            self._new_resampler = partial(RoundTrip, ratio, model_delay)
        else:
            crossings = _CROSSINGS_WITH_SPIKES if spikes else crossings_for(model_delay)
            self._new_resampler = partial(SincRoundTrip, ratio, model_delay, crossings)
        self.delay: int = self._new_resampler().delay + (spikes.delay if spikes else 0)
        self._restart()

    def _restart(self) -> None:
        self._reader = ChunkReader(self.card, self._rate, self._channels)
        self._pipeline: _Pipeline | None = None
        self._pushed = 0
        self._waiting: list[NDArray[Any]] = []  # chunks that the model has not seen yet
        self._ready: NDArray[Any] = np.zeros(0)  # clean samples that are not due yet

    def push(self, chunk: ArrayLike) -> NDArray[Any]:
        """Takes the next samples, and returns the clean ones that are now due.

        Args:
            chunk: (samples,) or (samples, channels), of any length. NaN and inf mark missing samples.
                Once the stream's channels are known to be several, (channels,) is one sample.

        Raises:
            InputError: if the chunk is not numeric, its columns differ from those before it, or it may be
                either several samples or several channels.
        """
        noisy = self._reader.read(chunk)
        return self._cleaned(noisy) if len(noisy) else self._reader.empty

    def flush(self) -> NDArray[Any]:
        """Returns the samples still held back. The stream then starts afresh, for another recording."""
        empty = self._reader.empty
        rest = self._cleaned(np.full((self.delay if self._pushed else 0, *empty.shape[1:]), np.nan))
        self._restart()
        return rest

    def _cleaned(self, noisy: NDArray[Any]) -> NDArray[Any]:
        piece = min(_MOST_SAMPLES, _MOST_VALUES // math.prod(noisy.shape[1:]) + 1)
        if len(noisy) <= piece:
            return self._cleaned_piece(noisy)
        clean, done = np.empty(noisy.shape, self._reader.empty.dtype), 0
        for start in range(0, len(noisy), piece):
            part = self._cleaned_piece(noisy[start : start + piece])
            clean[done : done + len(part)], done = part, done + len(part)
        return clean[:done]

    def _cleaned_piece(self, noisy: NDArray[Any]) -> NDArray[Any]:
        self._waiting.append(noisy.astype(float))
        self._pushed += len(noisy)
        due = min(max(self._pushed - self.delay, 0), len(noisy))
        # The model takes whole frames, so short chunks wait until their results are needed.
        if due > len(self._ready):
            self._run_waiting()
        if not due:
            return self._reader.empty
        clean, self._ready = self._ready[:due], self._ready[due:]
        return clean.astype(self._reader.empty.dtype, order="C")

    def _run_waiting(self) -> None:
        noisy, self._waiting = np.concatenate(self._waiting), []
        block = noisy.reshape(len(noisy), -1)
        self._pipeline = self._pipeline or self._new_pipeline(block[: self.delay + 1])
        clean = self._pipeline.push(block).reshape(-1, *noisy.shape[1:])
        self._ready = np.concatenate([self._ready, clean]) if len(self._ready) else clean

    def _new_pipeline(self, opening: NDArray[np.float64]) -> _Pipeline:
        card, resampler, channels = self.card, self._new_resampler(), opening.shape[1]
        groups = card.column_groups(channels)  # the model and the search for spikes take each by itself
        model = partial(_side_by_side, [StatefulRun(self._graph, *self._timing).push for _ in groups])
        stages: list[Stage] = [resampler.there, model, resampler.back]
        if spikes := pacing_spikes(card, self._rate, leads_apart=len(groups) > 1):
            stages = [spikes.bridge, *stages, spikes.restore]
        offsets = [MovingOffset(lead, self._rate) for lead in opening.T if card.traits.zero_baseline]
        return _Pipeline(stages, Level(gain=self._gain), offsets, channels)


def stream(
    preset: PresetName, sample_rate: float | None = None, *, unit: Unit = None, channels: int | None = None
) -> Stream:
    """Starts a stream that cleans a signal as it arrives, without importing TensorFlow.

    Args:
        preset: a live preset's name or folder, such as "ecg_live".
        sample_rate: in Hz. It is required, and may be fractional.
        unit: a gyroscope's, as for `denoise`.
        channels: how many each sample has. With 3, `push([x, y, z])` is one sample; with 1, it is three.
            It is needed only for such short, flat chunks.

    Returns:
        A `Stream`. All that its `push` and `flush` return, joined, is what `denoise` gives.

    Raises:
        InputError: if the preset is not live, or does not take this rate, unit or number of channels.

    Example:
        >>> live = dz.stream("ecg_live", sample_rate=250)
        >>> clean = np.concatenate([live.push(noisy[:100]), live.push(noisy[100:]), live.flush()])
    """
    return Stream(find_preset(preset), sample_rate, unit, channels)
