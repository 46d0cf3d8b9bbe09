"""Draws the figures of the polynomial-phase paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from polynomial_phase_results import BOUND, LIKELIEST
from polynomial_phase_study import BASELINE

from denoisezoo.datasets.simulators.polynomial_phase import RATE_HZ, SNRS_DB
from denoisezoo.models.layers.gabor import GaborTransform, as_channels, as_complex

Curves = Mapping[str, NDArray[Any]]  # one RMSE for each SNR, by label
RMSE = "RMSE of the Gabor coefficients"
REFERENCE_STYLES = {LIKELIEST: "k.-", BOUND: "k--", BASELINE: "k:"}


def spectrum(signal: NDArray[Any]) -> NDArray[np.float32]:
    """Returns the magnitude of 128 complex samples' Gabor transform, (frames, bins)."""
    return np.abs(as_complex(GaborTransform()(as_channels(signal[None]))))[0]


def images(panels: Sequence[tuple[str, NDArray[Any]]], columns: int) -> Figure:
    """Draws titled time-frequency images in a grid, each from zero to its own peak."""
    rows = len(panels) // columns
    figure = Figure((0.6 + 2.5 * columns, 0.4 + 2.4 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for axes, (title, image) in zip(grid.flat, panels, strict=True):
        axes.imshow(image.T, origin="lower", extent=(0, 1, 0, RATE_HZ), aspect="auto", vmin=0)
        axes.set(title=title, xlabel="time (s)", ylabel="frequency (Hz)")
        axes.label_outer()
    return figure


def _draw(axes: Axes, curves: Curves, ylabel: str) -> None:
    for label, curve in curves.items():
        style = REFERENCE_STYLES.get(label, ".--" if label.startswith("strategy 3") else ".-")
        axes.plot(SNRS_DB, curve, style, label=label, linewidth=1.2)
    axes.set(xlabel="input SNR (dB)", ylabel=ylabel, xticks=SNRS_DB)
    axes.grid(alpha=0.3)


def rmse_curves(forms: Mapping[str, Curves], with_ratios: bool = False) -> Figure:
    """Draws RMSE against SNR for each form. A second row can divide by the baseline, to part close curves."""
    rows = 1 + with_ratios
    figure = Figure((2 + 4.5 * len(forms), 1.8 + 2.8 * rows), layout="constrained")
    grid = figure.subplots(rows, len(forms), sharex=True, sharey="row", squeeze=False)
    ticks = (0.05, 0.1, 0.2, 0.5, 1)
    for column, (form, curves) in zip(grid.T, forms.items(), strict=True):
        _draw(column[0], curves, RMSE)
        column[0].set(title=f'form "{form}"', yscale="log")
        column[0].set_yticks(ticks, map(str, ticks))
        column[0].tick_params(which="minor", labelleft=False)
        if with_ratios:
            ratios = {label: curve / curves[BASELINE] for label, curve in curves.items()}
            _draw(column[1], ratios, "RMSE over that without semantics")
    for axes in grid.flat:
        axes.label_outer()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center", fontsize="small")
    return figure
