"""CPU time and memory of the `chirp` preset on one thread, beside the garrote. Writes docs/chirp.md's table.

python benchmarks/chirp_speed.py
"""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from pages import markdown_table, rewrite
from speed_interfaces import peak_mb

import denoisezoo as dz
from denoisezoo.classical.thresholding import garrote
from denoisezoo.datasets.simulators.chirp import simulate_chirps

METHODS: dict[str, Callable[..., object]] = {
    "chirp": partial(dz.denoise, preset="chirp", sample_rate=1, threads=1),
    "garrote": garrote,
}
MINUTE = 15_000_000  # samples at 250 kHz, for which the garrote would need 13 GB
CASES = [(10**3, True), (10**5, True), (10**6, True), (MINUTE, True), (10**5, False)]


def measure(name: str, samples: int, is_real: bool) -> tuple[float, float]:
    """In a fresh process: the least CPU seconds of its runs, and the rise of peak memory less the output."""
    signal = np.resize(simulate_chirps(10_000, seed=3_000_000, is_real=is_real).noisy(0), samples)
    METHODS[name](signal[:100])
    before, times = peak_mb(), []
    for _ in range(3 if samples < 10**6 else 1):
        started = time.process_time()
        METHODS[name](signal)
        times.append(time.process_time() - started)
    return min(times), max(peak_mb() - before - signal.nbytes / 1e6, 0)


def row(samples: int, is_real: bool) -> list[str]:
    def fresh(name: str) -> tuple[float, float]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(measure, name, samples, is_real).result()

    seconds, megabytes = fresh("chirp")
    cells = ["real" if is_real else "complex", f"{samples:,}", f"{seconds:.2g}", f"{megabytes:.0f}"]
    if samples == MINUTE:
        return [*cells, "", ""]
    peer_seconds, peer_megabytes = fresh("garrote")
    return [*cells, f"{seconds / peer_seconds:.2f}", f"{peer_megabytes:,.0f}"]


def main() -> None:
    header = [
        "signal",
        "samples",
        "CPU time, s",
        "memory, MB",
        "× the garrote's time",
        "garrote's memory, MB",
    ]
    rewrite("chirp.md", "speed", markdown_table(header, (row(*case) for case in CASES), 1))


if __name__ == "__main__":
    main()
