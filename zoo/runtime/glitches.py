"""Tells an ECG's absurd samples, such as a converter's full scale in a signal of millivolts, from real ones.

They are bridged like missing samples. A model could not remove one, and it would drown the beats around it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

ABSURD = 1000  # times the signal's range, away from it
MOST_ABSURD_VALUES = 8  # at each end. More different values than this are a signal of their own
SURVEY_S = 4  # a stream takes its range afresh after this many seconds
VALUES_OF_A_NEW_LEVEL = 4  # a stream that takes this many values in a row beyond its limits has moved there


def plausible_limits(values: NDArray[np.float64]) -> tuple[float, float]:
    """Finds the least and the greatest believable sample, from some finite samples and the extremes.

    Each value counts once, so a lead may lie on a rail for most of the time.
    """
    distinct = np.unique(values).tolist()
    if len(distinct) < 4:
        return -math.inf, math.inf
    doubted = min(MOST_ABSURD_VALUES, len(distinct) // 4)
    low, high = distinct[doubted], distinct[-1 - doubted]
    for lower, higher in zip(distinct[:doubted][::-1], distinct[-doubted:], strict=True):
        reach = ABSURD * (high - low)
        low, high = lower if low - lower <= reach else low, higher if higher - high <= reach else high
    return low - ABSURD * (high - low), high + ABSURD * (high - low)


class MovingOffset:
    """Takes the offset off one lead of a stream, and holds the last value across gaps and absurd samples.

    The offset moves when the lead does, as when it comes off a rail, so that it stays in float32's reach.
    `opening` is the lead's first samples, as many as have come before any output is due.
    """

    def __init__(self, opening: NDArray[Any], rate: float) -> None:
        values = opening[np.isfinite(opening)].astype(float)
        low, high = plausible_limits(values)
        values = values[(low <= values) & (values <= high)]
        self._offset, self._last = float(values[0]) if len(values) else 0.0, 0.0
        self._period = self._until_survey = math.ceil(SURVEY_S * rate)
        self._strays: list[float] = []  # the different values in the present run of absurd samples
        self._set_limits(*((float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)))

    def _set_limits(self, low: float, high: float) -> None:
        self._limits = low - ABSURD * (high - low), high + ABSURD * (high - low)
        self._seen = math.inf, -math.inf

    def _survey(self) -> None:
        """Fits the limits to the samples since the last survey, unless those were flat or missing."""
        (low, high), self._until_survey = self._seen, self._period
        if low < high:
            self._set_limits(low, high)
            # The model sees a step here, so this waits until the rounding would cost more.
            if abs(self._last) > 10 * ABSURD * (high - low):
                self._offset, self._last = self._offset + self._last, 0.0

    def _first_of_new_level(self, values: NDArray[np.float64], is_good: NDArray[np.bool_]) -> int | None:
        """Follows the runs of absurd samples, and finds where one has proved to be a signal."""
        runs, strays = np.cumsum(is_good), np.flatnonzero(~is_good & np.isfinite(values))
        changes = (np.diff(values[strays], prepend=np.nan) != 0) | (np.diff(runs[strays], prepend=0) > 0)
        run = 0
        for at in strays[changes].tolist():
            if runs[at] != run:
                run, self._strays = runs[at], []
            if values[at] not in self._strays[-1:]:
                self._strays.append(float(values[at]))
            if len(self._strays) == VALUES_OF_A_NEW_LEVEL:
                return at
        if runs[-1] != run:
            self._strays = []
        return None

    def _held(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Converts as many of the values as one offset serves for."""
        is_good = (self._limits[0] <= values) & (values <= self._limits[1]) & np.isfinite(values)
        moved = None
        if is_good.all():
            self._strays, good, result = [], values, values - self._offset
        else:
            moved = self._first_of_new_level(values, is_good)
            good = values[:moved][is_good[:moved]]
            result = np.r_[self._last, good - self._offset][np.cumsum(is_good[:moved])]
        if len(good):
            self._seen = min(self._seen[0], float(good.min())), max(self._seen[1], float(good.max()))
            self._last = float(result[-1])
        if moved is not None:
            latest = self._strays[1:]  # the first may be the rail that the lead has left
            self._offset, self._strays = latest[-1] - self._last, []
            self._set_limits(min(latest), max(latest))
        return result

    def push(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Converts the next samples, (samples,), whatever the chunking."""
        result, done = np.empty(len(values)), 0
        while done < len(values):
            part = self._held(np.asarray(values[done : done + self._until_survey], float))
            result[done : done + len(part)] = part
            done, self._until_survey = done + len(part), self._until_survey - len(part)
            if not self._until_survey:
                self._survey()
        return result
