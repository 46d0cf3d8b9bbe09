"""The sample rate, the gaps and the lost samples that a column of timestamps implies.

The median step is wrong when stamps are rounded or come in bursts, and samples over duration is wrong
when some are lost. So the places where time jumps for good are found first, and the rate is the slope
of a line fitted between them. A long column is taken in overlapping parts, which bounds the memory.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .samples import spans
from .source import Gap

Times = NDArray[np.float64]
Indices = NDArray[np.intp]
LONGEST_PACKET_S = 2.5  # no device holds its samples back for longer as a rule
LONG_GAP_S, LONG_GAP_SAMPLES = 0.5, 2000  # from either on, a recording is split rather than bridged
LONGEST_CATCH_UP = 5000  # in stamps
MOST_RATE_CHANGE = 1.4
WINDOWS_TICK_S = 1 / 64
MOST_LOST = 0.8  # with more of the time unaccounted for, short steps are bursts and not the sample period
PART, OVERLAP = 1 << 19, 1 << 14  # in rows


@dataclass(frozen=True)
class Timing:
    rate: float | None = None
    gaps: list[Gap] = field(default_factory=list)
    # Each row's place on an even grid, which has room for samples lost in short gaps. None: its own number.
    slots: Indices | None = None
    lost: int = 0
    rate_change: str | None = None  # how the rate differs between parts, if it does


def _distinct(stamps: Times) -> tuple[Indices, Times, bool]:
    """Returns the rows at which the stamp changes, their stamps, and whether most rows repeat a stamp."""
    rows = np.flatnonzero(np.isfinite(stamps))
    times = stamps[rows]
    if len(times) > 2 and (np.diff(times) < 0).any():
        # A stamp that is out of order, between two that are in order, is garbled.
        before, own, after = times[:-2], times[1:-1], times[2:]
        is_in_order = np.r_[True, (before > after) | ((before <= own) & (own <= after)), True]
        rows, times = rows[is_in_order], times[is_in_order]
    is_new = np.diff(times, prepend=np.nan) != 0
    is_coarse = bool(len(times) and is_new.mean() < 0.5)
    if is_coarse:
        is_new[0] = False  # the recording starts partway through the first stamp's period
    return rows[is_new], times[is_new], is_coarse


def _usual_pause(steps: Times) -> float:
    """Returns the step in which most time passes: one sample's, or one packet's if they come in bursts."""
    steps = np.sort(steps)
    pause = steps[np.searchsorted(np.cumsum(steps), steps.sum() / 2)]
    return float(min(pause, steps[-min(5, (len(steps) + 1) // 2)]))


def _is_tick(step: float) -> bool:
    """Tells whether a step could be the clock's resolution, of which every step is then a multiple."""
    return abs(math.remainder(math.log10(step), 1)) < 0.001 or abs(step / WINDOWS_TICK_S - 1) < 0.05


def _doubles_are_rounding(steps: Times, pause: float) -> bool:
    """Tells whether double steps are rounding: at 950 Hz in whole milliseconds, every 19th is double."""
    spacings = np.diff(np.flatnonzero(np.abs(steps / pause - 2) < 0.1))
    is_regular = len(spacings) > 3 and np.mean(np.abs(spacings - np.median(spacings)) <= 1) > 0.8
    return bool(is_regular and _is_tick(pause))


def _period_amid_losses(steps: Times) -> float | None:
    """Returns the sample period if the short steps are that, and the many long ones are lost samples.

    Bursts also give short and long steps. But their long steps are no multiples of the short ones, and they
    stay near a steady clock, while losses add up.
    """
    shortest = np.quantile(steps, 0.15)
    is_short = steps < 1.55 * shortest
    period = float(steps[is_short].mean())
    long = steps[~is_short] / period
    if not len(long) or np.mean(steps < 0.6 * shortest) > 0.01 or period < (1 - MOST_LOST) * steps.mean():
        return None
    are_multiples = np.mean(np.abs(long - np.round(long)) < 0.05) > 0.9
    if are_multiples and not _is_tick(period):
        return period
    adds_up = np.ptp(np.cumsum(steps - steps.mean())) > 2 * np.quantile(long, 0.95) * period
    is_rounding = np.mean(long > 2.5) < 0.1
    return period if adds_up and not is_rounding and (are_multiples or is_short.mean() > 0.7) else None


def _jumps(rows: Indices, times: Times) -> NDArray[np.bool_] | None:
    """Marks the steps at which time is lost. After a mere stall, the stamps that follow catch up."""
    steps, counts = np.diff(times), np.diff(rows)
    if not (forward := steps > 0).any():
        return None
    ordinary = forward & (steps <= max(LONGEST_PACKET_S, 5 * np.median(steps[forward])))
    pause = _usual_pause(steps[ordinary])
    pause *= 2 if _doubles_are_rounding(steps, pause) else 1
    # In whole milliseconds, an even 430 Hz steps by 2 and by 3.
    is_rounded = abs(pause - 0.002) < 1e-6
    alike = steps[(steps > 0.65 * pause) & (steps < (1.55 if is_rounded else 1.35) * pause)]
    if is_steady := alike.sum() > 0.6 * steps[ordinary].sum():
        pause = float(alike.mean())  # rounded stamps step by 3 or 4 ms, and two samples by 6
    elif counts.mean() < 1.01 and (period := _period_amid_losses(steps[ordinary])):
        return (steps > 1.55 * period * counts) | (steps < -LONG_GAP_S)
    allowed = (0.6 if is_steady else 2.5) * pause
    long, backward = steps > pause + allowed, steps < -max(allowed, LONG_GAP_S)
    usual = ~long & ~backward
    lateness = times - rows * (steps[usual].sum() / counts[usual].sum())
    at = np.flatnonzero(long)
    if len(at):
        reach = np.minimum(4 + 2 * steps[at] / pause * counts[usual].mean(), LONGEST_CATCH_UP).astype(int)
        restarts = np.r_[np.flatnonzero(backward) + 1, len(times)]
        ends = np.minimum(at + 1 + reach, restarts[np.searchsorted(restarts, at + 1, "right")])
        after = np.minimum.reduceat(np.r_[lateness, 0], np.c_[at + 1, ends].ravel())[::2]
        before = np.maximum(lateness[at], lateness[np.maximum(at - 1, 0)])
        long[at] = after - before > np.maximum(0.8 * allowed, 0.3 * (steps[at] - pause))
    return long | backward


def _slope(rows: Indices, times: Times, jumps: NDArray[np.bool_]) -> tuple[float, float]:
    """Returns the seconds per row that best fit all the stretches between jumps, and that fit's weight."""
    stretch, slope, weight = np.r_[0, np.cumsum(jumps)], 0.0, 0.0
    for _ in range(3):
        starts = np.flatnonzero(np.diff(stretch, prepend=-1))
        lengths = np.diff(starts, append=len(rows))
        x, y = (v - np.repeat(np.add.reduceat(v, starts) / lengths, lengths) for v in (rows, times))
        if not x.any():
            break
        weight = float(x @ x)
        slope = float(x @ y) / weight
        # Stamps that a stall has made late would tilt the line.
        errors = y - slope * x
        low, high = np.quantile(errors[:: len(errors) // 10_000 + 1], [0.25, 0.75])
        if (is_prompt := errors <= high + 3 * (high - low) + slope).all():
            break
        rows, times, stretch = rows[is_prompt], times[is_prompt], stretch[is_prompt]
    return slope, weight


class _Jumps(NamedTuple):
    """The places at which time jumps, in a whole column of stamps."""

    before: Indices  # the last row with a stamp of its own before each
    after: Indices  # and the first after it
    step: float  # the seconds per row elsewhere
    marks: Indices  # some rows from all over the column whose stamps are sound


def _find_jumps(stamps: Times) -> _Jumps | None:
    befores, afters, fits, marks = [], [], [], []
    for own in spans(len(stamps), PART):
        start = max(min(own.start - OVERLAP, len(stamps) - PART), 0)
        rows, times, is_coarse = _distinct(stamps[start : own.stop + OVERLAP])
        if len(rows) < (4 if is_coarse else 2) or (jumps := _jumps(rows, times)) is None:
            continue
        fits.append(_slope(rows, times, jumps))
        rows += start
        is_own = (own.start <= rows) & (rows < own.stop)
        at = np.flatnonzero(jumps & is_own[1:])
        befores.append(rows[at])
        afters.append(rows[at + 1])
        marks.append(rows[is_own][:: len(rows) // 4096 + 1].copy())
    if not any(weight for _, weight in fits):
        return None
    step = float(np.average([slope for slope, _ in fits], weights=[weight for _, weight in fits]))
    return _Jumps(np.concatenate(befores), np.concatenate(afters), step, np.concatenate(marks))


def _rate_change(stamps: Times, jumps: _Jumps, lost: Indices, is_gap: NDArray[np.bool_]) -> str | None:
    """Compares the rates of up to eight parts of the recording, and describes a large difference."""
    parts = int(min(len(stamps) * jumps.step / 4, len(jumps.marks) / 100, 8))
    if parts < 2:
        return None
    edges = jumps.marks[np.linspace(0, len(jumps.marks) - 1, parts + 1).astype(int)]
    passed = np.searchsorted(jumps.after, edges, "right")

    def in_each_part(amounts: Times | Indices) -> Times:
        return np.diff(np.r_[0.0, np.cumsum(amounts)][passed])

    paused_s = np.where(is_gap, stamps[jumps.after] - stamps[jumps.before], 0)
    rows, elapsed_s = np.diff(edges), np.diff(stamps[edges]) - in_each_part(paused_s)
    # Where nearly every step is a jump, the rate is lower and nothing is lost.
    samples = rows + in_each_part(lost) * (np.diff(passed) < 0.8 * rows)
    rates = samples / np.maximum(elapsed_s, 1e-12)
    if rates.max() < MOST_RATE_CHANGE * rates.min():
        return None
    return f"its timestamps give {rates.min():.4g} Hz in one part and {rates.max():.4g} Hz in another"


def timing_of(stamps: Times) -> Timing:
    """Finds the rate and gaps of stamps in seconds, NaN where a row has none. Too few give no rate."""
    if not (jumps := _find_jumps(stamps)) or not jumps.step > 0:
        return Timing()
    before, after, step, _ = jumps
    missing_s = stamps[after] - stamps[before] - step * (after - before)
    is_gap = (missing_s < -LONG_GAP_S / 2) | (missing_s >= min(LONG_GAP_S, LONG_GAP_SAMPLES * step))
    gaps = [
        Gap(int(row), round(float(seconds), 6) if seconds > 0 else None)
        for row, seconds in zip(after[is_gap], missing_s[is_gap], strict=True)
    ]
    lost = np.where(is_gap, 0, np.maximum(np.round(missing_s / step), 0)).astype(np.intp)
    slots = None
    if lost.any():
        slots = np.ones(len(stamps), np.intp)
        slots[0], slots[after] = 0, 1 + lost
        np.cumsum(slots, out=slots)
    rate_change = _rate_change(stamps, jumps, lost, is_gap)
    return Timing(float(f"{1 / step:.6g}"), gaps, slots, int(lost.sum()), rate_change)
