"""Compiles the generated C for this computer, and runs it."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from denoisezoo.runtime.graph import INPUT, OUTPUT, Tensors

from .templating import filled

LONGEST_RUN_S = 120


def _run(command: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=LONGEST_RUN_S
    )
    if done.returncode:
        raise RuntimeError(done.stderr or f"{Path(command[0]).name} ended with status {done.returncode}")
    return done.stdout


def _build(compiler: Sequence[str], folder: Path, main: str, *arguments: str | Path) -> Path:
    (folder / "main.c").write_text(main, encoding="utf-8")
    _run([*compiler, "-O2", *arguments, "main.c", "-o", "main.exe", "-lm"], folder)
    return folder / "main.exe"


def find_compiler() -> list[str] | None:
    """Returns the first of $CC, cc, gcc and clang whose programs run here, unlike a cross-compiler's."""
    with tempfile.TemporaryDirectory() as scratch:
        for command in filter(None, (os.environ.get("CC"), "cc", "gcc", "clang")):
            with suppress(OSError, RuntimeError, ValueError, subprocess.TimeoutExpired):
                compiler, folder = shlex.split(command, posix=os.name != "nt"), Path(scratch)
                _run([_build(compiler, folder, "int main(void) { return 0; }\n")], folder)
                return compiler
    return None


class HostProgram:
    """The generated C, built in a new folder. It runs as a graph with one state, the whole struct."""

    def __init__(self, compiler: Sequence[str], source: Path, name: str, folder: Path) -> None:
        main = filled("host.c", name=name, NAME=name.upper())
        self._folder = folder
        folder.mkdir()
        self._program = _build(compiler, folder, main, "-include", source.with_suffix(".h"), source)
        self.input_shapes = {INPUT: (1, 1, 1), "state": (int(_run([self._program], folder)) // 4,)}

    def run(self, inputs: Tensors) -> Tensors:
        before, after, state = self._folder / "before", self._folder / "after", inputs["state"]
        before.write_bytes(state.tobytes() + inputs[INPUT].astype(np.float32).tobytes())
        _run([self._program, before.name, after.name], self._folder)
        clean, state = np.split(np.fromfile(after, np.float32), [inputs[INPUT].size])
        return {OUTPUT: clean.reshape(inputs[INPUT].shape), "next_state": state}
