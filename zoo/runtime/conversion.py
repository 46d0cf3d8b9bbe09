"""The path from a user's samples to the model's (columns, level, gaps, pacing spikes, rate), and back.

A track is the columns that the model takes together. It goes in blocks, so memory does not grow with length.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from ..card import Card
from .gyro_rates import at_model_rate, at_own_rate
from .levels import Level
from .pacing import PacingSpikes, pacing_spikes

Block = NDArray[np.float32]  # (samples, channels)
BLOCK, _SEARCHED = 1 << 16, 1 << 12


def tracks(signal: NDArray[Any], card: Card) -> list[NDArray[Any]]:
    """Splits a signal into writable views, each (samples, channels). A complex column becomes I and Q."""
    table = signal if signal.ndim == 2 else signal[:, None]
    return [table[:, group].view(table.real.dtype) for group in card.column_groups(table.shape[1])]


def with_q(block: NDArray[Any], card: Card) -> NDArray[Any]:
    """Gives a real chirp a Q channel of zeros. Any other block comes back as it is."""
    return np.pad(block, [(0, 0), (0, 1)]) if card.traits.is_complex and block.shape[1] == 1 else block


def _next_usable(track: NDArray[Any], channel: int, level: Level, start: int) -> int:
    """Finds a channel's first usable sample from `start` on, and returns the length if there is none."""
    for at in range(start, len(track), _SEARCHED):
        usable = level.usable(track[at : at + _SEARCHED])[:, channel]
        if usable.any():
            return at + int(usable.argmax())
    return len(track)


def bridged(track: NDArray[Any], level: Level) -> Iterator[Block]:
    """Yields the track at the model's level, with straight lines across gaps and flat ones at its ends."""
    before, after = np.full((2, track.shape[1]), -1)  # each channel's nearest samples outside the block
    for start in range(0, len(track), BLOCK):
        block = level.to_model(track[start : start + BLOCK])
        stop = start + len(block)
        for channel, values in enumerate(block.T):
            missing = np.isnan(values)
            if not missing.any():
                before[channel] = stop - 1
                continue
            if after[channel] < stop:
                after[channel] = _next_usable(track, channel, level, stop)
            inside = np.r_[before[channel], start + np.flatnonzero(~missing)]
            before[channel] = inside[-1]
            known = np.r_[inside, after[channel]]
            known = known[(known >= 0) & (known < len(track))]
            heights = level.to_model(track[known])[:, channel]
            values[missing] = np.interp(start + np.flatnonzero(missing), known, heights) if len(known) else 0
        yield block


@dataclass(frozen=True)
class _Grid:
    """A track's sampling. `lead` samples are held before and after it, or the resampler would see steps."""

    rate: float
    samples: int
    lead: int


def _grids(samples: int, rate: float, card: Card) -> tuple[_Grid, _Grid]:
    """Returns the track's own grid, and the model's over the same time."""
    model_rate = card.model_rate(rate)
    ratio = model_rate / rate
    lead = math.ceil(128 / min(ratio, 1))
    # Of some leads, the one that best lines up the two grids' first samples.
    lead = min(range(lead, 2 * lead), key=lambda n: round(abs(n * ratio - round(n * ratio)), 6))
    return _Grid(rate, samples, lead), _Grid(model_rate, math.ceil(samples * ratio), round(lead * ratio))


def _resampled(blocks: Iterable[Block], source: _Grid, target: _Grid, channels: int) -> Iterator[Block]:
    """Converts the rate with linear phase and no delay. Swapping the grids undoes it."""
    if source.rate == target.rate:
        yield from blocks
        return
    converter = soxr.ResampleStream(source.rate, target.rate, channels, dtype="float32")

    def converted() -> Iterator[Block]:
        last = None
        for block in blocks:
            if last is None:
                yield converter.resample_chunk(block[:1].repeat(source.lead, axis=0))
            yield converter.resample_chunk(np.ascontiguousarray(block))
            last = block[-1:]
        if last is not None:
            yield converter.resample_chunk(last.repeat(source.lead, axis=0), last=True)

    position = -target.lead
    for block in converted():
        kept = block[max(-position, 0) : max(target.samples - position, 0)]
        position += len(block)
        if len(kept):
            yield kept


def to_model(
    track: NDArray[Any], level: Level, rate: float, card: Card, spikes: PacingSpikes | None = None
) -> Iterator[Block]:
    """Converts a track sampled at `rate` into blocks at the model's level and rate, without gaps.

    `spikes` takes out the pacing spikes, and `from_model` puts them back from it.
    """
    if card.keeps_impacts:
        return at_model_rate(bridged(track, level), len(track), card.rate_ratio(rate), card.is_live)
    blocks = spikes.bridged(bridged(track, level)) if spikes else bridged(track, level)
    blocks = _resampled(blocks, *_grids(len(track), rate, card), track.shape[1])
    return (with_q(block, card) for block in blocks)


def model_input(track: NDArray[Any], level: Level, rate: float, card: Card) -> Block:
    """Joins the blocks of `to_model` into one array, (samples, channels), without pacing spikes."""
    return np.concatenate(list(to_model(track, level, rate, card, pacing_spikes(card, rate))))


def from_model(
    blocks: Iterable[Block],
    track: NDArray[Any],
    level: Level,
    rate: float,
    card: Card,
    spikes: PacingSpikes | None = None,
) -> Iterator[NDArray[np.float64]]:
    """Brings the model's output for a track back to that track's channels, rate and level."""
    if card.keeps_impacts:
        noisy, ratio = bridged(track, level), card.rate_ratio(rate)
        return map(level.restored, at_own_rate(noisy, blocks, len(track), ratio, card.is_live))
    (own, model), channels = _grids(len(track), rate, card), track.shape[1]
    blocks = _resampled((block[:, :channels] for block in blocks), model, own, channels)
    return map(level.restored, map(spikes.restore, blocks) if spikes else blocks)
