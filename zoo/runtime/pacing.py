"""Takes pacing spikes out of an ECG before the model, and puts them back after it.

A spike lasts two milliseconds or less. Resampling would blunt it and make it ring, and a model would take
it for noise.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..card import Card

SLOWEST_RATE = 255  # Hz. In a slower recording a spike is no narrower than a sharp QRS
# In seconds: the widest spike, the bridge on either side of its peak, and the surroundings after and before.
WIDTH, BRIDGE, AFTER, BEFORE = 0.002, 0.008, 0.02, 0.064
# A spike's `sharpness` over that width is more than:
OVER_MEAN = 6  # times the mean sharpness before it or after it
OVER_MEDIAN = 8  # times the median sharpness on both sides, which a second spike nearby does not raise
OVER_RANGE = 0.1  # times the range of its surroundings, which leaves out a flicker of the ADC
OVER_JUMP = 0.75  # times the change of level across it. An electrode's pop is a step, and has 0.5
# A bridge lets the noise of every lead through, so a flicker in one quiet lead must not make one.
AGREEING_LEADS = 1 / 3  # of those that are not flat must show the spike
OVER_NOISIEST = 4  # times the median sharpness of the noisiest lead, in the lead that shows it best


class PacingSpikes:
    """Bridges the spikes in one track's blocks, (samples, leads), and remembers them until `restore`.

    A spike in one lead is bridged in all, so that the leads keep their relations. With `leads_apart`, each
    is treated as if it were alone. The chunking changes nothing. `bridge` gives its samples `delay` late.
    """

    def __init__(self, rate: float, leads_apart: bool = False) -> None:
        self._leads_apart = leads_apart
        self._width, self._bridge, self._after, self._before = (
            max(round(seconds * rate), least)
            for seconds, least in ((WIDTH, 1), (BRIDGE, 3), (AFTER, 7), (BEFORE, 1))
        )
        self.delay = self._after + self._width + self._bridge
        self._recent = self._waiting = np.zeros((0, 0), np.float32)  # as given, and as bridged so far
        self._spikes: deque[tuple[int, slice, NDArray[np.float32]]] = deque()  # first sample, leads, shape
        self._taken = self._restored = 0

    def _are_spikes(self, near: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Judges candidates by the samples around them, (leads, candidates, samples)."""
        width, bridge, after, at = self._width, self._bridge, self._after, self._before
        sharp, values = sharpness(near, width), near[..., width:-width]
        peak, ranges = sharp[..., at], np.ptp(values, axis=2)
        sides = sharp[..., : at - bridge], sharp[..., at - after : at - bridge + 1], sharp[..., at + bridge :]
        noise = np.max([np.median(side, axis=2) for side in sides], axis=0)
        start, stop = values[..., at - bridge], values[..., at + bridge]
        # On the flank of a wave the level changes as it does on either side, and that is no step.
        flanks = start - values[..., at - 2 * bridge] + values[..., at + 2 * bridge] - stop
        jump = np.minimum(np.abs(stop - start), np.abs(stop - start - flanks))
        shows = peak > np.max([OVER_MEDIAN * noise, OVER_RANGE * ranges, OVER_JUMP * jump], axis=0)
        is_peak = sharp[..., at - bridge : at + bridge + 1].argmax(axis=2) == bridge
        is_worthwhile = (peak * shows).max(axis=0) > OVER_NOISIEST * noise.max(axis=0)
        is_agreed = shows.sum(axis=0) >= AGREEING_LEADS * np.count_nonzero(ranges, axis=0)
        return (shows & is_peak).any(axis=0) & is_worthwhile & is_agreed

    def _peaks(self, samples: NDArray[np.float32]) -> list[tuple[int, slice]]:
        """Finds each spike's place and leads. Place 0 is the first sample that has all its surroundings."""
        width, before, after = self._width, self._before, self._after
        leads = np.ascontiguousarray(samples.T)
        sharp = sharpness(leads, width)
        count, total = sharp.shape[1] - before - after, np.cumsum(sharp, axis=1, dtype=np.float64)

        def mean(start: int, stop: int) -> NDArray[np.float64]:
            return (total[:, stop : stop + count] - total[:, start : start + count]) / (stop - start)

        peak, earlier, later = (sharp[:, before + shift :][:, :count] for shift in (0, -1, 1))
        quiet = np.minimum(mean(0, before - self._bridge), mean(before + self._bridge - 1, before + after))
        stands_out = peak > OVER_MEAN * quiet
        is_top = stands_out & (peak > earlier) & (peak >= later)
        if not is_top.any():
            return []
        near = np.arange(before + after + 2 * width + 1)
        if self._leads_apart:
            at, lead = np.nonzero(is_top.T)
            found = np.c_[at, lead][self._are_spikes(leads[lead[:, None], at[:, None] + near][None])]
            return [(place, slice(own, own + 1)) for place, own in found.tolist()]
        at = np.flatnonzero(is_top.any(axis=0))
        at = at[stands_out[:, at].sum(axis=0) >= AGREEING_LEADS * np.count_nonzero(quiet[:, at], axis=0)]
        found = at[self._are_spikes(leads[:, at[:, None] + near])] if len(at) else at
        return [(place, slice(None)) for place in found.tolist()]

    def bridge(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """Takes a block without gaps, and gives the samples that are due, with lines across the spikes."""
        if not len(block):
            return block
        if not self._taken:
            self._recent = block[:1].repeat(self._before + self._after + 2 * self._width, axis=0)
            self._waiting = block[:1].repeat(self.delay, axis=0)
        recent, waiting = (np.concatenate([held, block]) for held in (self._recent, self._waiting))
        first = self._taken - self.delay  # the number of the first sample in `waiting`
        for start, leads in self._peaks(recent):
            span = waiting[start : start + 2 * self._bridge + 1, leads]
            line = np.linspace(span[0], span[-1], len(span), dtype=np.float32)
            self._spikes.append((first + start, leads, span - line))
            span[:] = line
        self._recent, self._waiting = recent[len(block) :].copy(), waiting[len(block) :].copy()
        self._taken += len(block)
        return waiting[max(-first, 0) : len(block)]

    def bridged(self, blocks: Iterable[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
        """Bridges a whole track, and yields all of its samples."""
        for block in blocks:
            if len(due := self.bridge(block)):
                yield due
        yield self.bridge(self._recent[-1:].repeat(self.delay, axis=0))

    def restore(self, block: NDArray[Any]) -> NDArray[Any]:
        """Adds the spikes back to the next block of clean samples, in place, and returns it."""
        first, self._restored = self._restored, self._restored + len(block)
        for start, leads, spike in self._spikes:
            if start >= self._restored:
                break
            part = spike[max(first - start, 0) : self._restored - start]
            block[max(start - first, 0) :][: len(part), leads] += part
        while self._spikes and self._spikes[0][0] + 2 * self._bridge < self._restored:
            self._spikes.popleft()
        return block


def sharpness(rows: NDArray[Any], width: int) -> NDArray[Any]:
    """Gives each sample's distance from the mean of the two that are `width` away, along the last axis."""
    return np.abs(rows[..., width:-width] - (rows[..., : -2 * width] + rows[..., 2 * width :]) / 2)


def pacing_spikes(card: Card, rate: float, leads_apart: bool = False) -> PacingSpikes | None:
    """Starts on a track's spikes, or returns None if the preset or the rate keeps none."""
    return PacingSpikes(rate, leads_apart) if card.keeps_pacing_spikes and rate > SLOWEST_RATE else None
