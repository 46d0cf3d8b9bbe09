"""Plots of signals before and after cleaning, and of fitted chirps."""

from .before_after import before_after_figure, plot_before_after

__all__ = ["before_after_figure", "plot_before_after"]
