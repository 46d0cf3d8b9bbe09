"""Runs a TFLite file on LiteRT."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from ..card import TFLITE_FILE, damaged
from ..catalogue import Preset, find_preset
from ..system.quiet import silenced

SIGNATURE, INPUT, OUTPUT, STD = "serving_default", "noisy", "clean", "std"
Tensors = Mapping[str, NDArray[np.float32]]
_CACHED_GRAPHS = 4
_announced = Event()


class Runner:
    """Calls one interpreter, and resizes it only when the signal's shape changes.

    LiteRT's own signature runner resizes every input at every call, which takes longer than a live model.
    """

    def __init__(self, interpreter: Interpreter) -> None:
        signature = interpreter.get_signature_runner(SIGNATURE)
        self.inputs, self.outputs = signature.get_input_details(), signature.get_output_details()
        self._interpreter = interpreter
        self._shape: tuple[int, ...] = ()

    def __call__(self, inputs: Tensors) -> dict[str, NDArray[np.float32]]:
        interpreter, shape = self._interpreter, inputs[INPUT].shape
        if shape != self._shape:
            interpreter.resize_tensor_input(self.inputs[INPUT]["index"], shape)
            interpreter.allocate_tensors()
            self._shape = shape
        for name, details in self.inputs.items():
            interpreter.set_tensor(details["index"], inputs[name])
        interpreter.invoke()
        return {name: interpreter.get_tensor(details["index"]) for name, details in self.outputs.items()}


class Graph:
    """A TFLite file's one signature. Threads may call it at once: each call borrows an interpreter."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        if not _announced.is_set():
            # LiteRT announces its CPU delegate on standard error once a process, and has no setting for it.
            with silenced(), suppress(RuntimeError):
                Interpreter(model_content=content, num_threads=1).allocate_tensors()
            _announced.set()
        self._idle = [self._new_runner()]
        self.input_shapes = {name: tuple(details["shape"]) for name, details in self._idle[0].inputs.items()}
        self.has_std = STD in self._idle[0].outputs

    def _new_runner(self) -> Runner:
        return Runner(Interpreter(model_content=self.content, num_threads=1))

    def run(self, inputs: Tensors) -> dict[str, NDArray[np.float32]]:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = self._new_runner()
        outputs = runner(inputs)
        self._idle.append(runner)
        return outputs

    def __call__(self, window: NDArray[np.float32]) -> NDArray[np.float32]:
        """(samples, channels) to the same, for a graph without state."""
        return self.run({INPUT: np.ascontiguousarray(window[None])})[OUTPUT][0]

    def with_std(self, window: NDArray[np.float32]) -> NDArray[np.float32]:
        """(samples, channels) to the clean channels and, beside them, their standard deviations."""
        outputs = self.run({INPUT: np.ascontiguousarray(window[None])})
        return np.concatenate([outputs[OUTPUT][0], outputs[STD][0]], axis=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.content,)  # interpreters cannot be pickled, and keep nothing between calls


@lru_cache(_CACHED_GRAPHS)
def _opened(folder: Path, sha256: str | None, stamp: tuple[int, ...]) -> Graph:
    return Graph(find_preset(folder).read(TFLITE_FILE))


def preset_graph(preset: Preset) -> Graph:
    """The preset's graph. The last few stay open while their files are unchanged, for many short signals."""
    stamp: tuple[int, ...] = ()
    with suppress(OSError):  # reading it will say what is wrong
        status = (preset.folder / TFLITE_FILE).stat()
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    graph = _opened(preset.folder, preset.card.file_sha256.get(TFLITE_FILE), stamp)
    card = preset.card
    # A file for any number of leads starts out with the fewest.
    if graph.input_shapes[INPUT][2] != (card.lead_range[0] if card.lead_range else card.channels):
        raise damaged(preset.folder, "its card and its model differ in channels")
    if graph.input_shapes[INPUT][1] != card.frame if card.is_live else len(graph.input_shapes) > 1:
        raise damaged(preset.folder, "its card and its model differ in their frame")
    if graph.has_std != card.has_std:
        raise damaged(preset.folder, "its card and its model differ in outputs")
    return graph
