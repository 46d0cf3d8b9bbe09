"""Runs a TFLite file on LiteRT."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from denoisezoo.card import TFLITE_FILE, damaged
from denoisezoo.catalogue import Preset
from denoisezoo.quiet import native_stderr_silenced

SIGNATURE, INPUT, OUTPUT = "serving_default", "noisy", "clean"
Tensors = Mapping[str, NDArray[np.float32]]
_CACHED_GRAPHS = 4


class Graph:
    """A TFLite file's one signature. Threads may call it at once: each call borrows an interpreter."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._idle = [self._new_runner()]
        self.input_shapes = {name: tuple(d["shape"]) for name, d in self._idle[0].get_input_details().items()}
        self._has_run = False

    def _new_runner(self) -> Any:
        return Interpreter(model_content=self.content, num_threads=1).get_signature_runner(SIGNATURE)

    def run(self, inputs: Tensors) -> dict[str, NDArray[np.float32]]:
        # LiteRT announces its CPU delegate on standard error at its first run.
        with nullcontext() if self._has_run else native_stderr_silenced():
            try:
                runner = self._idle.pop()
            except IndexError:
                runner = self._new_runner()
            outputs = runner(**inputs)
        self._idle.append(runner)
        self._has_run = True
        return outputs

    def __call__(self, window: NDArray[np.float32]) -> NDArray[np.float32]:
        """(samples, channels) to the same, for a graph without state."""
        return self.run({INPUT: np.ascontiguousarray(window[None])})[OUTPUT][0]


_graphs: dict[str, Graph] = {}


def preset_graph(preset: Preset) -> Graph:
    """The preset's graph. The last few stay open, which matters when files are many and short."""
    content, key = preset.read(TFLITE_FILE), preset.card.file_sha256[TFLITE_FILE]
    held = _graphs.pop(key, None)
    graph = _graphs[key] = held or Graph(content)
    if graph.input_shapes[INPUT][2] != preset.card.channels:
        raise damaged(preset.folder, "its card and its model differ in channels")
    for stale in list(_graphs)[:-_CACHED_GRAPHS]:
        _graphs.pop(stale, None)
    return graph
