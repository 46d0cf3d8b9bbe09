"""Chooses the columns that hold a preset's kind of signal."""

import csv
import re
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError, argument
from ..units import M_PER_S2, RAD_PER_S, VOLTS
from . import names
from .source import Column, SourceFile
from .time_column import counts_or_times

Wanted = str | Sequence[str | int]
MOST_LISTED = 40


class AmbiguousColumns(InputError):
    """Raised when several columns could hold the signal. `candidates` has their names by number, from 1."""

    def __init__(self, source: SourceFile, candidates: Sequence[Column], what: str, count: int = 1) -> None:
        self.candidates = {source.columns.index(column) + 1: column.name for column in candidates}
        example = ",".join(map(str, list(self.candidates)[:count]))
        super().__init__(
            f"{source.path} does not say which columns hold {what}. "
            f"The candidates are {_listed(source, candidates)}. "
            f"Choose by name or number, for example {argument('columns', example)}, "
            f"or for another kind of signal, pass its {argument('preset')}."
        )


def _listed(source: SourceFile, columns: Sequence[Column]) -> str:
    listed = ", ".join(f"{source.columns.index(c) + 1} ({c.name!r})" for c in columns[:MOST_LISTED])
    return listed + (", ..." if len(columns) > MOST_LISTED else "")


def _name_matches(column: Column, *patterns: re.Pattern[str]) -> bool:
    parts = [column.name if column.is_named else "", column.sensor]
    return any(pattern.search(names.words(part)) for pattern in patterns for part in parts)


def _varying(columns: list[Column]) -> list[Column]:
    """Leaves out flags, unused inputs and nearly empty columns, unless there is nothing else."""

    def varies(column: Column) -> bool:
        values = column.values[np.isfinite(column.values)]
        return len(values) > len(column.values) / 10 and bool(
            ((values != values.min()) & (values != values.max())).any()
        )

    return list(filter(varies, columns)) or columns if len(columns) > 1 else columns


def _unclaimed(columns: list[Column], units: Sequence[str]) -> list[Column]:
    """Leaves out the columns whose name or unit is another sensor's."""
    foreign = {*VOLTS, *RAD_PER_S, *M_PER_S2, "mmHg", "µT"} - set(units)
    others = (names.OTHER_SENSOR, names.ECG, names.GYRO, names.SHORT_GYRO, names.ACCELERATION)
    return _varying([c for c in columns if not _name_matches(c, *others) and c.unit not in foreign])


def _ecg(source: SourceFile, signals: list[Column], channels: int) -> list[Column]:
    if named := [c for c in signals if _name_matches(c, names.ECG) and c.unit not in (*M_PER_S2, *RAD_PER_S)]:
        # The device itself may be called ECG, as in "ECG_Accel_X".
        return [c for c in named if not _name_matches(c, names.OTHER_SENSOR, names.GYRO)] or named
    rest = _unclaimed(signals, VOLTS)
    # A general-purpose amplifier's inputs are all in volts, whatever is wired to them.
    in_volts = [c for c in rest if c.unit in VOLTS and "exg" not in c.name.lower()]
    if in_volts or len(rest) == 1 or (rest and source.is_array):
        return in_volts or rest
    raise AmbiguousColumns(source, rest or signals, "the ECG")


def _triples(columns: list[Column]) -> list[list[Column]]:
    """Finds sets of three columns that differ only in their axis, each in x, y, z order."""
    groups: dict[tuple[str, str | None], list[tuple[int | None, Column]]] = {}
    for column in columns:
        axis, group = names.axis_and_group(column.name)
        groups.setdefault((group, column.unit), []).append((axis, column))
    return [
        [column for _, column in sorted(members, key=lambda member: member[0] or 0)]
        for members in groups.values()
        if len(members) == 3 and {axis for axis, _ in members} in ({0, 1, 2}, {None})
    ]


def _gyro(source: SourceFile, signals: list[Column], channels: int) -> list[Column]:
    named = [
        c
        for c in signals
        if c.unit in RAD_PER_S or (_name_matches(c, names.GYRO, names.SHORT_GYRO) and c.unit not in M_PER_S2)
    ]
    rest = named or _unclaimed(signals, list(RAD_PER_S))
    triples = _triples(rest)
    calibrated = [triple for triple in triples if triple[0].unit in RAD_PER_S]
    if len(calibrated or triples) == 1:
        chosen = (calibrated or triples)[0]
    elif channels == 1 and (named or len(rest) == 1):
        chosen = rest
    elif source.is_array and len(signals) == channels and not named:
        return signals
    else:
        raise AmbiguousColumns(source, rest or signals, "the gyroscope's x, y and z", max(channels, 3))
    if channels <= 3:
        return chosen
    others = [c for c in signals if c not in chosen]
    accelerometers = _triples(
        [c for c in others if c.unit in M_PER_S2 or _name_matches(c, names.ACCELERATION)]
    )
    if len(accelerometers) != 1:
        raise AmbiguousColumns(source, chosen + others, "the gyroscope and then the accelerometer", channels)
    return chosen + accelerometers[0]


def _chirp(source: SourceFile, signals: list[Column], channels: int) -> list[Column]:
    if whole := [c for c in signals if np.iscomplexobj(c.first_rows)]:
        return whole
    parts = [[c for c in signals if _name_matches(c, part)] for part in (names.IN_PHASE, names.QUADRATURE)]
    if [len(part) for part in parts] == [1, 1] and parts[0] != parts[1]:
        return parts[0] + parts[1]
    rest = _varying(signals)
    if len(rest) == 1 or source.is_array:
        return rest
    raise AmbiguousColumns(source, rest, "the signal, or its I and Q", 2)


CHOOSERS: dict[str | None, Callable[[SourceFile, list[Column], int], list[Column]]] = {
    "ecg": _ecg,
    "gyro": _gyro,
    "chirp": _chirp,
}


def _requested(source: SourceFile, wanted: Wanted) -> list[Column]:
    if isinstance(wanted, str):
        is_one_name = any(column.name == wanted for column in source.columns)
        wanted = [wanted] if is_one_name else next(csv.reader([names.plain(wanted)], skipinitialspace=True))
    chosen = []
    for key in wanted:
        text = names.plain(str(key))
        by_name = [c for c in source.columns if c.name == text] or [
            c for c in source.columns if names.words(c.name) == names.words(text) != ""
        ]
        by_number = [c for number, c in enumerate(source.columns, 1) if text == str(number)]
        found = by_number if isinstance(key, int) else by_name or by_number
        if len(found) != 1:
            raise InputError(
                f"{source.path} has {'more than one' if found else 'no'} column {text!r}. "
                f"Its columns are {_listed(source, source.columns)}."
            )
        if found[0].holds != "numbers":
            raise InputError(f"Column {found[0].name!r} of {source.path} holds no samples. Choose another.")
        chosen += found
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError(f"Name each column once, for example {argument('columns', 'x,y,z')}.")
    return chosen


def choose_columns(
    source: SourceFile, kind: str | None, channels: int, wanted: Wanted | None
) -> list[Column]:
    """Returns the `wanted` columns, or else those of this kind, or with no kind, every signal."""
    if wanted is not None:
        return _requested(source, wanted)
    numeric = [c for c in source.columns if c.holds == "numbers"]
    if not numeric:
        raise InputError(f"{source.path} has no column of numbers, only {_listed(source, source.columns)}.")
    signals = [c for c in numeric if c.unit in RAD_PER_S or not _name_matches(c, names.DERIVED)]
    if source.may_hold_time:
        signals = [c for c in signals if not counts_or_times(c, is_alone=len(source.columns) == 1)]
    if not signals:
        raise AmbiguousColumns(source, numeric, "a signal, as all look like times, counters or summaries")
    return CHOOSERS[kind](source, signals, channels) if kind in CHOOSERS else _varying(signals)
