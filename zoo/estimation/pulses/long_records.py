"""Searches a record of any length for pulses, one block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...recordings.samples import Table
from ..track_noise import spikes
from .noise_floor import offset_of
from .pulse import Pulse
from .pursuit import Pursuit
from .unknown_noise import in_any_noise

BLOCK = 1 << 18  # samples. A pulse of up to half of this is always seen whole.
GUARD = 1 << 12  # a pulse that stops this near a block's end may run on in the next


class Placed(NamedTuple):
    """A pulse at its place in the record, where the signal is `offset + unit * pulse`."""

    pulse: Pulse
    offset: complex
    unit: float


def _normalised(block: NDArray[Any]) -> tuple[NDArray[Any], complex, float]:
    """Returns the block, centred, scaled to about 1 and NaN where unusable, with its offset and scale."""
    values = block.astype(complex if np.iscomplexobj(block) else float)
    known = np.flatnonzero(np.isfinite(values))
    usable, values = values[known], np.full_like(values, np.nan)
    if not len(known):
        return values, 0, 1
    unit = float(np.abs(usable.view(float)).max()) or 1.0
    usable /= unit
    lone = spikes(usable)
    known, usable = np.delete(known, lone), np.delete(usable, lone)
    mean = offset_of(usable)
    values[known] = usable - mean
    return values, mean * unit, unit


def _repeats(pulse: Pulse, earlier: Pulse) -> bool:
    """Tells whether most of a pulse lies on one that the block before has given."""
    start, stop = max(pulse.start, earlier.start), min(pulse.stop, earlier.stop)
    if stop - start < len(pulse.envelope) / 2 or (earlier.is_cut and pulse.stop > earlier.stop):
        return False
    one, other = (p.frequency[start - p.start : stop - p.start] for p in (pulse, earlier))
    return bool(np.median(np.abs(one - other - np.rint(one - other))) * (stop - start) < 4)


def pulses_in(
    signal: Table, pursuit: Pursuit, advance: Callable[[float], None] = lambda samples: None
) -> Iterator[Placed]:
    """Yields every pulse of a one-column signal once, in no order. `advance` is told of samples done."""
    first, before = 0, list[Pulse]()
    while True:
        # The last block takes in a short remainder, whose noise could not be measured well.
        last = first + BLOCK if len(signal) - first > 1.25 * BLOCK else len(signal)
        values, offset, unit = _normalised(signal[first:last].reshape(-1))
        following, given = last - 4 * GUARD, []
        for found in in_any_noise(values, pursuit):
            pulse = replace(found, start=first + found.start)
            runs_on = last < len(signal) and pulse.stop > last - GUARD
            if runs_on and found.start > BLOCK // 2 - GUARD:
                following = min(following, pulse.start - GUARD)
            elif not any(_repeats(pulse, earlier) for earlier in before):
                continues = found.start < GUARD and any(earlier.is_cut for earlier in before)
                given.append(replace(pulse, is_cut=runs_on or (continues and pulse.stop > first + 3 * GUARD)))
        yield from (Placed(pulse, offset, unit) for pulse in given)
        advance((following if last < len(signal) else last) - first)
        if last == len(signal):
            return
        first, before = following, [pulse for pulse in before + given if pulse.stop > following]
