"""Chooses the rows and columns that hold a preset's kind of signal."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, argument
from ..units import M_PER_S2, RAD_PER_S, VOLTS
from . import names
from .samples import blocks
from .source import Column, SourceFile
from .time_column import counts_or_times

Wanted = str | Sequence[str | int]
MOST_LISTED = 40
MOST_CLASSES = 12  # a column with no more values than this holds labels
MOST_LEADS = 18
INDEPENDENT_LEADS = 8  # of a twelve-lead ECG, which is all that some devices save


class AmbiguousColumns(InputError):
    """Raised when several columns could hold the signal. `candidates` has their names by number, from 1."""

    def __init__(self, source: SourceFile, candidates: Sequence[Column], what: str, count: int = 1) -> None:
        self.candidates = {source.columns.index(column) + 1: column.name for column in candidates}
        example = ",".join(map(str, list(self.candidates)[:count]))
        super().__init__(
            f"{source.path} does not say which columns hold {what}. "
            f"The candidates are {_listed(source, candidates)}. "
            f"Choose by name or number, for example {argument('columns', example)}, "
            f"or for another kind of signal, pass its {argument('preset')}: ecg, gyro or chirp."
        )


class NotNamedAsEcg(AmbiguousColumns):
    """Raised when a file's names speak of another signal than an ECG. It says which preset may suit."""

    def __init__(self, source: SourceFile, candidates: Sequence[Column]) -> None:
        super().__init__(source, candidates, "the ECG")
        gyro, chirp, columns = argument("preset", "gyro"), argument("preset", "chirp"), argument("columns")
        if _named_as_gyro(source.columns):
            advice = (
                f"To clean its gyroscope, pass {gyro}. If it holds an ECG too, choose that with {columns}."
            )
        else:
            advice = (
                f"For a gyroscope, pass {gyro}, and for a chirp or I/Q samples, {chirp}. "
                f"If it is ECG all the same, pass {argument('preset', 'ecg')}, or choose it with {columns}."
            )
        self.args = (
            f"Nothing in {source.path} is named as ECG: it has {_listed(source, candidates)}. {advice}",
        )


class UnlikeColumns(AmbiguousColumns):
    """Raised when the chosen columns differ in rate or length. It says which of them go together."""

    def __init__(self, source: SourceFile, groups: Sequence[Sequence[Column]]) -> None:
        super().__init__(source, [column for group in groups for column in group], "the signal")
        described = "; ".join(
            f"{len(group[0].samples):,} samples"
            + (f" at {group[0].rate:g} Hz" if group[0].rate else "")
            + f" in {_listed(source, group)}"
            for group in groups[:MOST_LISTED]
        )
        example = ",".join(map(str, list(self.candidates)[: len(groups[0])]))
        self.args = (
            f"The columns of {source.path} differ in rate or length: {described}. "
            f"Choose one of these groups at a time, for example {argument('columns', example)}.",
        )


def check_alike(source: SourceFile, chosen: Sequence[Column]) -> None:
    """Refuses columns that cannot form one table."""
    groups: dict[tuple[float | None, int], list[Column]] = {}
    for column in chosen:
        groups.setdefault((column.rate, len(column.samples)), []).append(column)
    if len(groups) > 1:
        raise UnlikeColumns(source, list(groups.values()))


def _listed(source: SourceFile, columns: Sequence[Column]) -> str:
    listed = ", ".join(f"{source.columns.index(c) + 1} ({c.name!r})" for c in columns[:MOST_LISTED])
    return listed + (", ..." if len(columns) > MOST_LISTED else "")


def _name_matches(column: Column, *patterns: re.Pattern[str]) -> bool:
    parts = [column.name if column.is_named else "", column.sensor]
    return any(pattern.search(names.words(part)) for pattern in patterns for part in parts)


def _looks_sampled(values: NDArray[Any]) -> bool:
    """Tells a signal from a flag, a class label, an unused input or a figure given now and then."""
    known = values[np.isfinite(values)]
    changes = known[1:][known[1:] != known[:-1]]
    if len(known) <= len(values) / 10 or len(changes) <= len(known) / 50:
        return False
    return len(set(changes[:4096].tolist()) | {known[0]}) > np.clip(len(known) // 10, 2, MOST_CLASSES)


def _sampled(source: SourceFile, columns: list[Column]) -> list[Column]:
    """Keeps the columns that look like a signal in some part of the file."""
    unsure = [column for column in columns if not _looks_sampled(column.first_rows)]
    source.prepare(unsure)
    return [c for c in columns if c not in unsure or any(map(_looks_sampled, blocks(c.samples)))]


def _without_flags(source: SourceFile, columns: list[Column]) -> list[Column]:
    return _sampled(source, columns) or columns if len(columns) > 1 else columns


def _unclaimed(columns: list[Column], units: Iterable[str]) -> list[Column]:
    """Leaves out the columns whose name or unit is another sensor's."""
    foreign = {*VOLTS, *RAD_PER_S, *M_PER_S2, "mmHg", "µT"} - set(units)
    others = (names.OTHER_SENSOR, names.ECG, names.GYRO, names.SHORT_GYRO, names.ACCELERATION)
    return [c for c in columns if not _name_matches(c, *others) and c.unit not in foreign]


def _named_as_ecg(source: SourceFile, columns: Sequence[Column]) -> list[Column]:
    named = [c for c in columns if _name_matches(c, names.ECG) and c.unit not in (*M_PER_S2, *RAD_PER_S)]
    if any(_name_matches(column, names.CAP_GRID) for column in source.columns):
        named = [column for column in named if not _name_matches(column, names.D_NUMBER)]
    # The device itself may be called ECG, as in "ECG_Accel_X".
    return [c for c in named if not _name_matches(c, names.OTHER_SENSOR, names.GYRO)] or named


def _named_as_gyro(columns: Sequence[Column]) -> list[Column]:
    return [
        c
        for c in columns
        if c.unit in RAD_PER_S or (_name_matches(c, names.GYRO, names.SHORT_GYRO) and c.unit not in M_PER_S2)
    ]


def _leads_beside(source: SourceFile, leads: list[Column]) -> list[Column]:
    """Finds leads whose names mean other things in other files, so that only their neighbours tell.

    DI is a lead beside DII. Beside aVR, aVL or aVF, so are L1 to L3, C1 to C6, and X, Y and Z in volts.
    """
    found = {names.standard_lead(column.name) for column in leads}
    others = {c: names.words(c.name) for c in source.columns if c.holds == "numbers" and c not in leads}
    if not found & {"aVR", "aVL", "aVF"}:
        is_french = any(re.fullmatch("d ?iii?", names.words(column.name)) for column in leads)
        return [column for column, name in others.items() if is_french and name == "di"]
    lacking = [column for column in others if names.standard_lead(column.name) not in (None, *found)]
    if any(_name_matches(column, names.EEG) for column in others if column not in lacking):
        lacking = [column for column in lacking if not _name_matches(column, names.EEG)]
    return lacking + [c for c, name in others.items() if name in ("x", "y", "z") and c.unit in VOLTS]


def _is_blank(column: Column) -> bool:
    return not any(np.nan_to_num(block).any() for block in blocks(column.samples))


def _ecg(source: SourceFile, signals: list[Column], channels: int) -> list[Column]:
    named = _named_as_ecg(source, signals)
    leads = [column for column in named if names.ONLY_A_LEAD.search(names.words(column.name))]
    if leads := leads + _sampled(source, [column for column in named if column not in leads]):
        return sorted(leads + _leads_beside(source, leads), key=source.columns.index)
    rest = _unclaimed(signals, VOLTS)
    if named and not _sampled(source, rest):
        return named
    unclaimed = [c for c in rest if not _name_matches(c, names.EEG)] or rest
    rest = _without_flags(source, unclaimed)
    if source.is_array and len(rest) > 1:  # leads are known by their places, so a blank one keeps its own
        rest = [column for column in unclaimed if column in rest or _is_blank(column)]
    # A general-purpose amplifier's inputs are all in volts, whatever is wired to them.
    is_general = any("exg" in column.name.lower() for column in rest)
    in_volts = [] if is_general else [column for column in rest if column.unit in VOLTS]
    if in_volts or len(rest) == 1 or (rest and source.is_array):
        return in_volts or rest
    if not named and _named_as_gyro(signals):
        raise NotNamedAsEcg(source, rest or signals)
    may_all_be_leads = INDEPENDENT_LEADS <= len(rest) <= MOST_LEADS
    raise AmbiguousColumns(source, rest or signals, "the ECG", len(rest) if may_all_be_leads else 1)


def check_may_be_ecg(source: SourceFile, chosen: list[Column]) -> None:
    """Refuses columns whose names speak of something else, for when nobody has said that they are ECG."""
    by_name = {names.words(column.name): column for column in source.columns}
    if "q" in by_name and chosen == [by_name.get("i")]:  # a radio's in-phase part, and not lead I
        raise NotNamedAsEcg(source, [by_name["i"], by_name["q"]])
    if _named_as_ecg(source, chosen):
        return
    has_eeg = len(chosen) > MOST_LEADS or any(_name_matches(column, names.EEG) for column in source.columns)
    if has_eeg or not all(names.is_neutral(column.description) for column in chosen):
        raise NotNamedAsEcg(source, chosen)


def _last_number(column: Column) -> int:
    return int(found[0]) if (found := re.search(r"\d+$", names.words(column.name))) else 0


def _triples(columns: list[Column]) -> list[list[Column]]:
    """Finds sets of three columns that differ only in their axis, each in x, y, z order."""
    groups: dict[tuple[str, str | None], list[tuple[int | None, Column]]] = {}
    for column in columns:
        axis, group = names.axis_and_group(column.name)
        groups.setdefault((group, column.unit), []).append((axis, column))
    return [
        [
            column
            for _, column in sorted(members, key=lambda member: (member[0] or 0, _last_number(member[1])))
        ]
        for members in groups.values()
        if len(members) == 3 and {axis for axis, _ in members} in ({0, 1, 2}, {None})
    ]


def _gyro(source: SourceFile, signals: list[Column], channels: int) -> list[Column]:
    named = _named_as_gyro(signals)
    rest = named or _unclaimed(signals, RAD_PER_S)
    # A still gyroscope has few values, so three that are named as axes need not look like signals.
    triples = [t for t in _triples(rest) if named or names.axis_and_group(t[0].name)[0] is not None]
    if not triples:
        rest = _without_flags(source, rest)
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
    rest = _without_flags(source, signals)
    if len(rest) == 1 or source.is_array:
        return rest
    raise AmbiguousColumns(source, rest, "the signal, or its I and Q", 2)


CHOOSERS: dict[str | None, Callable[[SourceFile, list[Column], int], list[Column]]] = {
    "ecg": _ecg,
    "gyro": _gyro,
    "chirp": _chirp,
}


SENSOR_LABELS = {"ecg": names.ECG, "gyro": names.GYRO}


def _keys(source: SourceFile, wanted: Wanted) -> Sequence[str | int]:
    if not isinstance(wanted, str):
        return wanted
    is_one_name = wanted in source.sensors or any(column.name == wanted for column in source.columns)
    return [wanted] if is_one_name else next(csv.reader([names.plain(wanted)], skipinitialspace=True))


def choose_rows(
    source: SourceFile, kind: str | None, wanted: Wanted | None
) -> tuple[SourceFile, Wanted | None]:
    """Where several sensors write to one file, returns the table of one, and which of its columns are wanted.

    That is the sensor whose label comes first in `wanted`, or else the only one of this kind.
    """
    if not source.sensors:
        return source, wanted
    keys = [] if wanted is None else _keys(source, wanted)
    for label, table in source.sensors.items():
        if keys and str(keys[0]).casefold() == label.casefold():
            return table, keys[1:] or None
    if not (pattern := SENSOR_LABELS.get(kind or "")):
        return source, wanted
    found = [
        table
        for label, table in source.sensors.items()
        if pattern.search(names.words(label)) and not names.DERIVED.search(names.words(label))
    ] or [
        table
        for table in source.sensors.values()
        if any(_name_matches(c, pattern) or (kind == "gyro" and c.unit in RAD_PER_S) for c in table.columns)
    ]
    return found[0] if len(found) == 1 else source, wanted


def _requested(source: SourceFile, wanted: Wanted) -> list[Column]:
    chosen = []
    for key in _keys(source, wanted):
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
    return CHOOSERS[kind](source, signals, channels) if kind in CHOOSERS else _without_flags(source, signals)
