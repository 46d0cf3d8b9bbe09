"""Reads the quaternions and times of a motion-capture file."""

import os
import re

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, argument
from ..recordings import names
from ..recordings.reading import load_source, recording_from
from ..recordings.signal_columns import Wanted, choose_columns
from ..recordings.source import Column, SourceFile


def _naming_advice() -> str:
    return f"name its columns with {argument('attitude_columns', 'W,X,Y,Z')}"


def _part_and_group(column: Column) -> tuple[str, str]:
    """Splits a name such as "q_RS_w" into "w" and "q rs". The part is empty if the name has none."""
    words = re.sub(r"\b(q|quat|rot|r|o)([wxyz])\b", r"\1 \2", names.words(column.name)).split()
    parts = [word for word in words if word in ("w", "x", "y", "z")]
    return parts[0] if len(parts) == 1 else "", " ".join(word for word in words if word not in parts)


def _length_error(columns: list[Column]) -> float:
    """Returns how far the rows' length usually is from 1. Dropouts, which are empty or zero, are ignored."""
    if len({len(column.values) for column in columns}) > 1:
        return np.inf
    lengths = np.linalg.norm([column.values for column in columns], axis=0)
    return float(np.median(np.abs(lengths[lengths > 0] - 1))) if (lengths > 0).any() else np.inf


def _of_unit_length(fours: list[list[Column]]) -> list[list[Column]]:
    errors = list(map(_length_error, fours))
    largest = min(0.02, 10 * min(errors, default=0) + 1e-6)
    return [four for four, error in zip(fours, errors, strict=True) if error < largest]


def _quaternion_columns(source: SourceFile) -> list[Column]:
    """Finds a quaternion by name, or as four neighbours of unit length. A named scalar is put first."""
    numeric = [column for column in source.columns if column.holds == "numbers"]
    groups: dict[str, list[Column]] = {}
    for column in numeric:
        part, group = _part_and_group(column)
        groups.setdefault(group, []).extend([column] * bool(part))

    def is_named(columns: list[Column]) -> bool:
        return sorted(_part_and_group(column)[0] for column in columns) == list("wxyz")

    found = _of_unit_length(list(filter(is_named, groups.values())))
    found = found or _of_unit_length([numeric[i : i + 4] for i in range(len(numeric) - 3)])
    found = list(filter(is_named, found)) or found
    if len(found) != 1:
        listed = ", ".join(repr(column.name) for column in source.columns[:20])
        raise InputError(
            f"{source.path} has {'more than one' if found else 'no'} set of four columns that is a "
            f"quaternion, among {listed}. Export a quaternion, or {_naming_advice()}."
        )
    return sorted(found[0], key=lambda column: _part_and_group(column)[0]) if is_named(found[0]) else found[0]


def read_attitude(
    path: str | os.PathLike[str], columns: Wanted | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns a file's quaternions, (frames, 4), and their times in seconds from the first."""
    source = load_source(path)
    if source.refusal:
        raise InputError(source.refusal)
    chosen = _quaternion_columns(source) if columns is None else choose_columns(source, None, 4, columns)
    if len(chosen) != 4:
        raise InputError(f"A quaternion has four columns, not {len(chosen)}: {_naming_advice()}.")
    recording = recording_from(source, None, columns=[source.columns.index(column) + 1 for column in chosen])
    if recording.time_s is not None:
        return recording.signal, recording.time_s
    if recording.sample_rate is None:
        raise InputError(
            f"{source.path} has no usable time column and states no rate. Add a column of times."
        )
    return recording.signal, np.arange(len(recording.signal)) / recording.sample_rate
