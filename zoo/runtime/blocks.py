"""A track as a series of blocks at the model's level and rate, so that memory does not grow with length."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from .levels import Level

Block = NDArray[np.float32]  # (samples, channels)
BLOCK = 1 << 16


def _next_finite(column: NDArray[Any], start: int) -> int:
    """The first finite sample's index from `start` on, or the length if there is none."""
    for at in range(start, len(column), BLOCK):
        finite = np.isfinite(column[at : at + BLOCK])
        if finite.any():
            return at + int(finite.argmax())
    return len(column)


def bridged(track: NDArray[Any], level: Level) -> Iterator[Block]:
    """The track at the model's level, with straight lines across its gaps and level ones at its ends."""
    before, after = np.full(
        (2, track.shape[1]), -1
    )  # each channel's nearest finite samples outside the block
    for start in range(0, len(track), BLOCK):
        block = level.to_model(track[start : start + BLOCK])
        stop = start + len(block)
        for channel, values in enumerate(block.T):
            missing = np.isnan(values)
            if not missing.any():
                before[channel] = stop - 1
                continue
            if after[channel] < stop:
                after[channel] = _next_finite(track[:, channel], stop)
            inside = np.r_[before[channel], start + np.flatnonzero(~missing)]
            before[channel] = inside[-1]
            known = np.r_[inside, after[channel]]
            known = known[(known >= 0) & (known < len(track))]
            heights = level.to_model(track[known])[:, channel]
            values[missing] = np.interp(start + np.flatnonzero(missing), known, heights) if len(known) else 0
        yield block


@dataclass(frozen=True)
class Grid:
    """A track's sampling. `lead` samples are held before and after it, or the resampler would see steps."""

    rate: float
    samples: int
    lead: int

    @staticmethod
    def pair(samples: int, rate: float, model_rate: float) -> tuple["Grid", "Grid"]:
        """The track's own grid, and the model's over the same time."""
        ratio = model_rate / rate
        lead = math.ceil(128 / min(ratio, 1))
        # Of some leads, the one that best lines up the two grids' first samples.
        lead = min(range(lead, 2 * lead), key=lambda n: round(abs(n * ratio - round(n * ratio)), 6))
        return Grid(rate, samples, lead), Grid(model_rate, math.ceil(samples * ratio), round(lead * ratio))


def resampled(blocks: Iterable[Block], source: Grid, target: Grid, channels: int) -> Iterator[Block]:
    """Linear-phase rate conversion without delay. Swapping the grids undoes it."""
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
