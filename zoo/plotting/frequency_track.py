"""Draws fitted frequency tracks over a record's spectrogram."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..estimation.chirp_fit import ChirpFit
from ..recordings.samples import Table, spans
from ..system.atomic import staged
from .before_after import SPECTROGRAM_RANGE_DB, spectrogram
from .parts import BINS

Stretches = Sequence[tuple[int, Table]]  # each part between gaps, (samples, 1), with its place in samples
COLOURS = {True: "#22d3ee", False: "#a3e635"}  # by `fits_well`
TRACK_POINTS = 100
_PIECE = 1 << 18  # samples that are transformed at a time


class Track(NamedTuple):
    """What a plot needs of a pulse."""

    positions: NDArray[np.intp]  # in samples
    hertz: NDArray[np.float64]
    fits_well: bool
    energy_db: float  # over the noise

    @classmethod
    def of(cls, fit: ChirpFit, first: int = 0, points: int = TRACK_POINTS) -> "Track":
        """Thins out the track of a fit to samples that start at `first`."""
        hertz = fit.frequency[np.isfinite(fit.frequency)]
        shown = np.linspace(0, len(hertz) - 1, min(points, len(hertz))).astype(np.intp)
        return cls(
            first + fit.start + shown, hertz[shown], fit.fits_well, fit.snr_db + 10 * np.log10(len(hertz))
        )


def _band(tracks: Sequence[Track], rate: float, is_complex: bool) -> tuple[int, int]:
    """Returns the edges of the band that holds the tracks, in halves of the rate."""
    halves = np.concatenate([track.hertz for track in tracks]) / (rate / 2) if tracks else np.zeros(1)
    if not is_complex:
        return int(halves.mean() // 1), int(halves.mean() // 1) + 1
    starts = (-1, 0, round(halves.mean()) - 1)
    start = max(starts, key=lambda start: np.mean(np.abs(halves - start - 1) <= 1.01))
    return start, start + 2


def _show(
    axes: Axes, image: NDArray[np.float64], span: slice, band: tuple[int, int], rate: float, top_db: float
) -> None:
    """Draws the spectrogram of a span of samples, turned or shifted to lie in this band."""
    low, high = band
    image = (
        np.roll(image, (low + 1) * len(image) // 2, axis=0)
        if high - low == 2
        else image[:: (-1) ** (low % 2)]
    )
    extent = ((span.start - 0.5) / rate, (span.stop - 0.5) / rate, low * rate / 2, high * rate / 2)
    look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "magma", "extent": extent}
    axes.imshow(image, vmin=top_db - SPECTROGRAM_RANGE_DB, vmax=top_db, **look)
    axes.set(xlim=extent[:2], ylim=extent[2:])


def _draw(axes: Axes, tracks: Sequence[Track], rate: float) -> None:
    for fits_well, colour in COLOURS.items():
        lines = [np.c_[t.positions / rate, t.hertz] for t in tracks if t.fits_well == fits_well]
        label = "fits well" if fits_well else "does not fit well"
        collection = LineCollection(lines, colors=colour, linestyles="--", linewidths=1.3, label=label)
        axes.add_collection(collection, autolim=False)


def _around(start: int, stop: int, samples: int) -> slice:
    return slice(max(2 * start - stop, 0), min(2 * stop - start, samples))


def track_figure(signal: NDArray[Any], fit: ChirpFit, sample_rate: float) -> Figure:
    """Draws the fit's frequency over spectrograms of `signal`, (samples,), and of the residual."""
    span, tracks = _around(fit.start, fit.stop, len(signal)), [Track.of(fit, points=BINS)]
    images = [spectrogram(signal[span] - fit.offset), spectrogram(signal[span] - fit.signal[span])]
    band = _band(tracks, sample_rate, np.iscomplexobj(signal))
    figure = Figure(figsize=(9, 6), layout="constrained")
    panels = figure.subplots(2, sharex=True, sharey=True)
    for axes, image, name in zip(panels, images, ("record", "left by the fit"), strict=True):
        _show(axes, image, span, band, sample_rate, images[0].max())
        axes.set_ylabel(f"{name} (Hz)")
    _draw(panels[0], tracks, sample_rate)
    panels[1].set_xlabel("time (s)")
    verdict = "A chirp" if fit.found else "No chirp found. The best fit is"
    doubt = ". It does not explain the record." if fit.found and not fit.fits_well else ""
    figure.suptitle(f"{verdict} of order {fit.order}, at an SNR of {fit.snr_db:.1f} dB{doubt}")
    return figure


def _overview(stretches: Stretches, span: slice) -> NDArray[np.float64]:
    """Returns the spectrogram of a span of any length. A column shows the loudest of its frames."""
    length, image = span.stop - span.start, None
    width = min(BINS, length)
    for first, samples in stretches:
        start, stop = max(span.start - first, 0), min(span.stop - first, len(samples))
        for part in spans(max(stop - start, 0), _PIECE):
            values = samples[start + part.start : start + part.stop][:, 0]
            known = values[np.isfinite(values)]
            piece = spectrogram(values - (known.mean() if len(known) else 0))
            if image is None:
                image = np.full((len(piece), width), -np.inf)
            edges = np.array([part.start, part.stop]) + first + start - span.start
            columns = np.arange(edges[0] * width // length, -(-edges[1] * width // length))
            frames = np.arange(len(columns)) * piece.shape[1] // len(columns)
            image[:, columns] = np.maximum(image[:, columns], np.maximum.reduceat(piece, frames, axis=1))
    assert image is not None
    return image


def pulses_figure(stretches: Stretches, tracks: Sequence[Track], sample_rate: float) -> Figure:
    """Draws every pulse over the whole recording's spectrogram, and below it the strongest, enlarged."""
    samples = stretches[-1][0] + len(stretches[-1][1])
    views, band = [slice(0, samples)], _band(tracks, sample_rate, stretches[0][1].dtype.kind == "c")
    if tracks:
        first, last = max(tracks, key=lambda track: track.energy_db).positions[[0, -1]].tolist()
        detail = _around(first - 256, last + 256, samples)
        views += [detail] if detail.stop - detail.start < samples / 3 else []
    figure = Figure(figsize=(12, 1 + 3.5 * len(views)), layout="constrained")
    panels = figure.subplots(len(views), squeeze=False)[:, 0]
    for axes, span in zip(panels, views, strict=True):
        image = _overview(stretches, span)
        # From the noise upwards, since the loudest thing in a field recording is often rumble.
        floor = np.median(image[np.isfinite(image)])
        _show(axes, image, span, band, sample_rate, max(floor, image.max() - 80) + SPECTROGRAM_RANGE_DB - 3)
        _draw(axes, tracks, sample_rate)
        axes.set(
            xlabel="time (s)" if span == views[0] else "the strongest pulse, time (s)",
            ylabel="frequency (Hz)",
        )
        axes.ticklabel_format(axis="x", useOffset=False)
    panels[0].legend(loc="upper right", facecolor="black", labelcolor="white")
    figure.suptitle(f"{len(tracks):,} pulse{'s' * (len(tracks) != 1)}")
    return figure


def plot_track(path: Path, signal: NDArray[Any], fit: ChirpFit, sample_rate: float, overwrite: bool) -> None:
    with staged(path, overwrite) as new:
        track_figure(signal, fit, sample_rate).savefig(new, dpi=100)


def plot_pulses(
    path: Path, stretches: Stretches, tracks: Sequence[Track], sample_rate: float, overwrite: bool
) -> None:
    with staged(path, overwrite) as new:
        pulses_figure(stretches, tracks, sample_rate).savefig(new, dpi=100)
