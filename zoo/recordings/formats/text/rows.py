"""Which lines below a header are rows of the table."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from . import cells
from .cells import Cells, Offsets
from .dialect import COMMENT
from .document import Document, decoded
from .layout import Header, RowShape

LONGEST_FOOTER = 200  # in lines


@dataclass(frozen=True)
class DataRows:
    blocks: list[tuple[Cells, Offsets]]  # each block's cells, and which of its lines are rows

    def spans(self, position: int, block: int) -> tuple[Offsets, Offsets]:
        split, lines = self.blocks[block]
        return split.column(lines, position)


def find_rows(document: Document, shape: RowShape, header: Header, has_time: bool) -> DataRows:
    """Finds the lines that are rows: all but blank lines, comments, repeated headers and a footer.

    Where a row holds no number, its sample is missing.
    """

    @lru_cache(maxsize=4096)
    def is_row(text: bytes) -> bool:
        line = decoded(text).strip("\r\n")
        # Without a time column, bare separators are all that is left of a lost sample.
        is_blank = not line.strip(' \t\0,;|"' if has_time else " \t\0")
        return not (is_blank or COMMENT.match(line) or line in repeated)

    repeated = {*header.rows, *header.preamble}
    openers = cells.byte_set(
        b"#%/`" + bytes(line.encode()[0] for line in repeated if line[:1] not in '" \t-0123456789')
    )
    skipped = sum(map(len, document.blocks[0].splitlines(keepends=True)[: header.first_data_line]))
    blocks = []
    for block in document.blocks:
        data, split = np.frombuffer(block, np.uint8), shape.dialect.split_block(block)
        starts = np.r_[0, np.flatnonzero(cells.line_ends(data)) + 1]
        if len(starts) != len(split.firsts):  # a quoted cell runs over several lines
            own = np.searchsorted(starts, split.starts[split.firsts[:-1]], "right") - 1
            starts = np.r_[starts[own], len(block)]
        keep = np.logical_or.reduceat(data - np.uint8(48) < 10, starts[:-1]) & ~openers.take(
            data[starts[:-1]]
        )
        for line in np.flatnonzero(~keep):
            keep[line] = is_row(block[starts[line] : starts[line + 1]])
        keep[starts[:-1] < skipped] = False
        skipped = 0
        blocks.append((split, np.flatnonzero(keep).astype(np.int32)))
    split, lines = blocks[-1]
    for count, line in enumerate(lines[:-LONGEST_FOOTER:-1]):
        text = decoded(block[starts[line] : starts[line + 1]]).strip("\r\n")
        if shape.is_data(text):
            blocks[-1] = split, lines[: len(lines) - count]
            break
    return DataRows(blocks)
