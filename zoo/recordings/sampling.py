"""The sample rate, the gaps and the lost samples that a column of timestamps implies.

The median step is wrong when stamps are rounded or come in bursts, and samples over duration is wrong
when some are lost. So the places where time jumps for good are found first, and the rate is the slope
of a line fitted between them.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .source import Gap

Times = NDArray[np.float64]
Indices = NDArray[np.intp]
LONGEST_PACKET_S = 2.5  # no device holds its samples back for longer as a rule
LONG_GAP_S, LONG_GAP_SAMPLES = 0.5, 2000  # from either on, a recording is split rather than bridged
LONGEST_CATCH_UP = 5000  # in stamps
MOST_RATE_CHANGE = 1.4
WINDOWS_TICK_S = 1 / 64


@dataclass(frozen=True)
class Timing:
    rate: float | None = None
    gaps: list[Gap] = field(default_factory=list)
    # Each row's place on an even grid, which has room for samples lost in short gaps. None: its own number.
    slots: Indices | None = None
    lost: int = 0
    doubt: str | None = None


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
    steps = np.sort(steps[: 1 << 20])
    pause = steps[np.searchsorted(np.cumsum(steps), steps.sum() / 2)]
    return float(min(pause, steps[-min(5, (len(steps) + 1) // 2)]))


def _doubles_are_rounding(steps: Times, pause: float) -> bool:
    """Tells whether double steps are rounding: at 950 Hz in whole milliseconds, every 19th is double."""
    spacings = np.diff(np.flatnonzero(np.abs(steps / pause - 2) < 0.1))
    is_tick = abs(math.remainder(math.log10(pause), 1)) < 0.001 or abs(pause / WINDOWS_TICK_S - 1) < 0.05
    return bool(is_tick and len(spacings) > 3 and np.mean(np.abs(spacings - np.median(spacings)) <= 1) > 0.8)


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


def _slope(rows: Indices, times: Times, jumps: NDArray[np.bool_]) -> float:
    """Returns the seconds per row: the one slope that best fits all the stretches between jumps."""
    stretch, slope = np.r_[0, np.cumsum(jumps)], 0.0
    for _ in range(3):
        starts = np.flatnonzero(np.diff(stretch, prepend=-1))
        lengths = np.diff(starts, append=len(rows))
        x, y = (v - np.repeat(np.add.reduceat(v, starts) / lengths, lengths) for v in (rows, times))
        if not x.any():
            break
        slope = float(x @ y / (x @ x))
        # Stamps that a stall has made late would tilt the line.
        errors = y - slope * x
        low, high = np.quantile(errors[:: len(errors) // 10_000 + 1], [0.25, 0.75])
        if (is_prompt := errors <= high + 3 * (high - low) + slope).all():
            break
        rows, times, stretch = rows[is_prompt], times[is_prompt], stretch[is_prompt]
    return slope


def _rate_change(rows: Indices, times: Times, is_gap: NDArray[np.bool_]) -> str | None:
    elapsed = np.r_[0, np.cumsum(np.where(is_gap, 0, np.diff(times)))]
    parts = int(min(elapsed[-1] / 4, len(rows) / 100, 8))
    if parts < 2:
        return None
    edges = np.linspace(0, len(rows) - 1, parts + 1).astype(int)
    rates = np.diff(rows[edges]) / np.maximum(np.diff(elapsed[edges]), 1e-12)
    if rates.max() < MOST_RATE_CHANGE * rates.min():
        return None
    return f"its timestamps give {rates.min():.4g} Hz in one part and {rates.max():.4g} Hz in another"


def timing_of(stamps: Times) -> Timing:
    """Finds the rate and gaps of stamps in seconds, NaN where a row has none. Too few give no rate."""
    rows, times, is_coarse = _distinct(stamps)
    if len(rows) < (4 if is_coarse else 2) or (jumps := _jumps(rows, times)) is None:
        return Timing()
    if not (step := _slope(rows, times, jumps)) > 0:
        return Timing()
    at = np.flatnonzero(jumps)
    missing_s = times[at + 1] - times[at] - step * (rows[at + 1] - rows[at])
    is_long = (missing_s < -LONG_GAP_S / 2) | (missing_s >= min(LONG_GAP_S, LONG_GAP_SAMPLES * step))
    gaps = [
        Gap(int(row), round(float(seconds), 6) if seconds > 0 else None)
        for row, seconds in zip(rows[at + 1][is_long], missing_s[is_long], strict=True)
    ]
    lost = np.zeros(len(stamps), np.intp)
    lost[rows[at + 1][~is_long]] = np.maximum(np.round(missing_s[~is_long] / step), 0)
    slots = np.arange(len(stamps)) + np.cumsum(lost) if lost.any() else None
    jumps[at[~is_long]] = False
    return Timing(float(f"{1 / step:.6g}"), gaps, slots, int(lost.sum()), _rate_change(rows, times, jumps))
