"""Scores the two models in benchmarks/qt_beats, and rewrites their table in docs/benchmarks.md.

python benchmarks/qt_beats_table.py [--data FOLDER] [--train]
"""

from pathlib import Path

import numpy as np
from arguments import workspace_parser
from pages import markdown_table, rewrite
from qt_beats_recipe import recipe

from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.qt_beats import SAMPLES
from denoisezoo.recipes.recipe import Workspace, evaluate, train

FOLDERS = {version: Path(__file__).parent / "qt_beats" / f"noise_{version}" for version in (1, 2)}
FORMATS = {"ssd": ".2f", "mad": ".3f", "prd": ".1f", "cosine": ".3f"}
PUBLISHED = [
    ["DeepFilter (2021), published", "5.20", "0.386", "50.4", "0.897", "35"],
    ["DeScoD-ECG, 10 shots (2023), published", "3.77", "0.329", "40.5", "0.926", "476,000"],
    ["MECG-E (2024), published", "3.445", "0.319", "37.6", "0.936", ""],
]


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("--train", action="store_true", help="train and replace the models first")
    options, scores = parser.parse_args(), {}
    space = Workspace(options.data, options.work)
    for version, folder in FOLDERS.items():
        if options.train:
            train(f"qt_beats_{version}", folder, space, overwrite=True, recipe=recipe(version))
        row = evaluate(folder, space, update_card=True, recipe=recipe(version))[folder.name]
        scores[f"`{folder.name}` alone"] = row
    # The two test sets are of one size.
    pooled = {measure: float(np.mean([row[measure] for row in scores.values()])) for measure in FORMATS}
    millions = f"{find_preset(FOLDERS[1]).card.multiply_adds_per_sample * SAMPLES / 1e6:.1f}"
    rows = [
        [label, *(format(row[measure], spec) for measure, spec in FORMATS.items()), millions]
        for label, row in ({"**this project**": pooled} | scores).items()
    ]
    header = ["method", "SSD", "MAD", "PRD", "cosine", "million multiply-adds a beat"]
    rewrite("benchmarks.md", "qt beats", markdown_table(header, rows + PUBLISHED, text_columns=1))


if __name__ == "__main__":
    main()
