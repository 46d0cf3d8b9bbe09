"""Numbers and times, as cells spell them."""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...names import plain
from ...samples import Samples, blocks

Texts = NDArray[np.bytes_]
Values = NDArray[np.float64]
MISSING_MARK = re.compile(
    r"[\W_]*|[-+]?(?:nan|inf\w*)|n/?a|null|none|nil|ovf|#[^\W\d][\w/]*[!?]|#n/?[av]|-?1\.#\w+", re.I
)
CLOCK = re.compile(r"(?<![\d:+-])(?:(\d+):)?(\d+):(\d\d)(?:([.,:])(\d+))?(?![\d:])")
DATE = re.compile(r"\d{1,4}([-/.])(?:\d\d?|[A-Za-z]{3})\1\d{1,4}")
ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:?\d\d)?")
SIGNIFICANT_DIGITS = 6
_DIVISORS = np.array([float(sign * 10**places) for sign in (1, -1) for places in range(16)])


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}  # by decimal mark


@lru_cache(maxsize=1 << 14)
def tidy(cell: str) -> str:
    return plain(cell).replace("−", "-").replace("–", "-").strip("\"' ;")


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in SPELLINGS.values())


def is_clock(cell: str) -> bool:
    """Tells whether a cell is a time of day or a stopwatch's, with at most a date, a zone or brackets."""
    rest, count = CLOCK.subn("@", cell, 1)
    if re.search(r"@.*[,;|]", rest):  # the cells that follow it in a row
        return False
    return bool(
        count
        and re.fullmatch(r"(?:[\W\d_]|[A-Z][a-z]{2}\b|(?!TIME)[A-Z]{1,4}(?![A-Za-z])|[ap]m\b|days?)*+", rest)
    )


def is_value(cell: str) -> bool:
    return is_number(cell) or is_clock(cell) or bool(DATE.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Returns the decimal mark that these cells show, or None if they would read as well with either."""
    cells = list(filter(is_number, cells))
    votes = {mark: sum(not SPELLINGS[other].fullmatch(c) for c in cells) for mark, other in (".,", ",.")}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Beside "998" and "999", "1.002" has a thousands mark: decimals would vary in their length.
    marks = {mark for cell in cells for mark in ".," if mark in cell}
    hundreds = {cell for cell in cells if re.fullmatch(r"[-+]?[1-9]\d\d", cell)}
    return {".": ",", ",": "."}[marks.pop()] if len(marks) == 1 and len(hundreds) > 1 else None


def telling_cells(cells: Texts) -> list[str]:
    """Picks a few cells with a point or a comma and a few without, from which `decimal_mark` can judge."""
    is_marked = (np.strings.find(cells, b".") >= 0) | (np.strings.find(cells, b",") >= 0)
    kinds = (cells[is_marked], cells[~is_marked]) if is_marked.any() else ()
    return [tidy(cell.decode(errors="replace")) for some in kinds for cell in some[:: len(some) // 50 + 1]]


def _each(cells: Texts, parse: Callable[[str], float]) -> Values:
    distinct, inverse = np.unique(cells, return_inverse=True)
    return np.array([parse(tidy(cell.decode(errors="replace"))) for cell in distinct], np.float64)[inverse]


def _plain_numbers(table: NDArray[np.uint8], mark: int) -> Values | None:
    """Parses cells faster than a cast does, if all are like "-12.5" and have 15 characters at most."""
    if table.shape[1] > 16:
        return None
    characters = np.ascontiguousarray(table.T)
    characters = characters[: np.flatnonzero(characters.any(axis=1)).max(initial=0) + 1]
    digits, is_mark, is_negative = characters - np.uint8(48), characters == mark, characters[0] == ord("-")
    is_digit = digits < 10
    is_known = is_digit | is_mark | (characters == 0)
    is_known[0] |= is_negative
    if len(characters) > 15 or not (is_known.all() and is_digit.any(axis=0).all()):
        return None
    total: NDArray[Any] = np.zeros(len(table), np.int32 if len(characters) < 10 else np.int64)
    marks, places = np.zeros((2, len(table)), np.uint8)
    for digit, counts, is_at_mark in zip(digits * is_digit, is_digit, is_mark, strict=True):
        total *= np.uint8(9) * counts + np.uint8(1)
        total += digit
        marks += is_at_mark
        places += marks * counts
    # Both numbers are exact, so their quotient is the float nearest to the cell.
    return None if (marks > 1).any() else total / _DIVISORS.take(places + np.uint8(16) * is_negative)


def numbers(cells: Texts, decimal: str) -> Values:
    """Parses cells as numbers, with NaN for anything that is not a finite one."""

    def parse(cell: str) -> float:
        is_valid = SPELLINGS[decimal].fullmatch(cell)
        return float(re.sub(rf"[^-+\deE{decimal}]", "", cell).replace(",", ".")) if is_valid else np.nan

    table = cells.view(np.uint8).reshape(len(cells), cells.itemsize)
    if (plain_numbers := _plain_numbers(table, ord(decimal))) is not None:
        return plain_numbers
    if decimal == ",":  # swapped, so that a thousands point is not taken for a decimal one
        table = np.where(table == 44, 46, np.where(table == 46, 44, table)).astype(np.uint8)
    simple = table.view(cells.dtype)[:, 0]
    try:
        values = simple.astype(np.float64)
    except ValueError:
        values, is_odd = np.empty(len(cells)), ~has_digit(cells) | ((table > 101) | (table == 44)).any(axis=1)
        try:
            values[~is_odd] = simple[~is_odd].astype(np.float64)
        except ValueError:
            is_odd[:] = True
        values[is_odd] = _each(cells[is_odd], parse)
    values[np.isinf(values)] = np.nan
    return values


def has_digit(cells: Texts) -> NDArray[np.bool_]:
    return np.asarray(
        (cells.view(np.uint8).reshape(len(cells), cells.itemsize) - np.uint8(48) < 10).any(axis=1)
    )


def _time_of_day(cell: str) -> float:
    if not (match := CLOCK.search(cell)):
        return np.nan
    hours, minutes, seconds, mark, fraction = match.groups()
    if not hours and not mark and DATE.search(cell):  # a spreadsheet has kept only hours and minutes
        return int(minutes) * 3600 + int(seconds) * 60
    part = int(fraction) / 10 ** max(len(fraction), 3 if mark == ":" else 0) if mark else 0
    return int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds) + part


def clock_seconds(cells: Texts, is_iso: bool) -> Values:
    """Parses times as seconds. A date that is not in ISO form is ignored, so 01/02 needs no guess."""
    if not len(cells):
        return np.zeros(0)
    if not is_iso:
        # Many rows share their whole seconds, which are then parsed once.
        wholes, _, fractions = np.strings.rpartition(cells, b".")
        if np.strings.isdigit(fractions).all():
            return _each(wholes + b".0", _time_of_day) + (b"." + fractions).astype(np.float64)
        return np.array([_time_of_day(cell.decode(errors="replace")) for cell in cells.tolist()])

    def seconds(texts: list[str]) -> Any:
        with warnings.catch_warnings(action="ignore"):  # NumPy applies a zone's offset, and warns
            return (np.array(texts, "M8[ns]") - np.datetime64(0, "ns")) / np.timedelta64(1, "s")

    def one(cell: str) -> float:
        with suppress(ValueError):
            return seconds([cell])[0] if ISO.fullmatch(cell) else np.nan
        return np.nan

    with suppress(ValueError):
        return seconds(np.strings.rstrip(cells, b"Z").tolist())
    return _each(cells, one)


def decimal_places(samples: Samples, scale: float = 1.0) -> int | None:
    """Returns enough places for six digits of the signal's range, or None if it needs an exponent."""
    step = len(samples) // 100_000 + 1
    some = np.concatenate([np.zeros(0), *(block[::step] / scale for block in blocks(samples))])
    some = some[np.isfinite(some)]
    swing = (np.subtract(*np.quantile(some, [0.99, 0.01])) or np.abs(some).max()) if len(some) else 0
    places = SIGNIFICANT_DIGITS - 1 - int(np.floor(np.log10(swing or 1)))
    # Three places would look like a thousands mark.
    return None if not -9 < places < 12 else 4 if places == 3 else max(places, 1)


def number_format(places: int | None) -> str:
    return "%.12e" if places is None else f"%.{places}f"


def spelt(values: Values, places: int | None) -> bytes:
    """Formats one number to a line, all at once, which is three times as fast as a % format."""
    if places is None or not np.abs(values).max(initial=0) * 10**places < 2**32 - 1:
        return ((number_format(places) + "\n") * len(values) % tuple(values.tolist())).encode()
    rest = np.round(np.abs(values) * 10**places).astype(np.uint32)
    rows = [np.full(len(values), ord("\n"), np.uint8)]
    while len(rows) < places + 3 or rest.any():
        if len(rows) == places + 1:
            rows.append(np.full(len(values), ord("."), np.uint8))
        is_shown = len(rows) < places + 3 or rest > 0
        higher = rest // 10
        rows.append((rest - 10 * higher + ord("0")).astype(np.uint8) * is_shown)
        rest = higher
    rows.append(np.uint8(ord("-")) * (values < 0))
    return np.stack(rows[::-1], axis=1).tobytes().translate(None, b"\0")
