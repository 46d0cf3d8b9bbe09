"""Runs a model over a long signal in overlapping windows, several at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from denoisezoo.runtime.blocks import Block

# The kept part of a window, in samples and in contexts. Longer wastes less overlap; shorter stays in cache.
SHORTEST_HOP, CONTEXTS_PER_HOP = 1 << 12, 20


def _cut(blocks: Iterable[Block], hop: int, margin: int) -> Iterator[tuple[Block, slice]]:
    """Windows, each with the part of it to keep."""
    held: list[Block] = []
    kept_from = 0
    for block in blocks:
        held.append(block)
        while sum(map(len, held)) > kept_from + hop + margin:
            joined, kept_to = np.concatenate(held), kept_from + hop
            yield joined[: kept_to + margin], slice(kept_from, kept_to)
            kept_from = min(margin, kept_to)
            held = [joined[kept_to - kept_from :]]
    yield np.concatenate(held), slice(kept_from, None)


def windowed(
    model: Callable[[Block], Block], blocks: Iterable[Block], context: int, alignment: int, threads: int
) -> Iterator[Block]:
    """What `model` gives on all blocks joined. Each window has its full context, so joins leave no trace."""
    margin = math.ceil(context / alignment) * alignment
    hop = math.ceil(max(SHORTEST_HOP, CONTEXTS_PER_HOP * context) / alignment) * alignment

    def run(window: Block, kept: slice) -> Block:
        return model(window)[kept]

    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Block]] = deque()
        for window, kept in _cut(blocks, hop, margin):
            running.append(pool.submit(run, window, kept))
            if len(running) > threads:
                yield running.popleft().result()
        for future in running:
            yield future.result()
