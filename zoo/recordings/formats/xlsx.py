"""Excel workbooks, read only. The sheet of samples becomes CSV text, so it has the text reader's rules."""

import csv
import re
import tempfile
import zipfile
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import InputError
from .. import names
from ..source import SourceFile
from .text import table
from .text.document import Document

NAME = "an Excel workbook"
MOST_CELLS = 50_000_000  # in the rectangle that a sheet spans. calamine makes room for each, filled or not
_FORMULA = re.compile(r"[=@]|[-+].*[(|!]")


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                width = sum(
                    (letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1])
                )
                if width * int(corner[2]) > MOST_CELLS:
                    raise InputError(
                        f"A sheet of {path} reaches cell {corner[1].decode()}{int(corner[2])}, "
                        f"and the limit is {MOST_CELLS:,} cells. Save the samples as CSV."
                    )


def _sheet_of_samples(path: Path) -> CalamineSheet:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = [
            book.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
    # Much shorter sheets are notes and summaries.
    longest = max((sheet.height for sheet in sheets), default=0)
    long = [sheet for sheet in sheets if 10 * sheet.height > longest]
    if not long:
        raise InputError(f"{path} has no rows of numbers. Export it again.")
    if len(long) > 1:
        numbers = ", ".join(str(book.sheet_names.index(sheet.name) + 1) for sheet in long)
        raise InputError(f"{path} has samples on several sheets ({numbers}). Save each to a file of its own.")
    return long[0]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    if isinstance(cell, timedelta):
        return repr(cell.total_seconds())
    text = names.plain(str(cell))
    return f"'{text}" if _FORMULA.match(text) else text  # or a spreadsheet would run it from the output


def load(path: Path) -> SourceFile:
    _check_size(path)
    sheet = _sheet_of_samples(path)
    with tempfile.TemporaryDirectory() as folder:
        with (text := Path(folder, "sheet.csv")).open("w", encoding="utf-8", newline="") as file:
            rows = (map(_text, row) for row in sheet.iter_rows())
            if sheet.width == 1:  # its cells may be whole lines of a table that was pasted in
                file.writelines("".join(row) + "\n" for row in rows)
            else:
                csv.writer(file, lineterminator="\n").writerows(rows)
        return table.parse(replace(Document.read(text), path=path))
