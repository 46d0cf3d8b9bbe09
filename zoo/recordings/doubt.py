"""Turns error bars into doubtful stretches: the seconds of a cleaned signal that should not be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, argument
from .recording import Recording
from .samples import BLOCK, Table, spans

# Of a column's typical size, or an SNR of 12 dB. On validation data, a third misses many badly cleaned
# seconds, and a fifth flags many good ones.
LARGEST_ERROR = 1 / 4
MOST_MISSING = 0.1  # of a second's samples, which is enough to hide a QRS complex
SIZE_SPAN_S = 3  # a column's size is measured over this long, so that each span holds a beat
MOST_STRETCHES_SHOWN = 5
NEARLY_ALL = 0.9  # of a lead's seconds


class Stretch(NamedTuple):
    start_s: float
    stop_s: float
    columns: list[str]  # those that are doubtful at some time in it


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


@dataclass(frozen=True, eq=False)
class Doubt:
    """Which seconds of each column are doubtful. Printing it says how much of the recording is, and where."""

    is_doubtful: NDArray[np.bool_] = field(repr=False)  # (seconds, columns)
    # (seconds, columns), the predicted RMS error over the column's typical size. NaN where flat or missing
    relative_error: NDArray[np.float64] = field(repr=False)
    rows: NDArray[np.intp] = field(repr=False)  # the first row of each second, and then the number of rows
    time_s: NDArray[np.float64] = field(repr=False)  # (seconds, 2), each one's start and stop, counting gaps
    columns: list[str]

    @property
    def fraction(self) -> float:
        """The doubtful fraction of the recording's time, as a mean over its columns."""
        return float(np.average(self.is_doubtful.mean(axis=1), weights=np.diff(self.time_s)[:, 0]))

    @property
    def typical_error(self) -> float:
        """The median of `relative_error`, or infinity if the whole recording is flat or missing."""
        known = self.relative_error[~np.isnan(self.relative_error)]
        return float(np.median(known)) if known.size else np.inf

    def stretches(self) -> list[Stretch]:
        """Lists the runs of seconds in which any column is doubtful, as (start_s, stop_s, columns)."""
        runs = np.flatnonzero(np.diff(self.is_doubtful.any(axis=1), prepend=False, append=False))
        return [
            Stretch(
                float(self.time_s[first, 0]),
                float(self.time_s[last - 1, 1]),
                [self.columns[at] for at in np.flatnonzero(self.is_doubtful[first:last].any(axis=0))],
            )
            for first, last in runs.reshape(-1, 2)
        ]

    def _described(self, stretch: Stretch) -> str:
        names = "all" if stretch.columns == self.columns else ", ".join(stretch.columns)
        span = f"{_clock(stretch.start_s)}-{_clock(stretch.stop_s)}"
        return f"{span} ({names})" if len(self.columns) > 1 else span

    def __str__(self) -> str:
        if not self.is_doubtful.any():
            return "Doubtful: none of it."
        # A lead that is off throughout would join all the others' stretches into one.
        fractions = self.is_doubtful.mean(axis=0)
        is_off = (fractions >= NEARLY_ALL) & (fractions.min() < NEARLY_ALL)
        stretches = replace(self, is_doubtful=self.is_doubtful & ~is_off).stretches()
        longest = sorted(stretches, key=lambda s: s.start_s - s.stop_s)[:MOST_STRETCHES_SHOWN]
        places = [f"in {', '.join(map(self._described, sorted(longest)))}"] if longest else []
        if rest := len(stretches) - len(longest):
            places.append(f"in {rest:,} more that are no longer")
        if is_off.any():
            places.append(f"in all or nearly all of {', '.join(compress(self.columns, is_off))}")
        amount = f"{self.fraction:.1%}" if self.fraction >= 0.001 else "under 0.1%"
        of_what = f"over the {len(self.columns)} leads" if len(self.columns) > 1 else "of it"
        return f"Doubtful: {amount} {of_what}, {', and '.join(places)}."


def _seconds(recording: Recording) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Cuts each part between gaps into seconds. Returns `Doubt.rows` and `Doubt.time_s`."""
    rate, offset_s = recording.required_rate(), 0.0
    rows, times = [], []
    bounds = pairwise([0, *(gap.row for gap in recording.gaps), len(recording.samples)])
    for (start, stop), gap_s in zip(bounds, [*(gap.seconds or 0 for gap in recording.gaps), 0], strict=True):
        slots = None if recording.slots is None else recording.slots[start:stop]
        length = stop - start if slots is None else slots[-1] - slots[0] + 1
        step = max(rate, 2)
        edges = np.r_[(np.arange(max(round(length / step), 1)) * step).round(), length].astype(np.intp)
        own_rows, kept = np.unique(edges if slots is None else np.searchsorted(slots, slots[0] + edges), True)
        edges_s = offset_s + edges[kept] / rate
        rows.append(start + own_rows[:-1])
        times.append(np.c_[edges_s[:-1], edges_s[1:]])
        offset_s += length / rate + gap_s
    return np.r_[np.concatenate(rows), len(recording.samples)], np.concatenate(times)


class DoubtMeter:
    """Sums up a recording's error bars second by second as they come, so that they need never all be held."""

    def __init__(self, noisy: Recording) -> None:
        self._noisy = noisy
        self._rows, self._time_s = _seconds(noisy)
        self._squared_error = np.zeros((len(self._time_s), noisy.samples.shape[1]))

    def _parts(self, rows: slice) -> tuple[slice, NDArray[np.intp]]:
        """Returns the seconds that `rows` touch, and where each starts within them."""
        seconds = slice(
            np.searchsorted(self._rows, rows.start, "right") - 1, np.searchsorted(self._rows, rows.stop)
        )
        return seconds, np.maximum(self._rows[seconds] - rows.start, 0)

    def _blocks(self, table: Table) -> Iterator[tuple[slice, NDArray[np.intp], NDArray[np.float64]]]:
        """Yields whole seconds at a time: which, where each starts, and the samples, with NaN for missing."""
        for seconds in spans(len(self._time_s), int(BLOCK / self._noisy.required_rate()) + 1):
            rows = slice(self._rows[seconds.start], self._rows[seconds.stop])
            block = np.array(table[rows], float)
            block[np.isinf(block)] = np.nan
            yield *self._parts(rows), block

    def add_std(self, rows: slice, std: NDArray[Any]) -> None:
        """Takes the standard deviations of some rows, (rows, columns)."""
        seconds, starts = self._parts(rows)
        squares = np.square(std, dtype=float)
        squares[np.isnan(squares)] = 0
        self._squared_error[seconds] += np.add.reduceat(squares, starts)

    def doubt(self, clean: Recording) -> Doubt:
        """Judges each second, once `add_std` has had every row."""
        is_flat, counts, variance = (
            np.zeros_like(self._squared_error, kind) for kind in (bool, float, float)
        )
        for seconds, starts, block in self._blocks(self._noisy.samples):
            is_flat[seconds] = np.fmin.reduceat(block, starts) == np.fmax.reduceat(block, starts)
        for seconds, starts, block in self._blocks(clean.samples):
            missing = np.isnan(block)
            block[missing] = 0
            counts[seconds] = np.add.reduceat(~missing, starts, dtype=float)
            mean, square = (
                np.add.reduceat(x, starts) / np.maximum(counts[seconds], 1) for x in (block, block**2)
            )
            variance[seconds] = np.maximum(square - mean**2, 0)
        expected = np.diff(self._time_s) * self._noisy.required_rate()
        is_usable = ~is_flat & (counts > 0)
        error = np.full_like(variance, np.nan)
        for column, usable in enumerate(is_usable.T):
            if count := int(usable.sum()):
                span = min(SIZE_SPAN_S, count)
                size = np.median(np.convolve(variance[usable, column], np.ones(span) / span, "valid"))
                mean_square = self._squared_error[usable, column] / counts[usable, column]
                error[usable, column] = np.sqrt(mean_square / size) if size else np.inf
        is_doubtful = ~is_usable | (counts < (1 - MOST_MISSING) * expected) | (error > LARGEST_ERROR)
        return Doubt(is_doubtful, error, self._rows, self._time_s, self._noisy.columns)


def _as_recording(signal: Recording | ArrayLike, sample_rate: float | None) -> Recording:
    if isinstance(signal, Recording):
        return signal
    array = np.asarray(signal)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or not array.size:
        raise InputError("find_doubt takes recordings, or real numbers: (samples,) or (samples, columns).")
    table = array.reshape(len(array), -1)
    return Recording(table, sample_rate, [str(n + 1) for n in range(table.shape[1])], [None] * table.shape[1])


def find_doubt(
    noisy: Recording | ArrayLike,
    clean: Recording | ArrayLike,
    std: Recording | ArrayLike,
    sample_rate: float | None = None,
) -> Doubt:
    """Finds the seconds of a cleaned signal that should not be trusted.

    A second of a column is doubtful if its predicted RMS error is over a quarter of its typical size,
    if the input is flat throughout it, or if over a tenth of it is missing. The typical size is the clean
    column's standard deviation over three seconds, as a median over the recording.

    Args:
        noisy: what was cleaned: a recording, or an array, (samples,) or (samples, columns).
        clean, std: what `denoise` gave for it with `return_std=True`.
        sample_rate: an array's, in Hz.

    Returns:
        A `Doubt`, with the doubtful `fraction` and `stretches()`.

    Raises:
        InputError: if the three differ in shape, or an array comes without its rate.

    Example:
        >>> clean, std = dz.denoise(noisy, "ecg", 250, return_std=True)
        >>> print(dz.find_doubt(noisy, clean, std, 250))
    """
    if not isinstance(noisy, Recording) and not (sample_rate and 0 < sample_rate < np.inf):
        raise InputError(f"Pass the arrays' rate in Hz, for example {argument('sample_rate', 250)}.")
    before, after, errors = (_as_recording(signal, sample_rate) for signal in (noisy, clean, std))
    if len(shapes := {tuple(x.samples.shape) for x in (before, after, errors)}) > 1:
        raise InputError(f"noisy, clean and std must have one shape, not {' and '.join(map(str, shapes))}.")
    meter = DoubtMeter(before)
    for rows in spans(len(before.samples)):
        meter.add_std(rows, errors.samples[rows])
    return meter.doubt(after)
