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
from ..system.atomic import staged

STAGES = {"before": "#6b7280", "after": "#1d4ed8", "removed": "#c2410c"}
MOST_COLUMNS = 3
DETAIL_S, MOST_DETAIL_SAMPLES = 10, 20_000
BINS = 1200  # about one to a pixel
SPECTROGRAM_RANGE_DB, SPECTROGRAM_DETAIL = 35, 8192  # the latter in samples


def check_plot_name(path: Path) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path} does not name a picture. End it in .png, .svg or .pdf.")


def _detail(removed: NDArray[Any], length: int) -> slice:
    """Picks a window with much removed from it, but not the most, which is often a loose electrode."""
    windows = removed[: len(removed) // length * length].reshape(-1, length)
    amounts = np.nan_to_num(np.abs(windows - windows[:, :1]).mean(axis=1), nan=-1)
    start = int(np.argsort(amounts)[len(amounts) * 9 // 10]) * length
    return slice(start, start + length)


def _loudest(clean: NDArray[Any], length: int) -> slice:
    """Picks the window that holds the most signal."""
    windows = clean[: len(clean) // length * length].reshape(-1, length)
    start = int(np.nansum(np.abs(np.diff(windows)), axis=1).argmax()) * length
    return slice(start, start + length)


def _trace(axes: Axes, values: NDArray[Any], first: int, per_unit: float, colour: str) -> None:
    """Draws every sample, or where they far outnumber the pixels, the band between their extremes."""
    if len(values) <= 1.5 * MOST_DETAIL_SAMPLES:
        axes.plot((first + np.arange(len(values))) / per_unit, values, color=colour, linewidth=0.7)
        return
    starts = np.arange(0, len(values), len(values) // BINS)
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    axes.fill_between((first + starts) / per_unit, low, high, color=colour, linewidth=0.4)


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
    stages: list[NDArray[Any]],
    span: slice,
    rate: float,
    unit_s: float,
    spectral: bool,
) -> None:
    parts = [stage[span] for stage in stages]
    limits = span.start / rate / unit_s, span.stop / rate / unit_s
    if spectral:
        images = [spectrogram(_centred(part)) for part in parts]
        top = images[0].max()
        for axes, image in zip(panels, images, strict=True):
            look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "magma"}
            extent = (*limits, -rate / 2 if np.iscomplexobj(parts[0]) else 0, rate / 2)
            axes.imshow(image, extent=extent, vmin=top - SPECTROGRAM_RANGE_DB, vmax=top, **look)
        return
    for axes, part, colour in zip(panels, parts, STAGES.values(), strict=True):
        _trace(axes, part, span.start, rate * unit_s, colour)
        axes.set_xlim(limits)
    # One scale, so that heights compare, but a centre each, since cleaning may remove an offset.
    height = max(np.ptp(axes.get_ylim()) for axes in panels)
    for axes in panels:
        axes.set_ylim(np.mean(axes.get_ylim()) - height / 2, np.mean(axes.get_ylim()) + height / 2)


def before_after_figure(
    noisy: ArrayLike,
    clean: ArrayLike,
    sample_rate: float,
    names: Sequence[str] | None = None,
    unit: str | None = None,
    title: str = "",
    breaks: Sequence[int] = (),
    kind: str | None = None,
) -> Figure:
    """Draws a signal before and after cleaning, and what was removed, for up to three columns.

    A long signal is drawn whole, with a part of it enlarged on the right.

    Args:
        noisy, clean: (samples,) or (samples, columns).
        sample_rate: in Hz.
        names: of the columns.
        unit: for the axis labels.
        title: of the figure.
        breaks: the rows that follow a gap in time, which are marked.
        kind: "chirp" draws spectrograms, as a complex signal always does.

    Returns:
        A Matplotlib figure, which pyplot does not know of.
    """
    before, after = (np.asarray(x).reshape(len(np.asarray(x)), -1) for x in (noisy, clean))
    spectral = kind == "chirp" or np.iscomplexobj(before)
    samples, shown = len(before), min(before.shape[1], MOST_COLUMNS)
    length = (
        SPECTROGRAM_DETAIL if spectral else int(np.clip(DETAIL_S * sample_rate, 100, MOST_DETAIL_SAMPLES))
    )
    views = 2 if samples > 2 * length else 1
    figure = Figure(figsize=(12, 1.5 + 3.6 * shown), layout="constrained")
    grid = figure.subplots(3 * shown, views, squeeze=False, sharex="col")
    duration_s = samples / sample_rate
    time_unit, unit_s = ("h", 3600) if duration_s > 10_800 else ("min", 60) if duration_s > 600 else ("s", 1)
    detail = None
    for column in range(shown):
        stages = [np.where(np.isfinite(x[:, column]), x[:, column], np.nan) for x in (before, after)]
        stages.append(stages[0] - stages[1])
        whole, *enlarged = grid[3 * column : 3 * column + 3].T
        _draw(whole, stages, slice(0, samples), sample_rate, unit_s, spectral)
        if enlarged:
            detail = detail or (_loudest(stages[1], length) if spectral else _detail(stages[2], length))
            _draw(enlarged[0], stages, detail, sample_rate, 1, spectral)
        label = "Hz" if spectral else unit
        for axes, stage in zip(whole, STAGES, strict=True):
            axes.set_ylabel(f"{stage} ({label})" if label else stage, parse_math=False)
            if len(breaks):
                at = np.divide(breaks, sample_rate * unit_s)
                axes.vlines(at, 0, 1, "black", ":", linewidth=0.8, transform=axes.get_xaxis_transform())
            if detail:
                edges = np.divide([detail.start, detail.stop], sample_rate * unit_s)
                axes.axvspan(*edges, facecolor="#facc1544", edgecolor="#ca8a04", zorder=0)
        if names:
            whole[0].set_title(names[column], loc="left", fontsize=10, parse_math=False)
    grid[-1, 0].set_xlabel(f"time ({time_unit})" + (", without the gaps (dotted)" if len(breaks) else ""))
    if views == 2:
        grid[-1, 1].set_xlabel("the marked stretch, time (s)")
        grid[-1, 1].ticklabel_format(axis="x", useOffset=False)
    more = f" (the first {shown} of {before.shape[1]} columns)" if before.shape[1] > shown else ""
    figure.suptitle(title + more, parse_math=False)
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
        before_after_figure(noisy, clean, sample_rate, names, unit, title, breaks, kind).savefig(new, dpi=100)
