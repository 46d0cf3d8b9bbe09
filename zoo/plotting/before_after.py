"""Draws a signal before and after cleaning, and what was removed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..recordings.doubt import Doubt
from ..recordings.samples import LazyTable, Samples, Table
from ..system.atomic import staged
from . import parts
from .leads import MOST_LEADS, leads_figure
from .parts import BINS

MOST_COLUMNS = 3
MOST_DETAIL_SAMPLES = 20_000
SPECTROGRAM_RANGE_DB, SPECTROGRAM_DETAIL = 35, 8192  # the latter in samples


def check_plot_name(path: Path) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path} does not name a picture. End it in .png, .svg or .pdf.")


def _loudest(clean: NDArray[Any], length: int) -> slice:
    """Picks the window that holds the most signal."""
    windows = clean[: len(clean) // length * length].reshape(-1, length)
    start = int(np.nansum(np.abs(np.diff(windows)), axis=1).argmax()) * length
    return slice(start, start + length)


def _trace(
    axes: Axes, values: Samples, less: Samples | None, span: slice, per_unit: float, colour: str
) -> None:
    """Draws `values` - `less`: every sample in `span`, or the band of a long signal's extremes."""
    if span.stop - span.start <= 1.5 * MOST_DETAIL_SAMPLES:
        shown = parts.finite(values[span]) - (0 if less is None else parts.finite(less[span]))
        axes.plot(np.arange(span.start, span.stop) / per_unit, shown, color=colour, linewidth=0.7)
        return
    starts, (low, high) = parts.extremes(values, less)
    axes.fill_between(starts / per_unit, low, high, color=colour, linewidth=0.4)


def spectrogram(values: NDArray[Any]) -> NDArray[np.float64]:
    """Returns power in dB, (frequencies, frames), up to half the rate: from 0, or minus half if complex.

    Where frames outnumber the pixels, a column averages several, so that no short pulse is skipped.
    """
    from scipy import fft

    width = int(np.clip(3 * len(values) ** 0.5, 4, 256))
    padded = np.pad(np.nan_to_num(values, nan=0, posinf=0, neginf=0), width // 2)
    peak = float(np.abs(padded).max()) or 1.0
    frames = np.lib.stride_tricks.sliding_window_view(padded, width)
    frames = frames[:: min(len(frames) // BINS + 1, width // 2)]
    transform, bins = (fft.fft, 256) if np.iscomplexobj(values) else (fft.rfft, 512)
    window, per_column = np.hanning(width + 2)[1:-1], len(frames) // (2 * BINS) + 1
    columns = [
        (np.abs(transform(frames[at : at + per_column] / peak * window, bins)) ** 2).mean(axis=0)
        for at in range(0, len(frames), per_column)
    ]
    power = np.fft.fftshift(columns, axes=1) if np.iscomplexobj(values) else np.array(columns)
    return 10 * np.log10(power.T + 1e-300) + 20 * np.log10(peak)


def _centred(values: NDArray[Any]) -> NDArray[Any]:
    """Removes the offset, which would outshine everything else in a spectrogram."""
    known = np.isfinite(values)
    return values - values[known].mean() if known.any() else values


def _draw(
    panels: Sequence[Axes],
    before: Samples,
    after: Samples,
    span: slice,
    rate: float,
    unit_s: float,
    spectral: bool,
) -> None:
    limits = span.start / rate / unit_s, span.stop / rate / unit_s
    if spectral:
        before, after = before[span], after[span]
        removed = parts.finite(before) - parts.finite(after)
        images = [spectrogram(_centred(stage)) for stage in (before, after, removed)]
        top = images[0].max()
        for axes, image in zip(panels, images, strict=True):
            look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "magma"}
            extent = (*limits, -rate / 2 if np.iscomplexobj(before) else 0, rate / 2)
            axes.imshow(image, extent=extent, vmin=top - SPECTROGRAM_RANGE_DB, vmax=top, **look)
        return
    stages = (before, None), (after, None), (before, after)
    for axes, (values, less), colour in zip(panels, stages, parts.COLOURS.values(), strict=True):
        _trace(axes, values, less, span, rate * unit_s, colour)
        axes.set_xlim(limits)
    # One scale, so that heights compare, but a centre each, since cleaning may remove an offset.
    height = max(np.ptp(axes.get_ylim()) for axes in panels)
    for axes in panels:
        axes.set_ylim(np.mean(axes.get_ylim()) - height / 2, np.mean(axes.get_ylim()) + height / 2)


def _as_table(signal: ArrayLike) -> Table:
    if isinstance(signal, LazyTable):
        return signal
    array = np.asarray(signal)
    return array.reshape(len(array), -1)


def _columns_figure(
    before: Table,
    after: Table,
    sample_rate: float,
    names: Sequence[str] | None,
    unit: str | None,
    breaks: Sequence[int],
    doubt: Doubt | None,
    spectral: bool,
) -> Figure:
    """Draws three rows for each column: before, after and removed."""
    samples, columns = len(before), min(before.shape[1], MOST_COLUMNS)
    length = (
        SPECTROGRAM_DETAIL
        if spectral
        else int(np.clip(parts.DETAIL_S * sample_rate, 100, MOST_DETAIL_SAMPLES))
    )
    time_unit, unit_s = parts.time_unit(samples / sample_rate)
    views = [(slice(0, samples), unit_s)]
    if samples > 2 * length:
        first = before.T[0], after.T[0]
        views.append((_loudest(first[1][:], length) if spectral else parts.noisy_window(*first, length), 1))
    figure = Figure(figsize=(12, 1.5 + 3.6 * columns), layout="constrained")
    grid = figure.subplots(3 * columns, len(views), squeeze=False, sharex="col")
    for column in range(columns):
        panels = grid[3 * column : 3 * column + 3].T
        for view, (span, size_s) in zip(panels, views, strict=True):
            _draw(view, before.T[column], after.T[column], span, sample_rate, size_s, spectral)
            for axes in view:
                parts.mark_breaks(axes, breaks, span, sample_rate * size_s)
            if doubt:
                parts.shade_doubt(view[1], doubt, column, span, sample_rate * size_s)
        label = "Hz" if spectral else unit
        for axes, stage in zip(panels[0], parts.COLOURS, strict=True):
            axes.set_ylabel(f"{stage} ({label})" if label else stage, parse_math=False)
            for detail, _ in views[1:]:
                parts.mark_window(axes, detail, sample_rate * unit_s)
        if names:
            panels[0, 0].set_title(names[column], loc="left", fontsize=10, parse_math=False)
    grid[-1, 0].set_xlabel(f"time ({time_unit})" + (", without the gaps (dotted)" if len(breaks) else ""))
    if len(views) == 2:
        grid[-1, 1].set_xlabel("the green stretch, time (s)")
        grid[-1, 1].ticklabel_format(axis="x", useOffset=False)
    return figure


def before_after_figure(
    noisy: ArrayLike,
    clean: ArrayLike,
    sample_rate: float,
    names: Sequence[str] | None = None,
    unit: str | None = None,
    title: str = "",
    breaks: Sequence[int] = (),
    kind: str | None = None,
    doubt: Doubt | None = None,
) -> Figure:
    """Draws a signal before and after cleaning, and what was removed, for up to three columns.

    A long signal is drawn whole, with a part of it enlarged.

    Args:
        noisy, clean: (samples,) or (samples, columns).
        sample_rate: in Hz.
        names: of the columns. Those of standard ECG leads set their places on the chart.
        unit: for the axis labels.
        title: of the figure.
        breaks: the rows that follow a gap in time, which are marked.
        kind: "chirp" draws spectrograms, as a complex signal always does. "ecg" draws 2 to 16 columns as
            on a twelve-lead chart.
        doubt: from `dz.find_doubt`. Its stretches are shaded.

    Returns:
        A Matplotlib figure, which pyplot does not know of.
    """
    before, after = _as_table(noisy), _as_table(clean)
    columns, details = before.shape[1], (sample_rate, names, unit, breaks, doubt)
    if kind == "ecg" and 1 < columns <= MOST_LEADS:
        figure = leads_figure(before, after, *details)
    else:
        spectral = kind == "chirp" or before.dtype.kind == "c"
        figure = _columns_figure(before, after, *details, spectral)
        title += f" (the first {MOST_COLUMNS} of {columns} columns)" if columns > MOST_COLUMNS else ""
    figure.suptitle(title, parse_math=False)
    parts.explain_shading(figure, doubt)
    return figure


def plot_before_after(
    path: str | os.PathLike[str],
    noisy: ArrayLike,
    clean: ArrayLike,
    sample_rate: float,
    names: Sequence[str] | None = None,
    unit: str | None = None,
    title: str = "",
    breaks: Sequence[int] = (),
    overwrite: bool = True,
    kind: str | None = None,
    doubt: Doubt | None = None,
) -> None:
    """Saves `before_after_figure`, which describes the other arguments, as a picture.

    Args:
        path: a file that ends in .png, .svg, .pdf or another of Matplotlib's formats.
        overwrite: whether to replace an existing file.

    Raises:
        InputError: if `path` does not name a picture, or exists and may not be replaced.

    Example:
        >>> plot_before_after("ecg.png", noisy, clean, 250, unit="mV")
    """
    check_plot_name(Path(path))
    with staged(Path(path), overwrite) as new:
        figure = before_after_figure(noisy, clean, sample_rate, names, unit, title, breaks, kind, doubt)
        figure.savefig(new, dpi=100)
