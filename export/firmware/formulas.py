"""Formulas for single numbers. A tensor is an array of them, so reshaping or slicing it costs no code."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Formula:
    """A number that is known only when the code runs. Without operands, it is an input or a step's result."""

    code: str = ""  # C, with {} for each operand
    operands: tuple["Number", ...] = ()
    siblings: list["Formula"] = field(default_factory=list, repr=False)  # made by the same operation


Number: TypeAlias = Formula | float
Tensor: TypeAlias = NDArray[Any]  # of Numbers

ADD, SUBTRACT, MULTIPLY, DIVIDE = "({} + {})", "({} - {})", "({} * {})", "({} / {})"
MINIMUM, MAXIMUM, RELU, CLIP = "smaller({}, {})", "larger({}, {})", "relu({})", "clipped({}, {})"
EXP = "exponential({})"
_ARITHMETIC = {ADD: np.add, SUBTRACT: np.subtract, MULTIPLY: np.multiply}


def unknown(shape: tuple[int, ...]) -> Tensor:
    """Makes a tensor whose numbers something else will store."""
    return np.array([Formula() for _ in np.ndindex(shape)], object).reshape(shape)


class Formulas:
    """Builds formulas. It folds constants, and makes equal formulas one object, which is computed once."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, tuple[Number, ...]], Formula] = {}

    def apply(self, code: str, *tensors: Tensor | float) -> Tensor:
        """Applies `code` to each element of some tensors, which broadcast as in NumPy."""
        siblings: list[Formula] = []
        each = np.frompyfunc(lambda *operands: self._formula(code, operands, siblings), len(tensors), 1)
        return np.asarray(each(*tensors), object)

    def _formula(self, code: str, operands: tuple[Number, ...], siblings: list[Formula]) -> Number:
        first, last = operands[0], operands[-1]
        if code in _ARITHMETIC and isinstance(first, float) and isinstance(last, float):
            return float(_ARITHMETIC[code](np.float32(first), np.float32(last)))
        if (code, last) in ((ADD, 0), (SUBTRACT, 0), (MULTIPLY, 1), (DIVIDE, 1)):
            return first
        if (code, first) in ((ADD, 0), (MULTIPLY, 1)):
            return last
        if code == MAXIMUM and isinstance(first, Formula) and isinstance(last, float):
            if last == 0:
                code, operands = RELU, (first,)
            elif last < 0 and (first.code, first.operands[1:]) == (MINIMUM, (-last,)):
                code, operands = CLIP, first.operands
        if (code, operands) not in self._made:
            self._made[code, operands] = Formula(code, operands, siblings)
            siblings.append(self._made[code, operands])
        return self._made[code, operands]
