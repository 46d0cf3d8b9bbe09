"""The model for version 2 of the QT beats protocol."""

from .qt_beats import recipe

RECIPE = recipe(2)
