"""The model for version 1 of the QT beats protocol."""

from .qt_beats import recipe

RECIPE = recipe(1)
