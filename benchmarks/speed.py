"""Times the presets, functions and interfaces beside peers, and rewrites the figures in docs/benchmarks.md.

python benchmarks/speed.py [--part limits|table|streams]
"""

import argparse
import os
import re
import resource
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, starmap
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import speed_interfaces as ways
from pages import markdown_table, rewrite
from speed_interfaces import Array, Case, Source, Work

from denoisezoo.catalogue import find_preset
from denoisezoo.runtime.graph import preset_graph
from denoisezoo.runtime.offline import usable_cores

PAGE = "benchmarks.md"
HOUR = 3600
LIMIT_LENGTHS_S = {"10 s": 10, "10 minutes": 600}
TABLE_LENGTHS_S = {"17 s": 17, "7 minutes": 420}  # no window or block size was chosen on these
STREAM_S, CHUNKS_S = 17, {"1 sample": 0, "50 ms": 0.05, "1 s": 1}
TURN_S = 0.05  # quick work is repeated for this long in each turn


def cpu_time() -> float:
    """Gives the CPU seconds of this process and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _least_seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    times = [timeit.timeit(work, timer=clock, number=1)]
    while sum(times) < TURN_S:
        times.append(timeit.timeit(work, timer=clock, number=1))
    return min(times)


def in_turns(
    works: tuple[Work, Work], noisy: Array, turns: int, clock: Callable[[], float] = cpu_time
) -> Array:
    """Gives the two works' seconds as (turns, 2). They alternate, so that a slow spell hits both."""
    return np.array([[_least_seconds(partial(work, noisy), clock) for work in works] for _ in range(turns)])


def _milliseconds(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.3g}'):,g}"


def _limit_row(label: str, turns: Array, limit: float | None = None) -> list[str]:
    times = turns[np.argsort(turns[:, 0] / turns[:, 1])[len(turns) // 2]]  # the turn of the median ratio
    ratio = times[0] / times[1]
    verdict = "" if limit is None else f"{limit:g}, {'met' if ratio <= limit else '**missed**'}"
    return [label, *map(_milliseconds, times), f"{ratio:.3g}", verdict]


def limit_rows() -> Iterator[list[str]]:
    lead, leads = ways.example("ecg"), ways.twelve_leads()
    works = ways.denoise("ecg", lead.rate, threads=2), ways.peer("ecg", lead.rate)[1]
    turns = in_turns(works, lead.samples(HOUR), 7, time.perf_counter)
    yield _limit_row("`ecg` on two threads against `ecg_clean`, an hour in wall time", turns, 12)
    works = ways.denoise("ecg", lead.rate, return_std=True), ways.denoise("ecg", lead.rate)
    for length, seconds in LIMIT_LENGTHS_S.items():
        turns = in_turns(works, lead.samples(seconds), 7)
        yield _limit_row(f"`ecg` with `return_std` against without, {length}", turns, 1.15)
    works = ways.denoise("ecg_leads", leads.rate), ways.denoise("ecg", leads.rate)
    for length, seconds in LIMIT_LENGTHS_S.items():
        turns = in_turns(works, leads.samples(seconds), 3)
        yield _limit_row(f"`ecg_leads` against `ecg` on twelve leads, {length}", turns, 1.5)
    works = preset_graph(find_preset("adversarial_ecgid")), preset_graph(find_preset("ecg"))
    turns = in_turns(works, lead.samples(60)[:7500, None].astype(np.float32), 3)
    yield _limit_row("the network of `adversarial_ecgid` against that of `ecg`, 7,500 samples", turns)


def _time_and_ratio(works: tuple[Work, Work], noisy: Array) -> list[str]:
    own_s, peer_s = in_turns(works, noisy, 2).min(axis=0)
    return [_milliseconds(own_s), f"{float(f'{own_s / peer_s:.2g}'):,g}"]


def table_row(case: Case) -> list[str]:
    cells = [case.label, str(case.source), case.peer_label]
    for seconds in TABLE_LENGTHS_S.values():
        cells += _time_and_ratio((case.work, case.peer), case.source.samples(seconds))
    return cells


def stream_row(preset: str, source: Source) -> list[str]:
    cells, noisy = [f"`{preset}`", str(source)], source.samples(STREAM_S)
    for seconds in CHUNKS_S.values():
        chunk = max(round(seconds * source.rate), 1)
        cells += _time_and_ratio(ways.in_chunks(preset, source.rate, chunk), noisy)
    return cells


def _headings(sizes: Iterable[str]) -> list[str]:
    return [heading for size in sizes for heading in (f"{size}, ms", "× peer")]


def measured_on() -> str:
    """Names the processor, with the family that tells its generation."""
    facts = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.M))
    family = f" (family {facts['cpu family']})" if "cpu family" in facts else ""
    return f"Hardware: {facts.get('model name', os.uname().machine)}{family}, {usable_cores()} cores."


def write_limits() -> None:
    table = markdown_table(["", "ms", "against, ms", "ratio", "at most"], limit_rows(), text_columns=1)
    rewrite(PAGE, "limits", f"{table}\n\n{measured_on()}")


def write_table(folder: Path) -> None:
    cases = chain(ways.preset_cases(), ways.interface_cases(folder), ways.function_cases())
    header = ["", "input", "peer", *_headings(TABLE_LENGTHS_S)]
    table = markdown_table(header, map(table_row, cases), text_columns=3)
    rewrite(PAGE, "speed", f"{table}\n\n{measured_on()}")


def write_streams() -> None:
    rows = starmap(stream_row, ways.stream_sources())
    table = markdown_table(["", "input", *_headings(CHUNKS_S)], rows, text_columns=2)
    rewrite(PAGE, "streams", f"{table}\n\n{measured_on()}")


def in_fresh_process(function: Callable[..., None], *arguments: Any) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        fresh.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["limits", "table", "streams"], help="only this part")
    part = parser.parse_args().part
    # Idle threads spin, which would count as CPU time. Only a fresh process heeds these.
    os.environ.update(OPENBLAS_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    if part in (None, "limits"):
        in_fresh_process(write_limits)
    if part in (None, "table"):
        with tempfile.TemporaryDirectory() as folder:
            in_fresh_process(ways.export_files, Path(folder))
            in_fresh_process(write_table, Path(folder))
    if part in (None, "streams"):
        in_fresh_process(write_streams)


if __name__ == "__main__":
    main()
