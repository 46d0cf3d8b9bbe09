"""What the plots of single signals and of ECG leads share: traces of any length, shading and time axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ..recordings.doubt import Doubt
from ..recordings.samples import Samples, Table

COLOURS = {"before": "#6b7280", "after": "#1d4ed8", "removed": "#c2410c"}
DOUBT_COLOUR, DOUBT_OPACITY = "#f59e0b", 0.25
DETAIL_S = 10
BINS = 1200  # about one to a pixel
MOST_COMPARED_WINDOWS = 300


def finite(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isfinite(values), values, np.nan)


def time_unit(duration_s: float) -> tuple[str, int]:
    """Returns the name of the unit that suits an axis of this length, and its size in seconds."""
    return ("h", 3600) if duration_s > 10_800 else ("min", 60) if duration_s > 600 else ("s", 1)


def noisy_window(before: Samples | Table, after: Samples | Table, length: int) -> slice:
    """Picks a window with much removed from it, but not the most, which is often a loose electrode."""
    count = len(before) // length
    windows = [
        slice(at * length, (at + 1) * length) for at in range(0, count, count // MOST_COMPARED_WINDOWS + 1)
    ]

    def amount(window: slice) -> float:
        removed = np.ma.masked_invalid(finite(before[window]) - finite(after[window]))
        return float(np.abs(np.ma.filled(removed.anom(axis=0), 0)).mean())

    return sorted(windows, key=amount)[len(windows) * 9 // 10]


def extremes(values: Samples, less: Samples | None = None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns where each bin starts, and the lowest and highest of `values` - `less` in it, (2, bins).

    It goes bin by bin, so that days of samples are never copied.
    """
    size = len(values) // BINS + 1
    starts = np.arange(0, len(values), size)
    bins = (
        finite(values[at : at + size]) - (0 if less is None else finite(less[at : at + size]))
        for at in starts
    )
    return starts, np.array([(np.fmin.reduce(part), np.fmax.reduce(part)) for part in bins]).T


def shade_doubt(
    axes: Axes,
    doubt: Doubt,
    column: int,
    span: slice,
    rows_per_unit: float,
    band: tuple[float, float] | None = None,
) -> None:
    """Shades a column's doubtful seconds within `span`, over the axes' height or between `band`'s limits.

    Where seconds outnumber the pixels, a bin is darker the more of it is doubtful.
    """
    first = np.searchsorted(doubt.rows, span.start, "right") - 1
    flags = doubt.is_doubtful[first : np.searchsorted(doubt.rows, span.stop), column]
    if not flags.any():
        return
    bounds = np.r_[0 : len(flags) : len(flags) // BINS + 1, len(flags)]
    fractions = np.add.reduceat(flags, bounds[:-1], dtype=float) / np.diff(bounds)
    edges = doubt.rows[first + bounds].clip(span.start, span.stop) / rows_per_unit
    low, high = band or (0, 1)
    axes.broken_barh(
        np.c_[edges[:-1], np.diff(edges)][fractions > 0].tolist(),
        (low, high - low),
        facecolors=[(DOUBT_COLOUR, DOUBT_OPACITY * (0.4 + 0.6 * part)) for part in fractions[fractions > 0]],
        transform=axes.transData if band else axes.get_xaxis_transform(),
        antialiased=False,  # or neighbours would show seams
        zorder=0,
        label="doubtful",
    )


def explain_shading(figure: Figure, doubt: Doubt | None) -> None:
    if doubt and doubt.is_doubtful.any():
        key = Patch(facecolor=(DOUBT_COLOUR, DOUBT_OPACITY), label="doubtful: check it against the original")
        figure.legend(handles=[key], loc="outside lower right", frameon=False)


def mark_breaks(axes: Axes, breaks: Sequence[int], span: slice, rows_per_unit: float) -> None:
    if at := [row / rows_per_unit for row in breaks if span.start < row < span.stop]:
        axes.vlines(at, 0, 1, "black", ":", linewidth=0.8, transform=axes.get_xaxis_transform())


def mark_window(axes: Axes, window: slice, rows_per_unit: float) -> None:
    """Outlines the part of a whole recording that is enlarged elsewhere."""
    axes.axvspan(
        window.start / rows_per_unit, window.stop / rows_per_unit, fill=False, edgecolor="#16a34a", lw=1.5
    )
