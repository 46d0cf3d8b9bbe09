"""Runs an exported TFLite file as its users will, and measures the ranges that int8 must cover."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from denoisezoo.runtime.conversion import Block
from denoisezoo.runtime.graph import Graph, Runner, Tensors
from denoisezoo.system.progress import progress_bar

from . import check
from .exported_model import ExportedModel
from .lite.quantisation import Range

# At each end of a tensor's values. Covering its rarest peaks would coarsen every other value.
CLIPPED_PERCENT = 0.01
_KEPT_A_CALL = 1 << 13


class LiteGraph(Graph):
    """A `Graph` for one thread that allocates before it runs, as users' code does, and takes int8 states.

    With `keeps_tensors`, `interpreter` holds every intermediate tensor after a run.
    """

    def __init__(self, content: bytes, keeps_tensors: bool = False) -> None:
        self._keeps_tensors = keeps_tensors
        super().__init__(content)

    def _new_runner(self) -> Runner:
        plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(
            model_content=self.content,
            num_threads=1,
            experimental_op_resolver_type=plain if self._keeps_tensors else OpResolverType.AUTO,
            experimental_preserve_all_tensors=self._keeps_tensors,
        )
        self.interpreter.allocate_tensors()
        runner = Runner(self.interpreter)
        self._types = {name: detail["dtype"] for name, detail in runner.inputs.items()}
        return runner

    def run(self, inputs: Tensors) -> dict[str, NDArray[np.float32]]:
        return super().run({name: np.asarray(x, self._types[name]) for name, x in inputs.items()})


class _WatchedGraph(LiteGraph):
    """Keeps a random sample of the values that pass through some tensors."""

    def __init__(self, content: bytes, tensors: Sequence[int]) -> None:
        super().__init__(content, keeps_tensors=True)
        self.seen: dict[int, list[NDArray[np.float32]]] = {index: [] for index in tensors}
        self._rng = np.random.default_rng(0)

    def run(self, inputs: Tensors) -> dict[str, NDArray[np.float32]]:
        outputs = super().run(inputs)
        for index, seen in self.seen.items():
            values = self.interpreter.get_tensor(index).ravel()
            seen.append(values if values.size <= _KEPT_A_CALL else self._rng.choice(values, _KEPT_A_CALL))
        return outputs


def measured_ranges(
    exported: ExportedModel, content: bytes, tensors: Sequence[int], windows: Sequence[Block]
) -> dict[int, Range]:
    """Measures the range of some tensors of a float32 file. A stream carries its states, as in use."""
    graph = _WatchedGraph(content, tensors)
    with progress_bar("Calibrating", len(windows)) as advance:
        for window in windows:
            check.run(exported, graph, in_calls(exported, window))
            advance(1)
    ends = [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]
    return {i: tuple(np.percentile(np.concatenate(seen), ends).tolist()) for i, seen in graph.seen.items()}


def in_calls(exported: ExportedModel, window: Block) -> NDArray[np.float32]:
    """Shapes a window as a batch that the graph takes: mirrored to a fixed length, or cut into several."""
    if exported.streaming or not exported.samples:
        return window[None]
    padded = np.pad(window, ((0, -len(window) % exported.samples), (0, 0)), "symmetric")
    return padded.reshape(-1, exported.samples, window.shape[1])
