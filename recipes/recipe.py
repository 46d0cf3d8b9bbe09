"""What a recipe is, and training and scoring by one. Each file beside this one lists its `RECIPES`."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import keras

from denoisezoo import export, recipes
from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset, PresetName, find_preset
from denoisezoo.errors import InputError
from denoisezoo.export.preset_folder import check_destination, record_scores

Trained = tuple[keras.Model, float]  # and the CPU seconds that training took


@dataclass(frozen=True)
class Workspace:
    data: Path | None = None  # a folder of the datasets' archives. None: download them
    work: Path = Path("runs")  # checkpoints and prepared datasets

    @property
    def prepared(self) -> Path:
        """TFDS's `data_dir`."""
        return self.work / "datasets"

    def examples(self, builder: type, split: str, count: int | None = None) -> list[dict[str, Any]]:
        """Reads a whole split. With `count`, an archive that holds other records than usual is refused."""
        found = builder(source=self.data, data_dir=self.prepared).examples(split)
        if count not in (None, len(found)):
            raise InputError(
                f"The {split} split of {builder.__name__} has {len(found)} records, where the recipe needs "
                f"{count}. Use the whole official archive, and delete what {self.prepared} holds of this one."
            )
        return found


@dataclass(frozen=True)
class Recipe:
    card: Mapping[str, Any]  # keywords for `export.preset`
    seed: int
    steps: int
    train: Callable[[Workspace, int, int], Trained]  # takes the seed and the steps, and resumes where it can
    # A preset's test scores under its own name, then those of the baselines.
    score: Callable[[Preset, Workspace], Scores]


def all_recipes() -> dict[str, Recipe]:
    """Every preset's recipe, by the preset's name."""
    modules = (import_module(f"{recipes.__name__}.{m.name}") for m in pkgutil.iter_modules(recipes.__path__))
    return {name: recipe for module in modules for name, recipe in getattr(module, "RECIPES", {}).items()}


def find_recipe(name: str) -> Recipe:
    if name not in (found := all_recipes()):
        raise InputError(f"There is no recipe named {name!r}. Each preset has one: {', '.join(found)}.")
    return found[name]


def train(
    name: str,
    folder: Path,
    space: Workspace,
    steps: int | None = None,
    overwrite: bool = False,
    recipe: Recipe | None = None,
) -> Path:
    """Trains by `recipe` or the one named, or resumes a stopped run, and writes the preset folder."""
    recipe = recipe or find_recipe(name)
    check_destination(folder, overwrite)
    steps = steps or recipe.steps
    keras.utils.set_random_seed(recipe.seed)
    model, seconds = recipe.train(space, recipe.seed, steps)
    made_by = {"name": name, "seed": recipe.seed, "steps": steps, "training_cpu_seconds": round(seconds)}
    return export.preset(model, folder, overwrite=overwrite, recipe=made_by, **recipe.card)


def evaluate(
    preset: PresetName, space: Workspace, update_card: bool = False, recipe: Recipe | None = None
) -> Scores:
    """Scores by `recipe`, or else by the preset's own, that of the one it was tuned from, or its kind's."""
    found = find_preset(preset)
    card = found.card
    recipe = recipe or find_recipe(card.recipe.get("name") or card.recipe.get("fine_tuned_from") or card.kind)
    scores = {
        method: {measure: round(float(figure), 4) for measure, figure in row.items()}
        for method, row in recipe.score(found, space).items()
    }
    if update_card:
        record_scores(found, scores)
    return scores
