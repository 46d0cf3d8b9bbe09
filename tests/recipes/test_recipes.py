"""Every recipe, for a few steps on the real datasets."""

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.recipes.recipe import all_recipes

RECIPES = all_recipes()


def test_every_preset_has_a_recipe():
    assert set(dz.presets()) <= set(RECIPES)


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_trains_the_architecture_of_its_preset(name, workspace):
    model, seconds = RECIPES[name].train(workspace, RECIPES[name].seed, 2)
    assert seconds > 0 and all(np.isfinite(weight).all() for weight in model.get_weights())
    if name in dz.presets():
        assert model.count_params() == dz.presets()[name].parameters


def test_an_archive_with_other_records_is_refused(workspace):
    with pytest.raises(dz.InputError, match="has 29 records, where the recipe needs 30"):
        workspace.examples(dz.datasets.EcgId, "validation", 30)
