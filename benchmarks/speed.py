"""Times every preset through every interface, and rewrites the figures in docs/benchmarks.md.

python benchmarks/speed.py [--part bars|table] [--presets ecg,gyro] [--limit SECONDS]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pages import markdown_table, rewrite
from speed_interfaces import (
    DENOISE,
    INTERFACES,
    PEERS,
    Cleaner,
    Setting,
    exported,
    peak_mb,
    signal,
    write_files,
)

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.runtime.graph import preset_graph

PAGE = "benchmarks.md"
HOUR, DAY = 3600, 86_400
INPUTS = ("10 s", "1 hour", "24 hours", "1,000 × 10 s")


@dataclass(frozen=True)
class Cost:
    seconds: float  # of processor time
    peak_mb: float | None  # None: the time is projected from a shorter input


def _climb(measure: Callable[[int], Cost], sizes: list[int], limit_s: float) -> dict[int, Cost]:
    """Measures ever larger sizes, and extends a line from the last once the next would pass the limit."""
    first = last = sizes[0]
    costs = {first: measure(first)}
    for size in sizes[1:]:
        growth_s = max(costs[last].seconds - costs[first].seconds, 0) * (size - first) / max(last - first, 1)
        if growth_s > limit_s:
            costs[size] = Cost(costs[first].seconds + growth_s, None)
        else:
            costs[size], last = measure(size), size
    return costs


def _row(make: Callable[[Setting], Cleaner], setting: Setting, limit_s: float) -> list[Cost]:
    """The costs of `INPUTS`."""
    clean = make(setting)
    clean(10, 1)  # warms up

    @cache
    def measure(seconds: int, count: int) -> Cost:
        runs = [clean(seconds, count)]
        # A first run at a new length also allocates, which must not be projected.
        runs += [clean(seconds, count) for _ in range((runs[0][0] < 0.2) + (runs[0][0] < 2))]
        return Cost(*min(runs))

    long = _climb(lambda seconds: measure(seconds, 1), [10, 60, 600, HOUR, 5 * HOUR, DAY], limit_s)
    many = _climb(lambda count: measure(10, count), [1, 4, 20, 150, 1000], limit_s)
    return [long[10], long[HOUR], long[DAY], many[1000]]


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def _cells(costs: list[Cost], filters: list[Cost]) -> list[str]:
    ratios = [float(f"{cost.seconds / peer.seconds:.2g}") for cost, peer in zip(costs, filters, strict=True)]
    marked = ["~" * (c.peak_mb is None) + f"{ratio:,g}" for c, ratio in zip(costs, ratios, strict=True)]
    longest, peak = [(label, c.peak_mb) for label, c in zip(INPUTS[:3], costs, strict=False) if c.peak_mb][-1]
    return [*marked, f"{peak:,.0f} ({longest})"]


def table_rows(names: list[str], folder: Path, limit_s: float) -> Iterator[list[str]]:
    filters: dict[tuple[str, int], list[Cost]] = {}
    for name in sorted(names, key=lambda name: (find_preset(name).card.kind, name.startswith("adversarial"))):
        card, setting = find_preset(name).card, Setting(name, folder)
        if (key := (card.kind, setting.columns)) not in filters:
            base = filters[key] = in_fresh_process(_row, PEERS["sosfiltfilt"], setting, np.inf)
            shape = f"{setting.rate} Hz × {setting.columns}"
            yield ["`sosfiltfilt`", shape, *(f"{c.seconds:.2g} s" for c in base), _cells(base, base)[-1]]
            if card.kind == "ecg":
                costs = in_fresh_process(_row, PEERS["ecg_clean"], setting, np.inf)
                yield ["NeuroKit2", "`ecg_clean`", *_cells(costs, base)]
        in_fresh_process(exported, setting)
        for label, (make, needs_live) in INTERFACES.items():
            if card.is_live or not needs_live:
                yield [
                    f"`{name}`",
                    label,
                    *_cells(in_fresh_process(_row, make, setting, limit_s), filters[key]),
                ]


def _wall_s(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats))


def _extra_memory_mb(lead: Callable[[], NDArray[Any]]) -> float:
    noisy = lead()
    before = peak_mb()
    dz.denoise(noisy, "ecg", 360, threads=2)
    return peak_mb() - before - noisy.nbytes / 1e6


def _batch_s(files: Path, cores: int) -> float:
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    command = [sys.executable, "-c", DENOISE, "denoise", str(files), "-o", f"{files}_clean", "--overwrite"]
    started = time.perf_counter()
    subprocess.run(
        command, check=True, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, chosen)
    )
    return time.perf_counter() - started


def bar_rows(folder: Path) -> Iterator[list[str]]:
    """Wall time, so these need two idle cores."""
    import neurokit2

    setting = Setting("ecg", folder)
    hour = signal(setting, HOUR)
    peer_s = _wall_s(partial(neurokit2.ecg_clean, hour, setting.rate), 7)
    for threads, label in ((2, "two threads"), (1, "one thread")):
        own_s = _wall_s(partial(dz.denoise, hour, "ecg", setting.rate, threads=threads), 7)
        yield [
            f"an hour on {label}, relative to `ecg_clean`'s {1000 * peer_s:.0f} ms",
            f"{own_s / peer_s:.1f}",
        ]
    for samples in (7500, 75_000):
        window = hour[:samples, None].astype(np.float32)
        own_s, paper_s = (
            _wall_s(partial(preset_graph(find_preset(name)), window), 5)
            for name in ("ecg", "adversarial_ecgid")
        )
        yield [
            f"speed-up over the paper's network ({samples:,} samples, LiteRT)",
            f"{paper_s / own_s:.1f}",
        ]
    files = write_files(setting, 10, 1000, ".csv")
    one_s, two_s = (min(_batch_s(files, cores) for _ in range(2)) for cores in (1, 2))
    yield [
        f"speed-up from a second core (1,000 CSV files, {one_s:.1f} s on one)",
        f"{one_s / two_s:.2f}",
    ]
    extra_mb = in_fresh_process(_extra_memory_mb, partial(signal, setting, DAY))
    yield ["memory over 24 hours on two threads, beyond input and output", f"{extra_mb:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["bars", "table"], help="only this part")
    parser.add_argument("--presets", help="only these in the table, and leave the page as it is")
    parser.add_argument("--limit", type=float, default=3, help="seconds past which a time is projected")
    options = parser.parse_args()
    # Idle threads spin, which would count as processor time.
    os.environ.update(OPENBLAS_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    names = options.presets.split(",") if options.presets else list(dz.presets())
    with tempfile.TemporaryDirectory() as folder:
        if options.part != "table":
            rewrite(PAGE, "bars", markdown_table(["`ecg`", ""], bar_rows(Path(folder)), text_columns=1))
        if options.part != "bars":
            rows = table_rows(names, Path(folder), options.limit)
            table = markdown_table(["", "through", *INPUTS, "peak MB"], rows, text_columns=2)
            if not options.presets:
                rewrite(PAGE, "speed", table)


if __name__ == "__main__":
    main()
