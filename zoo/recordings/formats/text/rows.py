"""Which lines below a header are rows of the table."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from ....errors import InputError
from ...source import Gap
from . import cells, preamble, values
from .cells import Cells, Offsets
from .dialect import COMMENT
from .document import Document, decoded
from .layout import Header, RowShape

LONGEST_FOOTER = 200  # in lines
BLOCKS_KEPT_SPLIT = 2
LEAST_COUNT = 20  # a smaller number in the first row is a sample
_KEY = re.compile(r"[^\W\d][^=:]*[=:]")  # as in "TopValue=" and "BPM: 72"


def _is_note(cell: bytes, is_time: bool) -> bool:
    """Tells whether a cell, where a number belongs, shows that its line is no row. "off" is a lost sample."""
    text = values.tidy(decoded(cell))
    if values.is_value(text) or values.MISSING_MARK.fullmatch(text):
        return False
    return is_time or bool(_KEY.match(text))


@dataclass
class DataRows:
    """The lines that are rows: all but blank lines, comments, notes, repeated headers and a footer.

    Where a row holds no number, its sample is missing. The places of all cells would take several times the
    file's size, so a block is split again on each pass, and only a bit for each line is remembered.
    """

    document: Document
    shape: RowShape
    header: Header
    time_at: int | None  # the position of a column that is named as the time
    label: tuple[int, list[bytes]] | None = None  # keeps the rows that have one of these at this position
    _is_row: dict[int, NDArray[np.uint8]] = field(default_factory=dict)  # packed bits, by block
    _restarts: dict[int, list[int]] = field(default_factory=dict)  # rows below a repeated header, by block
    _recent: dict[int, tuple[Cells, Offsets]] = field(default_factory=dict)

    def spans(self, position: int, block: int) -> tuple[Offsets, Offsets]:
        split, lines = self._split(block)
        return split.column(lines, position)

    def gaps(self, rows: int) -> list[Gap]:
        """Returns the places where the header comes again. A time column, if there is one, knows better."""
        found, before = set(), 0
        for block, bits in sorted(self._is_row.items()) if self.time_at is None else ():
            found |= {before + row for row in self._restarts[block]}
            before += int(np.bitwise_count(bits).sum())
        return [Gap(row) for row in sorted(found) if 0 < row < rows]

    def _split(self, block: int) -> tuple[Cells, Offsets]:
        if block not in self._recent:
            split = self.shape.dialect.split_block(self.document.blocks[block])
            if block not in self._is_row:
                self._is_row[block] = np.packbits(self._find_rows(block, split))
            self._recent = dict([*self._recent.items()][1 - BLOCKS_KEPT_SPLIT :])
            is_row = np.unpackbits(self._is_row[block]).view(bool)
            self._recent[block] = split, np.flatnonzero(is_row).astype(np.int32)
        return self._recent[block]

    @cached_property
    def _repeated(self) -> set[str]:
        return {line.strip() for line in (*self.header.rows, *self.header.preamble)} - {""}

    @cached_property
    def _stated_rate(self) -> float | None:
        return preamble.stated_rate(self.header.preamble, ".")

    def _is_plain_row(self, line: str) -> bool:
        """Judges a line that has no digit, or that starts as a comment or a line of the header does."""
        if self.shape.dialect.labels:
            mark = values.tidy(line)
            return bool(mark and values.MISSING_MARK.fullmatch(mark)) and not re.fullmatch(r"(.)\1+", mark)
        # Without a time column, bare separators are all that is left of a lost sample.
        is_blank = not line.strip(" \t\0" if self.time_at is None else ' \t\0,;|"')
        return not (is_blank or COMMENT.match(line) or line.strip() in self._repeated)

    def _starts_again(self, line: str) -> bool:
        """Tells whether a line that is no row belongs to the header of a later run."""
        rate = self._stated_rate and preamble.stated_rate([line], ".")
        if rate and rate != self._stated_rate:
            raise InputError(
                f"{self.document.path} holds recordings at {self._stated_rate:g} Hz and at {rate:g} Hz. "
                "Save them apart."
            )
        return bool(rate) or line.strip() in map(str.strip, self.header.rows)

    def _notes(self, text: bytes, split: Cells, lines: Offsets) -> Offsets:
        """Finds those of `lines` that have a word for their time, or a key for their first or last number."""
        data, found, filled = np.frombuffer(text, np.uint8), [lines[:0]], self.shape.filled
        for position in (at for at in filled if at in (min(filled), max(filled), self.time_at)):
            starts, stops = cells.trimmed(text, *split.column(lines, position))
            at = np.flatnonzero((data[starts] >= ord("A")) & (starts < stops))
            words, inverse = np.unique(cells.texts(text, starts[at], stops[at]), return_inverse=True)
            is_note = np.array([_is_note(word, position == self.time_at) for word in words], bool)
            found.append(lines[at[is_note[inverse]]])
        return np.concatenate(found)

    def _is_count(self, line: str) -> bool:
        """Tells whether the first row gives each column's number of samples, as BIOPAC's does."""
        row = dict(enumerate(self.shape.dialect.split_line(line)))
        counts = {at: int(cell) for at, cell in row.items() if cell.isdecimal() and at in self.shape.filled}
        if max(counts.values(), default=0) < LEAST_COUNT or sum(map(values.is_value, row.values())) > len(
            counts
        ):
            return False
        # A count lies far beyond its column's values, or is the same for several columns.
        are_alike = len(counts) > 1 and len(set(counts.values())) == 1
        for at, count in () if are_alike else counts.items():
            others = [other[at].encode() for other in self.shape.sample if at < len(other)]
            decimal = values.decimal_mark(map(decoded, others)) or "."
            if (2 * np.abs(values.numbers(np.array(others), decimal)) > count).any():
                return False
        if self.time_at in self.shape.filled:
            return self.time_at not in counts
        lines = sum(len(block.splitlines()) for block in self.document.blocks)
        return 0 <= lines - self.header.first_data_line - max(counts.values()) < 10

    def _find_rows(self, block: int, split: Cells) -> NDArray[np.bool_]:
        text = self.document.blocks[block]
        data, starts = np.frombuffer(text, np.uint8), np.r_[split.line_starts, len(text)]

        def line_at(line: int | np.intp) -> str:
            return decoded(text[starts[line] : starts[line + 1]]).rstrip(" ").strip("\r\n")

        has_digit = np.logical_or.reduceat(data - np.uint8(48) < 10, starts[:-1])
        if self.shape.dialect.labels:  # a printed line of another form is another sensor's
            is_row = split.stops[split.firsts[:-1]] > 0
            unsure = np.flatnonzero(~is_row & ~has_digit)
        else:
            openers = b"#%/`" + bytes(x.encode()[0] for x in self._repeated if x[0] not in '"-0123456789')
            is_row = has_digit & ~cells.byte_set(openers).take(data[starts[:-1]])
            unsure = np.flatnonzero(~is_row)
        judge = cache(self._is_plain_row)
        is_row[unsure] = [judge(line_at(line)) for line in unsure]
        if data.max() >= ord("A"):
            notes = self._notes(text, split, np.flatnonzero(is_row).astype(np.int32))
            is_row[notes], unsure = False, np.r_[unsure, notes]
        below = 0
        if block == 0:
            skipped = sum(map(len, text.splitlines(keepends=True)[: self.header.first_data_line]))
            below = int(np.searchsorted(starts, skipped))
            is_row[:below] = False
            if is_row.any() and self._is_count(line_at(first := int(is_row.argmax()))):
                is_row[first] = False
        judge = cache(self._starts_again)
        restarts = [line for line in unsure[~is_row[unsure] & (unsure >= below)] if judge(line_at(line))]
        if self.label:
            spans = split.column(np.arange(len(is_row), dtype=np.int32), self.label[0])
            is_row &= np.isin(cells.texts(text, *cells.trimmed(text, *spans)), self.label[1])
        if block == len(self.document.blocks) - 1:
            last = (
                line
                for line in np.flatnonzero(is_row)[:-LONGEST_FOOTER:-1]
                if self.shape.is_data(line_at(line))
            )
            is_row[next(last, len(is_row)) + 1 :] = False
        self._restarts[block] = np.cumsum(is_row)[restarts].tolist() if restarts else []
        return is_row
