"""`find_chirps` and `estimate_chirp` on real calls, which are for testing only.

pip install --no-deps itsfm==0.1.0   # for its recordings of bats, birds and a dolphin
python benchmarks/chirp_calls.py [BAT.wav]   # with BatDetect2's marks beside it, in BAT.json
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from chirp_recordings import calls, with_noise
from pages import print_row

import denoisezoo as dz

TOLERANCE_S = 0.002


def found_calls(fits: list[dz.ChirpFit], marks: list[dict[str, Any]], rate: float) -> list[bool]:
    """Tells for each marked call whether a pulse starts with it, and is loudest within its band."""
    pulses = [(fit.start / rate, fit.frequency[fit.envelope.argmax()]) for fit in fits]
    return [
        any(
            abs(start_s - mark["start_time"]) < TOLERANCE_S and mark["low_freq"] < hertz < mark["high_freq"]
            for start_s, hertz in pulses
        )
        for mark in marks
    ]


def marked_recording(path: Path) -> None:
    signal, rate = soundfile.read(path)
    marks = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["annotation"]
    dz.denoise(signal[:100], "chirp", rate)
    started = time.process_time()
    fits = dz.find_chirps(signal, rate)
    middle = time.process_time()
    dz.denoise(signal, "chirp", rate, threads=1)
    ratio = (middle - started) / (time.process_time() - middle)
    print(f"{sum(found_calls(fits, marks, rate))} of {len(marks)} calls, among {len(fits)} pulses")
    print(f"{middle - started:.1f} s, which is {ratio:.2f} times the chirp preset's time")
    cuts = [signal[round(mark["start_time"] * rate) : round(mark["end_time"] * rate)] for mark in marks]
    print(f"estimate_chirp finds {sum(dz.estimate_chirp(cut, rate).found for cut in cuts)}, cut to length\n")


def other_species() -> None:
    print_row(["recording", "pulses", "energy explained (%)", "found as recorded", "found at 0 dB"])
    for name, (signal, rate) in calls().items():
        fits, left = dz.find_chirps(signal, rate), signal.copy()
        for fit in fits:
            left[fit.start : fit.stop] -= fit.signal - fit.offset
        verdicts = (dz.estimate_chirp(x, rate).found for x in (signal, with_noise(signal, 0)))
        print_row([name[:40], len(fits), f"{100 * (1 - np.var(left) / np.var(signal)):.0f}", *verdicts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recording", nargs="?", type=Path)
    if path := parser.parse_args().recording:
        marked_recording(path)
    other_species()


if __name__ == "__main__":
    main()
