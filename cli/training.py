"""`train` and `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.cli.catalogue import PresetArgument
from denoisezoo.cli.printing import print_scores

DataOption = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="A folder of dataset archives, in place of downloads."),
]
WorkOption = Annotated[
    Path, typer.Option(file_okay=False, help="Where checkpoints and prepared datasets go.")
]


def train(
    recipe: Annotated[str, typer.Argument(help="The name of the preset whose recipe to follow.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The preset folder to write. Default: WORK/presets/RECIPE."),
    ] = None,
    data: DataOption = None,
    work: WorkOption = Path("runs"),
    steps: Annotated[
        int | None, typer.Option(min=1, help="Batches to train on, if not the recipe's own.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing preset folder.")
    ] = False,
) -> None:
    """Train a preset from scratch. The same command resumes a run that was stopped."""
    from denoisezoo.recipes import recipe as recipes

    folder = output or work / "presets" / recipe
    print(f"Wrote {recipes.train(recipe, folder, recipes.Workspace(data, work), steps, overwrite)}")


def evaluate(
    preset: PresetArgument,
    data: DataOption = None,
    work: WorkOption = Path("runs"),
    update_card: Annotated[
        bool, typer.Option("--update-card", help="Write the scores into the card.")
    ] = False,
) -> None:
    """Score a preset on its benchmark's test data, beside the baselines."""
    from denoisezoo.recipes import recipe as recipes

    print_scores(recipes.evaluate(preset, recipes.Workspace(data, work), update_card))
