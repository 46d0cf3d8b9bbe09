"""Passes lines of text through a stream, one sample to a line."""

import math
import re
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.runtime.streaming import Stream

# The first that a line has is its separator. Tabs and spaces are often repeated to line the fields up.
SEPARATORS = {";": ";", "\t": r"\t+", ",": ",", " ": r"\s+"}


def _split(line: str) -> tuple[str, list[str]]:
    separator = next((mark for mark in SEPARATORS if mark in line), ",")
    return separator, [cell.strip(" \t,") for cell in re.split(SEPARATORS[separator], line)]


def _number(cell: str) -> float | None:
    try:
        return float(cell.strip('"'))
    except ValueError:
        return None


class LineFilter:
    """Text before the first sample passes through. After it, a line with no number is a missing sample.

    Without `columns`, a line holds the model's channels and nothing else: a live line's time column or
    decimal comma cannot be told from another lead, so it is refused. With them, other fields pass through.
    """

    def __init__(self, stream: Stream, columns: list[str] | None = None) -> None:
        self._stream, self._columns = stream, columns
        self._channels = len(columns) if columns else stream.card.channels
        self._positions = self._positions_in([]) if columns else list(range(self._channels))
        self._samples, self._fields, self._separator = 0, self._channels, ","
        self._spare_fields = 0  # empty ones that end the first sample's line. Later lines may fill them
        self._text, self._rows = "", list[list[float]]()
        self._held = deque[list[str]]()  # the cells of each line whose clean sample is not yet due

    def push(self, lines: Iterable[str]) -> str:
        for line in filter(None, map(str.strip, lines)):
            if self._samples or self._starts_samples(line):
                self._add(_split(line)[1])
            else:
                self._text += line + "\n"
        return self._drained()

    def flush(self) -> str:
        return self._drained() + self._lines(self._stream.flush())

    def check_not_empty(self) -> None:
        if not self._samples:
            raise InputError("Standard input held no samples. Send one number a line, in UTF-8 or ASCII.")

    def _positions_in(self, header: list[str]) -> list[int] | None:
        """Finds the columns by name in a line of text, or else by number. None: some are not there."""
        names = [cell.strip('"').casefold() for cell in header]
        positions = [
            int(key) - 1 if key.isdecimal() else names.index(key) if names.count(key) == 1 else -1
            for key in map(str.casefold, self._columns or ())
        ]
        return positions if min(positions) >= 0 and len(set(positions)) == len(positions) else None

    def _starts_samples(self, line: str) -> bool:
        """Whether this is the first sample, which fixes the layout. A header before it may name columns."""
        separator, cells = _split(line.rstrip(",;"))
        is_number = [_number(cell.replace(",", ".")) is not None for cell in cells]
        if not self._columns:
            return is_number[0]
        if self._positions and max(self._positions) < len(cells):
            self._fields, self._separator = len(cells), separator
            self._spare_fields = len(line) - len(line.rstrip(separator))
            return any(is_number[position] for position in self._positions)
        if all(is_number):
            raise InputError(
                f"Standard input has {len(cells)} fields a line, and not {','.join(self._columns)}. "
                "Give each column once, by its number from 1 or by its name in a header line."
            )
        self._positions = self._positions or self._positions_in(cells)
        return False

    def _add(self, cells: list[str]) -> None:
        counts = range(self._fields, self._fields + self._spare_fields + 1)
        while len(cells) > counts[-1] and not cells[-1]:
            cells.pop()
        if len(cells) not in counts and all(_number(cell.replace(",", ".")) is None for cell in cells):
            cells = ["nan"] * self._fields
        sample = f"Sample {self._samples + 1} of standard input"
        if len(cells) not in counts:
            advice = (
                f"and the first has {counts[-1]}."
                if self._columns
                else f"and {self._stream.card.name} takes {self._fields} a line, with a decimal point. "
                "Choose fields with --columns, as in --columns 2,3, or change decimal commas with `tr , .`."
            )
            raise InputError(f"{sample} has {len(cells)} fields, {advice}")
        chosen = [cells[position] for position in self._positions or ()]
        if any(re.search(r"\d,\d", cell) for cell in chosen):
            raise InputError(f"{sample} has a comma in a number. Change decimal commas with `tr , .`.")
        self._rows.append([math.nan if value is None else value for value in map(_number, chosen)])
        self._held.append(cells)
        self._samples += 1

    def _drained(self) -> str:
        rows, text, self._rows, self._text = self._rows, self._text, [], ""
        return text + self._lines(self._stream.push(np.reshape(rows, (-1, self._channels))))

    def _lines(self, samples: NDArray[Any]) -> str:
        lines = []
        for row in samples.tolist():
            cells = self._held.popleft()
            for position, value in zip(self._positions or (), row, strict=True):
                cells[position] = f"{value:.7g}"
            lines.append(self._separator.join(cells) + "\n")
        return "".join(lines)
