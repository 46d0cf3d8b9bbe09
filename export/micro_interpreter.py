"""Runs a TFLite file on the TFLite Micro interpreter.

That interpreter aborts or hangs on some graphs, so `MicroProcess` runs this file as a script. For a quick
start it imports nothing from the package.
"""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

LARGEST_ARENA, ARENA_STEP = 1 << 28, 16
LONGEST_CALL_S = 120
Tensors = Mapping[str, NDArray[Any]]


class MicroGraph:
    """A TFLite file on TFLite Micro, where inputs and outputs go by position, in their names' order."""

    def __init__(self, content: bytes, arena_bytes: int = LARGEST_ARENA) -> None:
        from tflite_micro.python.tflite_micro import runtime

        self.interpreter = runtime.Interpreter.from_bytes(content, arena_size=arena_bytes)
        signature = runtime.convert_bytearray_to_object(content).signatureDefs[0]
        inputs, self._outputs = (
            sorted(entry.name.decode() for entry in side) for side in (signature.inputs, signature.outputs)
        )
        self._inputs = {name: self.interpreter.get_input_details(i) for i, name in enumerate(inputs)}
        self.input_shapes = {name: tuple(detail["shape"]) for name, detail in self._inputs.items()}

    def run(self, inputs: Tensors) -> Tensors:
        for i, (name, detail) in enumerate(self._inputs.items()):
            self.interpreter.set_input(np.ascontiguousarray(inputs[name], detail["dtype"]), i)
        self.interpreter.invoke()
        return {name: self.interpreter.get_output(i).copy() for i, name in enumerate(self._outputs)}


def _smallest_arena(content: bytes) -> int:
    """Searches for the smallest arena that works. The total that the interpreter prints is too low."""
    MicroGraph(content).interpreter.print_allocations()
    printed = re.findall(rb"Arena allocation total (\d+)", os.pread(2, 1 << 20, 0))

    def fits(steps: int) -> bool:
        with suppress(RuntimeError):
            return bool(MicroGraph(content, steps * ARENA_STEP))
        return False

    too_small, more = int(printed[-1]) // ARENA_STEP - 1, 4
    while not fits(too_small + more):
        too_small, more = too_small + more, 2 * more
    while more := more // 2:
        too_small += 0 if fits(too_small + more) else more
    return (too_small + 1) * ARENA_STEP


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    """Answers a file with its arena and shapes, and then each set of inputs with the outputs."""
    replies, graph = os.fdopen(os.dup(1), "wb"), None
    os.dup2(2, 1)
    while True:  # until the parent ends it, or closes the pipe
        request = pickle.load(sys.stdin.buffer)
        signal.alarm(LONGEST_CALL_S)
        if graph is None:
            arena = _smallest_arena(request)
            graph = MicroGraph(request, arena)
            _send(replies, (arena, graph.input_shapes))
        else:
            _send(replies, graph.run(request))
        signal.alarm(0)


class MicroProcess:
    """A context manager that runs a `MicroGraph` in a process of its own, in the smallest arena."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __enter__(self) -> "MicroProcess":
        self._log, pipe = tempfile.TemporaryFile(), subprocess.PIPE
        self._child = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, stderr=self._log
        )
        try:
            self.arena_bytes, self.input_shapes = self.run(self._content)
        except BaseException:
            self.__exit__()
            raise
        return self

    def run(self, request: Any) -> Any:
        assert self._child.stdin and self._child.stdout
        try:
            _send(self._child.stdin, request)
            return pickle.load(self._child.stdout)
        except (EOFError, BrokenPipeError):
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").split("Traceback")[0].splitlines()
            cause = [
                line for line in said if line.strip() and not re.search("RecordingMicro|buffers|resize", line)
            ]
            raise RuntimeError(
                f"TFLite Micro stopped: {cause[0] if cause else 'it crashed or hung'}"
            ) from None

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.communicate()
        self._log.close()


if __name__ == "__main__":
    _serve()
