"""Samples that run along a line: a row vector, or a list in one cell, as packet loggers write."""

import csv
import re
from functools import partial
from itertools import accumulate

import numpy as np

from ....errors import InputError
from ... import names
from ...source import Column, Gap, SourceFile
from . import preamble, values
from .cells import Offsets
from .document import Document, Field, decoded, save
from .parsing import Parser

_ITEM = rb"(?:[-+]?[\d.]++(?:[eE][-+]?\d++)?|[nN]a[nN]|null)"
_GAP = rb"(?:[ \t]*+[,;][ \t]*+|[ \t]++)"
_LIST = re.compile(rb'(?:(?<=\[)|(?<=[,;\t]")) *+%b(?:%b%b){3,}+(?= *[\]"])' % (_ITEM, _GAP, _ITEM))
_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+%b(?:%b%b){99,}+(?=[ \t,;]*+[\r\n])" % (_ITEM, _GAP, _ITEM))
LONGEST_PACKET = 500  # a longer list is a recording of its own


def _pattern(document: Document) -> re.Pattern[bytes] | None:
    lines = [line + b"\n" for line in document.blocks[0].splitlines() if line.strip()]
    last = lines[-1] if lines else b""
    if len(_LIST.findall(last)) == 1 and len(re.findall(_ITEM, _LIST.findall(last)[0])) > 4:
        return _LIST
    # With more lines than values on each, it is a wide table.
    has_names = len(re.findall(rb"[A-Za-z]{2,}", lines[0] if lines else b"")) > 99
    is_wide = len(re.findall(_ITEM, last)) > len(lines) * len(document.blocks)
    return _LINE if is_wide and not has_names and _LINE.search(last) else None


def _gaps(starts: list[int], rows: int) -> list[Gap]:
    return [Gap(start) for start in starts]


def load_lists(document: Document) -> SourceFile | None:
    """Reads samples that run along lines. Returns None if they run down the file, as usual."""
    if not (pattern := _pattern(document)):
        return None
    spans: list[tuple[Offsets, Offsets]] = []
    lengths, rows, above = [], [], []
    for block in document.blocks:
        items, start = [], 0
        for line in block.splitlines(keepends=True):
            if match := pattern.search(line):
                found = [
                    item.span()
                    for item in re.compile(_ITEM).finditer(block, start + match.start(), start + match.end())
                ]
                items += found
                lengths.append(len(found))
                rows.append(decoded(line[: match.start()] + b"@" + line[match.end() :]))
            elif not rows and line.strip():
                above.append(decoded(line))
            start += len(line)
        starts, stops = np.array(items, np.int32).reshape(-1, 2).T
        spans.append((starts, stops))

    separator = max(",;\t", key=rows[0].count)
    header, *table = (
        [values.tidy(c) for c in row]
        for row in csv.reader([*(above[-1:] or [""]), *rows], delimiter=separator)
    )
    beside = (
        dict(zip(header, zip(*table, strict=False), strict=False)) if len(header) == len(table[0]) > 1 else {}
    )
    name = next((name for name, cells in beside.items() if cells[0].strip("[ ]") == "@"), "signal")
    if names.DERIVED.search(names.words(name)):  # such as beat intervals, in an ordinary table
        return None
    rate_keys = [key for key in beside if preamble.stated_rate([f"{key}: 1"], ".")]
    stated = {f"{key}: {cell}" for key in rate_keys[:1] for cell in beside[key]}
    rates = {preamble.stated_rate([line], ".") for line in stated} or {preamble.stated_rate(above, ".")}
    if len(rates) > 1:
        raise InputError(f"The rows of {document.path} are recordings at different rates. Save them apart.")
    field, firsts = Field(document, spans.__getitem__), [0, *accumulate(lengths)]
    unit = names.unit_in_name(name) or preamble.stated_unit(above)
    columns = [Column(name, partial(Parser(document, {0: field}).load, 0, name), unit, rates.pop())]
    is_packets = pattern is _LIST and max(lengths) <= LONGEST_PACKET
    for key, cells in beside.items() if is_packets else ():
        if names.is_time(key):
            stamps, texts = np.full(firsts[-1], np.nan), np.array([cell.encode() for cell in cells])
            is_clock = values.is_clock(cells[0])
            stamps[firsts[:-1]] = (
                values.clock_seconds(texts, False) if is_clock else values.numbers(texts, ".")
            )
            columns.append(
                Column(key, stamps.copy, names.unit_in_name(key), holds="clock" if is_clock else "numbers")
            )
    starts_of_lists = [] if is_packets else firsts[1:-1]
    return SourceFile(
        document.path,
        columns,
        partial(save, document, {0: field}),
        partial(_gaps, starts_of_lists),
        may_hold_time=True,
    )
