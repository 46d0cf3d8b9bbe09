"""Reads a text table into columns, and writes a new one."""

import csv
import re
from functools import partial
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np

from ....errors import InputError
from ... import names
from ...recording import Recording
from ...source import Column, Notes, SourceFile
from ..sample_encoding import real_columns
from . import preamble, values
from .dialect import COMMENT, find_dialect
from .document import Document, Field, decoded, save
from .layout import LONGEST_PREAMBLE, RowShape, find_header
from .lists import load_lists
from .rows import find_rows

NAME = "a text table"
SAMPLE_LINES, FIRST_BLOCKS, WRITTEN_AT_ONCE = 150, 2, 1 << 14


def _sample(document: Document) -> list[str]:
    """Picks lines with digits from all over the file, except its start, where a preamble may be."""
    blocks = document.blocks[:: len(document.blocks) // 4 + 1]
    lines = [line for block in blocks for line in block.splitlines()]
    lines = list(filter(re.compile(rb"\d").search, lines))
    lines = lines[min(len(lines) // 2, LONGEST_PREAMBLE) :]
    # An odd stride, or it could see only one of two kinds of row that alternate.
    sample = [decoded(line) for line in lines[:: len(lines) // SAMPLE_LINES | 1]]
    sample = [line for line in sample if not COMMENT.match(line)]
    if not sample:
        raise InputError(f"{document.path} has no rows of numbers. Export it again.")
    return sample


def _clock(field: Field, is_iso: bool, blocks: int | None = None) -> values.Values:
    return np.concatenate(
        [
            values.clock_seconds(field.texts(block), is_iso)
            for block in range(len(field.document.blocks))[:blocks]
        ]
    )


def _first_numbers(field: Field) -> values.Values:
    blocks = range(len(field.document.blocks))[:FIRST_BLOCKS]
    return np.concatenate([values.numbers(field.texts(block), field.decimal) for block in blocks])


def _column(name: str, field: Field, sample: list[str]) -> Column:
    cells = [cell for cell in sample if not values.MISSING_MARK.fullmatch(cell)]
    clocks = list(filter(values.is_clock, cells))
    if 2 * len(clocks) > len(cells):
        clock = partial(_clock, field, 2 * sum(map(bool, map(values.ISO.fullmatch, clocks))) > len(clocks))
        return Column(name, clock, holds="clock", load_first_rows=partial(clock, FIRST_BLOCKS))
    # Misspelt numbers count too, so that they are reported and not passed over.
    numeric = [cell for cell in cells if re.match(r"\W{0,3}\d", cell) and not values.DATE.fullmatch(cell)]
    column = Column(name, partial(field.numbers, name), load_first_rows=partial(_first_numbers, field))
    column.holds = "text" if 10 * len(numeric) < len(cells) else "numbers"
    return column


def _interleaving(columns: list[Column], fields: dict[int, Field]) -> Column | None:
    """Finds a column whose few labels keep alternating, as when several sensors write to the same cells."""
    for position, column in enumerate(columns):
        is_key = re.fullmatch(
            r"(?:sensor|device|stream|lead|channel)(?: id| type| name)?|type", names.words(column.name)
        )
        if column.holds == "text" or is_key:
            labels = fields[position].texts(0)[:2000].tolist()
            changes = sum(one != other for one, other in pairwise(labels))
            if (
                1 < len(set(labels)) <= 12
                and labels.count(b"") < len(labels) / 10 < changes / 2
                and changes > 20
            ):
                return column
    return None


def load(path: Path) -> SourceFile:
    return parse(Document.read(path))


def parse(document: Document) -> SourceFile:
    """Finds the columns of a text file, or of a spreadsheet that was turned into text."""
    path = document.path
    if along_lines := load_lists(document):
        return along_lines
    sample = _sample(document)
    dialect = find_dialect(sample)
    shape = RowShape(dialect, [dialect.split_line(line) for line in sample])
    header = find_header(
        [decoded(line) for line in document.blocks[0].splitlines()[: LONGEST_PREAMBLE + 9]], shape, path
    )
    listed = [] if header.names else preamble.listed_columns(header.preamble)
    listed = listed if len(listed) == shape.width else [(name, "") for name in header.names]
    rows = find_rows(document, shape, header, any(names.TIME.search(names.words(name)) for name, _ in listed))

    width = max(shape.width, len(listed))
    samples = [[row[position] for row in shape.sample if position < len(row)] for position in range(width)]
    marks = [values.decimal_mark(cells) for cells in samples]
    has_commas = any("," in cell and values.is_number(cell) for row in shape.sample for cell in row)
    usual_mark = max(".,", key=marks.count) if any(marks) else ".,"[has_commas]
    columns, fields = [], {}
    for position, (entry, unit) in enumerate(
        zip_longest(listed + [("", "")] * (width - len(listed)), header.units[:width])
    ):
        mark = marks[position] or usual_mark
        fields[position] = Field(document, partial(rows.spans, position), mark, mark == dialect.separator)
        column = _column(entry[0] or f"column {position + 1}", fields[position], samples[position])
        column.is_named, column.sensor, column.unit = bool(entry[0]), entry[1], unit
        columns.append(column)

    constants = [
        f"{c.name}: {cells[0]}" for c, cells in zip(columns, samples, strict=True) if len(set(cells)) == 1
    ]
    constants = [line for line in constants if not line.lower().startswith("rate")]  # it may be the heart's
    rate = preamble.stated_rate(header.preamble + constants, usual_mark)
    unit = preamble.stated_unit(header.preamble)
    signals = [c for c in columns if not c.unit and not names.TIME.search(names.words(c.name))]
    for column in columns:
        column.rate = rate
        # One unit for the whole file cannot be that of several sensors.
        if column in signals and (
            len(signals) <= 4
            or names.ECG.search(names.words(column.name))
            or names.GYRO.search(names.words(column.name))
        ):
            column.unit = unit
    doubt = None
    if key := _interleaving(columns, fields):
        doubt = f"The rows of {path} take turns between values of {key.name!r}. Save each to its own file."
    return SourceFile(path, columns, partial(save, document, fields), may_hold_time=True, doubt=doubt)


def _heading(name: str, unit: str) -> str:
    name = f"{name} ({unit})" if unit and names.unit_in_name(name) != unit else name
    return "'" + name if name.startswith(tuple("=+-@")) else name  # or a spreadsheet would run it


def create(path: Path, recording: Recording) -> Notes:
    columns, notes = real_columns(recording), []
    headings = [_heading(name, unit) for name, unit, _ in columns]
    table = [samples for *_, samples in columns]
    forms = [values.number_format(values.decimal_places(samples)) for samples in table]
    if rate := recording.sample_rate:
        time_s = np.arange(len(recording.signal)) / rate
        for gap in recording.gaps:
            time_s[gap.row :] += gap.seconds or 1
        if any(gap.seconds is None for gap in recording.gaps) and recording.time_s is None:
            notes.append("Gaps of unknown length are written as one second.")
        headings.insert(0, "time (s)")
        table.insert(0, time_s if recording.time_s is None else recording.time_s)
        forms.insert(0, f"%.{max(int(np.log10(rate)) + 4, 6)}f")
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerow(headings)
        for start in range(0, len(table[0]), WRITTEN_AT_ONCE):
            part = np.stack([column[start : start + WRITTEN_AT_ONCE] for column in table], axis=1)
            file.write((separator.join(forms) + "\n") * len(part) % tuple(part.ravel().tolist()))
    return notes
