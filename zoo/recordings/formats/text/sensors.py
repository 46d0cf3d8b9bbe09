"""Finds a column whose labels say which sensor each row is from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import names
from ...source import Column
from . import values
from .document import Field, decoded

MOST_LABELS = 32
_KEY_NAME = re.compile(r"(?:sensor|device|stream|source|topic|lead|channel)(?: id| type| name)?")


@dataclass(frozen=True)
class SensorColumn:
    position: int
    labels: dict[str, list[bytes]]  # each label, and the ways in which the file spells it


def _labels(field: Field) -> tuple[dict[str, list[bytes]], int, int]:
    """Returns a column's first labels with their spellings, how often the label changes, and the rows."""
    spellings: dict[bytes, None] = {}
    changes = rows = 0
    for block in range(len(field.document.blocks)):
        texts = field.texts(block)
        runs = np.r_[texts[:1], texts[1:][texts[1:] != texts[:-1]]].tolist()
        spellings |= dict.fromkeys(runs)
        changes, rows = changes + len(runs[1:]), rows + len(texts)
        if len(spellings) > MOST_LABELS:
            break
    labels: dict[str, list[bytes]] = {}
    first: dict[str, str] = {}
    for spelling in spellings:
        if label := values.tidy(decoded(spelling)):
            labels.setdefault(first.setdefault(names.words(label) or label, label), []).append(spelling)
    return labels, changes, rows


def _numbers_sensors(column: Column, seen: set[str]) -> bool:
    """Tells whether a column is a sensor's number that changes with each row, as ArduPilot's "I" is."""
    is_bare = not column.is_named or names.words(column.name) in ("i", "id", "instance", "imu")
    if not (is_bare and 1 < len(seen) <= 4 and all(map(str.isdecimal, seen))):
        return False
    return bool(np.mean(np.diff(column.first_rows) != 0) > 0.9)


def find_sensor_column(
    columns: Sequence[Column], fields: dict[int, Field], samples: list[list[str]], sampled_rows: int
) -> SensorColumn | None:
    """Finds labels that name sensors, or that take turns. Those of an activity or a sleep stage do neither.

    `samples` has each column's cells in some rows from all over the file.
    """
    found: list[tuple[int, int, SensorColumn]] = []
    for position, (column, sample) in enumerate(zip(columns, samples, strict=True)):
        name, seen = names.words(column.name), set(sample) - {""}
        is_key = bool(_KEY_NAME.fullmatch(name))
        is_filled = sum(map(bool, sample)) > 0.9 * sampled_rows and len(seen) <= min(
            MOST_LABELS, len(sample) / 3
        )
        holds_labels = column.holds == "text" or is_key or name == "type"
        if not is_filled or not (holds_labels or _numbers_sensors(column, seen)):
            continue
        if len(seen) == 1 and not is_key and not names.is_sensor(*seen):
            continue
        labels, changes, rows = _labels(fields[position])
        sensors = sum(map(names.is_sensor, labels))
        # "ECG lead off" in a column of remarks names no sensor.
        are_named = sensors > bool(names.DERIVED.search(name))
        take_turns = len(labels) <= 12 and changes > (2 * len(labels) if is_key else max(rows / 5, 20))
        is_foreign = is_key and any(names.OTHER_SENSOR.search(names.words(label)) for label in labels)
        if is_foreign or (len(labels) > 1 and (are_named or take_turns)):
            found.append((-sensors, position, SensorColumn(position, labels)))
    return min(found)[-1] if found else None
