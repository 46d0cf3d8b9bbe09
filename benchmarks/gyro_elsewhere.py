"""The gyroscope presets on a sensor, rates and motions that "Shaken" leaves out, and the docs' plot.

python benchmarks/gyro_elsewhere.py --data FOLDER [--plot docs/images/gyro.png]
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from arguments import workspace_parser

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.cli.printing import print_scores
from denoisezoo.datasets import euroc, tum_vi
from denoisezoo.datasets.simulators.gyro import Array, add_gyro_errors, simulate_gyro
from denoisezoo.export.lite_graph import LiteGraph
from denoisezoo.plotting import plot_before_after
from denoisezoo.recipes.protocols.gyro_shaken import CUTOFFS_HZ, TEST_SEED, motion, snr_table
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.scoring import snr_db

RATE, DRAWS = tum_vi.SAMPLE_RATE, 4
Case = tuple[Array, Array, float]  # noisy, clean, rate
Method = Callable[[Array, float], Array]


def flights(space: Workspace) -> list[Case]:
    """A hexacopter's real vibration. The presets keep a bias, so it is added to the truth."""
    examples = space.examples(euroc.Euroc, "all")
    pairs = [(example["gyro"], example["angular_rate"]) for example in examples]
    return [(gyro - (gyro - truth).mean(axis=0), truth, euroc.SAMPLE_RATE) for gyro, truth in pairs]


def conditions(room: Array, space: Workspace) -> dict[str, list[Case]]:
    seeds = range(TEST_SEED, TEST_SEED + DRAWS)
    cases: dict[str, list[Case]] = {"EuRoC": flights(space), "room 4 as recorded": [(room, room, RATE)]}
    for rate in (50, 100, 416, 1000):
        clean = soxr.resample(room, RATE, rate)[rate:-rate]
        for label, size in {"white": 0, "white and tones": 0.2}.items():
            cases[f"room 4 at {rate} Hz, {label}"] = [
                (add_gyro_errors(clean, rate, seed, vibration=size), clean, rate) for seed in seeds
            ]
    cases["room 4 in counts of 0.05 rad/s"] = [(np.round(room / 0.05) * 0.05, room, RATE)]
    for name in ("smooth+impacts", "steps", "turns", "periodic"):
        made = [simulate_gyro(30, RATE, seed, name) for seed in seeds]
        cases[f"simulated {name}"] = [(one.noisy, one.clean, RATE) for one in made]
    return cases


def _denoise(preset: str, noisy: Array, rate: float) -> Array:
    return dz.denoise(noisy, preset, rate)


def low_pass(hz: float, noisy: Array, rate: float) -> Array:
    return zero_phase_butterworth(noisy, rate, high_hz=hz) if hz < rate / 2 else noisy


def int8_stream() -> Callable[[Array], Array]:
    with tempfile.TemporaryDirectory() as folder:
        graph = LiteGraph(dz.export.tflite("gyro_live", Path(folder, "a.tflite"), "int8").path.read_bytes())
    card = dz.presets()["gyro_live"]
    assert card.frame and card.lookahead is not None
    run = partial(run_whole, graph, card.frame, card.lookahead, chunk=card.frame)
    return lambda noisy: np.hstack([run(axis[:, None].astype(np.float32)) for axis in noisy.T])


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
    sets = conditions(room, space)

    def row(*methods: Method) -> dict[str, float]:
        """For each condition, the mean SNR of the method that does best on it."""
        return {
            label: max(
                np.mean([snr_db(clean, method(noisy, rate)) for noisy, clean, rate in cases])
                for method in methods
            )
            for label, cases in sets.items()
        }

    scores = {name: row(partial(_denoise, name)) for name in ("gyro", "gyro_live")}
    scores["input"] = row(lambda noisy, rate: noisy)
    scores["low-pass with hindsight"] = row(*(partial(low_pass, hz) for hz in [*CUTOFFS_HZ[::2], 50, 70]))
    print_scores(scores)
    streams = [lambda noisy: dz.denoise(noisy, "gyro_live", RATE), int8_stream()]
    in_float, in_int8 = snr_table(room, streams, TEST_SEED, draws=1).mean(axis=(0, 1))
    print(f"gyro_live on the first draw of Shaken: {in_float:.2f} dB in float32, {in_int8:.2f} dB in int8")


if __name__ == "__main__":
    main()
