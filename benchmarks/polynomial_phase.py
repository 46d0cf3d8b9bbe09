"""The tables and figures of docs/polynomial_phase.md. Each command trains what it needs, or resumes it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from arguments import workspace_parser
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pages import DOCS, markdown_table, rewrite
from polynomial_phase_study import STRATEGIES, VARIANTS, Study

import denoisezoo as dz
from denoisezoo.classical.polynomial_phase import cramer_rao_error
from denoisezoo.datasets.simulators.polynomial_phase import (
    RATE_HZ,
    SAMPLES,
    SNRS_DB,
    PolynomialPhaseSignals,
    simulate_polynomial_phase,
    white_noise,
)
from denoisezoo.models.layers.gabor import GaborTransform, as_channels, as_complex
from denoisezoo.models.semantic_denoiser import PAPER_THRESHOLD
from denoisezoo.recipes.polynomial_phase import STEPS
from denoisezoo.recipes.protocols import polynomial_phase as scoring
from denoisezoo.recipes.protocols.polynomial_phase import split_of
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.scoring import snr_db
from denoisezoo.system.atomic import staged

PRESET, LIKELIEST, BOUND = "semantic_pps", "maximum likelihood", "Cramér-Rao bound"
PAPER_TABLE_1 = {
    "IoU": (0.9555, 0.9716, 0.9720, 0.9799, 0.9816, 0.9850, 0.9857, 0.9871, 0.9876, 0.9890),
    "precision": (0.9794, 0.9897, 0.9897, 0.9941, 0.9952, 0.9965, 0.9962, 0.9969, 0.9969, 0.9969),
    "recall": (0.9733, 0.9808, 0.9807, 0.9850, 0.9864, 0.9887, 0.9907, 0.9912, 0.9921, 0.9933),
    "F1": (0.9762, 0.9852, 0.9851, 0.9895, 0.9908, 0.9926, 0.9934, 0.9940, 0.9945, 0.9951),
}
THRESHOLDS = (0.2, 0.5, 0.8, 0.95)
SNRS = np.array(SNRS_DB)
AVERAGED = SNRS >= -6

Table = list[list[str]]  # the header, then the rows
Outcome = tuple[dict[str, Table], Figure | None]


def by_snr(title: str, rows: Mapping[str, Any], digits: int, with_mean: bool = False) -> Table:
    table = [[title, *(f"{snr} dB" for snr in SNRS_DB), *["mean from -6 dB"] * with_mean]]
    for name, row in rows.items():
        figures = [*row, row[AVERAGED].mean()] if with_mean else row
        table.append([name, *(f"{figure:.{digits}f}" for figure in figures)])
    return table


def bound_gain_db(order: int) -> scoring.Figures:
    return np.full(len(SNRS), -10 * np.log10(cramer_rao_error(SAMPLES, order).mean()))


def plot_rmse(axes: Axes, rows: Mapping[str, scoring.Figures]) -> None:
    references = {LIKELIEST: "k.-", BOUND: "k--", "no semantics": "k:"}
    for name, row in rows.items():
        axes.semilogy(SNRS, row, references.get(name, ".-"), label=name, linewidth=1.2)
    axes.set(xlabel="input SNR (dB)", ylabel="RMSE of the Gabor coefficients", xticks=SNRS)
    ticks = (0.05, 0.1, 0.2, 0.5, 1)
    axes.set_yticks(ticks, map(str, ticks))
    axes.tick_params(which="minor", labelleft=False)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def advantage(signals: PolynomialPhaseSignals, estimate: NDArray[Any], baseline: NDArray[Any]) -> str:
    """In mean gain, with a 95% interval from resampling the test signals in pairs."""
    errors = np.mean(np.abs(np.stack([baseline, estimate]) - signals.clean) ** 2, axis=-1)
    groups = np.stack([errors[:, signals.snr_db == snr] for snr in SNRS[AVERAGED]], axis=1)
    draws = np.random.default_rng(0).integers(groups.shape[-1], size=(1000, 1, *groups.shape[1:]))

    def difference(x: NDArray[Any]) -> NDArray[Any]:
        return -np.diff(10 * np.log10(x.mean(axis=-1)).mean(axis=-1))[..., 0]

    low, high = np.percentile(difference(np.take_along_axis(groups[None], draws, axis=-1)), (2.5, 97.5))
    return f"{difference(groups):+.2f} ({low:+.2f} to {high:+.2f})"


def table1(study: Study) -> Outcome:
    signals = split_of(study.space, 2, "test")
    probability = scoring.probabilities(study.segmenter(), signals.noisy)
    likeliest = scoring.region_scores(signals, scoring.region_of(scoring.likeliest_chirps(signals)))
    rows = scoring.region_scores(signals, probability >= PAPER_THRESHOLD) | {
        "F1 at threshold 0.5": scoring.region_scores(signals, probability >= scoring.EVEN_ODDS)["F1"],
        f"F1, `{PRESET}` at 0.5": scoring.region_scores(signals, scoring.preset_region(PRESET, signals))[
            "F1"
        ],
        **{f"{measure}, the paper's": row for measure, row in PAPER_TABLE_1.items()},
        f"F1, {LIKELIEST}": likeliest["F1"],
        f"IoU, {LIKELIEST}": likeliest["IoU"],
    }
    return {"segmentation": by_snr("", rows, 3)}, None


def figure5(study: Study) -> Outcome:
    """Strategy 2 on the test signal with the median error, at the paper's -10 dB and at -6 dB."""
    signals = split_of(study.space, 2, "test")
    estimate = scoring.denoised(study.denoiser("strategy 2"), signals)
    output_db = snr_db(signals.clean, estimate, axis=1)
    figure = Figure((10, 5.2), layout="constrained")
    for snr, row in zip((-10, -6), figure.subplots(2, 4, sharex=True, sharey=True), strict=True):
        group = np.flatnonzero(signals.snr_db == snr)
        i = group[np.argsort(output_db[group])[len(group) // 2]]
        three = as_channels(np.stack([signals.clean[i], signals.noisy[i], estimate[i]]))
        clean, noisy, cleaned = np.abs(as_complex(GaborTransform()(three)))
        region = scoring.probabilities(study.segmenter(), signals.noisy[i : i + 1])[0] >= PAPER_THRESHOLD
        panels = {
            "clean": (clean, clean.max()),
            f"noisy, {snr} dB": (noisy, noisy.max()),
            "predicted region": (region, 1),
            f"denoised, {output_db[i]:.1f} dB": (cleaned, clean.max()),
        }
        for axes, (title, (image, top)) in zip(row, panels.items(), strict=True):
            axes.imshow(image.T, origin="lower", extent=(0, 1, 0, RATE_HZ), aspect="auto", vmin=0, vmax=top)
            axes.set(title=title, xlabel="time (s)", ylabel="frequency (Hz)")
            axes.label_outer()
    return {}, figure


def figure6(study: Study) -> Outcome:
    signals = split_of(study.space, 2, "test")
    estimates: dict[str, Any] = {name: scoring.denoised(study.denoiser(name), signals) for name in VARIANTS}
    estimates[LIKELIEST] = scoring.likeliest_chirps(signals)
    rmse = {name: scoring.gabor_rmse(signals, estimate) for name, estimate in estimates.items()}
    rmse[BOUND] = np.sqrt(np.mean(cramer_rao_error(SAMPLES, 2) * scoring.GABOR_WEIGHTS) / 10 ** (SNRS / 10))
    gains = {name: scoring.gains_db(signals, estimate) for name, estimate in estimates.items()}
    variants = [["", "dB over no semantics", "parameters", "training, CPU s"]]
    variants += [
        [
            name,
            advantage(signals, estimates[name], estimates["no semantics"]) * (name != "no semantics"),
            f"{study.network(name).count_params():,}",
            f"{study.cpu_seconds[name, 2]:.0f}",
        ]
        for name in VARIANTS
    ]
    size, seconds = study.segmenter().count_params(), study.cpu_seconds["segmenter", 2]
    variants.append(["the strategies' segmenter", "", f"{size:,}", f"{seconds:.0f}"])
    figure = Figure((7.5, 5.2), layout="constrained")
    plot_rmse(figure.subplots(), rmse)
    gain = by_snr("gain, dB", gains | {BOUND: bound_gain_db(2)}, 1, with_mean=True)
    return {"rmse": by_snr("RMSE", rmse, 3), "gain": gain, "variants": variants}, figure


def figure7(study: Study) -> Outcome:
    signals = split_of(study.space, 2, "test")
    figure = Figure((10, 4.2), layout="constrained")
    gains: dict[str, scoring.Figures] = {}
    baseline = scoring.gabor_rmse(signals, scoring.denoised(study.denoiser("no semantics"), signals))
    for name, axes in zip(("strategy 2", "strategy 3"), figure.subplots(1, 2, sharey=True), strict=True):
        estimates = {
            f"{name} ({threshold})": scoring.denoised(study.denoiser(name, threshold=threshold), signals)
            for threshold in THRESHOLDS
        }
        gains |= {label: scoring.gains_db(signals, x) for label, x in estimates.items()}
        rmse = {label: scoring.gabor_rmse(signals, x) for label, x in estimates.items()}
        plot_rmse(axes, rmse | {"no semantics": baseline})
        axes.label_outer()
    return {"thresholds": by_snr("gain, dB", gains, 1, with_mean=True)}, figure


def strategies(study: Study) -> Outcome:
    rows = [[name, f"{study.validation_gain_db(name):.2f}"] for name in STRATEGIES]
    return {"strategies": [["", "validation gain, dB"], *rows]}, None


def orders(study: Study) -> Outcome:
    gains, f1 = {}, {}
    for order in (3, 4, 5):
        signals, label = split_of(study.space, order, "test"), f"order {order}"
        estimate = scoring.denoised(study.denoiser(study.winner, order), signals)
        gains[f"{label}, {study.winner}"] = scoring.gains_db(signals, estimate)
        gains[f"{label}, {BOUND}"] = bound_gain_db(order)
        found = scoring.probabilities(study.segmenter(order), signals.noisy) >= scoring.EVEN_ODDS
        f1[label] = scoring.region_scores(signals, found)["F1"]
    tables = {"orders_gain": by_snr("gain, dB", gains, 1, with_mean=True), "orders_f1": by_snr("F1", f1, 3)}
    return tables, None


def preset(study: Study) -> Outcome:
    """The shipped preset through `dz.denoise`: on the test splits, and on what they leave out."""
    gains = {}
    for order in (2, 3, 4, 5):
        signals = split_of(study.space, order, "test")
        gains[f"order {order}"] = scoring.gains_db(signals, scoring.preset_estimate(PRESET, signals))
    rng, time = np.random.default_rng(0), np.arange(64 * SAMPLES)
    long_sweep = np.exp(1j * np.pi * (time - len(time) / 2) ** 2 / len(time))[:, None]
    first, second = simulate_polynomial_phase(128, seed=rng).clean.T.reshape(SAMPLES, 2, -1).swapaxes(0, 1)
    cases = {
        "one chirp": first,
        "one chirp on an offset of 100": first + 100,
        "two chirps of equal power": (first + second) / np.sqrt(2),
        "a sweep over the whole band in 8,192 samples": long_sweep,
    }
    levels = (-6, 0, 10, 20, 30, 40, 60)
    others = [["output SNR, dB", *(f"{level} dB" for level in levels)]]
    for name, clean in cases.items():
        noises = (white_noise(rng, np.full(64, level)).T.reshape(clean.shape) for level in levels)
        errors = (dz.denoise(clean + noise, PRESET, RATE_HZ) - clean for noise in noises)
        others.append([name, *(f"{-10 * np.log10(np.mean(np.abs(error) ** 2)):.1f}" for error in errors)])
    return {"preset_gain": by_snr("gain, dB", gains, 1, with_mean=True), "preset_cases": others}, None


COMMANDS: dict[str, Callable[[Study], Outcome]] = {
    command.__name__: command for command in (table1, figure5, figure6, figure7, strategies, orders, preset)
}


def main() -> None:
    parser = workspace_parser(__doc__, STEPS)
    parser.add_argument("commands", nargs="+", choices=COMMANDS)
    parser.add_argument("--update-docs", action="store_true", help="write the results into the docs page")
    arguments = parser.parse_args()
    study = Study(Workspace(work=arguments.work), arguments.steps)
    for name in arguments.commands:
        tables, figure = COMMANDS[name](study)
        for section, (header, *rows) in tables.items():
            text = markdown_table(header, rows, text_columns=1)
            if arguments.update_docs:
                rewrite("polynomial_phase.md", section, text)
        if figure:
            folder = DOCS / "images" if arguments.update_docs else arguments.work
            with staged(target := folder / f"polynomial_phase_{name}.png", overwrite=True) as path:
                figure.savefig(path, dpi=80)
            print(f"Wrote {target}")


if __name__ == "__main__":
    main()
