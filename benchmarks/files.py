"""Times `denoisezoo denoise` against importing TensorFlow and against pandas.

    python benchmarks/files.py [--hours 24]

Times are the processor seconds of whole processes, so other work on the machine barely moves them.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import denoisezoo as dz

RATE = 250
DENOISE = "from denoisezoo.cli.main import main; main()"
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"
MODEL = f"import sys, numpy, denoisezoo; denoisezoo.denoise(numpy.load(sys.argv[1]), 'ecg', {RATE})"
# The header, and a row from the time in seconds and the sample in mV.
LAYOUTS = {"time and mV": ("time,ecg", "{0:.3f},{1:.3f}\n"), "counts alone": ("ecg", "{2:.0f}\n")}


def seconds(code: str, *arguments: object, repeats: int = 1) -> float:
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(repeats))


def denoise_seconds(path: Path, repeats: int = 1) -> float:
    options = "-o", path.with_stem("clean"), "--overwrite", "--rate", RATE
    return seconds(DENOISE, "denoise", path, *options, repeats=repeats)


def signal(duration_s: float) -> np.ndarray:
    time_s = np.arange(round(duration_s * RATE)) / RATE
    return np.sin(np.pi * time_s) ** 60 + np.random.default_rng(0).normal(0, 0.1, len(time_s))


def write_table(path: Path, layout: str, samples: np.ndarray) -> Path:
    header, row = LAYOUTS[layout]
    with path.open("w") as file:
        file.write(header + "\n")
        for start in range(0, len(samples), 1 << 16):
            part = samples[start : start + (1 << 16)]
            columns = (start + np.arange(len(part))) / RATE, part, 512 + 200 * part
            file.write("".join(map(row.format, *(column.tolist() for column in columns))))
    return path


def cold_start(folder: Path) -> None:
    tensorflow = seconds("import tensorflow", repeats=2)
    print(f"import tensorflow: {tensorflow:.2f} s")
    for suffix in (".csv", ".npy", ".edf", ".wav", ".sigmf-meta", ".hea"):
        dz.write(path := folder / f"short{suffix}", signal(30), sample_rate=RATE)
        cold = denoise_seconds(path, repeats=3)
        print(f"30 s as {suffix}: {cold:.2f} s, {cold / tensorflow:.2f} of that")


def long_tables(folder: Path, hours: float) -> None:
    samples = signal(3600 * hours)
    np.save(folder / "long.npy", samples)
    model = seconds(MODEL, folder / "long.npy")
    print(f"the model on {hours:g} h at {RATE} Hz: {model:.1f} s")
    for layout in LAYOUTS:
        tenth = denoise_seconds(write_table(folder / "tenth.csv", layout, samples[: len(samples) // 10]))
        whole = denoise_seconds(write_table(folder / "long.csv", layout, samples))
        pandas = seconds(PANDAS, folder / "long.csv", folder / "pandas.csv")
        print(
            f"{layout}: denoise {whole:.1f} s; pandas {pandas:.1f} s; without the model, "
            f"{(whole - model) / pandas:.2f} times pandas; {whole / tenth:.1f} times a tenth of the file"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="The long table's length.")
    hours = parser.parse_args().hours
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, which would count as processor time
    with tempfile.TemporaryDirectory() as folder:
        cold_start(Path(folder))
        long_tables(Path(folder), hours)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
