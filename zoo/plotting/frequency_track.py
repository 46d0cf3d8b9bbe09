"""Draws a fitted frequency track over the record's spectrogram, and what the fit leaves."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..estimation.chirp_fit import ChirpFit
from ..system.atomic import staged
from .before_after import BINS, SPECTROGRAM_RANGE_DB, spectrogram


def track_figure(signal: NDArray[Any], fit: ChirpFit, sample_rate: float) -> Figure:
    """Draws the fit's frequency over spectrograms of `signal`, (samples,), and of the residual."""
    images = [spectrogram(signal - fit.offset), spectrogram(signal - fit.signal)]
    half, mean = sample_rate / 2, fit.frequency.mean()
    if np.iscomplexobj(signal):
        starts = (-1, 0, round(mean / half) - 1)
        start = max(starts, key=lambda start: np.mean(np.abs(fit.frequency / half - start - 1) <= 1.01))
        images = [np.roll(image, (start + 1) * len(image) // 2, axis=0) for image in images]
        band = start * half, (start + 2) * half
    else:
        start = int(mean // half)
        images = [image[:: -1 if start % 2 else 1] for image in images]
        band = start * half, (start + 1) * half
    positions = (
        np.linspace(0, len(signal) - 1, BINS).astype(int) if len(signal) > BINS else np.arange(len(signal))
    )
    figure = Figure(figsize=(9, 6), layout="constrained")
    panels, top = figure.subplots(2, sharex=True, sharey=True), images[0].max()
    extent = (-0.5 / sample_rate, (len(signal) - 0.5) / sample_rate, *band)
    for axes, image, name in zip(panels, images, ("record", "left by the fit"), strict=True):
        look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "magma", "extent": extent}
        axes.imshow(image, vmin=top - SPECTROGRAM_RANGE_DB, vmax=top, **look)
        axes.set_ylabel(f"{name} (Hz)")
    panels[0].plot(positions / sample_rate, fit.frequency[positions], "--", color="#0891b2", linewidth=2)
    panels[1].set(xlabel="time (s)", xlim=extent[:2], ylim=band)
    verdict = "A chirp" if fit.found else "No chirp found. The best fit is"
    figure.suptitle(f"{verdict} of order {fit.order}, at an SNR of {fit.snr_db:.1f} dB")
    return figure


def plot_track(path: Path, signal: NDArray[Any], fit: ChirpFit, sample_rate: float, overwrite: bool) -> None:
    with staged(path, overwrite) as new:
        track_figure(signal, fit, sample_rate).savefig(new, dpi=100)
