"""Passes lines of text through a stream, one sample to a line."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.runtime.streaming import Stream

_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")


def _number(cell: str) -> float | None:
    try:
        return float(cell.strip('"'))
    except ValueError:
        return None


class LineFilter:
    """Text before the first sample passes through. After it, a line with no number is a missing sample.

    A line holds the model's channels and nothing else: a live line's time column or decimal comma cannot
    be told from another lead, so it is refused.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream, self._samples, self._rows = stream, 0, list[list[float]]()
        self._text = ""

    def push(self, lines: Iterable[str]) -> str:
        channels = self._stream.card.channels
        for line in filter(None, map(str.strip, lines)):
            row = [_number(cell) for cell in _SEPARATOR.split(line.rstrip(",;"))]
            is_text = row[0] is None and (not self._samples or all(value is None for value in row))
            if is_text and not self._samples:
                self._text += line + "\n"
                continue
            if is_text:
                row = [None] * channels
            if len(row) != channels:
                raise InputError(
                    f"Sample {self._samples + 1} of standard input has {len(row)} fields, and "
                    f"{self._stream.card.name} takes {channels} a line, with a decimal point. "
                    "Pick columns with `cut`, or change decimal commas with `tr , .`."
                )
            self._rows.append([math.nan if value is None else value for value in row])
            self._samples += 1
        return self._drained()

    def flush(self) -> str:
        return self._drained() + _lines(self._stream.flush())

    def check_not_empty(self) -> None:
        if not self._samples:
            raise InputError("Standard input held no samples. Send one number a line, in UTF-8 or ASCII.")

    def _drained(self) -> str:
        rows, text, self._rows, self._text = self._rows, self._text, [], ""
        return text + _lines(self._stream.push(np.reshape(rows, (-1, self._stream.card.channels))))


def _lines(samples: NDArray[Any]) -> str:
    return "".join(",".join(f"{value:.7g}" for value in row) + "\n" for row in samples.tolist())
