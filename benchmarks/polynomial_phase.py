"""The tables and figures of docs/polynomial_phase.md. Each command trains what it needs, or resumes it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import keras
import numpy as np
import polynomial_phase_plots as plots
from arguments import workspace_parser
from card_tables.polynomial_phase import LAYOUTS, PAGE
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pages import DOCS, rewrite
from polynomial_phase_results import (
    BOUND,
    LIKELIEST,
    LOWEST_AVERAGED_DB,
    PRESET,
    PRESET_SNRS_DB,
    RESULTS,
    THRESHOLDS,
    Results,
    read_results,
    record_results,
)
from polynomial_phase_study import (
    AS_PUBLISHED,
    BASELINE,
    IMAGE_DENOISERS,
    SEGMENTER,
    STEPS,
    VARIANTS,
    Setup,
    Study,
)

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
from denoisezoo.models.semantic_denoiser import PAPER_THRESHOLD
from denoisezoo.models.semantic_forms import FORMS
from denoisezoo.recipes.protocols import polynomial_phase as scoring
from denoisezoo.recipes.protocols.polynomial_phase import split_of
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.scoring import snr_db
from denoisezoo.system.atomic import staged

SNRS = np.array(SNRS_DB)
AVERAGED = SNRS >= LOWEST_AVERAGED_DB
EXAMPLE_SEED = 0

Studies = Sequence[Study]  # one for each form, with the paper's first
Table = dict[tuple[str, str], Any]  # `Rows`, whose figures may be arrays
Outcome = tuple[Results, Figure | None]


@cache
def likeliest_chirps(space: Workspace) -> NDArray[np.complex128]:
    return scoring.likeliest_chirps(split_of(space, 2, "test"))


def bound_gain_db(order: int) -> scoring.Figures:
    return np.full(len(SNRS), -10 * np.log10(cramer_rao_error(SAMPLES, order).mean()))


def advantage(signals: PolynomialPhaseSignals, estimate: NDArray[Any], baseline: NDArray[Any]) -> list[float]:
    """Returns the difference in mean gain, and its 95% interval from resampling the test signals in pairs."""
    errors = np.mean(np.abs(np.stack([baseline, estimate]) - signals.clean) ** 2, axis=-1)
    groups = np.stack([errors[:, signals.snr_db == snr] for snr in SNRS[AVERAGED]], axis=1)
    draws = np.random.default_rng(0).integers(groups.shape[-1], size=(1000, 1, *groups.shape[1:]))

    def difference(x: NDArray[Any]) -> NDArray[Any]:
        return -np.diff(10 * np.log10(x.mean(axis=-1)).mean(axis=-1))[..., 0]

    resampled = difference(np.take_along_axis(groups[None], draws, axis=-1))
    return [float(difference(groups)), *np.percentile(resampled, (2.5, 97.5))]


def multiply_adds(network: keras.Model) -> int:
    """Computes equation 9. A kernel holds (input channels x its area x filters) weights."""
    convolutions = [layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D)]
    return sum(prod(layer.kernel.shape) * prod(layer.output.shape[1:3]) for layer in convolutions)


def figure1(studies: Studies) -> Outcome:
    """Draws one chirp's spectrum without noise, and at the paper's five SNRs."""
    levels, clean = (8, 4, 0, -6, -10), simulate_polynomial_phase(seed=EXAMPLE_SEED).clean[0]
    noisy = clean + white_noise(np.random.default_rng(EXAMPLE_SEED), np.array(levels))
    titles = ["no noise", *(f"{level} dB" for level in levels)]
    return {}, plots.images(list(zip(titles, map(plots.spectrum, [clean, *noisy]), strict=True)), columns=3)


def figure3(studies: Studies) -> Outcome:
    """Draws that chirp's spectrum beside the label that the segmenter is trained on."""
    clean = simulate_polynomial_phase(seed=EXAMPLE_SEED).clean
    panels = [("spectrum", plots.spectrum(clean[0])), ("region label", scoring.region_of(clean)[0])]
    return {}, plots.images(panels, columns=2)


def table1(studies: Studies) -> Outcome:
    """Scores the segmenters: the paper's form by the paper's four measures, and the others by F1."""
    space = studies[0].space
    signals = split_of(space, 2, "test")
    rows: Table = {}
    for study in studies:
        form, probability = study.setup.form, scoring.probabilities(study.network(SEGMENTER), signals.noisy)
        scores = scoring.region_scores(signals, probability >= PAPER_THRESHOLD)
        rows |= {(form, name): row for name, row in scores.items() if form == "paper" or name == "F1"}
        rows[form, "F1 at 0.5"] = scoring.region_scores(signals, probability >= scoring.EVEN_ODDS)["F1"]
    others = {
        f"F1 at 0.5, `{PRESET}`": scoring.preset_region(PRESET, signals),
        f"F1, {LIKELIEST}": scoring.region_of(likeliest_chirps(space)),
    }
    rows |= {("", name): scoring.region_scores(signals, found)["F1"] for name, found in others.items()}
    return {"segmentation": rows}, None


def figure5(studies: Studies) -> Outcome:
    """Draws each form's strategy 2 at -10 dB, on the test signal with the paper's form's median error."""
    signals = split_of(studies[0].space, 2, "test")
    group = np.flatnonzero(signals.snr_db == -10)
    errors = np.linalg.norm(studies[0].tested("strategy 2").samples - signals.clean, axis=1)
    i = group[np.argsort(errors[group])[len(group) // 2]]
    panels: list[tuple[str, NDArray[Any]]] = []
    for study in studies:
        estimate = study.tested("strategy 2").samples[i]
        probability = scoring.probabilities(study.network(SEGMENTER), signals.noisy[i : i + 1])[0]
        panels += [
            ("clean", plots.spectrum(signals.clean[i])),
            ("noisy, -10 dB", plots.spectrum(signals.noisy[i])),
            (f'region, "{study.setup.form}"', probability >= PAPER_THRESHOLD),
            (f"denoised, {snr_db(signals.clean[i], estimate):.1f} dB", plots.spectrum(estimate)),
        ]
    return {}, plots.images(panels, columns=4)


def figure6(studies: Studies) -> Outcome:
    """Compares the three strategies, the baseline and the lower bound in each form, and DnCNN and FFDNet."""
    signals, likeliest = split_of(studies[0].space, 2, "test"), likeliest_chirps(studies[0].space)
    least_error = np.mean(cramer_rao_error(SAMPLES, 2) * scoring.GABOR_WEIGHTS) / 10 ** (SNRS / 10)
    references = {LIKELIEST: scoring.gabor_rmse(signals, likeliest), BOUND: np.sqrt(least_error)}
    gains: Table = {}
    forms: Table = {}
    curves: dict[str, plots.Curves] = {}
    for study in studies:
        form, baseline = study.setup.form, study.tested(BASELINE).samples
        names = [name for name in VARIANTS if form == "paper" or name not in IMAGE_DENOISERS]
        for name in names:
            gains[form, name] = study.test_gains_db(name)
            interval = advantage(signals, study.tested(name).samples, baseline)
            forms[form, name] = [gains[form, name][AVERAGED].mean(), *interval, study.cpu_seconds[name, 2]]
        curves[form] = {name: study.tested(name).rmse for name in names} | references
    gains |= {("", LIKELIEST): scoring.gains_db(signals, likeliest), ("", BOUND): bound_gain_db(2)}
    rmse: Table = {("", name): curves["paper"][name] for name in VARIANTS}
    return {"forms": forms, "gain": gains, "rmse": rmse}, plots.rmse_curves(curves)


def figure7(studies: Studies) -> Outcome:
    """Runs strategies 2 and 3 at four thresholds, beside strategy 1 and the baseline, which have none."""
    rows: Table = {}
    curves: dict[str, plots.Curves] = {}
    for study in studies:
        rmse: dict[str, scoring.Figures] = {}
        for name in ("strategy 1", "strategy 2", "strategy 3", BASELINE):
            has_threshold = name in ("strategy 2", "strategy 3")
            thresholds = THRESHOLDS if has_threshold else [PAPER_THRESHOLD] * len(THRESHOLDS)
            rows[study.setup.form, name] = [
                study.test_gains_db(name, 2, t)[AVERAGED].mean() for t in thresholds
            ]
            rmse |= {
                f"{name} ({t})" if has_threshold else name: study.tested(name, 2, t).rmse for t in thresholds
            }
        curves[study.setup.form] = rmse
    return {"thresholds": rows}, plots.rmse_curves(curves, with_ratios=True)


def strategies(studies: Studies) -> Outcome:
    """Ranks the three strategies on the validation split."""
    rows: Table = {(s.setup.form, "validation gain, dB"): [*s.validation_gains_db.values()] for s in studies}
    return {"strategies": rows}, None


def optimiser(studies: Studies) -> Outcome:
    """Trains the paper's baseline again with the paper's optimiser, batches and noise, on as many signals."""
    study = studies[0]
    rows: Table = {}
    if not study.setup.papers_training:
        rows["", "SOAP, batches of 16, fresh noise"] = study.test_gains_db(BASELINE)
        steps = max(study.setup.denoiser_steps // 2, 1)
        study = Study(study.space, replace(study.setup, papers_training=True, denoiser_steps=steps))
    rows["", "RMSProp, batches of 32, fixed noise"] = study.test_gains_db(BASELINE)
    return {"optimiser": rows}, None


def orders(studies: Studies) -> Outcome:
    """Trains the best strategy of the paper's form on orders 3 to 5."""
    gains: Table = {}
    f1: Table = {}
    study = studies[0]
    for order in (2, 3, 4, 5):
        signals = split_of(study.space, order, "test")
        gains["", f"order {order}, {study.winner}"] = study.test_gains_db(study.winner, order)
        found = scoring.probabilities(study.network(SEGMENTER, order), signals.noisy) >= scoring.EVEN_ODDS
        f1["", f"order {order}"] = scoring.region_scores(signals, found)["F1"]
    return {"orders_gain": gains, "orders_f1": f1}, None


def complexity(studies: Studies) -> Outcome:
    """Counts each kind of network's weights and multiply-adds, as trained here and at full size."""
    rows: Table = {}
    for name in (SEGMENTER, "strategy 2", "DnCNN", "FFDNet"):
        networks = (setup.build(name) for setup in (Setup("paper"), AS_PUBLISHED))
        rows["", name] = [x for n in networks for x in (n.count_params() / 1e3, multiply_adds(n) / 1e6)]
    return {"complexity": rows}, None


def preset(studies: Studies) -> Outcome:
    """Scores the shipped preset through `dz.denoise`: on the test splits, and on what they leave out."""
    gains: Table = {}
    for order in (2, 3, 4, 5):
        signals = split_of(studies[0].space, order, "test")
        gains["", f"order {order}"] = scoring.gains_db(signals, scoring.preset_estimate(PRESET, signals))
    rng, time = np.random.default_rng(0), np.arange(64 * SAMPLES)
    long_sweep = np.exp(1j * np.pi * (time - len(time) / 2) ** 2 / len(time))[:, None]
    first, second = simulate_polynomial_phase(128, seed=rng).clean.T.reshape(SAMPLES, 2, -1).swapaxes(0, 1)
    cases = {
        "one chirp": first,
        "one chirp on an offset of 100": first + 100,
        "two chirps of equal power": (first + second) / np.sqrt(2),
        "a sweep over the whole band in 8,192 samples": long_sweep,
    }
    others: Table = {}
    for name, clean in cases.items():
        noises = (white_noise(rng, np.full(64, level)).T.reshape(clean.shape) for level in PRESET_SNRS_DB)
        errors = (dz.denoise(clean + noise, PRESET, RATE_HZ) - clean for noise in noises)
        others["", name] = [-10 * np.log10(np.mean(np.abs(error) ** 2)) for error in errors]
    return {"preset_gain": gains, "preset_cases": others}, None


COMMANDS: dict[str, Callable[[Studies], Outcome]] = {
    command.__name__: command
    for command in (
        figure1,
        figure3,
        table1,
        figure5,
        figure6,
        figure7,
        strategies,
        optimiser,
        orders,
        complexity,
        preset,
    )
}


def main() -> None:
    parser = workspace_parser(__doc__, STEPS)
    parser.add_argument("commands", nargs="+", choices=["all", *COMMANDS])
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--as-published", action="store_true", help="the paper's form, size and training")
    choice.add_argument("--update-docs", action="store_true", help="write the results into the docs page")
    arguments = parser.parse_args()
    if arguments.steps != STEPS and (arguments.as_published or arguments.update_docs):
        parser.error("--as-published and --update-docs each have their own budget. Leave out --steps.")
    setups = [Setup(form, arguments.steps, 2 * arguments.steps) for form in FORMS]
    space = Workspace(work=arguments.work)
    studies = [Study(space, setup) for setup in ([AS_PUBLISHED] if arguments.as_published else setups)]
    results = RESULTS if arguments.update_docs else arguments.work / RESULTS.name
    folder = DOCS / "images" if arguments.update_docs else arguments.work
    for name in COMMANDS if "all" in arguments.commands else arguments.commands:
        tables, figure = COMMANDS[name](studies)
        record_results(tables, results)
        for section in tables:
            text = LAYOUTS[section](read_results(results)[section])
            print()
            if arguments.update_docs:
                rewrite(PAGE, section, text)
        if figure:
            with staged(target := folder / f"polynomial_phase_{name}.png", overwrite=True) as path:
                figure.savefig(path, dpi=80)
            print(f"Wrote {target}")


if __name__ == "__main__":
    main()
