"""The ECG presets on a database, rates and noises that the stress protocol leaves out, and the docs' plot.

python benchmarks/ecg_elsewhere.py --data FOLDER [--plot docs/images/ecg.png]
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from arguments import workspace_parser
from pages import markdown_table, rewrite

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.plotting import plot_before_after
from denoisezoo.recipes.protocols.ecg_scores import baselines
from denoisezoo.recipes.protocols.ecg_stress import Array, StressSet, noise_cuts, records, stress_set
from denoisezoo.recipes.recipe import Workspace


def ecg_id(space: Workspace) -> StressSet:
    """Another device: the filtered lead of every test record, with the protocol's reference and noise."""
    leads = np.stack(
        [r["signal"][:, 1] for r in records(dz.datasets.EcgId, "test", space)], axis=1, dtype=float
    )
    reference = zero_phase_butterworth(leads, 500, low_hz=0.5)
    return StressSet(500, leads, reference, noise_cuts("test", space, 500, *leads.shape), [])


def at_rate(data: StressSet, rate: float) -> StressSet:
    def convert(cuts: Array) -> Array:
        return np.stack([soxr.resample(cut, data.sample_rate, rate) for cut in cuts.T], axis=1)

    noises = {kind: convert(noise) for kind, noise in data.noises.items()}
    return StressSet(rate, convert(data.recorded), convert(data.reference), noises, [])


def conditions(qt: StressSet, space: Workspace) -> dict[str, StressSet]:
    rng, time_s = np.random.default_rng(0), np.arange(len(qt.reference))[:, None] / qt.sample_rate
    cuts = qt.reference.shape[1]
    mains_hz = rng.choice([50, 60], cuts) + rng.uniform(-0.2, 0.2, cuts)
    return {
        "ECG-ID, 500 Hz": ecg_id(space),
        **{f"QT at {rate:g} Hz": at_rate(qt, rate) for rate in (100, 130, 511.4)},
        "QT, white noise": replace(qt, noises={"white": rng.normal(size=qt.reference.shape)}),
        "QT, hum": replace(qt, noises={"hum": np.sqrt(2) * np.sin(2 * np.pi * mains_hz * time_s)}),
    }


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    space = Workspace(arguments.data, arguments.work)
    qt = stress_set("qt", "test", space)
    if arguments.plot:
        # sel233's first lead has ventricular beats among its normal ones.
        names = [record["record"] for record in records(dz.datasets.QtDatabase, "test", space)]
        noisy = qt.noisy("mix", 0)[:, names.index(b"sel233") * 12]
        clean, shown = dz.denoise(noisy, "ecg", qt.sample_rate), slice(2500, 5000)
        title = "QT record sel233 with real wander, electrode motion and muscle noise at 0 dB"
        plot_before_after(arguments.plot, noisy[shown], clean[shown], qt.sample_rate, unit="mV", title=title)
    own = {name: partial(_denoise, name) for name in ("ecg", "ecg_live")}
    methods = own | baselines()
    rows = (
        [label, *(f"{np.mean([*data.snr_by_noise(method).values()]):.1f}" for method in methods.values())]
        for label, data in conditions(qt, space).items()
    )
    header = ["", *(f"`{name}`" if name in own else name for name in methods)]
    rewrite("ecg.md", "elsewhere", markdown_table(header, rows, 1))


def _denoise(preset: str, cuts: Array, sample_rate: float) -> Array:
    return dz.denoise(cuts, preset, sample_rate)


if __name__ == "__main__":
    main()
