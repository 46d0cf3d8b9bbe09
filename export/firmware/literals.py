"""Writes numbers as C."""

import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray


def literal(value: float) -> str:
    """Spells a float with the fewest digits that give it back exactly."""
    if not np.isfinite(value):
        raise ValueError("it holds NaN or inf, so its training has probably diverged")
    return f"{np.float32(value)!s}f"


class Tables:
    """The constant arrays of a C file. Equal arrays are written once."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, bytes], str] = {}
        self.definitions: list[str] = []
        self.size_bytes = 0

    def add(self, role: str, values: NDArray[Any]) -> str:
        """Returns the name of an array that holds the values, as int8 if they are that and else as floats."""
        is_int8 = values.dtype == np.int8
        kind, values = ("int8_t", values.ravel()) if is_int8 else ("float", values.astype(np.float32).ravel())
        if (key := (kind, values.tobytes())) not in self._names:
            name = self._names[key] = f"{role}_{len(self._names)}"
            numbers = ", ".join(str(value) if is_int8 else literal(value) for value in values.tolist())
            lines = textwrap.wrap(numbers, 108)
            body = textwrap.indent("\n".join(lines), "  ")
            # The kernels read four int8 weights as one word.
            start = f"{'WORD_ALIGNED ' * is_int8}static const {kind} {name}[{values.size}]"
            self.definitions.append(f"{start} = {{\n{body}\n}};")
            self.size_bytes += values.nbytes
        return self._names[key]
