"""Brings the standard deviations that a model predicts back to a recording's rate and unit."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .conversion import BLOCK, Block
from .levels import Level

SMALLEST_STD = 1e-20  # at the model's level. It is never zero, so a caller may divide by it


def splitting_off_std(
    outputs: Iterable[Block], std: NDArray[Any], level: Level, ratio: float
) -> Iterator[Block]:
    """Yields the clean half of each block's columns, and writes the other half into `std` as it goes.

    `ratio` is the model's rate over that of `std`. The values are interpolated linearly, since a resampler
    would undershoot beside a peak, even to below zero.
    """
    channels, done, seen = std.shape[1], 0, 0
    held = np.zeros((0, channels))
    for block in outputs:
        values = level.from_model(np.maximum(block[:, channels:], SMALLEST_STD))
        if ratio == 1:
            std[done : done + len(block)] = values
            done += len(block)
        else:
            held, seen = np.concatenate([held[-1:], values]), seen + len(block)
            first, stop = seen - len(held), min(math.floor((seen - 1) / ratio) + 1, len(std))
            known = np.arange(len(held), dtype=float)
            for start in range(done, stop, BLOCK):
                wanted = np.arange(start, min(start + BLOCK, stop)) * ratio - first
                near = slice(max(int(wanted[0]), 0), int(wanted[-1]) + 2)
                for column, target in zip(held.T, std.T, strict=True):
                    target[start : start + len(wanted)] = np.interp(wanted, known[near], column[near])
            done = stop
        yield block[:, :channels]
    if done < len(std):
        std[done:] = held[-1]
