"""A text file held as blocks of UTF-8, and columns of numbers that know their place in them."""

import json
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any, Literal

import numpy as np

from ....errors import InputError
from ...source import Notes, Replaced
from .. import not_read
from . import cells, values
from .cells import Offsets

BLOCK = 1 << 19
MOST_IN_MEMORY = 16 << 20
LARGEST_FILE, LONGEST_LINE = 8 << 30, 64 << 20
_NOT_TEXT = re.compile(rb"[^\t\n\r -~]")


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")


class Blocks:
    """A private copy of a file's text, which outlives the file. A long one is in a temporary file."""

    def __init__(self, blocks: Iterable[bytes] = ()) -> None:
        self._file, self._lock = SpooledTemporaryFile(MOST_IN_MEMORY), Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._edges, self._last_read = [0], (-1, b"")
        for block in blocks:
            self.append(block)

    def append(self, block: bytes) -> None:
        self._file.seek(self._edges[-1])
        self._edges.append(self._edges[-1] + self._file.write(block))

    def __len__(self) -> int:
        return len(self._edges) - 1

    def __getitem__(self, index: int) -> bytes:
        with self._lock:
            if index != self._last_read[0]:
                self._file.seek(self._edges[index])
                self._last_read = index, self._file.read(self._edges[index + 1] - self._edges[index])
            return self._last_read[1]

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Blocks, (list(self),)


@dataclass(frozen=True)
class Document:
    path: Path
    encoding: str
    blocks: Blocks  # each ends with a line end
    lacks_last_line_end: bool

    @classmethod
    def read(cls, path: Path) -> "Document":
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE >> 30} GB of text. Split it, or save it as .npy.")
        with path.open("rb") as raw:
            # UTF-8, or what a byte-order mark says. The NUL with which a serial log may start says nothing.
            encoding = json.detect_encoding(raw.read(3).replace(b"\0", b" "))
        blocks, lacks_end = Blocks(), False
        # Bytes that are not UTF-8, as in a spreadsheet's legacy encoding, pass through unchanged.
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            while text := file.read(BLOCK):
                rest = file.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise InputError(
                        f"{path} has a line of over {LONGEST_LINE >> 20} MB. Save a sample a row."
                    )
                lacks_end = not (rest or text).endswith(("\n", "\r"))
                blocks.append((text + rest + "\n" * lacks_end).encode(errors="surrogateescape"))
        start = next(iter(blocks), b"")[: 1 << 14]
        if 2 * len(_NOT_TEXT.findall(start)) >= len(start):
            raise not_read(path)
        return cls(path, encoding, blocks, lacks_end)

    def line_number(self, block: int, offset: int) -> int:
        before = (self.blocks[index][: offset if index == block else None] for index in range(block + 1))
        return 1 + sum(int(cells.line_ends(np.frombuffer(text, np.uint8)).sum()) for text in before)


@dataclass(frozen=True)
class Field:
    """A column of a document."""

    document: Document
    spans: Callable[[int], tuple[Offsets, Offsets]]  # of its cells in the n-th block
    decimal: str = "."
    needs_quotes: bool = False  # the decimal mark is also the separator
    scale: float = 1.0  # the size of one count, where the header gives it
    clock: Literal["iso", "local", None] = None  # how it spells times, if it holds those

    def texts(self, block: int) -> values.Texts:
        text = self.document.blocks[block]
        return cells.texts(text, *cells.trimmed(text, *self.spans(block)))

    def parse(self, texts: values.Texts) -> values.Values:
        if self.clock:
            return values.clock_seconds(texts, self.clock == "iso")
        return values.numbers(texts, self.decimal) * self.scale


def save(document: Document, fields: Mapping[int, Field], path: Path, replaced: Replaced) -> Notes:
    """Writes the document with some columns replaced. Cells that stay missing keep their marks."""
    places = {
        position: values.decimal_places(new, fields[position].scale) for position, new in replaced.items()
    }
    done = 0
    with path.open("w", encoding=document.encoding, errors="surrogateescape", newline="") as file:
        for index, block in enumerate(document.blocks):
            edits, rows = [], 0
            for position, column in replaced.items():
                field = fields[position]
                starts, stops = field.spans(index)
                rows, is_present = len(starts), stops > 0
                new = column[done : done + rows] / field.scale
                starts, stops = cells.trimmed(block, starts, stops)
                changes, lost = np.isfinite(new), ~np.isfinite(new)
                changes[lost] = ~np.isnan(
                    values.numbers(cells.texts(block, starts[lost], stops[lost]), field.decimal)
                )
                changes &= is_present
                starts, stops, lines = (
                    starts[changes],
                    stops[changes],
                    values.spelt(new[changes], places[position]),
                )
                if field.needs_quotes:
                    is_quoted = np.frombuffer(block, np.uint8)[stops] == ord('"')
                    starts, stops = starts - is_quoted, stops + is_quoted
                    lines = (b'"' + lines.replace(b"\n", b'"\n"'))[:-1]
                edits.append((starts, stops, lines.replace(b".", field.decimal.encode())))
            if any(edit[2] for edit in edits):
                all_starts, all_stops, all_lines = zip(*edits, strict=True)
                block = cells.swapped(
                    block, np.concatenate(all_starts), np.concatenate(all_stops), b"".join(all_lines)
                )
            done += rows
            is_padded = document.lacks_last_line_end and index == len(document.blocks) - 1
            file.write(block[: -1 if is_padded else None].decode(errors="surrogateescape"))
    return []
