"""CPU time and memory of the `chirp` preset on one thread, beside the garrote, up to ten million samples.

python benchmarks/chirp_speed.py
"""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from speed_interfaces import peak_mb

import denoisezoo as dz
from denoisezoo.classical.thresholding import garrote
from denoisezoo.datasets.simulators.chirp import simulate_chirps

METHODS: dict[str, Callable[..., object]] = {
    "chirp": partial(dz.denoise, preset="chirp", sample_rate=1, threads=1),
    "garrote": garrote,
}
RUNS = [(name, samples) for samples in (10**3, 10**5, 10**6) for name in METHODS] + [("chirp", 10**7)]


def measure(name: str, samples: int) -> tuple[float, float]:
    """In a fresh process: CPU seconds, and the rise of peak resident memory less the output."""
    signal = np.resize(simulate_chirps(10_000, seed=3_000_000, is_real=True).noisy(0), samples)
    METHODS[name](signal[:100])
    before, started = peak_mb(), time.process_time()
    METHODS[name](signal)
    return time.process_time() - started, peak_mb() - before - signal.nbytes / 1e6


def main() -> None:
    for name, samples in RUNS:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, megabytes = fresh.submit(measure, name, samples).result()
        print(f"{name:8} {samples:10,} samples {seconds:7.3f} s {megabytes:5.0f} MB beyond input and output")


if __name__ == "__main__":
    main()
