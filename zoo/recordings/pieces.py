"""Cuts a long stretch into overlapping pieces, so that only one at a time is held as floats."""

import math
from collections.abc import Iterator
from fractions import Fraction

from ..card import Card

VALUES_IN_A_PIECE = 1 << 20
MARGINS_IN_A_PIECE = 100  # at least, so that the overlap costs 2% at most
RESAMPLER_CONTEXT = 512  # samples at the model's rate, there and back


def pieces(length: int, columns: int, rate: float, card: Card) -> Iterator[tuple[range, range]]:
    """Yields, for each piece of `length` samples, the samples to clean and those of them to keep.

    A piece has the model's full context on either side, and starts where the model's own grid of windows
    would, if the two rates are in a simple ratio. So the joins leave no trace.
    """
    ratio = Fraction(card.model_rate(rate) / rate).limit_denominator(1000)
    period = (card.alignment / ratio).numerator
    margin = math.ceil((card.context + RESAMPLER_CONTEXT) / ratio)
    hop = max(VALUES_IN_A_PIECE // columns, MARGINS_IN_A_PIECE * margin)
    hop += -hop % period if period < hop else 0
    for start in range(0, max(length - 2 * margin, 1), hop):
        stop = min(start + hop + 2 * margin, length)
        yield range(start, stop), range(start and start + margin, stop - margin if stop < length else stop)
