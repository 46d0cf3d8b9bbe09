"""Finds the column that holds the time, and its unit."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..units import RAD_PER_S, SECONDS, VOLTS
from . import names
from .samples import spans
from .source import Column, SourceFile

Stamps = NDArray[np.float64]
TICKS_S = (1.0, 1e-3, 1e-6, 1e-9)
# Units lie a thousandfold apart, so exactly one of them puts a column's rate between this and 9,000 Hz.
LOWEST_GUESSED_HZ = 9
# Slow logs are common too: 5 Hz is not taken for 5 kHz if that would make the recording shorter than this.
SHORTEST_FAST_S, FAST_HZ = 0.45, 4200
EPOCH_RANGE_S = (3e8, 4e9)  # 1979 to 2096, or from 2009 on a clock that starts in 2000, as Polar's does
RECENT_EPOCH_S = (1.4e9, 2.1e9)
SPREADSHEET_DAYS = (30_000, 75_000)
WRAPS = (60, 3600, 43_200, 86_400, 604_800, 1e3, 1e6, 1e9, 2**16, 2**24, 2**32)


def _finite(column: Column) -> Stamps:
    return column.first_rows[np.isfinite(column.first_rows)].real.astype(np.float64)


def _direction(values: Stamps) -> int:
    """Returns 1 if the values rise throughout, -1 if they fall, else 0. A few restarts are allowed."""
    moves = np.sign(np.diff(values))
    moves = moves[moves != 0]
    return int(np.sign(moves.mean())) if len(moves) and abs(moves.mean()) > 0.8 else 0


def _is_named_as(pattern: re.Pattern[str], column: Column) -> bool:
    """Tells whether the name matches. For a name such as "ecg_time", the values must also be a ramp."""
    text = names.words(column.name) if column.is_named else ""
    is_signal = names.ECG.search(text) or names.GYRO.search(text) or column.unit in (*VOLTS, *RAD_PER_S)
    return bool(pattern.search(text)) and (not is_signal or _is_ramp(_finite(column)))


def _is_named_as_time(column: Column) -> bool:
    return column.holds == "clock" or column.unit in SECONDS or _is_named_as(names.TIME, column)


def _is_ramp(values: Stamps) -> bool:
    """Whether the values climb as only a clock or a counter does. A slow signal also falls for a while."""
    steps = np.diff(values)
    falls = steps[steps < 0]
    rise = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    is_sawtooth = len(falls) < len(steps) / 7 and (falls < -6 * rise).all() and np.median(steps) == rise == 1
    return bool(is_sawtooth or ((steps > 0).sum() >= 3 and len(falls) <= (steps > 0).sum() / 200))


def counts_or_times(column: Column, is_alone: bool) -> bool:
    if _is_named_as_time(column) or _is_named_as(names.COUNTER, column):
        return True
    # A few rising samples are no sign of a counter in a column that is named otherwise.
    is_telling = not is_alone and (len(column.first_rows) > 30 or not column.is_named)
    return is_telling and not np.iscomplexobj(column.first_rows) and _is_ramp(_finite(column))


def _rough_step(stamps: Stamps) -> float:
    """Estimates the step to a factor of two. A long lag sees past bursts, and a low quantile past gaps."""
    rows = np.flatnonzero(np.isfinite(stamps[: 1 << 16]))
    lag = int(np.clip(len(rows) // 8, 1, 2048))
    steps = (stamps[rows[lag:]] - stamps[rows[:-lag]]) / (rows[lag:] - rows[:-lag])
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.4)) if len(steps) else math.nan


def _tick_s(column: Column, stated_rate: float | None) -> float | None:
    """Returns the column's unit in seconds, or None if it could as well be a counter."""
    if column.holds == "clock" or column.unit in SECONDS:
        return 1.0 if column.holds == "clock" else SECONDS[column.unit or ""]
    values, step = _finite(column), _rough_step(column.first_rows.astype(np.float64))
    if not step > 0:
        return None
    level, moves = float(np.median(values)), np.diff(values)
    for tick in TICKS_S:
        # Time since power-on, in a finer unit, passes through the same range. Long steps leave both open.
        if EPOCH_RANGE_S[0] < level * tick < EPOCH_RANGE_S[1] and step * tick < 1.5:
            return tick
        if RECENT_EPOCH_S[0] < level * tick < RECENT_EPOCH_S[1] and step * tick < 100:
            return None
    is_whole = bool((values == np.round(values)).all())
    if not _is_named_as_time(column):
        # Unnamed whole numbers are a clock only if they show a clock's jitter.
        usual = np.median(moves)
        if is_whole and (usual < 2 or (moves % usual == 0).all()):
            return None
    elif is_whole and (moves == 1).mean() > 0.5 and (moves != 0).all():
        return None
    if stated_rate and abs(math.remainder(math.log10(step * stated_rate), 1)) < 0.1:
        return 10.0 ** -round(math.log10(step * stated_rate))
    if column.unit is not None:  # ticks of an unknown length
        return None
    if "sample time fine" in names.words(column.name):  # Xsens: 10 kHz on the MT series, 1 MHz on the DOT
        return 1e-4 if step < 1000 else 1e-6
    if SPREADSHEET_DAYS[0] < level < SPREADSHEET_DAYS[1] and step < 5e-6:
        return SECONDS["d"]
    tick = next((tick for tick in TICKS_S if step * tick < 1 / LOWEST_GUESSED_HZ), math.nan)
    if tick < 1 and step * tick < min(1 / FAST_HZ, SHORTEST_FAST_S / len(values)):
        return 1000 * tick
    return tick if tick > 0 else None


def _seconds(column: Column, tick: float) -> Stamps:
    """Returns the time since the first stamp, with midnight and the overflow of a counter undone."""
    stamps, first, last, wrapped = np.empty(len(column.samples)), math.nan, 0.0, 0.0
    for rows in spans(len(stamps)):
        stamps[rows] = column.samples[rows]
        known = np.isfinite(stamps[rows])
        if not len(ticks := stamps[rows][known]):
            continue
        first = ticks[0] if math.isnan(first) else first
        ticks -= first
        steps, last = np.diff(ticks, prepend=last), ticks[-1]
        falls, added = np.flatnonzero(steps < 0), np.zeros(len(ticks))
        for wrap in WRAPS:
            rest = steps[falls] + wrap
            added[falls[(rest >= 0) & (rest < wrap / 20)]] = wrap
        stamps[rows][known] = (ticks + wrapped + (np.cumsum(added) if len(falls) else 0)) * tick
        wrapped += added.sum()
    return stamps


def _unevenness(column: Column) -> float:
    steps = np.diff(_finite(column))
    usual = np.median(steps)
    return round(float(np.minimum(np.abs(steps / usual - 1), 1).mean()), 2) if usual > 0 else 2


def find_clock(source: SourceFile, signals: Sequence[Column]) -> tuple[Column, Stamps] | None:
    """Returns the time column and its values in seconds. Of several that agree, it picks the steadiest."""
    found: list[tuple[float, bool, int, Column, float]] = []
    for column in source.columns if source.may_hold_time else ():
        if column in signals or column.holds == "text" or np.iscomplexobj(column.first_rows):
            continue
        is_time = _is_named_as_time(column)
        if not is_time and (column.is_named or not _is_ramp(_finite(column))):
            continue
        direction = _direction(_finite(column))
        if direction < 0 and names.is_time(column.name) and len(_finite(column)) > 10:
            raise InputError(f"{column.name!r} in {source.path} runs backwards. Sort the rows, oldest first.")
        if direction > 0 and (tick := _tick_s(column, signals[0].rate)):
            found.append((_unevenness(column), column.unit not in SECONDS, len(found), column, tick))
    # A column whose name gives the wrong unit is outvoted by two others.
    steps = np.array([_rough_step(column.first_rows.astype(float)) * tick for *_, column, tick in found])
    votes = [-int((np.abs(np.log10(steps / step)) < 1).sum() > len(steps) / 2) for step in steps]
    for _, (*_, column, tick) in sorted(zip(votes, found, strict=True)):
        source.prepare([*signals, column])
        if len(column.samples) == len(signals[0].samples):
            return column, _seconds(column, tick)
    source.prepare(signals)
    return None
