"""A chirp preset and the garrote on five signals of mcsm-benchs (Miramont et al.), for testing only.

pip install --no-deps mcsm-benchs==0.1.3 tqdm   # GPL, and it pins an old pytest, so no extra holds it
python benchmarks/chirp_mcsm.py [PRESET] [--update-card]
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from card_tables.chirp import BEST_PUBLISHED, MCSM_LEVELS_DB, mcsm_measure
from mcsm_benchs.Benchmark import Benchmark
from mcsm_benchs.SignalBank import SignalBank
from numpy.typing import NDArray

import denoisezoo as dz
from denoisezoo.catalogue import Preset, find_preset
from denoisezoo.classical.thresholding import garrote
from denoisezoo.export.preset_folder import record_scores

Array = NDArray[np.float64]
SAMPLES, REPETITIONS = 1024, 30


def output_db(method: Callable[[Array], Array]) -> Array:
    """(signals, levels), with the benchmark's own mixing and scoring, and the noise of its own seed."""
    bank, noise = SignalBank(N=SAMPLES), np.random.RandomState(0).randn(REPETITIONS, SAMPLES)
    scored = {"tmin": bank.tmin, "tmax": bank.tmax}

    def cell(clean: Array, level_db: float) -> float:
        estimates = np.array(
            [method(noisy) for noisy in Benchmark.sigmerge(clean, noise, level_db, **scored)]
        )
        return Benchmark.snr_comparison(clean, estimates, **scored).mean()

    signals = [np.asarray(bank.signalDict[name]) for name in BEST_PUBLISHED]
    return np.array([[cell(clean, level) for level in MCSM_LEVELS_DB] for clean in signals])


def add_to_card(preset: Preset, tables: dict[str, Array]) -> None:
    scores = dict(preset.card.scores)
    for method, table in tables.items():
        rows = {"": table.mean(axis=0)}
        if method == preset.card.name:
            rows |= dict(zip(BEST_PUBLISHED, table, strict=True))
        row = {
            mcsm_measure(level, signal): round(float(figure), 4)
            for signal, figures in rows.items()
            for level, figure in zip(MCSM_LEVELS_DB, figures, strict=True)
        }
        if method in scores:
            scores[method] = scores[method] | row
    record_scores(preset, scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("preset", nargs="?", default="chirp")
    parser.add_argument("--update-card", action="store_true", help="add the figures to the card's scores")
    options = parser.parse_args()
    preset = find_preset(options.preset)
    measured = {
        preset.card.name: output_db(partial(dz.denoise, preset=preset.folder, sample_rate=1)),
        "STFT garrote": output_db(garrote),
        "STFT garrote, threshold 1": output_db(partial(garrote, threshold=1)),
    }
    published = np.array(list(BEST_PUBLISHED.values()))
    for method, table in (measured | {"best published": published}).items():
        print(f"\n{method:22}", *(f"{level:4} dB" for level in MCSM_LEVELS_DB))
        for name, row in zip([*BEST_PUBLISHED, "mean"], [*table, table.mean(axis=0)], strict=True):
            print(f"{name:22}", *(f"{figure:7.2f}" for figure in row))
        print(f"over the best published at -5, 0 and 10 dB: {(table - published)[:, :3].mean():+.2f} dB")
    if options.update_card:
        add_to_card(preset, measured)


if __name__ == "__main__":
    main()
