"""Runs a live preset's graph chunk by chunk, carrying its state."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from .conversion import Block
from .graph import INPUT, OUTPUT, Tensors


class Runnable(Protocol):
    @property
    def input_shapes(self) -> Mapping[str, tuple[int, ...]]: ...

    def run(self, inputs: Tensors) -> Tensors: ...


class StatefulRun:
    """Takes blocks of any length. The results line up with them, and end `lookahead` or more short."""

    def __init__(self, graph: Runnable, frame: int, lookahead: int) -> None:
        self._graph, self._frame, self._to_skip = graph, frame, lookahead
        self._states: Tensors = {
            n: np.zeros(s, np.float32) for n, s in graph.input_shapes.items() if n != INPUT
        }
        self._waiting = np.zeros((0, graph.input_shapes[INPUT][2]), np.float32)

    def push(self, block: Block) -> Block:
        joined = np.concatenate([self._waiting, block])
        whole = len(joined) - len(joined) % self._frame
        self._waiting = joined[whole:].copy()
        if not whole:
            return joined[:0]
        outputs = self._graph.run({INPUT: joined[None, :whole], **self._states})
        self._states = {name: outputs[f"next_{name}"] for name in self._states}
        skipped, self._to_skip = self._to_skip, max(self._to_skip - whole, 0)
        return outputs[OUTPUT][0, skipped:]


def run_whole(graph: Runnable, frame: int, lookahead: int, signal: Block, chunk: int | None = None) -> Block:
    """Cleans a whole signal as the Keras model does. The graph takes `chunk` samples a call, or all."""
    chunk = chunk or -(-(len(signal) + lookahead) // frame) * frame
    run = StatefulRun(graph, chunk, lookahead)
    held = np.pad(signal, ((0, lookahead + chunk - 1), (0, 0)), "edge")
    clean = [run.push(held[at : at + chunk]) for at in range(0, len(held), chunk)]
    return np.concatenate(clean)[: len(signal)]
