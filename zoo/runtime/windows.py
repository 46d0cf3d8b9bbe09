"""Runs a model over a long signal in overlapping windows, several at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ..card import Card
from .conversion import Block

SHORTEST_HOP = 1 << 12  # the kept part of a window
# Many leads get a shorter window, of about this many samples in all, which bounds the model's memory.
MOST_LEAD_SAMPLES, FEWEST_CONTEXTS = 1 << 21, 4


def _cut(blocks: Iterable[Block], hop: int, margin: int) -> Iterator[tuple[Block, slice]]:
    """Yields windows, each with the part of it to keep.

    All but the last have one length, since a model that meets a longer one has to allocate its memory anew.
    """
    held: list[Block] = []
    kept_from = 0
    for block in blocks:
        held.append(block)
        while sum(map(len, held)) > hop + 2 * margin:
            joined = np.concatenate(held)
            yield joined[: hop + 2 * margin], slice(kept_from, margin + hop)
            held, kept_from = [joined[hop:]], margin
    yield np.concatenate(held), slice(kept_from, None)


def windowed(
    model: Callable[[Block], Block], blocks: Iterable[Block], card: Card, threads: int, leads: int = 1
) -> Iterator[Block]:
    """Runs `model` over the joined blocks. Each window has its full context, so joins leave no trace."""
    wanted = card.contexts_per_window * card.context
    if card.lead_range:
        wanted = min(wanted, max(MOST_LEAD_SAMPLES // leads, FEWEST_CONTEXTS * card.context))
    margin, hop = (
        math.ceil(samples / card.alignment) * card.alignment
        for samples in (card.context, max(SHORTEST_HOP, wanted))
    )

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
