"""Where the cells of a block of text lie, and how to swap some of them.

CSV libraries give a cell's value but not its place, and so cannot write a file back as it was.
"""

import re
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Offsets = NDArray[np.int32]
Bytes = NDArray[np.uint8]
LONGEST_CELL = 64  # anything longer is neither a number nor a time
SPACES = " "  # as a separator: any run of spaces and tabs


def byte_set(members: bytes) -> NDArray[np.bool_]:
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


_PADDING = byte_set(b" \t\r\"'\0;")  # some logs end each row with a semicolon, whatever their separator
_FIRST_BYTES = (255 * np.tri(LONGEST_CELL + 1, LONGEST_CELL, -1, np.uint8)).view(np.uint64)  # masks


@dataclass(frozen=True)
class Cells:
    """All the cells of a block, in order. Each line has at least one, which may be empty."""

    starts: Offsets
    stops: Offsets
    firsts: Offsets  # of each line, the index of its first cell; and last, the number of cells
    line_starts: Offsets

    def column(self, lines: Offsets, position: int) -> tuple[Offsets, Offsets]:
        """Returns a column's starts and stops. A line that ends before it gets the empty span at 0."""
        index = self.firsts.take(lines) + position
        present = index < self.firsts[1:].take(lines)
        return self.starts.take(index, mode="clip") * present, self.stops.take(index, mode="clip") * present


def line_ends(data: Bytes) -> NDArray[np.bool_]:
    """Marks the last byte of each line, whether it ends in LF, CR LF or CR."""
    ends, returns = data == 10, data == 13
    returns[:-1] &= ~ends[1:]
    return ends | returns


def _masked_quotes(block: bytes, separator: str) -> Bytes:
    """Returns the block with the separators and line ends inside quoted cells blanked out."""
    data = np.frombuffer(block, np.uint8)
    if b'"' in block:
        data, mark = data.copy(), re.escape(separator).encode()
        harmless = rb'[^"]++|(?<=[^%b\r\n  \t])"|"[^"%b\r\n]*+"(?!")' % (mark, mark)
        quoted = rb'"(?:[^"]|""){0,4000}+"(?=[ \t]*(?:%b|[\r\n]))' % mark
        for match in re.finditer(rb'(?:%b)*+(?:(%b)|"|\Z)' % (harmless, quoted), block):
            if match[1]:
                data[match.start(1) : match.end(1)] = ord("_")
    return data


def split(block: bytes, separator: str) -> Cells:
    """Finds the cells of a block, which must end with a line end."""
    data = _masked_quotes(block, separator)
    ends = line_ends(data)
    if separator == SPACES:
        blank = data <= 32
        starts = np.flatnonzero(~blank & np.r_[True, blank[:-1]] | ends)
        stops = np.flatnonzero(blank & np.r_[False, ~blank[:-1]])
        stops = np.sort(np.r_[stops, np.flatnonzero(ends)], kind="stable")
        lasts = np.flatnonzero(ends[starts])
    else:
        stops = np.flatnonzero(ends | (data == ord(separator)))
        starts, lasts = np.r_[0, stops[:-1] + 1], np.flatnonzero(ends[stops])
    firsts, own_starts = np.r_[0, lasts + 1].astype(np.int32), starts.astype(np.int32)
    return Cells(own_starts, stops.astype(np.int32), firsts, own_starts[firsts[:-1]])


def matched(block: bytes, pattern: re.Pattern[bytes]) -> Cells:
    """Finds cells as the groups of `pattern`. The cells of a line that does not match are empty, and at 0."""
    edges = np.r_[0, np.flatnonzero(line_ends(np.frombuffer(block, np.uint8))) + 1].astype(np.int32)
    matches = map(partial(pattern.match, block), edges[:-1].tolist(), edges[1:].tolist())
    nowhere = ((0, 0),) * pattern.groups
    spans = chain.from_iterable(match.regs[1:] if match else nowhere for match in matches)
    starts, stops = np.fromiter(chain.from_iterable(spans), np.int32).reshape(-1, 2).T.copy()
    return Cells(starts, stops, np.arange(len(edges), dtype=np.int32) * pattern.groups, edges[:-1])


def trimmed(block: bytes, starts: Offsets, stops: Offsets) -> tuple[Offsets, Offsets]:
    """Narrows spans to leave out the spaces and quotes at either end."""
    data, starts, stops = np.frombuffer(block, np.uint8), starts.copy(), stops.copy()
    for edge, look, move in ((stops, -1, -1), (starts, 0, 1)):
        at = np.flatnonzero(_PADDING.take(data.take(edge + look)))
        for _ in range(LONGEST_CELL):
            at = at[(starts[at] < stops[at]) & _PADDING[data[edge[at] + look]]]
            if not len(at):
                break
            edge[at] += move
    return starts, stops


def texts(block: bytes, starts: Offsets, stops: Offsets) -> NDArray[np.bytes_]:
    """Returns the cells' contents, which it gathers eight bytes at a time."""
    lengths = stops - starts
    words = int(np.clip((lengths.max(initial=0) + 7) // 8, 1, LONGEST_CELL // 8))
    padded = block + bytes(LONGEST_CELL)
    table = np.ndarray((len(block) + 1, words), np.uint64, padded, strides=(1, 8))[starts]
    table &= _FIRST_BYTES[:, :words].take(lengths, axis=0, mode="clip")
    # So that the start of a long cell is not taken for all of it.
    table.view(np.uint8)[lengths > LONGEST_CELL, -1] = ord("~")
    return table.view(f"S{8 * words}")[:, 0]


def swapped(block: bytes, starts: NDArray[Any], stops: NDArray[Any], lines: bytes) -> bytes:
    """Returns the block with the n-th span replaced by the n-th of `lines`. Spans may be in any order."""
    data = np.frombuffer(block + lines, np.uint8)
    new_stops = len(block) + np.flatnonzero(data[len(block) :] == 10)
    new_starts, order = np.r_[len(block), new_stops[:-1] + 1], np.argsort(starts, kind="stable")
    firsts, lasts = np.empty((2, 2 * len(order) + 1), np.intp)
    firsts[::2], lasts[::2] = np.r_[0, stops[order]], np.r_[starts[order], len(block)]
    firsts[1::2], lasts[1::2] = new_starts[order], new_stops[order]
    lengths = lasts - firsts
    picks: Any = np.repeat(lasts - np.cumsum(lengths), lengths)
    picks += np.arange(len(picks))
    return bytes(data.take(picks))
