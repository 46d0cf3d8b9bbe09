"""Lays out arrays in one block of memory, in which those that are never in use together share space."""

from collections.abc import Sequence
from typing import NamedTuple


class Lifetime(NamedTuple):
    size: int
    first: int  # the step that writes the array
    last: int  # the last step that reads it


def planned_offsets(arrays: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Returns each array's offset and the block's size. Each takes the first gap that fits, largest first."""
    offsets: dict[int, int] = {}
    for index in sorted(range(len(arrays)), key=lambda i: -arrays[i].size):
        (size, first, last), offset = arrays[index], 0
        taken = [(at, arrays[i]) for i, at in offsets.items()]
        for start, other in sorted(taken):
            if other.first <= last and first <= other.last and start < offset + size:
                offset = max(offset, start + other.size)
        offsets[index] = offset
    end = max((offset + arrays[index].size for index, offset in offsets.items()), default=0)
    return [offsets[index] for index in range(len(arrays))], end
