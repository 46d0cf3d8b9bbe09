"""Every recipe, for a few steps. Those whose archives are absent are skipped."""

import re

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.recipes.recipe import Workspace, all_recipes

RECIPES = all_recipes()


def test_every_preset_has_a_recipe():
    assert set(dz.presets()) <= set(RECIPES)


@pytest.fixture
def any_workspace(request, tmp_path):
    """Without the archives it has an empty folder in their place, so that nothing is downloaded."""
    try:
        return request.getfixturevalue("workspace")
    except pytest.skip.Exception:
        return Workspace(tmp_path, tmp_path / "work")


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_trains_the_architecture_of_its_preset(name, any_workspace):
    try:
        model, seconds = RECIPES[name].train(any_workspace, RECIPES[name].seed, 2)
    except dz.InputError as error:
        if re.search("does not hold|has no whole copy", str(error)):
            pytest.skip(str(error))
        raise
    assert seconds > 0 and all(np.isfinite(weight).all() for weight in model.get_weights())
    if name in dz.presets():
        assert getattr(model, "denoiser", model).count_params() == dz.presets()[name].parameters


def test_an_archive_with_other_records_is_refused(workspace):
    with pytest.raises(dz.InputError, match="has 29 records, where the recipe needs 30"):
        workspace.examples(dz.datasets.EcgId, "validation", 30)
