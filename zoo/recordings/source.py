"""What every format's reader gives: columns, and a way to save the file again with some of them replaced."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .samples import Samples


class Gap(NamedTuple):
    row: int  # the first after the gap, counted from 0, and so the number of rows before it
    seconds: float | None = None  # None: unknown, as when a clock restarts


@dataclass(eq=False)
class Column:
    name: str
    load: Callable[[], Samples]  # (rows,), with NaN for missing samples. Dates and clocks in seconds
    unit: str | None = None
    rate: float | None = None  # as a header states it
    sensor: str = ""  # what a header says of the column, beyond its name
    is_named: bool = True  # False: `name` is only its position
    holds: Literal["numbers", "clock", "text"] = "numbers"
    load_first_rows: Callable[[], NDArray[Any]] | None = None  # for formats where `load` is slow

    @cached_property
    def samples(self) -> Samples:
        """The whole column, which may be lazy. Take its length, slices or `blocks`."""
        return self.load()

    @cached_property
    def values(self) -> NDArray[Any]:
        """The whole column as an array. For a long EDF or WFDB file, that is several times its size."""
        return np.asarray(self.samples)

    @cached_property
    def first_rows(self) -> NDArray[Any]:
        return self.load_first_rows() if self.load_first_rows else self.samples[: 1 << 16]

    @property
    def description(self) -> str:
        return f"{self.name if self.is_named else ''} {self.sensor}".strip()


Replaced = Mapping[int, Any]  # new `Samples`, by position. They are lazy only where the old ones are
Notes = list[str]  # what a user should know of how a file was written


def cut_short(path: Path, claimed: int, held: int, what: str = "samples") -> InputError:
    return InputError(
        f"{path} is cut short, or its header is wrong: it claims a length of {claimed:,} {what}, "
        f"and the file holds {held:,}. Copy it again, or correct the header."
    )


def gaps_by_length(columns: Sequence[tuple[int, Sequence[Gap]]], rows: int) -> list[Gap]:
    """Returns the gaps of the columns that have so many rows, given each column's length and gaps."""
    found = {gap.row: gap for length, gaps in columns if length == rows for gap in gaps if 0 < gap.row < rows}
    return [found[row] for row in sorted(found)]


def _no_gaps(rows: int) -> list[Gap]:
    return []


@dataclass
class SourceFile:
    """A parsed file. Its functions must not be lambdas or closures, so that a recording can be pickled."""

    path: Path
    columns: Sequence[Column]
    save: Callable[[Path, Replaced], Notes] | None  # None: the format is read only
    # The gaps that the format itself records, in a column of so many rows.
    gaps_in: Callable[[int], list[Gap]] = _no_gaps
    is_array: bool = False  # unnamed columns are channels of one signal, as in a WAV file
    may_hold_time: bool = False  # False: the format has a rate of its own, and every column is a signal
    refusal: str | None = None  # why the rows may not be one series of samples
    # Where several sensors write to the same columns: the table of each one's rows, by its label.
    sensors: Mapping[str, "SourceFile"] = field(default_factory=dict)
    # For formats in which one pass reads many columns: takes the positions of those that will be needed.
    read_ahead: Callable[[list[int]], None] | None = None

    def prepare(self, columns: Sequence[Column]) -> None:
        """Lets the format read these columns together, before their samples are asked for."""
        if self.read_ahead:
            self.read_ahead([self.columns.index(column) for column in columns])
