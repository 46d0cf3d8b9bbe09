"""Samples that stay as integers until a part is asked for, so that a week's recording fits in memory.

Code that must not grow with a recording uses only `len`, slices of rows, `.T` and the functions here, which
arrays and lazy samples have in common. `np.asarray` turns either into an array.
"""

import tempfile
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

MOST_AS_FLOATS = 1 << 22  # a table with no more values than this is a plain array
MOST_IN_MEMORY = 1 << 24  # a packed column with more samples than this is kept in a temporary file
BLOCK = 1 << 16


class LazyColumn(ABC):
    """A column of real samples that gives float64 for a slice. `bits` is the width of its integers."""

    dtype = np.dtype(np.float64)

    def __init__(self, length: int, bits: int) -> None:
        self.length, self.bits = length, bits

    @abstractmethod
    def read(self, start: int, stop: int) -> NDArray[np.float64]:
        """Returns the samples from `start` up to `stop`, where 0 <= start < stop <= length."""

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, rows: slice) -> NDArray[np.float64]:
        start, stop, step = rows.indices(self.length)
        return self.read(start, stop)[::step] if start < stop else np.zeros(0)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


class _ArrayOnDisk:
    """An array in a temporary file, filled from its start. Having no name, it is never left behind."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype, self._length = np.dtype(dtype), 0
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __setitem__(self, rows: slice, values: NDArray[Any]) -> None:
        rest = values.astype(self.dtype).tobytes()
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            cause = f"{error.strerror} for a long recording's samples. Set TMPDIR to a folder other than"
            raise OSError(error.errno, cause, tempfile.gettempdir()) from error
        self._length = rows.stop

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        # Mapped anew each time, or every page that was ever read would count as the process's memory.
        offset = rows.start * self.dtype.itemsize
        return np.array(np.memmap(self._file, self.dtype, "r", offset, rows.stop - rows.start))

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[0 : self._length],)


class PackedColumn(LazyColumn):
    """Stores samples as integers of 16 or 32 bits, which span the range of each short run of them.

    It is filled by assigning to slices, in order. Samples that lie on a grid of `step` are kept exactly.
    """

    RUN = 1 << 13

    def __init__(self, length: int, bits: int, step: float = 0.0) -> None:
        super().__init__(length, bits)
        dtype = np.dtype("u2" if bits <= 16 else "u4")
        self._codes = np.empty(length, dtype) if length <= MOST_IN_MEMORY else _ArrayOnDisk(dtype)
        self._missing, self.step = 256**dtype.itemsize - 1, step
        self._starts = [0]
        self._scales: list[tuple[float, float]] = []  # each run's lowest value and step

    def __setitem__(self, rows: slice, values: NDArray[Any]) -> None:
        assert rows.start == self._starts[-1]
        for at in range(0, len(values), self.RUN):
            run = values[at : at + self.RUN]
            known = np.isfinite(run)
            finite = run if known.all() else run[known]
            low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
            step = max(self.step, (high - low) / (self._missing - 1)) or 1.0
            self._starts.append(stop := rows.start + at + len(run))
            self._codes[stop - len(run) : stop] = np.where(known, np.rint((run - low) / step), self._missing)
            self._scales.append((low, step))

    def read(self, start: int, stop: int) -> NDArray[np.float64]:
        codes = self._codes[start:stop]
        values = codes.astype(np.float64)
        for run in range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, stop - 1)):
            part = values[max(self._starts[run] - start, 0) : self._starts[run + 1] - start]
            part *= self._scales[run][1]
            part += self._scales[run][0]
        values[codes == self._missing] = np.nan
        return values


Samples = NDArray[Any] | LazyColumn  # (rows,)


class LazyTable:
    """Lazy columns side by side, which `T` lists. A slice of rows gives an array, (rows, columns)."""

    dtype = LazyColumn.dtype

    def __init__(self, columns: Sequence[Any]) -> None:
        self.T = list(columns)
        self.shape = len(columns[0]), len(columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> NDArray[np.float64]:
        return np.stack([column[rows] for column in self.T], axis=1)

    def __setitem__(self, rows: slice, values: NDArray[Any]) -> None:
        for column, part in zip(self.T, values.T, strict=True):
            column[rows] = part

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        table = np.empty(self.shape, dtype or self.dtype)
        for rows in spans(len(self)):
            table[rows] = self[rows]
        return table


Table = NDArray[Any] | LazyTable  # (rows, columns)


def side_by_side(columns: Sequence[Samples]) -> Table:
    """Joins columns into a new table of real or complex floats. Long lazy columns stay lazy."""
    if sum(map(len, columns)) > MOST_AS_FLOATS and all(isinstance(c, LazyColumn) for c in columns):
        return LazyTable(columns)
    table = np.stack([np.asarray(column) for column in columns], axis=1)
    return table if table.dtype.kind in "fc" else table.astype(np.float64)


def empty_like(table: Table) -> Table:
    """Returns a table of the same shape and about the same size in memory, to be filled from the top."""
    if isinstance(table, LazyTable):
        return LazyTable([PackedColumn(len(column), column.bits) for column in table.T])
    return np.empty_like(table)


def spans(length: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def blocks(samples: Samples | Table) -> Iterator[NDArray[Any]]:
    return (samples[rows] for rows in spans(len(samples)))


def are_equal(one: Samples, other: Samples) -> bool:
    pairs = zip(blocks(one), blocks(other), strict=True)
    return one is other or all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def extent(samples: Samples) -> tuple[float, float, bool]:
    """Returns the least and greatest finite values (inf and -inf if none), and whether any is missing."""
    least, most, has_missing = np.inf, -np.inf, False
    for block in blocks(samples):
        known = np.isfinite(block)
        if not known.all():
            block, has_missing = block[known], True
        if len(block):
            least, most = min(least, float(block.min())), max(most, float(block.max()))
    return least, most, has_missing
