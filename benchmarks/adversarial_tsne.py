"""Draws the adversarial paper's Figure 1: t-SNE of clean and noisy latents, before and after training."""

from pathlib import Path
from typing import Any

import numpy as np
from adversarial_study import ECG_ID, NETWORKS, STEPS, task_of, trained, untrained
from adversarial_tables import SEED_FOLD
from arguments import workspace_parser
from matplotlib.figure import Figure
from numpy.typing import NDArray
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


def draw(space: Workspace, steps: int) -> Figure:
    figure = Figure(figsize=(9.6, 6.4), layout="constrained")
    for axes, (fold, name) in zip(
        figure.subplots(2, 3), {SEED_FOLD: "EuRoC", ECG_ID: "ECG-ID"}.items(), strict=True
    ):
        task = task_of(space, fold)
        models = {
            "untrained": untrained(space, "encoder_decoder", fold, SEED),
            "without the term": trained(space, "encoder_decoder", fold, SEED, steps)[0],
            "with the term": trained(space, "adversarial", fold, SEED, steps)[0].denoiser,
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
    parser = workspace_parser(__doc__, STEPS)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the PNG to write or replace")
    options = parser.parse_args()
    try:
        figure = draw(Workspace(options.data, options.work), options.steps)
    except InputError as error:
        parser.exit(1, f"{error}\n")
    with staged(options.output, overwrite=True) as path:
        figure.savefig(path, dpi=80)


if __name__ == "__main__":
    main()
