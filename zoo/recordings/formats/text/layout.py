"""Where a table's data start, and what the lines above call its columns."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, zip_longest
from pathlib import Path

from ....errors import InputError
from ....units import known_unit
from ... import names
from . import preamble
from .cells import SPACES
from .dialect import COMMENT, Dialect
from .values import MISSING_MARK, is_value

LONGEST_PREAMBLE, MOST_HEADER_ROWS = 2000, 5  # in lines
MOST_COLUMNS = 1024
Row = list[str]


@dataclass(frozen=True)
class RowShape:
    """What a data row looks like, going by a sample of them."""

    dialect: Dialect
    sample: list[Row]

    @cached_property
    def width(self) -> int:
        """The table's number of columns. A row may lack its last cells, or be garbled and have more."""
        widths = sorted(map(len, self.sample))
        return widths[len(widths) * 9 // 10]

    @cached_property
    def filled(self) -> list[int]:
        """The columns that hold a value in most rows."""
        counts = Counter(i for row in self.sample for i, cell in enumerate(row) if is_value(cell))
        return [i for i, count in counts.items() if count >= 0.6 * max(counts.values())]

    def count_values(self, row: Row) -> tuple[int, int]:
        """Counts the values and the words in those cells of a row where values belong."""
        cells = [row[i] for i in self.filled if i < len(row)]
        values = sum(map(is_value, cells))
        return values, sum(not MISSING_MARK.fullmatch(cell) for cell in cells if not is_value(cell))

    def is_data(self, line: str) -> bool:
        if COMMENT.match(line):
            return False
        row = self.dialect.split_line(line)
        if preamble.is_keyed(row):
            return False
        values, words = self.count_values(row)
        starts_with_value = any(map(is_value, row[: min(self.filled) + 1]))  # "0.004,off" but not "Mean,0.3"
        return (
            values > 2 * words
            or (starts_with_value and values >= max(words, 1))
            or _is_lost_sample(line, row)
        )


def _is_lost_sample(line: str, row: Row) -> bool:
    """Tells whether a row holds only marks such as "!" or "NaN", and is no rule under a title."""
    is_rule = re.search(r"([-=*_~])\1{3}", line)
    return (bool(row) or line == '""') and not is_rule and all(MISSING_MARK.fullmatch(cell) for cell in row)


@dataclass(frozen=True)
class Header:
    first_data_line: int
    names: Row  # empty for a column without one
    units: list[str | None]
    preamble: list[str]
    rows: list[str]  # its own lines, which a logger that restarts prints again
    sensors: Row = field(default_factory=list)  # what it says of each column, beyond its name


def _header_cells(line: str, shape: RowShape) -> Row:
    if (comment := COMMENT.match(line)) and not line.startswith(("#,", "#;", "#\t")):
        line = '"' * ('"' in comment[0]) + line[comment.end() :]
    row = shape.dialect.split_line(line)[:MOST_COLUMNS]
    if shape.dialect.separator == SPACES and len(row) != shape.width:
        # Names may have spaces in them: "Time (s)  Lead II".
        splits = (re.split(gap, line.strip()) for gap in (r"\s+(?![\s(\[])", r"\s{2,}|\t", r"\s*[,;]\s*"))
        row = next(
            ([names.plain(cell) for cell in cells] for cells in splits if len(cells) == shape.width), row
        )
    return row


def _is_numbering(row: Row) -> bool:
    """Tells whether a row is 0, 1, 2 ..., as pandas names unnamed columns."""
    numbers = row[1:] if row[:1] == [""] else row
    return (len(row) > 2 or numbers != row) and numbers == [str(n) for n in range(len(numbers))]


def _is_units_row(row: Row) -> bool:
    cells = [cell for cell in row if not MISSING_MARK.fullmatch(cell)]
    unitlike = [
        cell
        for cell in cells
        if known_unit(cell) or re.fullmatch(r"\(.*\)|\[.*\]|\S{1,8}[/:]\S{1,12}|no.units?", cell)
    ]
    return 2 * len(unitlike) > len(cells) or not cells


def _states_the_unit(row: Row, above: str) -> bool:
    """Tells a preamble's "Unit,mV" from the names "time,mV" and the units "s,mV"."""
    if sum(bool(preamble.unit_in_line(cell)) for cell in row) != 1 or names.is_time(above):
        return False
    is_pair = len(row) == 2 and not (_is_units_row(row[:1]) or names.is_familiar(row[0]))
    return is_pair or "unit" in map(str.lower, row)


def _is_preamble(row: Row, line: str, shape: RowShape) -> bool:
    """Tells whether a line states facts, such as a rate or a patient's name, and so names no columns."""
    if any(map(is_value, row)) or preamble.is_keyed(row) or "{" in line or preamble.stated_rate([line], "."):
        return True
    has_key = re.search(r"[:=] |^sep=", line) or (row and names.PERSONAL.search(names.words(row[0])))
    return bool(has_key) and (sum(map(names.is_familiar, row)) < 2 or shape.width == 1)


def _may_name_lone_column(row: Row, line: str, above: str) -> bool:
    """Tells whether a line could name a table's only column, and is no title or person's name."""
    text, familiar = " ".join(map(names.words, row)), sum(map(names.is_familiar, row))
    has_few_words = len(row) == 1 and len(re.sub(r"\d+", "", text).split()) <= 3
    is_plain_word = " " not in line.strip() and not above and not COMMENT.match(line)
    looks_personal = names.PERSONAL.search(text) or len(re.findall(r"\b[A-Z][a-z]+\b", line)) > 1 + familiar
    return has_few_words and not looks_personal and bool(familiar or is_plain_word or known_unit(line))


def _may_name_columns(row: Row, line: str, above: str, shape: RowShape) -> bool:
    """Tells a row of names or units from a preamble's last line, which may have as many cells."""
    if _is_preamble(row, line, shape):
        return False
    familiar = sum(map(names.is_familiar, row))
    starts_with_time = len(row) > 1 and names.is_time(row[0])
    if shape.width == 1 and not starts_with_time:
        return _may_name_lone_column(row, line, above)
    is_below_a_pair = len(shape.dialect.split_line(above)) == 2 and not COMMENT.match(above)
    if len(row) == 2 and is_below_a_pair and not starts_with_time and familiar < 2:
        return _is_units_row(row)  # or else it is one more "key,value" line
    if shape.dialect.separator == SPACES or COMMENT.match(line):  # any sentence splits into cells
        is_first = not above and not COMMENT.match(line) and not line.istitle()
        return len(row) == shape.width and (2 * familiar >= len(row) or _is_units_row(row) or is_first)
    return len(row) >= shape.width


def _names_too_few(row: Row, line: str, shape: RowShape) -> bool:
    is_prose = shape.dialect.separator == SPACES or COMMENT.match(line) or _is_preamble(row, line, shape)
    return not is_prose and 1 < len(row) < shape.width and all(map(names.is_familiar, row))


def _first_data_line(lines: list[str], shape: RowShape, path: Path) -> int:
    used = [index for index, line in enumerate(lines[:LONGEST_PREAMBLE]) if line.strip(" \t,;")]
    for place, index in enumerate(used):
        row = shape.dialect.split_line(lines[index])
        if not shape.is_data(lines[index]) or (place == 0 and _is_numbering(row)):
            continue
        has_cells = len(row) > 1 or shape.dialect.separator in lines[index].strip(" ")
        if shape.width > 1 and has_cells and not re.search(r"\w", lines[index]):
            continue  # a units row of dashes
        following = [lines[i] for i in used[place + 1 : place + 7] if not COMMENT.match(lines[i])]
        others = [_header_cells(line, shape) for line in following if not shape.is_data(line)]
        has_names = any(
            len(cells) >= max(shape.width, 2) and not any(map(is_value, cells)) for cells in others
        )
        if 2 * len(others) <= len(following) and not has_names:
            return index
    raise InputError(f"{path} has no table of numbers in its first {LONGEST_PREAMBLE:,} lines.")


def _forward_filled(row: Row) -> Row:
    """Fills each empty cell with the text of the one before it."""
    filled: Iterable[str] = accumulate(row, lambda last, cell: cell or last)
    return list(filled)


def _distinct(row: Row, others: list[Row]) -> Row:
    """Makes repeated names distinct, with the group name above them or else a number."""
    for other in others:
        groups = _forward_filled(other + [""] * len(row))
        joined = [f"{group} {name}".strip() for group, name in zip(groups, row, strict=False)]
        if len(set(joined)) > len(set(row)):
            row = joined
    repeats = [row[:index].count(name) if name else 0 for index, name in enumerate(row)]
    return [f"{name} #{count + 1}" if count else name for name, count in zip(row, repeats, strict=True)]


def _printed_header(lines: list[str], shape: RowShape) -> Header:
    """Takes names from the labels. In "GYR: x=1 y=2 z=3 rad/s", the sensor and the unit are all three's."""
    labels = shape.dialect.labels
    own = [
        names.plain(re.sub(r"^\W+|[\s:=>-]+$", "", re.split(r"[,;|\t]", text)[-1])) for text in labels[:-1]
    ]
    shared = _forward_filled(own)  # as in "Gyro: 1, 2, 3"
    after = [known_unit(re.split(r"[\s,;|]", text)[0]) for text in labels[1:]]
    units = [unit or names.unit_in_name(name) for name, unit in zip(shared, after, strict=True)]
    own = [
        f"{n} {shared[: i + 1].count(n)}" if n and shared.count(n) > 1 else n for i, n in enumerate(shared)
    ]
    sensors = [""] * len(own)
    triples = [
        i for i in range(len(own) - 2) if [name.lower() for name in shared[i + 1 : i + 3]] == ["y", "z"]
    ]
    for first in triples:
        axes, sensor = slice(first, first + 3), shared[first][:-1].strip(" :=_-")
        own[axes] = [f"{sensor} {name[-1]}" if len(triples) > 1 else name[-1] for name in shared[axes]]
        sensors[axes], units[axes] = [sensor] * 3, [units[first + 2] or names.unit_in_name(sensor)] * 3
    start = next((index for index, line in enumerate(lines) if shape.is_data(line)), 0)
    return Header(start, own, units, lines[:start], [], sensors)


def find_header(lines: list[str], shape: RowShape, path: Path) -> Header:
    if not shape.filled:
        raise InputError(f"{path} has no column of plain numbers. Save it as a table, one sample to a row.")
    if shape.width > MOST_COLUMNS:
        raise InputError(f"{path} has over {MOST_COLUMNS:,} columns. Save it with one sample to a row.")
    if shape.dialect.labels:
        return _printed_header(lines, shape)
    header = _table_header(lines, shape, path)
    above = lines[: header.first_data_line]
    if listed := preamble.listed_columns(above, shape.dialect, shape.width, header.names):
        own, sensors, units = map(list, zip(*listed, strict=True))
        return replace(header, names=own, units=units, sensors=sensors)
    return header


def header_of_sensor(header: Header, shape: RowShape, position: int, label: str) -> Header:
    """Takes the names from a line above the table that has this label where the rows have it, if any does."""
    for line in (*header.preamble, *header.rows):
        row = _header_cells(line, shape)
        if (
            row[position : position + 1] == [label]
            and len(row) == shape.width
            and not any(map(is_value, row))
        ):
            row[position] = ""
            return replace(header, names=row, units=list(map(names.unit_in_name, row)))
    return header


def _table_header(lines: list[str], shape: RowShape, path: Path) -> Header:
    start = _first_data_line(lines, shape, path)
    found: dict[int, Row] = {}
    above = [index for index in range(start) if lines[index].strip(" \t,;")]
    for index in above[: -MOST_HEADER_ROWS - 1 : -1]:
        row, before = _header_cells(lines[index], shape), lines[index - 1].strip(" \t,;") if index else ""
        if _states_the_unit(row, before):
            break
        if (index == 0 and _is_numbering(row)) or _may_name_columns(row, lines[index], before, shape):
            found[index] = row
        elif found or shape.width == 1:
            if found and "" in row:  # group names, each above the first of its columns
                found[index] = row
            break
        elif len(row) > 1 and _is_units_row(row) and not COMMENT.match(lines[index]):
            found[index] = row
        elif _names_too_few(row, lines[index], shape):
            raise InputError(
                f"Line {index + 1} of {path} names {len(row)} columns, but the rows have {shape.width}. "
                "If its numbers have decimal commas, save it with semicolons; if not, name every column."
            )
    if not found:
        return Header(start, [], [], lines[:start], [])
    units_at = next((i for i, row in found.items() if _is_units_row(row) and i > min(found)), None)
    rest = {index: row for index, row in found.items() if index != units_at}
    names_at = max(
        rest,
        key=lambda i: (
            len(rest[i]) >= shape.width,
            sum(map(names.is_familiar, set(rest[i]))),
            len(set(rest[i])),
        ),
    )
    row = [""] * len(rest[names_at]) if _is_numbering(rest[names_at]) else rest[names_at]
    stated = zip_longest(row, [] if units_at is None else found[units_at], fillvalue="")
    units = [known_unit(unit) or names.unit_in_name(name) for name, unit in stated]
    # Below the names, a line with some values in it is a garbled row and no part of the preamble.
    below = [i for i in above if i > max(found) and not COMMENT.match(lines[i])]
    garbled = [i for i in below if shape.count_values(shape.dialect.split_line(lines[i]))[0]]
    start = min([start, *garbled])
    own = _distinct(row, [other for index, other in rest.items() if index != names_at])
    return Header(
        start,
        own,
        units,
        lines[:names_at] + lines[max(found) + 1 : start],
        [lines[i] for i in found],
    )
