"""Time and memory of the ECG presets beside NeuroKit2's `ecg_clean`, on simulated leads at 360 Hz.

python benchmarks/ecg_speed.py
"""

import resource
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from numpy.typing import NDArray

import denoisezoo as dz

RATE = 360
DURATIONS_S = {"10 s": 10, "1 h": 3600, "24 h": 86_400}


def lead(seconds: int) -> NDArray[np.float64]:
    minute = dz.datasets.simulate_ecg(60, RATE, seed=200_000).signal
    return np.resize(minute + np.random.default_rng(0).normal(0, 0.1, len(minute)), seconds * RATE)


def streamed(signal: NDArray[np.float64], chunk: int) -> None:
    live = dz.stream("ecg_live", RATE)
    for start in range(0, len(signal), chunk):
        live.push(signal[start : start + chunk])
    live.flush()


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def extra_memory_mb(preset: str) -> float:
    """In a fresh process: the rise of peak resident memory over 24 hours, less the output."""
    signal = lead(86_400)
    before = peak_mb()
    dz.denoise(signal, preset, RATE, threads=2)
    return peak_mb() - before - signal.nbytes / 1e6


def main() -> None:
    for preset in ("ecg", "ecg_live"):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(
                f"{preset}: {fresh.submit(extra_memory_mb, preset).result():.0f} MB beyond input and output"
            )
    import neurokit2

    methods: dict[str, Callable[[NDArray[np.float64]], object]] = {
        "ecg_clean": partial(neurokit2.ecg_clean, sampling_rate=RATE),
        "ecg, two threads": partial(dz.denoise, preset="ecg", sample_rate=RATE, threads=2),
        "ecg, one thread": partial(dz.denoise, preset="ecg", sample_rate=RATE, threads=1),
        "ecg_live, whole": partial(dz.denoise, preset="ecg_live", sample_rate=RATE),
        "ecg_live, chunks of 1 s": partial(streamed, chunk=RATE),
    }
    for label, seconds in DURATIONS_S.items():
        signal, repeats = lead(seconds), 1 if seconds > 3600 else 5
        times = {
            name: min(timeit.repeat(partial(f, signal), number=1, repeat=repeats))
            for name, f in methods.items()
        }
        for name, time_s in times.items():
            print(f"{label:5} {name:24} {time_s:8.4f} s {time_s / times['ecg_clean']:6.1f} x ecg_clean")


if __name__ == "__main__":
    main()
