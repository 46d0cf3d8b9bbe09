"""Reads a text table into columns, and writes a new one."""

import csv
import re
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import numpy as np

from ....errors import InputError, argument
from ... import names
from ...recording import Recording
from ...samples import spans
from ...source import Column, Notes, SourceFile
from ..sample_encoding import real_samples
from . import preamble, values
from .dialect import COMMENT, find_dialect, printed_dialects, spread
from .document import Document, Field, decoded, save
from .layout import LONGEST_PREAMBLE, Header, RowShape, find_header, header_of_sensor
from .lists import load_lists
from .parsing import Parser
from .rows import DataRows
from .sensors import find_sensor_column

NAME = "a text table"
SAMPLE_LINES, WRITTEN_AT_ONCE = 150, 1 << 14


def _sample(document: Document) -> list[str]:
    """Picks lines with digits from all over the file, except its start, where a preamble may be."""
    blocks = range(len(document.blocks))[:: len(document.blocks) // 4 + 1]
    lines = [line for block in blocks for line in document.blocks[block].splitlines()]
    lines = list(filter(re.compile(rb"\d").search, lines))
    lines = lines[min(len(lines) // 2, LONGEST_PREAMBLE) :]
    sample = [line for line in map(decoded, spread(lines, SAMPLE_LINES)) if not COMMENT.match(line)]
    if not sample:
        raise InputError(f"{document.path} has no rows of numbers. Export it again.")
    return sample


def _holds(sample: list[str]) -> Literal["iso", "local", "numbers", "text"]:
    cells = [cell for cell in sample if not values.MISSING_MARK.fullmatch(cell)]
    clocks = list(filter(values.is_clock, cells))
    if 2 * len(clocks) > len(cells):
        return "iso" if 2 * sum(map(bool, map(values.ISO.fullmatch, clocks))) > len(clocks) else "local"
    # Misspelt numbers count too, so that they are reported and not passed over.
    numeric = [cell for cell in cells if re.match(r"\W{0,3}\d", cell) and not values.DATE.fullmatch(cell)]
    return "text" if 10 * len(numeric) < len(cells) else "numbers"


def _apply_statements(
    columns: list[Column], fields: dict[int, Field], samples: list[list[str]], above: list[str], decimal: str
) -> None:
    """Gives the columns the rate, unit and scales that the preamble or a constant column states."""
    constants = [
        f"{c.name}: {cells[0]}" for c, cells in zip(columns, samples, strict=True) if len(set(cells)) == 1
    ]
    constants = [line for line in constants if not line.lower().startswith("rate")]  # it may be the heart's
    rate, scales = preamble.stated_rate(above + constants, decimal), preamble.stated_scales(above)
    unit = preamble.stated_unit(above + [line for line in constants if line.lower().startswith("unit")])
    signals = [c for c in columns if not c.unit and c.holds == "numbers" and not names.is_time(c.name)]
    for position, column in enumerate(columns):
        column.rate, name = rate, names.words(column.name)
        # One unit for the whole file cannot be that of several sensors.
        if column in signals and (len(signals) <= 4 or names.ECG.search(name) or names.GYRO.search(name)):
            column.unit = unit
        if re.fullmatch(r"t|[ga] ?[xyz]", name) and (scale := scales.get(name[0])):
            column.unit = preamble.SCALED_UNITS[name[0]]
            if name[0] == "g":  # a gyroscope's counts stay counts, as they do when the user gives their size
                column.unit = f"{scale!r} {column.unit}".replace("e-0", "e-")
            else:
                fields[position] = replace(fields[position], scale=scale)


def _table(
    document: Document, shape: RowShape, header: Header, label: tuple[int, list[bytes]] | None = None
) -> SourceFile:
    """Makes the columns of a table, or of those of its rows that have one `label` at one position."""
    time_at = next((at for at, name in enumerate(header.names) if names.is_time(name)), None)
    rows = DataRows(document, shape, header, time_at, label)
    width = max(shape.width, len(header.names))
    samples = [[row[position] for row in shape.sample if position < len(row)] for position in range(width)]
    marks = [
        values.decimal_mark(cells)
        or values.decimal_mark(
            cells + values.telling_cells(Field(document, partial(rows.spans, at)).texts(0))
        )
        for at, cells in enumerate(samples)
    ]
    has_commas = any("," in cell and values.is_number(cell) for row in shape.sample for cell in row)
    usual_mark = max(".,", key=marks.count) if any(marks) else ".,"[has_commas]
    columns: list[Column] = []
    fields: dict[int, Field] = {}
    parser = Parser(document, fields)
    for at, own, unit, sensor in zip_longest(
        range(width), header.names, header.units[:width], header.sensors
    ):
        name, mark, holds = own or f"column {at + 1}", marks[at] or usual_mark, _holds(samples[at])
        fields[at] = Field(document, partial(rows.spans, at), mark, mark == shape.dialect.separator)
        if holds == "iso" or holds == "local":
            fields[at] = replace(fields[at], clock=holds)
        column = Column(name, partial(parser.load, at, name), unit, None, sensor or "", bool(own))
        column.holds = holds if holds == "numbers" or holds == "text" else "clock"
        column.load_first_rows = partial(parser.first_rows, at)
        columns.append(column)
    _apply_statements(columns, fields, samples, header.preamble, usual_mark)
    table = SourceFile(document.path, columns, partial(save, document, fields), rows.gaps, may_hold_time=True)
    table.read_ahead = parser.read_ahead
    if label or not (key := find_sensor_column(columns, fields, samples, len(shape.sample))):
        return table
    tables, heading = {}, columns[key.position].name
    for name, spellings in key.labels.items():
        sample = [row for row in shape.sample if row[key.position : key.position + 1] == [name]]
        own_shape = RowShape(shape.dialect, sample)
        own_shape = own_shape if own_shape.filled else shape
        own_header = header_of_sensor(header, own_shape, key.position, name)
        part = _table(document, own_shape, own_header, (key.position, spellings))
        for column in part.columns if names.is_sensor(name) else ():
            column.sensor = column.sensor or name
        # A bare number would be taken for a column's.
        tables[f"{heading}={name}" if name.isdecimal() else name] = part
    return _with_sensors(table, tables, f"values of {heading!r}")


def _with_sensors(table: SourceFile, sensors: dict[str, SourceFile], what: str) -> SourceFile:
    """Returns the only sensor's table, or else one that cannot be cleaned until a sensor is chosen."""
    if len(sensors) == 1:
        return next(iter(sensors.values()))
    # Other labels could be people's names.
    shown = [
        label
        for label in sensors
        if names.is_sensor(label) or names.is_familiar(label) or len(label.rpartition("=")[2]) < 3
    ]
    listed = f" ({', '.join(shown)})" if shown else ""
    refusal = (
        f"The rows of {table.path} take turns between {what}{listed}. Name "
        f"the one to clean, before any columns: {argument('columns', shown[0] if shown else 'LABEL')}."
    )
    return replace(table, refusal=refusal, sensors=sensors)


def load(path: Path) -> SourceFile:
    return parse(Document.read(path))


def parse(document: Document) -> SourceFile:
    """Finds the columns of a text file, or of a spreadsheet that was turned into text."""
    path = document.path
    if along_lines := load_lists(document):
        return along_lines
    sample = _sample(document)
    top = [decoded(line) for line in document.blocks[0].splitlines()[: LONGEST_PREAMBLE + 9]]
    tables: dict[str, SourceFile] = {}
    for dialect in printed_dialects(sample) or [find_dialect(sample)]:
        lines = dialect.matching(sample) if dialect.labels else sample
        shape = RowShape(dialect, [dialect.split_line(line) for line in lines])
        table = _table(document, shape, find_header(top, shape, path))
        label = next(
            (c.sensor or c.name for c in table.columns if c.is_named and not names.is_time(c.name)), ""
        )
        tables[label if label not in tables else f"{label} #{len(tables) + 1}"] = table
    return _with_sensors(next(iter(tables.values())), tables, "several forms of line")


def _heading(name: str, unit: str) -> str:
    name = f"{name} ({unit})" if unit and names.unit_in_name(name) != unit else name
    return "'" + name if name.startswith(tuple("=+-@")) else name  # or a spreadsheet would run it


def _time_s(recording: Recording, rows: slice) -> values.Values:
    if recording.time_s is not None:
        return recording.time_s[rows]
    numbers = np.arange(rows.start, rows.stop)
    paused_s = np.cumsum([0, *(gap.seconds or 1 for gap in recording.gaps)])
    passed = np.searchsorted([gap.row for gap in recording.gaps], numbers, "right")
    return np.asarray(numbers / recording.required_rate() + paused_s[passed])


def create(path: Path, recording: Recording) -> Notes:
    columns, notes = real_samples(recording), []
    headings = [_heading(name, unit) for name, unit, _ in columns]
    table = [samples for *_, samples in columns]
    forms = [values.number_format(values.decimal_places(samples)) for samples in table]
    if rate := recording.sample_rate:
        if any(gap.seconds is None for gap in recording.gaps) and recording.time_s is None:
            notes.append("Gaps of unknown length are written as one second.")
        headings.insert(0, "time (s)")
        forms.insert(0, f"%.{max(int(np.log10(rate)) + 4, 6)}f")
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerow(headings)
        for rows in spans(len(table[0]), WRITTEN_AT_ONCE):
            times = [_time_s(recording, rows)] if rate else []
            part = np.stack(times + [column[rows] for column in table], axis=1)
            file.write((separator.join(forms) + "\n") * len(part) % tuple(part.ravel().tolist()))
    return notes
