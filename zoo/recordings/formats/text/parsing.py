"""Turns a document's fields into samples: several in one pass, and stored in no more room than their text."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....errors import InputError
from ...samples import LazyColumn
from . import values
from .document import Document, Field, decoded
from .values import Values

FIRST_BLOCKS = 2
MOST_GARBLED = 0.01  # a serial line garbles a few cells; more than this fraction is a spelling not understood


def _packed(numbers: Values) -> tuple[NDArray[Any], float]:
    """Returns small integers and the power of ten that divides them, if that is exact, or else the floats."""
    some = numbers[:: len(numbers) // 64 + 1]
    some, scales = some[np.abs(some) < 2**31], 10.0 ** np.arange(10)[:, None]
    scale = float(scales[(np.rint(some * scales) / scales == some).all(axis=1).argmax(), 0])
    largest = float(np.fmax.reduce(np.abs(numbers), initial=0)) * scale
    if largest >= 2**31 - 1:
        return numbers, 1.0
    whole, is_missing = np.rint(numbers * scale), np.isnan(numbers)
    if not ((whole / scale == numbers) | is_missing).all():
        return numbers, 1.0
    kind = np.int16 if largest < 2**15 - 1 else np.int32
    whole[is_missing] = np.iinfo(kind).min
    return whole.astype(kind), scale


class ParsedColumn(LazyColumn):
    """A field's numbers, block by block, and the count of its cells that have digits but are no numbers."""

    def __init__(self) -> None:
        super().__init__(0, 16)
        self.garbled = 0
        self.example = 0, 0, b""  # the first garbled cell: its block, offset and text
        self._parts: list[tuple[NDArray[Any], float]] = []
        self._starts = [0]

    def add_block(self, source: Field, block: int) -> None:
        texts = source.texts(block)
        numbers = source.parse(texts)
        odd = np.flatnonzero(np.isnan(numbers) & (not source.clock))
        odd = odd[values.has_digit(texts[odd]) & (np.strings.find(texts[odd], b"#") < 0)]
        if len(odd) and not self.garbled:
            self.example = block, int(source.spans(block)[0][odd[0]]), texts[odd[0]]
        self.garbled += len(odd)
        self.length += len(numbers)
        self._parts.append(_packed(numbers))
        self.bits = max(self.bits, 8 * self._parts[-1][0].itemsize)
        self._starts.append(self.length)

    def read(self, start: int, stop: int) -> Values:
        result = np.empty(stop - start)
        for index in range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, stop - 1)):
            (stored, scale), first = self._parts[index], self._starts[index]
            stored = stored[max(start - first, 0) : stop - first]
            part = np.divide(stored, scale, out=result[max(first - start, 0) :][: len(stored)])
            if stored.dtype.kind == "i":
                part[stored == np.iinfo(stored.dtype).min] = np.nan
        return result


@dataclass
class Parser:
    document: Document
    fields: Mapping[int, Field]  # by position
    _parsed: dict[int, ParsedColumn] = field(default_factory=dict)

    def first_rows(self, position: int) -> Values:
        source, blocks = self.fields[position], range(len(self.document.blocks))[:FIRST_BLOCKS]
        return np.concatenate([source.parse(source.texts(block)) for block in blocks])

    def read_ahead(self, positions: list[int]) -> None:
        new = {at: ParsedColumn() for at in positions if at in self.fields and at not in self._parsed}
        for block in range(len(self.document.blocks)):
            for position, column in new.items():
                column.add_block(self.fields[position], block)
        self._parsed |= new

    def load(self, position: int, name: str) -> ParsedColumn:
        self.read_ahead([position])
        column = self._parsed[position]
        if column.garbled > max(MOST_GARBLED * len(column), 2):
            block, offset, text = column.example
            cell = values.tidy(decoded(text))
            # A cell with words in it may be a person's.
            shown = "" if sum(map(str.isalpha, cell)) > 2 or values.DATE.search(cell) else f" ({cell!r})"
            raise InputError(
                f"Column {name!r} of {self.document.path} has {column.garbled:,} cells that are not plain "
                f"numbers, the first on line {self.document.line_number(block, offset)}{shown}. "
                f"Save them all in the form -1234{self.fields[position].decimal}5."
            )
        return column
