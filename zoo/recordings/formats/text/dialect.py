"""How a file's lines divide into cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from . import cells
from .cells import SPACES
from .values import is_number, is_value, tidy

SEPARATORS = ("\t", ";", "|", ",", SPACES)  # a comma may be a decimal mark, so the rarer ones go first
COMMENT = re.compile(r"\s*\"?(?:#(?![\w/]*[!?]|N/?[AV]\b)|%|//|```)+ ?")
_PRINTED = re.compile(r"(\d+:\d\d:\d\d(?:\.\d+)?|(?<![\w.])[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\d.:]))")
Line = TypeVar("Line", str, bytes)


def spread(lines: Sequence[Line], count: int) -> list[Line]:
    """Picks some lines at uneven steps. Even ones could miss all but one of several forms that take turns."""
    step = max(len(lines) / count, 1)
    return [lines[int((n + n * n * 0.618034 % 1) * step)] for n in range(min(count, len(lines)))]


@dataclass(frozen=True)
class Dialect:
    separator: str
    # For lines that a program printed, such as "t=12 ecg:512": the text before, between and after the values.
    labels: tuple[str, ...] = ()

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        space = "(?:\\s|\xa0)*+"
        between = (space.join(map(re.escape, ["", *label.split(), ""])) for label in self.labels)
        end = r"(?:$|[,;|\t]|(?<= )[A-Za-z_]+ ?[:=])"  # a line may have a further value now and then
        return re.compile((r"([-+\d][-+\d.:eE]*+|nan|inf|ovf)".join(between) + end).encode())

    def matching(self, lines: list[str]) -> list[str]:
        return [line for line in lines if self.pattern.match(line.encode())]

    def split_block(self, block: bytes) -> cells.Cells:
        return cells.matched(block, self.pattern) if self.labels else cells.split(block, self.separator)

    def split_line(self, line: str) -> list[str]:
        """Splits a line into tidy cells, without the empty ones at the end."""
        line = line.replace("\0", "")
        if self.labels:
            match = self.pattern.match(line.encode())
            parts = [group.decode() for group in match.groups()] if match else [line]
        elif self.separator == SPACES:
            parts = re.findall(r'"[^"]*"|[^ \t]+', line)
        else:
            parts = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=self.separator, skipinitialspace=True),
                [],
            )
        parts = [tidy(part) for part in parts]
        while parts and not parts[-1]:
            parts.pop()
        return parts


def _digits_read(dialect: Dialect, lines: list[str]) -> int:
    values = (
        cell
        for line in lines
        for cell in dialect.split_line(line)
        # Thousands are set apart by no-break spaces, so "123 512" with a plain one is two numbers.
        if is_value(cell) and not (is_number(cell) and " " in cell and cell in line)
    )
    return sum(character.isdigit() for cell in values for character in cell)


def _is_one_column_of_decimal_commas(lines: list[str]) -> bool:
    """Tells one number, "-215,05", from two, "1200,512". Only fractions start with 0 or follow -0."""
    pairs = [
        match for line in lines if (match := re.fullmatch(r"(-?\d+)(?:,(\d+(?:[eE][-+]?\d+)?))?", tidy(line)))
    ]
    fractions = [match[2] for match in pairs if match[2]]
    wholes = [int(match[1]) for match in pairs]
    if len(pairs) < 0.9 * len(lines) or not fractions:
        return False
    if any(match[1] == "-0" and match[2] for match in pairs):
        return True
    is_padded = any(match[1].lstrip("-")[:1] == "0" != match[1].lstrip("-") for match in pairs)
    if is_padded or (wholes == sorted(wholes) and wholes[0] < wholes[-1]):
        return False
    return any(f[0] == "0" != f for f in fractions) or (
        len(set(fractions)) >= 9 and max(map(len, fractions)) == 1
    )


def printed_dialects(lines: list[str]) -> list[Dialect]:
    """Returns a dialect for each usual form of line, if most have labels, as "t=12 ecg:512" has."""
    if re.search(r"(?i)(?:[\da-f]{2}:){5}|://|\b(?:utc|gmt)[-+]", lines[0]):  # colons within a table's cell
        return []
    forms = Counter(tuple(label.strip() for label in _PRINTED.split(line)[::2]) for line in lines)
    found: list[Dialect] = []
    for labels, count in forms.most_common():
        is_labelled = any(re.search(r"(?:[^\W\d]\w*\W*[:=]|->)$", label[-80:]) for label in labels[:-1])
        if is_labelled and count > len(lines) / 20:
            own = Dialect(",", labels).matching(lines)
            found += [Dialect(",", labels)] * (bool(own) and not any(d.matching(own[:1]) for d in found))
    return found if sum(len(dialect.matching(lines)) for dialect in found) > 0.6 * len(lines) else []


def find_dialect(sample: list[str]) -> Dialect:
    """Picks the separator that puts the most digits of these lines in cells that are numbers or times."""
    lines = spread(sample, 40)
    if _is_one_column_of_decimal_commas(sample):
        return Dialect(";")
    usual = [
        s
        for s in SEPARATORS
        if sum(s in line or (s == SPACES and "\t" in line) for line in lines) > len(lines) / 2
    ]
    return max(map(Dialect, [*usual, ","]), key=lambda dialect: _digits_read(dialect, lines))
