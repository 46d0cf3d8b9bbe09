"""The ways to clean a signal that speed.py times. Each runs on one thread, in a process of its own."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.runtime.conversion import tracks
from denoisezoo.runtime.graph import INPUT, OUTPUT
from denoisezoo.runtime.offline import windowed_track
from denoisezoo.runtime.stateful import Runnable, run_whole

RATES = {"ecg": 360, "gyro": 200, "chirp": 128}
DENOISE = "from denoisezoo.cli.main import main; main()"
# Seconds in a recording, and recordings, to processor seconds and the process's peak MB so far.
Cleaner = Callable[[float, int], tuple[float, float]]


@dataclass(frozen=True)
class Setting:
    preset: str
    folder: Path

    @cached_property
    def card(self) -> dz.Card:
        return find_preset(self.preset).card

    @property
    def rate(self) -> int:
        return RATES[self.card.kind]

    @property
    def columns(self) -> int:
        return max(self.card.channels, 3) if self.card.kind == "gyro" else 1

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.preset}{suffix}"


def signal(setting: Setting, seconds: float) -> NDArray[Any]:
    minute = example_signal(setting.card.kind, 60 * setting.rate, setting.rate, seed=200_000)[0]
    if setting.columns > 3:
        minute = np.c_[minute, np.random.default_rng(0).normal([0, 0, 9.8], 0.3, minute.shape)]
    return np.resize(minute, (round(seconds * setting.rate), *minute.shape[1:]))


def peak_mb() -> float:
    """From Linux's own record, since `ru_maxrss` starts at the parent's size."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def _timed(setting: Setting, clean: Callable[[NDArray[Any]], object]) -> Cleaner:
    def cleaner(seconds: float, count: int) -> tuple[float, float]:
        noisy, started = signal(setting, seconds), time.process_time()
        for _ in range(count):
            clean(noisy)
        return time.process_time() - started, peak_mb()

    return cleaner


def sosfiltfilt(setting: Setting) -> Cleaner:
    from scipy import signal as filters

    sections = filters.butter(4, [0.5, 40], "bandpass", fs=setting.rate, output="sos")
    return _timed(setting, partial(filters.sosfiltfilt, sections, axis=0))


def ecg_clean(setting: Setting) -> Cleaner:
    import neurokit2

    return _timed(setting, partial(neurokit2.ecg_clean, sampling_rate=setting.rate))


def python(setting: Setting) -> Cleaner:
    return _timed(setting, partial(dz.denoise, preset=setting.preset, sample_rate=setting.rate, threads=1))


def stream(setting: Setting) -> Cleaner:
    def clean(noisy: NDArray[Any]) -> None:
        live = dz.stream(setting.preset, setting.rate)
        for start in range(0, len(noisy), setting.rate):
            live.push(noisy[start : start + setting.rate])
        live.flush()

    return _timed(setting, clean)


def write_files(setting: Setting, seconds: float, count: int, suffix: str) -> Path:
    shutil.rmtree(files := setting.folder / "files", ignore_errors=True)
    files.mkdir()
    dz.write(first := files / f"0{suffix}", signal(setting, seconds), sample_rate=setting.rate)
    for number in range(1, count):
        shutil.copy(first, first.with_stem(str(number)))
    return files


def command_line(setting: Setting) -> Cleaner:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    options = ["--preset", setting.preset, "--rate", str(setting.rate), "--overwrite"]
    options += ["--unit", setting.card.unit] if setting.card.unit else []
    # The child reports its own peak. A batch's workers are smaller than a long recording's process.
    code = f"import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); {DENOISE}"

    def cleaner(seconds: float, count: int) -> tuple[float, float]:
        files, before = write_files(setting, seconds, count, ".npy"), os.times()
        command = [sys.executable, "-c", code, "denoise", str(files), "-o", f"{files}_clean", *options]
        printed, after = (
            subprocess.run(command, check=True, capture_output=True, text=True).stdout,
            os.times(),
        )
        return sum(after[2:4]) - sum(before[2:4]), int(re.findall(r"VmHWM:\s*(\d+)", printed)[0]) / 1e3

    return cleaner


def exported(setting: Setting) -> None:
    dz.export.tflite(setting.preset, setting.path(".tflite"), streaming=False)
    dz.export.onnx(setting.preset, setting.path(".onnx"))
    dz.export.saved_model(setting.preset, setting.path("_served"))
    if setting.card.is_live:
        dz.export.c_source(setting.preset, setting.path(".c"), "int8")


def _in_windows(setting: Setting, model: Callable[[NDArray[np.float32]], NDArray[np.float32]]) -> Cleaner:
    """An exported file leaves resampling and windows to its caller. These are `denoise`'s."""

    def clean(noisy: NDArray[Any]) -> None:
        for track in tracks(noisy, setting.card):
            np.concatenate(list(windowed_track(track, model, setting.card, setting.rate, 1, 1)))

    return _timed(setting, clean)


def _whole(run: Callable[..., Any]) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
    return lambda window: run({INPUT: np.ascontiguousarray(window[None])})[OUTPUT][0]


def tflite(setting: Setting) -> Cleaner:
    from denoisezoo.runtime.graph import Graph

    return _in_windows(setting, Graph(setting.path(".tflite").read_bytes()))


def onnx(setting: Setting) -> Cleaner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(setting.path(".onnx"), options)
    return _in_windows(setting, _whole(lambda inputs: {OUTPUT: session.run([OUTPUT], inputs)[0]}))


def saved_model(setting: Setting) -> Cleaner:
    from denoisezoo.export.serving_folder import SessionGraph

    return _in_windows(setting, _whole(SessionGraph(setting.path("_served") / "1").run))


def array_in(source: Path) -> bytes:
    return bytes.fromhex("".join(re.findall(r"0x(\w\w),", source.read_text(encoding="utf-8"))))


def c_array(setting: Setting) -> Cleaner:
    from denoisezoo.export.micro_interpreter import MicroGraph

    graph: Runnable = MicroGraph(array_in(setting.path(".c")))
    frame, lookahead = setting.card.frame or 1, setting.card.lookahead or 0
    return _in_windows(setting, partial(run_whole, graph, frame, lookahead, chunk=frame))


PEERS = {"sosfiltfilt": sosfiltfilt, "ecg_clean": ecg_clean}
# Label: how to make it, and whether it is for live presets alone.
INTERFACES = {
    "Python": (python, False),
    "CLI": (command_line, False),
    "stream": (stream, True),
    "TFLite": (tflite, False),
    "ONNX": (onnx, False),
    "SavedModel": (saved_model, False),
    "C, int8": (c_array, True),
}
