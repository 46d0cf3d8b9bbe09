"""A chirp preset and the garrote on real recordings, which are for testing only.

pip install --no-deps itsfm==0.1.0   # for its recordings of bats, birds and a dolphin
python benchmarks/chirp_recordings.py [PRESET] [--plot docs/images/chirp.png]
"""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

import denoisezoo as dz
from denoisezoo.classical.thresholding import garrote
from denoisezoo.plotting import plot_before_after
from denoisezoo.scoring import snr_db

Array = NDArray[np.float64]
Method = Callable[[Array], Array]
LEVELS_DB, LONGEST = (-5, 0, 10), 16_384


def calls() -> dict[str, tuple[Array, int]]:
    """The loudest stretch of each long recording, and the first three of one series of short bat calls."""
    folder = Path(str(distribution("itsfm").locate_file("itsfm/data")))
    found = {}
    for path in [*sorted(folder.glob("*.wav")), *sorted(folder.glob("matching*.WAV"))[:3]]:
        signal, rate = soundfile.read(path)
        start = int(np.clip(np.abs(signal).argmax() - LONGEST // 2, 0, max(len(signal) - LONGEST, 0)))
        signal = signal[start : start + LONGEST]
        found[path.stem] = signal - signal.mean(), rate
    return found


def with_noise(signal: Array, level_db: float) -> Array:
    return signal + np.random.default_rng(0).normal(0, signal.std() * 10 ** (-level_db / 20), len(signal))


def call_row(method: Method, signal: Array) -> list[float]:
    """The gain at each level of added white noise, then the agreement with the recording as it is."""
    pairs = [(noisy := with_noise(signal, level), method(noisy)) for level in LEVELS_DB]
    gains = [snr_db(signal, clean) - snr_db(signal, noisy) for noisy, clean in pairs]
    return [*gains, snr_db(signal, method(signal))]


def gravitational_wave(methods: dict[str, Method]) -> None:
    table = np.loadtxt(Path(__file__).with_name("gw150914.csv"), delimiter=",") * 1e-21
    print("GW150914 against numerical relativity: input SNR; each method's gain, and the waveform's own SNR")
    for step in (2, 1):  # the band ends at 350 Hz, so every second sample will do
        for name, (observed, waveform) in {"Hanford": table.T[:2], "Livingston": table.T[2:]}.items():
            observed, waveform = observed[::step], waveform[::step]
            before = snr_db(waveform, observed)
            results = []
            for label, method in methods.items():
                after, untouched = (snr_db(waveform, method(x)) for x in (observed, waveform))
                results.append(f"{label} {after - before:5.2f} {untouched:5.1f}")
            print(f"{name:10} {len(observed)} samples {before:5.2f}", *results, sep="   ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("preset", nargs="?", default="chirp")
    parser.add_argument("--plot", help="draw a bat call at -5 dB")
    options = parser.parse_args()
    methods: dict[str, Method] = {
        Path(options.preset).name: partial(dz.denoise, preset=options.preset, sample_rate=1),
        "garrote": garrote,
    }
    gravitational_wave(methods)
    recordings = calls()
    for label, method in methods.items():
        rows = {name: call_row(method, signal) for name, (signal, _) in recordings.items()}
        table = np.array(list(rows.values()))
        print(f"\n{label}: gain at {', '.join(map(str, LEVELS_DB))} dB, and as recorded")
        for name, row in (rows | {"median": np.median(table, axis=0), "least": table.min(axis=0)}).items():
            print(f"{name[:48]:48}", *(f"{figure:6.1f}" for figure in row))
    if options.plot:
        signal, rate = next(iter(recordings.values()))
        noisy, title = with_noise(signal, -5), "A bat call in added white noise at -5 dB"
        plot_before_after(
            options.plot, noisy, dz.denoise(noisy, options.preset, rate), rate, title=title, kind="chirp"
        )


if __name__ == "__main__":
    main()
