"""Rolls the formulas of neighbouring numbers back up into loops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .literals import Tables, literal

_SHORTEST_LOOP = 3


@dataclass(frozen=True)
class Buffer:
    """An array of floats in the C, or a single float."""

    name: str
    size: int
    is_array: bool = True

    def at(self, start: int, stride: int = 0) -> str:
        """Spells an element, which moves by `stride` with the loop's counter."""
        if not self.is_array:
            return self.name
        counter = [] if stride == 0 else ["i" if stride == 1 else f"{stride} * i"]
        return f"{self.name}[{' + '.join(counter + [str(start)] * (start != 0)) or 0}]"

    def pointer(self, start: int) -> str:
        return f"{self.name} + {start}" if start else self.name if self.is_array else f"&{self.name}"


class Place(NamedTuple):
    buffer: Buffer
    position: int


class Expression(NamedTuple):
    code: str  # C, with {} for each operand
    operands: list[Place | float]


@dataclass(frozen=True)
class Loop:
    start: int  # among the expressions
    length: int
    code: str  # of the expression at `start + i`
    copied: Place | None  # where it reads from, if it only copies consecutive floats

    def around(self, statement: str) -> str:
        return statement if self.length == 1 else f"FOR_EACH(i, {self.length}) {statement}"


def _strides(first: Expression, second: Expression) -> list[int] | None:
    """Returns how far each operand moves from one expression to the next, or None if no loop joins them."""
    if first.code != second.code:
        return None
    strides = []
    for a, b in zip(first.operands, second.operands, strict=True):
        if isinstance(a, Place) and isinstance(b, Place) and a.buffer == b.buffer:
            strides.append(b.position - a.position)
        elif isinstance(a, Place) or isinstance(b, Place):
            return None
        else:
            strides.append(0)
    return strides


def _operand(values: Sequence[Place | float], stride: int, tables: Tables) -> str:
    if isinstance(values[0], Place):
        return values[0].buffer.at(values[0].position, stride)
    return literal(values[0]) if len(set(values)) == 1 else f"{tables.add('constants', np.array(values))}[i]"


def loops(expressions: Sequence[Expression], tables: Tables) -> Iterator[Loop]:
    """Covers the expressions in order with loops. Constants that change along a loop go into `tables`."""
    moves = [*map(_strides, expressions, expressions[1:]), None]
    start = 0
    while start < len(expressions):
        strides, length = moves[start], 1
        while strides is not None and moves[start + length - 1] == strides:
            length += 1
        code, operands = expressions[start]
        if strides is None or length < _SHORTEST_LOOP:
            strides, length = [0] * len(operands), 1
        columns = zip(
            *(expression.operands for expression in expressions[start : start + length]), strict=True
        )
        spelt = [_operand(column, stride, tables) for column, stride in zip(columns, strides, strict=True)]
        copied = operands[0] if (code, strides) == ("{}", [1]) and isinstance(operands[0], Place) else None
        yield Loop(start, length, code.format(*spelt), copied)
        start += length
