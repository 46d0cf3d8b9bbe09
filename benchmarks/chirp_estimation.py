"""The tables of docs/chirp_estimation.md: `estimate_chirp` beside QML and the Cramér-Rao bound.

python benchmarks/chirp_estimation.py [accuracy] [coverage] [noise] [length] [--trials N]
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray
from pages import print_row
from scipy import signal as filters

import denoisezoo as dz
from denoisezoo.classical.polynomial_phase import cramer_rao_error
from denoisezoo.classical.qml import quasi_maximum_likelihood
from denoisezoo.datasets.simulators.polynomial_phase import (
    RATE_HZ,
    SAMPLES,
    TIME_S,
    PolynomialPhaseSignals,
    simulate_polynomial_phase,
)
from denoisezoo.scoring import snr_db

SEED = 810_000  # used for nothing else
ORDERS, SNRS_DB = (2, 3, 4, 5), (-6, -4, -2, 0, 8)
QML_FRACTION = 0.3  # of the trials, as QML is far from the bound and needs fewer to show it
MIDDLE_HZ = 60  # of the protocol's band


def _through(sections: NDArray[Any]) -> Callable[[NDArray[Any]], NDArray[Any]]:
    return partial(filters.sosfilt, sections)


def _pink(white: NDArray[Any]) -> NDArray[Any]:
    shaped = np.fft.ifft(np.fft.fft(white) / np.sqrt(np.abs(np.fft.fftfreq(len(white))) + 1 / len(white)))
    return shaped if np.iscomplexobj(white) else shaped.real


COLOURS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "white": np.asarray,
    "one pole at 0.5": _through(np.array([[1, 0, 0, 1, -0.5, 0]])),
    "pink": _pink,
    "0.1 to 0.25 of the rate": _through(filters.butter(4, [0.2, 0.5], "band", output="sos")),
}
# Each with its length, and its fraction of the trials.
NOISES = [("white", 16, 0.4), ("white", 128, 1.0), ("white", 2048, 0.1)]
NOISES += [(colour, 128, 0.2) for colour in COLOURS if colour != "white"]


class Cell(NamedTuple):
    signals: PolynomialPhaseSignals
    fits: list[dz.ChirpFit]
    baseline: list[NDArray[Any]]
    times_s: tuple[float, float]  # for a signal: the estimator's and QML's


@cache
def cell(order: int, level_db: int, trials: int) -> Cell:
    """The two methods take turns, so that both meet the same load. Only QML is told the order."""
    signals = simulate_polynomial_phase(trials, order, level_db, seed=[SEED, order, level_db + 100])
    fits, baseline, own_s, baseline_s = [], [], 0.0, 0.0
    for index, noisy in enumerate(signals.noisy):
        start = time.process_time()
        fits.append(dz.estimate_chirp(noisy, RATE_HZ, near_hz=MIDDLE_HZ))
        own_s += (middle := time.process_time()) - start
        if index < QML_FRACTION * trials:
            baseline.append(quasi_maximum_likelihood(noisy, order))
            baseline_s += time.process_time() - middle
    return Cell(signals, fits, baseline, (own_s / trials, baseline_s / len(baseline)))


def accuracy(trials: int) -> None:
    print("dB short of the bound (QML's)")
    print_row(["order", *(f"{level} dB" for level in SNRS_DB)])
    for order in ORDERS:
        row = []
        for level in SNRS_DB:
            signals, fits, baseline, _ = cell(order, level, trials)
            bound = level - 10 * np.log10(cramer_rao_error(SAMPLES, order).mean())
            own = snr_db(signals.clean, np.array([fit.signal for fit in fits]))
            other = snr_db(signals.clean[: len(baseline)], np.array(baseline))
            row.append(f"{bound - own:.2f} ({bound - other:.1f})")
        print_row([order, *row])
    columns = [[(order, cell(order, level, trials)) for order in ORDERS] for level in SNRS_DB]
    measures: dict[str, Callable[[int, Cell], Any]] = {
        "found (%)": lambda order, c: 100 * np.mean([fit.found for fit in c.fits]),
        "right order (%)": lambda order, c: 100 * np.mean([fit.order == order for fit in c.fits]),
        "time (ms)": lambda order, c: 1000 * c.times_s[0],
        "QML's time (ms)": lambda order, c: 1000 * c.times_s[1],
    }
    for name, measure in measures.items():
        print_row([name, *(f"{np.mean([measure(*item) for item in column]):.1f}" for column in columns)])
    ratios = [max(c.times_s[0] / c.times_s[1] for _, c in column) for column in columns]
    print_row(["time over QML's, worst order", *(f"{ratio:.2f}" for ratio in ratios)])


def _misses(fit: dz.ChirpFit, truth: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """In standard errors. Coefficients of another order describe another polynomial, and are left out."""
    misses = {
        "amplitude": np.array([fit.amplitude - 1]) / fit.amplitude_error,
        "frequency": (fit.frequency - polyval(TIME_S, polyder(truth)) / (2 * np.pi)) / fit.frequency_error,
    }
    if len(truth) == len(fit.coefficients):
        differences = fit.coefficients - truth
        differences[0] = np.angle(np.exp(1j * differences[0]))
        misses["coefficients"] = differences / fit.coefficient_errors
    return misses


def coverage(trials: int) -> None:
    print("% within 1 and 1.96 standard errors, which claim 68.3 and 95")
    print_row(["", *(f"{level} dB" for level in SNRS_DB[1:])])
    columns = [
        [
            _misses(fit, truth)
            for c in (cell(order, level, trials) for order in ORDERS)
            for fit, truth in zip(c.fits, c.signals.coefficients, strict=True)
        ]
        for level in SNRS_DB[1:]
    ]
    for name in ("coefficients", "frequency", "amplitude"):
        pooled = [np.abs(np.concatenate([m[name] for m in column if name in m])) for column in columns]
        print_row([name, *(f"{100 * np.mean(z < 1):.1f}, {100 * np.mean(z < 1.96):.1f}" for z in pooled)])


def noise(trials: int) -> None:
    print("Chirps found in noise alone")
    print_row(["noise", "samples", "complex", "real"])
    rng = np.random.default_rng([SEED, 0])
    for colour, samples, fraction in NOISES:
        row, count = [], max(round(fraction * trials), 1)
        for parts in ([1, 1j], [1]):
            # The filters settle before the record starts.
            records = (
                COLOURS[colour](rng.normal(size=(4 * samples, len(parts))) @ parts) for _ in range(count)
            )
            row.append(f"{sum(dz.estimate_chirp(x[-samples:], 1).found for x in records)} of {count:,}")
        print_row([colour, f"{samples:,}", *row])


def length(trials: int) -> None:
    print("One complex chirp of order 3, from 0.1 of the rate through 0.4 to 0.2")
    print_row(["samples", "SNR (dB)", "order found", "output SNR (dB)", "time (s)", "peak memory (MB)"])
    rng = np.random.default_rng([SEED, 1])
    for samples, level in ((10**3, -10), (10**4, -15), (10**5, -20), (10**6, -20), (10**7, -25)):
        clean = np.exp(2j * np.pi * samples * polyval(np.arange(samples) / samples, [0, 0.1, 0.55, -1 / 3]))
        noisy = clean + rng.normal(0, 10 ** (-level / 20) / np.sqrt(2), 2 * samples).view(complex)
        tracemalloc.start()
        start = time.process_time()
        fit = dz.estimate_chirp(noisy, 1)
        time_s, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        order = fit.order if fit.found else "none"
        print_row(
            [
                f"{samples:,}",
                level,
                order,
                f"{snr_db(clean, fit.signal):.1f}",
                f"{time_s:.2f}",
                f"{peak / 1e6:.0f}",
            ]
        )


def main() -> None:
    tables = {table.__name__: table for table in (accuracy, coverage, noise, length)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="all of them, unless some are named")
    parser.add_argument("--trials", type=int, default=1000, help="in a cell")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"There is no table {unknown.pop()!r}. Choose from {', '.join(tables)}.")
    for name in arguments.tables or tables:
        tables[name](arguments.trials)
        print()


if __name__ == "__main__":
    main()
