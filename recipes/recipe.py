"""What a recipe is, and training and scoring by one. Preset `x` has its `RECIPE` in `recipes/x.py`."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import keras

from denoisezoo import export, recipes
from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset, PresetName, find_preset, presets
from denoisezoo.errors import InputError
from denoisezoo.export.preset_folder import check_destination, record_scores


@dataclass(frozen=True)
class Workspace:
    data: Path | None = None  # a folder of the datasets' archives. None: download them
    work: Path = Path("runs")  # checkpoints and prepared datasets

    @property
    def prepared(self) -> Path:
        """TFDS's `data_dir`."""
        return self.work / "datasets"


@dataclass(frozen=True)
class Recipe:
    card: Mapping[str, Any]  # keywords for `export.preset`
    seed: int
    steps: int
    # (workspace, seed, steps) to the model and the CPU seconds that it took. It resumes where it can.
    train: Callable[[Workspace, int, int], tuple[keras.Model, float]]
    # A preset's test scores under its own name, then those of the baselines.
    score: Callable[[Preset, Workspace], Scores]


def find_recipe(name: str) -> Recipe:
    if name in {module.name for module in pkgutil.iter_modules(recipes.__path__)}:
        recipe = getattr(import_module(f"{recipes.__name__}.{name}"), "RECIPE", None)
        if recipe:
            return recipe
    raise InputError(f"There is no recipe named {name!r}. Each preset has one: {', '.join(presets())}.")


def train(
    name: str, folder: Path, space: Workspace, steps: int | None = None, overwrite: bool = False
) -> Path:
    """Trains by a recipe, or goes on from where it was stopped, and writes the preset folder."""
    recipe = find_recipe(name)
    check_destination(folder, overwrite)
    steps = steps or recipe.steps
    keras.utils.set_random_seed(recipe.seed)
    model, seconds = recipe.train(space, recipe.seed, steps)
    made_by = {"name": name, "seed": recipe.seed, "steps": steps, "training_cpu_seconds": round(seconds)}
    return export.preset(model, folder, overwrite=overwrite, recipe=made_by, **recipe.card)


def evaluate(preset: PresetName, space: Workspace, update_card: bool = False) -> Scores:
    """Scores by the protocol of the preset's recipe, of the one it was fine-tuned from, or of its kind."""
    found = find_preset(preset)
    card = found.card
    recipe = find_recipe(card.recipe.get("name") or card.recipe.get("fine_tuned_from") or card.kind)
    scores = {
        method: {measure: round(float(figure), 4) for measure, figure in row.items()}
        for method, row in recipe.score(found, space).items()
    }
    if update_card:
        record_scores(found, scores)
    return scores
