"""Draws the leads of an ECG before and after cleaning, laid out as on a twelve-lead chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..recordings.doubt import Doubt
from ..recordings.names import standard_lead
from ..recordings.samples import Table
from ..units import VOLTS
from . import parts

CHART = (("I", "II", "III"), ("aVR", "aVL", "aVF"), ("V1", "V2", "V3"), ("V4", "V5", "V6"))
MOST_LEADS = 16
MOST_STACKED = 6  # so many leads get a whole row each
LONGEST_LABEL = 24  # characters
PAPER_COLOUR, SQUARE_S = "#fbdcdc", 0.2


class Strip(NamedTuple):
    lead: int
    row: int  # of the chart, from the top
    span: slice  # of the samples


def chart_columns(names: Sequence[str]) -> list[list[int]]:
    """Arranges the leads in columns, as on a chart where their names tell, or else in their own order."""
    known = [standard_lead(name) for name in names]
    columns = [[known.index(lead) for lead in group if lead in known] for group in CHART]
    columns = [column for column in columns if column]
    placed = [lead for column in columns for lead in column]
    others = [lead for lead in range(len(names)) if lead not in placed]
    if len(names) <= MOST_STACKED:
        return [placed + others]
    while others and len(columns) < len(CHART):
        height = 3 if placed else max(3, math.ceil(len(names) / len(CHART)))
        columns, others = [*columns, others[:height]], others[height:]
    for lead in others:
        min(columns, key=len).append(lead)
    return columns


def _strips(names: Sequence[str], window: slice) -> list[Strip]:
    """Gives each column its share of the window's time, and below them a rhythm strip of the whole."""
    columns = chart_columns(names)
    edges = np.linspace(window.start, window.stop, len(columns) + 1).round().astype(int)
    strips = [
        Strip(lead, row, slice(start, stop))
        for column, (start, stop) in zip(columns, pairwise(edges), strict=True)
        for row, lead in enumerate(column)
    ]
    if len(columns) > 1:
        rhythm = next((lead for lead, name in enumerate(names) if standard_lead(name) == "II"), columns[0][0])
        strips.append(Strip(rhythm, max(map(len, columns)), window))
    return strips


def _median(values: NDArray[Any]) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else 0.0


def _row_height(heights: Sequence[float]) -> float:
    """Makes room for the tallest lead, unless it is so tall that the rest would look flat."""
    known = [height for height in heights if 0 < height < math.inf] or [1.0]
    return min(max(known), 3 * float(np.median(known)))


@dataclass(frozen=True)
class _Leads:
    stages: dict[str, Table]  # "before" and "after", each (samples, leads)
    rate: float
    labels: list[str]
    unit: str | None
    breaks: Sequence[int]
    doubt: Doubt | None

    def _trace(self, stage: str, lead: int, span: slice, row_height: float) -> NDArray[Any]:
        values = parts.finite(self.stages[stage].T[lead][span])
        # A loose electrode's swings are cut off, so that they do not bury the other leads.
        return (values - _median(values)).clip(-1.5 * row_height, 1.5 * row_height)

    def _limits(self, strips: list[Strip], row_height: float) -> tuple[float, float]:
        """Returns a chart's bottom and top, which leave room for every row and every clean wave."""
        traces = [
            self._trace("after", lead, span, row_height) - row * row_height for lead, row, span in strips
        ]
        reach = np.concatenate([*traces, [0.5 * row_height, -(strips[-1].row + 0.4) * row_height]])
        return np.nanmin(reach) - 0.1 * row_height, np.nanmax(reach) + 0.1 * row_height

    def draw_chart(self, axes: Axes, stage: str, strips: list[Strip], row_height: float) -> None:
        """Draws one stage in the signal's own unit, with each row's baseline `row_height` below the last."""
        window = slice(strips[0].span.start, strips[-1].span.stop)
        for lead, row, span in strips:
            trace, base = self._trace(stage, lead, span, row_height), -row * row_height
            time_s = np.arange(span.start, span.stop) / self.rate
            axes.plot(time_s, base + trace, color=parts.COLOURS[stage], linewidth=0.8)
            start_s = span.start / self.rate
            axes.vlines(start_s, base - 0.12 * row_height, base + 0.12 * row_height, "black", linewidth=0.8)
            place: dict[str, Any] = {"xytext": (4, 0), "textcoords": "offset points", "weight": "bold"}
            axes.annotate(self.labels[lead], (start_s, base + 0.28 * row_height), parse_math=False, **place)
            if self.doubt and stage == "after":
                band = base - row_height / 2, base + row_height / 2
                parts.shade_doubt(axes, self.doubt, lead, span, self.rate, band)
        parts.mark_breaks(axes, self.breaks, window, self.rate)
        axes.set_xlim(window.start / self.rate, window.stop / self.rate)
        axes.set_ylim(self._limits(strips, row_height))
        axes.set_yticks([])
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.set_title(stage, loc="left", color=parts.COLOURS[stage], weight="bold")
        self._draw_paper(axes, row_height)

    def _draw_paper(self, axes: Axes, row_height: float) -> None:
        """Rules squares of 0.2 s by 0.5 mV, or of a round height where that would not suit."""
        height = 0.5 * VOLTS["mV"] / VOLTS.get(self.unit or "", math.inf)
        if not 1 <= row_height / (height or math.inf) <= 15:
            height = 10 ** round(math.log10(row_height / 4))
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        look: dict[str, Any] = {"colors": PAPER_COLOUR, "linewidth": 0.6, "zorder": 0.5}
        axes.vlines(np.arange(math.ceil(left / SQUARE_S), right / SQUARE_S) * SQUARE_S, bottom, top, **look)
        axes.hlines(np.arange(math.ceil(bottom / height), top / height) * height, left, right, **look)
        scale = f"squares of {SQUARE_S} s by {height:g} {self.unit or ''}"
        axes.set_title(scale.strip(), loc="right", fontsize=9, parse_math=False)

    def draw_whole(self, axes: Axes, order: list[int], window: slice) -> None:
        """Draws the range of each lead over the whole recording, one to a row, after over before."""
        whole = slice(0, len(self.stages["after"]))
        name, unit_s = parts.time_unit(whole.stop / self.rate)
        bands = {stage: [parts.extremes(x.T[lead]) for lead in order] for stage, x in self.stages.items()}
        row_height = 2.5 * _row_height([_median(high - low) for _, (low, high) in bands["after"]])
        for row, lead in enumerate(order):
            for stage, of_leads in bands.items():
                starts, limits = of_leads[row]
                low, high = ((limits - _median(limits.mean(axis=0))) / row_height).clip(-0.5, 0.5) - row
                look: dict[str, Any] = {
                    "color": parts.COLOURS[stage],
                    "linewidth": 0.4,
                    "alpha": 0.7,
                    "zorder": -1,
                }
                axes.fill_between(starts / self.rate / unit_s, low, high, **look)  # under the shading
            if self.doubt:
                parts.shade_doubt(axes, self.doubt, lead, whole, self.rate * unit_s, (-row - 0.5, 0.5 - row))
        parts.mark_breaks(axes, self.breaks, whole, self.rate * unit_s)
        parts.mark_window(axes, window, self.rate * unit_s)
        axes.set(xlim=(0, whole.stop / self.rate / unit_s), ylim=(0.5 - len(order), 0.5))
        axes.set_yticks(-np.arange(len(order)), [self.labels[lead] for lead in order], parse_math=False)
        axes.set_xlabel(f"time ({name})" + (", without the gaps (dotted)" if len(self.breaks) else ""))
        axes.set_title(
            "the whole recording, before (grey) and after (blue); the green stretch is below", loc="left"
        )


def leads_figure(
    before: Table,
    after: Table,
    sample_rate: float,
    names: Sequence[str] | None,
    unit: str | None,
    breaks: Sequence[int],
    doubt: Doubt | None,
) -> Figure:
    """Draws ten seconds of all the leads at one scale, below the whole recording if that is longer."""
    names = names or [str(number) for number in range(1, before.shape[1] + 1)]
    labels = [
        name if len(name) <= LONGEST_LABEL else standard_lead(name) or f"…{name[1 - LONGEST_LABEL :]}"
        for name in names
    ]
    leads = _Leads({"before": before, "after": after}, sample_rate, labels, unit, breaks, doubt)
    length = max(round(parts.DETAIL_S * sample_rate), 1)
    is_long = len(before) > 1.2 * length
    window = parts.noisy_window(before, after, length) if is_long else slice(0, len(before))
    strips = _strips(names, window)
    shown = [parts.finite(after.T[lead][window]) for lead in range(len(names))]
    row_height = _row_height([float(np.fmax.reduce(lead) - np.fmin.reduce(lead)) for lead in shown])
    heights = [0.8 + 0.28 * len(names)] * is_long + [0.5 + 0.95 * (1 + strips[-1].row)] * 2
    figure = Figure(figsize=(13, 1.5 + sum(heights)), layout="constrained")
    *whole, upper, lower = figure.subplots(len(heights), height_ratios=heights)
    for axes in whole:
        leads.draw_whole(axes, [lead for column in chart_columns(names) for lead in column], window)
    leads.draw_chart(upper, "before", strips, row_height)
    leads.draw_chart(lower, "after", strips, row_height)
    lower.set_xlabel("time (s)")
    return figure
