"""The gyroscope presets on sensors, rates and motions that "Shaken" leaves out.

It rewrites their table in docs/gyro.md.

python benchmarks/gyro_elsewhere.py --data FOLDER [--plot docs/images/gyro.png]
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from arguments import workspace_parser
from pages import markdown_table, rewrite

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets import broad, euroc, tum_vi
from denoisezoo.datasets.simulators.gyro import Array, add_gyro_errors, simulate_gyro
from denoisezoo.plotting import plot_before_after
from denoisezoo.recipes.protocols.gyro_shaken import CUTOFFS_HZ, TEST_SEED, motion
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.scoring import snr_db

RATE, SEEDS = tum_vi.SAMPLE_RATE, range(TEST_SEED, TEST_SEED + 4)
PRESETS = ("gyro", "gyro_live")
ERRORS = {"white": 0, "white and tones": 0.2}  # each tone's amplitude
LONGEST = 120_000  # samples of a resampled room
Case = tuple[Array, Array, float]  # noisy, clean, rate


def flights(space: Workspace, split: str) -> list[Case]:
    """A hexacopter's real vibration. The presets keep a bias, so it is added to the truth."""
    pairs = [(example["gyro"], example["angular_rate"]) for example in space.examples(euroc.Euroc, split)]
    return [(gyro - (gyro - truth).mean(axis=0), truth, euroc.SAMPLE_RATE) for gyro, truth in pairs]


def conditions(room: Array, space: Workspace) -> Iterator[tuple[str, list[Case]]]:
    yield "EuRoC, all 11 flights", flights(space, "all")
    yield "EuRoC, the five test flights", flights(space, "+".join(euroc.TEST))
    rate = broad.SAMPLE_RATE
    trials = [trial["gyro"][trial["moving"]].astype(float) for trial in space.examples(broad.Broad, "test")]
    for label, size in ERRORS.items():
        noisy = [
            add_gyro_errors(trial, rate, TEST_SEED + n, vibration=size) for n, trial in enumerate(trials)
        ]
        yield f"BROAD's test trials, {label}", [(*pair, rate) for pair in zip(noisy, trials, strict=True)]
    yield "room 4 as recorded", [(room, room, RATE)]
    for rate in (25, 50, 64, 100, 416, 1000, 8000):
        clean = soxr.resample(room, RATE, rate)[rate:-rate][:LONGEST]
        for label, size in ERRORS.items():
            cases: list[Case] = [
                (add_gyro_errors(clean, rate, s, vibration=size), clean, rate) for s in SEEDS
            ]
            yield f"room 4 at {rate:,} Hz, {label}", cases
    yield "room 4 in counts of 0.05 rad/s", [(np.round(room / 0.05) * 0.05, room, RATE)]
    names = ("smooth+impacts", "steps", "turns", "periodic", "strides")
    for name, rate in [*((name, RATE) for name in names), ("strides", 1000)]:
        made = [simulate_gyro(30, rate, seed, name) for seed in SEEDS]
        yield f"simulated {name} at {rate:,} Hz", [(one.noisy, one.clean, rate) for one in made]


def low_pass(hz: float, noisy: Array, rate: float) -> Array:
    return zero_phase_butterworth(noisy, rate, high_hz=hz) if hz < rate / 2 else noisy


def elsewhere_row(label: str, cases: list[Case]) -> list[str]:
    def snrs(noisy: Array, clean: Array, rate: float) -> list[float]:
        results = [*(dz.denoise(noisy, preset, rate) for preset in PRESETS), noisy]
        results += [low_pass(hz, noisy, rate) for hz in [*CUTOFFS_HZ[::2], 50, 70]]
        return [snr_db(clean, result) for result in results]

    means = np.mean([snrs(*case) for case in cases], axis=0)
    return [label, *(f"{mean:.1f}" if mean < 150 else "exact" for mean in [*means[:3], means[3:].max()])]


def plot(room: Array, path: Path) -> None:
    clean = room[:, 0].copy()
    clean[9300:9305] += 2 * np.sin(np.pi * np.arange(1, 6) / 6)
    noisy, shown = add_gyro_errors(clean, RATE, TEST_SEED), slice(9000, 9800)
    title = "TUM-VI room 4 with simulated noise, vibration, and a knock at 1.5 s"
    plot_before_after(
        path, noisy[shown], dz.denoise(noisy, "gyro", RATE)[shown], RATE, unit="rad/s", title=title
    )


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    space = Workspace(arguments.data, arguments.work)
    room = motion(tum_vi.TEST, space)[0].astype(np.float64)
    if arguments.plot:
        plot(room, arguments.plot)
    header = ["condition", "`gyro`", "`gyro_live`", "input", "low-pass with hindsight"]
    rows = (elsewhere_row(*condition) for condition in conditions(room, space))
    rewrite("gyro.md", "elsewhere", markdown_table(header, rows, 1))


if __name__ == "__main__":
    main()
