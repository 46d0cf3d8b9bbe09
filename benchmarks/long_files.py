"""Measures the peak memory and processor time of `denoisezoo denoise` on long EDF and WFDB files.

    python benchmarks/long_files.py [--hours 24 168] [--leads 1] [--no-network]

With --no-network, a stand-in returns half of each window in place of the network, whose memory does not
depend on the file. Everything else is the command as it is. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import denoisezoo as dz
from denoisezoo.recordings.formats.edf import HEADER_SIZE, RECORD_COUNT
from denoisezoo.recordings.formats.wfdb_writing import Signal, write_record

RATE, REPEATED_S = 250, 600
DENOISE = "from denoisezoo.cli.main import main; main()"
STAND_IN = """
from denoisezoo.runtime.graph import Graph
Graph.run = lambda self, inputs: dict.fromkeys(("clean", "std"), inputs["noisy"] / 2)
"""
LEADS = ("II", "V1", "V5")


def repeat(path: Path, header: bytes, samples: bytes, times: int) -> None:
    with path.open("wb") as file:
        file.write(header)
        for _ in range(times):
            file.write(samples)


def write_edf(folder: Path, leads: np.ndarray, times: int) -> Path:
    count, path = leads.shape[1], folder / "long.edf"
    dz.write(path, dz.Recording(leads, RATE, list(LEADS[:count]), ["mV"] * count))
    content = path.read_bytes()
    header = bytearray(content[: int(content[HEADER_SIZE])])
    header[RECORD_COUNT] = b"%-8d" % (times * int(header[RECORD_COUNT]))
    repeat(path, bytes(header), content[len(header) :], times)
    return path


def write_wfdb(form: str, folder: Path, leads: np.ndarray, times: int) -> Path:
    signals = [Signal(name, "mV", lead, 200) for name, lead in zip(LEADS, leads.T, strict=False)]
    write_record(folder / "long.hea", signals, form, [str(RATE), str(times * len(leads))], [])
    repeat(folder / "long.dat", b"", (folder / "long.dat").read_bytes(), times)
    return folder / "long.hea"


def measure(code: str, path: Path) -> tuple[float, float]:
    """Returns the command's peak resident memory in MB, and its processor seconds."""
    command = [sys.executable, "-c", code, "denoise", str(path), "-o", str(path.with_stem("clean"))]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"The command failed on {path.name}.")
    return usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime


def main() -> None:
    writers: dict[str, Callable[..., Path]] = {
        "edf": write_edf,
        "16": partial(write_wfdb, "16"),
        "212": partial(write_wfdb, "212"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[24, 168], help="The files' lengths.")
    parser.add_argument("--leads", type=int, choices=(1, 2, 3), default=1)
    parser.add_argument("--formats", nargs="+", choices=list(writers), default=list(writers))
    parser.add_argument("--no-network", action="store_true", help="Use a stand-in for the network.")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, which would count as processor time
    beats = np.sin(np.pi * np.arange(REPEATED_S * RATE) / RATE)[:, None] ** 60
    leads = beats + np.random.default_rng(0).normal(0, 0.1, (len(beats), options.leads))
    print("| format | hours | file, MB | peak, MB | three times the file plus 300 MB | seconds |")
    print("|---" * 6 + "|")
    for name in options.formats:
        for hours in options.hours:
            with tempfile.TemporaryDirectory() as folder:
                path = writers[name](Path(folder), leads, round(3600 * hours / REPEATED_S))
                size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
                peak, seconds = measure(STAND_IN * options.no_network + DENOISE, path)
            print(f"| {name} | {hours:g} | {size:.0f} | {peak:.0f} | {3 * size + 300:.0f} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
