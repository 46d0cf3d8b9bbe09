"""The tables of pulses in docs/chirp_estimation.md and docs/finding_chirps.md, on simulated signals.

python benchmarks/chirp_pulses.py [envelopes] [radar] [misfit] [noise] [--trials N] [--seed N]
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from pages import print_row

import denoisezoo as dz

Array = NDArray[Any]
SEED = 820_000  # used for nothing else
RADAR = 4096  # samples in the pulse
KINDS = {"complex": True, "real": False}
ENVELOPES: dict[str, Callable[[Array], Array]] = {
    "Hann": lambda time: np.sin(np.pi * time) ** 2,
    "Gaussian": lambda time: np.exp(-18 * (time - 0.5) ** 2),
}
# Frequencies in cycles per sample, over a time from 0 to 1.
SHAPES: dict[str, Callable[[Array], Array]] = {
    "tone": lambda time: 0.2 + 0 * time,
    "linear": lambda time: 0.4 - 0.3 * time,
    "hyperbolic": lambda time: 1 / (3 + 12 * time),
    "trill": lambda time: 0.2 + 0.03 * np.sin(25 * time),
    "tone with swept ends": lambda time: 0.25 - 0.5 * np.maximum(np.abs(time - 0.5) - 0.42, 0),
}


def white(rng: np.random.Generator, samples: int, is_complex: bool) -> Array:
    return rng.normal(0, 0.5**0.5, 2 * samples).view(complex) if is_complex else rng.normal(size=samples)


def pink(rng: np.random.Generator, samples: int) -> Array:
    spectrum = np.fft.rfft(white(rng, samples, False))
    return np.fft.irfft(spectrum / np.sqrt(4 * np.fft.rfftfreq(samples) + 4 / samples), samples)


def carrier(phase: Array, is_complex: bool) -> Array:
    """Returns a wave of unit power."""
    return np.exp(1j * phase) if is_complex else 2**0.5 * np.cos(phase)


def sweep(rng: np.random.Generator, cycles: Array, is_complex: bool) -> Array:
    return carrier(
        2 * np.pi * (rng.random() + np.cumsum(cycles) - np.unwrap(cycles, period=1) / 2), is_complex
    )


def percent(values: Any) -> str:
    return f"{100 * np.mean(values):.0f}"


def envelopes(rng: np.random.Generator, trials: int) -> None:
    print("1,024 samples at 0 dB at the peak, of orders 2 to 4 in turn; % of trials")
    print_row(["envelope", "signal", "right order", "coefficients covered", "frequency covered", "fits_well"])
    time = np.arange(1024) / 1024
    for name, envelope in ENVELOPES.items():
        for kind, is_complex in KINDS.items():
            rows = []
            for trial in range(trials):
                order = 2 + trial % 3
                track: Array = np.zeros(1)
                # The track stays in the band, and its highest term is not lost in the noise.
                while (
                    abs(track[-1]) < 0.02 * 4 ** (order - 2)
                    or np.abs(polynomial.polyval(time, track) - 0.25).max() > 0.23
                ):
                    track = polynomial.polyfit(
                        np.linspace(0, 1, order), rng.uniform(0.05, 0.45, order), order - 1
                    )
                truth = 2 * np.pi * 1024 * polynomial.polyint(track, k=rng.random())
                clean = envelope(time) * carrier(polynomial.polyval(time, truth), is_complex)
                fit = dz.estimate_chirp(clean + white(rng, 1024, is_complex), 1024)
                is_right = fit.found and fit.order == order
                covered = is_right and np.mean(
                    np.abs(fit.coefficients - truth)[1:] < 1.96 * fit.coefficient_errors[1:]
                )
                misses = np.abs(fit.frequency - 1024 * polynomial.polyval(time, track)) / fit.frequency_error
                rows.append([is_right, covered, np.mean(misses[fit.start : fit.stop] < 1.96), fit.fits_well])
            print_row([name, kind, *map(percent, np.array(rows).T)])


def best_possible_ends(level_db: float, is_complex: bool, trials: int = 2000) -> float:
    """Returns how often both ends can be within 5% at best, by a judge who knows all else about the pulse.

    Each sample's log likelihood ratio is then Gaussian, and the best guess at an end is the middle of the
    interval of ±5% that holds the most of its likelihood.
    """
    rng, reach, half = np.random.default_rng(0), round(0.05 * RADAR), RADAR // 2
    drift = 10 ** (level_db / 10) / (1 if is_complex else 2)
    ratios = rng.normal(np.repeat([drift, -drift], half), (2 * drift) ** 0.5, (trials, RADAR)).cumsum(axis=1)
    below = np.exp(ratios - ratios.max(axis=1, keepdims=True)).cumsum(axis=1)
    guesses = reach + (below[:, 2 * reach :] - below[:, : -2 * reach]).argmax(axis=1)
    return float(np.mean(np.abs(guesses - half) <= reach) ** 2)


def radar(rng: np.random.Generator, trials: int) -> None:
    print("A linear pulse of 4,096 samples; % of trials")
    print_row(["samples", "SNR (dB)", "signal", "found", "rate within 0.2%", "ends within 5%", "time (s)"])
    # In the long records, real and complex signals and the two levels take turns.
    cases = [(16_384, [-15], "complex"), (200_000, [-10, 10], "both"), (16_384, [-15], "real")]
    for samples, levels_db, kind in cases:
        rows, started = [], time.process_time()
        for trial in range(trials):
            is_complex, start = KINDS.get(kind, trial % 2 == 0), rng.integers(samples - RADAR)
            level_db = levels_db[trial // 2 % len(levels_db)]
            first, last = rng.permutation([rng.uniform(0.05, 0.2), rng.uniform(0.3, 0.45)])
            rate, signal = (last - first) / RADAR, white(rng, samples, is_complex)
            signal[start : start + RADAR] += 10 ** (level_db / 20) * sweep(
                rng, first + rate * np.arange(RADAR), is_complex
            )
            fit = dz.estimate_chirp(signal, 1)
            is_close = fit.order == 2 and abs(fit.coefficients[2] / np.pi / rate - 1) < 0.002
            worst = max(abs(fit.start - start), abs(fit.stop - start - RADAR))
            rows.append([fit.found, fit.found and is_close, fit.found and worst < 0.05 * RADAR])
        each_s = (time.process_time() - started) / trials
        print_row([f"{samples:,}", levels_db, kind, *map(percent, np.array(rows).T), f"{each_s:.1f}"])
    for kind, is_complex in KINDS.items():
        print(
            f"At -15 dB, both ends can be within 5% in {best_possible_ends(-15, is_complex):.0%} if {kind}."
        )


def misfit(rng: np.random.Generator, trials: int) -> None:
    print("Three tracks that are no polynomial, in turn, on 1,024 samples; %")
    print_row(
        ["SNR (dB)", "found", "fits_well", "frequency covered", "within 5 errors", "covered if fits_well"]
    )
    tracks = [shape(np.arange(1024) / 1024) for shape in list(SHAPES.values())[2:]]
    for level_db in (0, 15, 40):
        rows = []
        for trial in range(trials):
            cycles, is_complex = tracks[trial % 3], trial % 2 == 0
            clean = 10 ** (level_db / 20) * sweep(rng, cycles, is_complex)
            fit = dz.estimate_chirp(clean + white(rng, 1024, is_complex), 1)
            misses = (np.abs(fit.frequency - cycles) / fit.frequency_error)[fit.start : fit.stop]
            rows.append([fit.found, fit.fits_well, np.mean(misses < 1.96), np.mean(misses < 5)])
        table = np.array(rows)
        print_row([level_db, *map(percent, table.T), percent(table[table[:, 1] > 0, 2])])


def noise(rng: np.random.Generator, trials: int) -> None:
    print("Pulses found in noise alone")
    print_row(["noise", "samples", "pulses", "time for a million (s)"])
    samples = 20_000 * trials
    for name in ("white, real", "white, complex", "pink, real"):
        signal = pink(rng, samples) if "pink" in name else white(rng, samples, "complex" in name)
        started = time.process_time()
        count = len(dz.find_chirps(signal, 1))
        print_row([name, f"{samples:,}", count, f"{(time.process_time() - started) / samples * 1e6:.1f}"])


def main() -> None:
    tables = {table.__name__: table for table in (envelopes, radar, misfit, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="all of them, unless some are named")
    parser.add_argument("--trials", type=int, default=100, help="in a cell")
    parser.add_argument("--seed", type=int, default=SEED, help="pass another while changing the estimator")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"There is no table {unknown.pop()!r}. Choose from {', '.join(tables)}.")
    for name in arguments.tables or tables:
        tables[name](np.random.default_rng([arguments.seed, *name.encode()]), arguments.trials)
        print()


if __name__ == "__main__":
    main()
