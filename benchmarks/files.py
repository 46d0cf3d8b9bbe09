"""Times `denoisezoo denoise` against importing TensorFlow and against pandas, and measures its memory.

    python benchmarks/files.py [--hours 24]

Times are the processor seconds of whole processes, so other work on the machine barely moves them.
Memory is the peak that Linux reports.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

import denoisezoo as dz

RATE = 250
DENOISE = "from denoisezoo.cli.main import main; main()"
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"
MODEL = f"import sys, numpy, denoisezoo; denoisezoo.denoise(numpy.load(sys.argv[1]), 'ecg', {RATE})"
# The process reports its own peak, since the one that `resource` gives includes its parent's.
REPORT_MEMORY = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); "
# The header, and the cells of a row from the samples of three leads in mV.
LAYOUTS = {
    "counts alone": ("ecg", "{3:.0f}"),
    "time and mV": ("time,ecg", "{0:.3f}"),
    "time and three leads": ("time,I,II,V1", "{0:.3f},{1:.3f},{2:.3f}"),
}
REPEATED_S = 600


def cost(code: str, *arguments: object, repeats: int = 1) -> tuple[float, float]:
    """Returns the processor seconds and the peak megabytes of a Python process."""

    def once() -> tuple[float, float]:
        command = [sys.executable, "-c", REPORT_MEMORY + code, *map(str, arguments)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        kibibytes = int(re.findall(r"VmHWM:\s*(\d+)", printed)[-1])
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, kibibytes * 1024 / 1e6

    return min(once() for _ in range(repeats))


def denoise_cost(path: Path, repeats: int = 1) -> tuple[float, float]:
    options = "-o", path.with_stem("clean"), "--overwrite", "--rate", RATE, "--preset", "ecg"
    return cost(DENOISE, "denoise", path, *options, repeats=repeats)


def signal(duration_s: float) -> np.ndarray:
    time_s = np.arange(round(duration_s * RATE)) / RATE
    return np.sin(np.pi * time_s) ** 60 + np.random.default_rng(0).normal(0, 0.1, len(time_s))


def write_table(path: Path, layout: str, hours: float) -> Path:
    header, row = LAYOUTS[layout]
    lead = signal(REPEATED_S)
    columns = lead, np.roll(lead, 1) * 1.5, np.roll(lead, 2) * -0.7, 512 + 200 * lead
    lines = [row.format(*cells) + "\n" for cells in zip(*columns, strict=True)]
    fractions = [f".{1000 * sample // RATE:03}," for sample in range(RATE)]
    with path.open("w") as file:
        file.write(header + "\n")
        for second, start in zip(range(round(3600 * hours)), cycle(range(0, len(lines), RATE))):
            part = lines[start : start + RATE]
            if header.startswith("time"):
                part = ["", *map(str.__add__, fractions, part)]
            file.write((str(second) if header.startswith("time") else "").join(part))
    return path


def cold_start(folder: Path) -> None:
    tensorflow, _ = cost("import tensorflow", repeats=2)
    print(f"import tensorflow: {tensorflow:.2f} s")
    for suffix in (".csv", ".npy", ".edf", ".wav", ".sigmf-meta", ".hea"):
        dz.write(path := folder / f"short{suffix}", signal(30), sample_rate=RATE)
        cold, _ = denoise_cost(path, repeats=3)
        print(f"30 s as {suffix}: {cold:.2f} s, {cold / tensorflow:.2f} of that")


def long_tables(folder: Path, hours: float) -> None:
    np.save(folder / "tenth.npy", signal(360 * hours))
    model = 10 * cost(MODEL, folder / "tenth.npy")[0]
    print(f"the model on one lead, ten times a tenth of {hours:g} h at {RATE} Hz: {model:.1f} s")
    for layout in LAYOUTS:
        tenth = write_table(folder / "tenth.csv", layout, hours / 10)
        pandas = 10 * cost(PANDAS, tenth, folder / "pandas.csv")[0]
        whole = write_table(folder / "long.csv", layout, hours)
        (seconds, peak_mb), size_mb = denoise_cost(whole), whole.stat().st_size / 1e6
        print(
            f"{layout}, {size_mb:.0f} MB: denoise {seconds:.1f} s and {peak_mb:.0f} MB "
            f"(bound: {3 * size_mb + 300:.0f} MB); pandas, ten times a tenth, {pandas:.1f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="The long table's length.")
    hours = parser.parse_args().hours
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, which would count as processor time
    with tempfile.TemporaryDirectory() as folder:
        cold_start(Path(folder))
        long_tables(Path(folder), hours)


if __name__ == "__main__":
    main()
