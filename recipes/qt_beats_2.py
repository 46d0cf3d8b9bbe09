"""The model for version 2 of the QT beats protocol."""

from denoisezoo.recipes.qt_beats import recipe

RECIPE = recipe(2)
