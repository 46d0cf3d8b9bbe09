"""Draws the learning curves of the committed results, and the adversarial paper's t-SNE of latents."""

from typing import Any

import numpy as np
from adversarial_results import SEED_FOLD, Run, recorded
from adversarial_study import NETWORKS, task_of, trained, untrained
from arguments import workspace_parser
from card_tables.adversarial import COMPONENTS, DATASETS, METHODS
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pages import DOCS
from sklearn.manifold import TSNE

from denoisezoo.errors import InputError
from denoisezoo.recipes.protocols.adversarial_tasks import Task
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.system.atomic import staged

POINTS, WINDOW, SEED = 400, 64, 0


def latents(encoder: Any, task: Task, gain: float) -> NDArray[np.float32]:
    """(noisy or clean, POINTS, width): the latent at the same random instants of the test recordings."""
    (pairs,), rng = task.test.values(), np.random.default_rng(SEED)
    windows = []
    for index in rng.integers(len(pairs), size=POINTS):
        start = rng.integers(len(pairs[index][0]) - WINDOW)
        windows.append([side[start : start + WINDOW] for side in pairs[index]])
    return np.stack([encoder(gain * side)[0][:, WINDOW // 2] for side in np.swapaxes(windows, 0, 1)])


def learning_curves() -> Figure:
    figure, results = Figure(figsize=(11, 6.4), layout="constrained"), recorded()
    panels = {
        "Table I": {row: METHODS[row] for row in ("autoencoder", "lstm", "wavenet", "adversarial")},
        "Table II": COMPONENTS,
        "the paper's settings": {"adversarial_paper": METHODS["adversarial"]},
    }
    colours = {row: f"C{index}" for index, row in enumerate(panels["Table I"] | COMPONENTS)}
    for axes, (name, fold) in zip(figure.subplots(2, 3), DATASETS.items(), strict=True):
        for ax, (panel, labels) in zip(axes, panels.items(), strict=True):
            for row, label in labels.items():
                result = results[Run(row, fold)]
                curve, colour = result["validation_db"], colours[row.removesuffix("_paper")]
                passes = np.linspace(0, result["passes"], len(curve) + 1)[1:]
                ax.plot(passes, curve, "-o", color=colour, label=label, markevery=[np.argmax(curve)])
            ax.set(title=f"{name}, {panel}", xlabel="passes", ylabel="validation SNR (dB)", xlim=0)
            ax.grid(alpha=0.3)
            if fold == SEED_FOLD:
                ax.set_ylim(bottom=10)
                ax.legend(loc="lower right")
    return figure


def latent_map(space: Workspace) -> Figure:
    figure = Figure(figsize=(9.6, 6.4), layout="constrained")
    for axes, (name, fold) in zip(figure.subplots(2, 3), DATASETS.items(), strict=True):
        task = task_of(space, fold)
        models = {
            "untrained": untrained(Run("encoder_decoder", fold)),
            "without the term": trained(space, Run("encoder_decoder", fold))[0],
            "with the term": trained(space, Run("adversarial", fold))[0],
        }
        for ax, (stage, model) in zip(axes, models.items(), strict=True):
            noisy, clean = latents(model.get_layer("encoder"), task, NETWORKS["adversarial"].gain(fold))
            # t-SNE keeps no distances, so the title gives the one that matters.
            gap = np.linalg.norm(noisy - clean) / np.linalg.norm(clean - clean.mean(axis=0))
            points = TSNE(random_state=SEED).fit_transform(np.concatenate([noisy, clean]))
            ax.scatter(*points[POINTS:].T, s=14, color="tab:red", linewidths=0, label="clean")
            ax.scatter(*points[:POINTS].T, s=5, color="black", linewidths=0, label="noisy")
            ax.set(title=f"{name}, {stage}\ngap {gap:.2f}", xticks=[], yticks=[])
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=2)
    return figure


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("figures", nargs="+", choices=("curves", "tsne"), help="written into docs/images")
    options = parser.parse_args()
    for name in options.figures:
        try:
            figure = (
                latent_map(Workspace(options.data, options.work)) if name == "tsne" else learning_curves()
            )
        except InputError as error:
            parser.exit(1, f"{error}\n")
        with staged(DOCS / "images" / f"adversarial_{name}.png", overwrite=True) as path:
            figure.savefig(path, dpi=80)


if __name__ == "__main__":
    main()
