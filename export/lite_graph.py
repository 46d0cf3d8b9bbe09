"""Runs an exported TFLite file as its users will, and measures the ranges that int8 must cover."""

import copy
import math
from collections.abc import Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from denoisezoo.runtime.conversion import Block
from denoisezoo.runtime.graph import Graph, Runner, Tensors
from denoisezoo.system.progress import progress_bar

from . import check
from .exported_model import ExportedModel
from .lite.flatbuffer import Flatbuffer
from .lite.quantisation import Int8Plan, Range

# At each end of a tensor's values. Covering its rarest peaks would coarsen every other value.
CLIPPED_PERCENT = 0.01
_KEPT_A_CALL = 1 << 13
_TRIED_WINDOWS = 4
_END = 4  # samples
_CLEARLY_DB = 6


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
    """Keeps the extremes and a random sample of the values that pass through some tensors."""

    def __init__(self, content: bytes, tensors: Sequence[int]) -> None:
        super().__init__(content, keeps_tensors=True)
        self.seen: dict[int, list[NDArray[np.float32]]] = {index: [] for index in tensors}
        self.extremes: dict[int, Range] = dict.fromkeys(tensors, (0.0, 0.0))
        self._rng = np.random.default_rng(0)

    def run(self, inputs: Tensors) -> dict[str, NDArray[np.float32]]:
        outputs = super().run(inputs)
        for index, seen in self.seen.items():
            values = self.interpreter.get_tensor(index).ravel()
            seen.append(values if values.size <= _KEPT_A_CALL else self._rng.choice(values, _KEPT_A_CALL))
            low, high = self.extremes[index]
            self.extremes[index] = float(values.min(initial=low)), float(values.max(initial=high))
        return outputs


def _measured_ranges(
    exported: ExportedModel, content: bytes, tensors: Sequence[int], windows: Sequence[Block]
) -> tuple[dict[int, Range], dict[int, Range]]:
    """Measures the range of some tensors of a float32 file, without their rarest peaks and with them.

    A stream carries its states, as in use.
    """
    graph = _WatchedGraph(content, tensors)
    with progress_bar("Calibrating", len(windows)) as advance:
        for window in windows:
            check.run(exported, graph, in_calls(exported, window))
            advance(1)
    ends = [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]
    usual = {i: tuple(np.percentile(np.concatenate(seen), ends).tolist()) for i, seen in graph.seen.items()}
    return usual, graph.extremes


def int8_ranges(
    exported: ExportedModel, file: Flatbuffer, content: bytes, windows: Sequence[Block]
) -> dict[int, Range]:
    """Chooses the ranges of `file`'s int8 tensors, by running the float32 file `content` on `windows`.

    Rare peaks are clipped, unless that clearly costs more at a signal's ends than it gains overall. A network
    that pads with zeros can have its peaks there, and only there.
    """
    usual, whole = _measured_ranges(exported, content, Int8Plan(file).tensors, windows)
    if exported.streaming:
        return usual

    batches = [in_calls(exported, window) for window in windows[:: math.ceil(len(windows) / _TRIED_WINDOWS)]]
    exact = LiteGraph(content)
    expected = [check.run(exported, exact, batch) for batch in batches]

    def errors_db(ranges: dict[int, Range]) -> NDArray[np.float64]:
        """Returns the mean squared error over all samples, and that over the ends."""
        trial = copy.deepcopy(file)
        Int8Plan(trial).apply(ranges)
        graph = LiteGraph(trial.content())
        errors = [check.run(exported, graph, x) - y for x, y in zip(batches, expected, strict=True)]
        ends = [np.concatenate([error[:, :_END], error[:, -_END:]]) for error in errors]
        powers = [sum(np.square(error, dtype=float).mean() for error in part) for part in (errors, ends)]
        return 10 * np.log10(np.add(powers, 1e-60))

    overall, at_ends = errors_db(usual)
    if at_ends > overall + _CLEARLY_DB and errors_db(whole).sum() < overall + at_ends - _CLEARLY_DB:
        return whole
    return usual


def in_calls(exported: ExportedModel, window: Block) -> NDArray[np.float32]:
    """Shapes a window as a batch that the graph takes: mirrored to a fixed length, or cut into several."""
    if exported.streaming or not exported.samples:
        return window[None]
    padded = np.pad(window, ((0, -len(window) % exported.samples), (0, 0)), "symmetric")
    return padded.reshape(-1, exported.samples, window.shape[1])
