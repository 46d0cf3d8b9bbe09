"""The noise that a fitted track lies in: whether it is white, and how dense it is along the track."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, special

from .phase_tracks import chunks

LAGS = 2
WIDTHS = (6, 12, 24, 48, 128, 512)  # of the bands round the track, in resolution cells
LEAST_DENSITY = 1e-3  # of the mean
MOST_FRAMES, MOST_BLOCKS = 2000, 4096
SPIKE, NEIGHBOURS = 10, 8


def spikes(signal: NDArray[Any]) -> NDArray[np.intp]:
    """Finds the samples that are far larger than most, both of the record and of their neighbours."""
    sizes = np.abs(signal - signal.mean())
    if len(signal) <= 2 * NEIGHBOURS or sizes.max() < 4 * sizes.mean():
        return np.zeros(0, np.intp)
    sample = signal[:: len(signal) // 100_000 | 1]
    centre = np.median(sample.real) + (1j * np.median(sample.imag) if np.iscomplexobj(signal) else 0)
    sizes = np.abs(signal - centre)
    tall = np.flatnonzero(sizes > SPIKE * np.median(np.abs(sample - centre)))
    # So many tall samples are a pulse in a quiet record.
    if not 0 < len(tall) <= 2 + len(signal) // 25:
        return tall[:0]
    around = sliding_window_view(sizes, 2 * NEIGHBOURS + 1)[
        np.clip(tall - NEIGHBOURS, 0, len(sizes) - 2 * NEIGHBOURS - 1)
    ]
    return tall[sizes[tall] > SPIKE / 2 * np.quantile(around, 0.75, axis=1)]


def whiteness(residual: NDArray[Any], observed: int) -> float:
    """Returns the p-value for white noise being as correlated as this from sample to sample."""
    parts, power = 1 + np.iscomplexobj(residual), float(np.vdot(residual, residual).real) + 1e-30
    correlations = [abs(np.vdot(residual[:-lag], residual[lag:])) / power for lag in range(1, LAGS + 1)]
    return float(special.chdtrc(parts * LAGS, parts * observed * np.sum(np.square(correlations))))


def evenness(along: NDArray[np.float32], variance: float) -> float:
    """Returns the p-value for white noise varying the amplitude so much. `along` is the in-phase residual."""
    pieces = min(8, len(along))
    sums = np.add.reduceat(along, np.arange(pieces) * len(along) // pieces, dtype=np.float64)
    return float(special.chdtrc(pieces - 1, sums @ sums * pieces / (len(along) * variance)))


def colour(across: NDArray[np.float32], order: int, variance: float) -> float:
    """The noise density along the track, over that of white noise of this variance.

    `across` is the dechirped residual in quadrature, in which a changing amplitude leaves no trace. Its
    slowest cosines hold the noise nearest to the track. A narrow band counts only if it is surely denser.
    """
    block = len(across) // MOST_BLOCKS + 1
    sums = np.add.reduceat(across, np.arange(0, len(across), block), dtype=np.float64)
    # The fit has taken the first few.
    powers = fft.dct(sums, norm="ortho")[order + 1 :] ** 2 / (block * variance)
    widths = np.array(
        [width for width in WIDTHS if width <= max(48, len(across) // 32) and width <= len(powers)]
    )
    if not len(widths):
        return 1.0
    means = np.cumsum(powers)[widths - 1] / widths
    return float(max(means[-1], *(means * widths / special.chdtri(widths, 0.1)), LEAST_DENSITY))


def spectrum(residual: NDArray[Any]) -> NDArray[np.float64]:
    """Estimates the power spectrum by Welch's method, in the FFT's order and with a mean of about one."""
    width = int(np.clip(2 * len(residual) ** 0.5, 2, 1024))
    frames = sliding_window_view(residual, width)[:: max(width // 4, len(residual) // MOST_FRAMES, 1)]
    density = np.mean(np.abs(fft.fft(frames * np.hanning(width + 2)[1:-1], 2 * width)) ** 2, axis=0)
    return density / (density.mean() + 1e-300) + LEAST_DENSITY


def density_at(density: NDArray[np.float64], cycles: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.interp(cycles, np.arange(len(density)) / len(density), density, period=1)


def tapered(signal: NDArray[Any], edge: int) -> NDArray[np.complex64]:
    """Fades `edge` samples at each end, since an abrupt end leaks loud bands into quiet ones."""
    result, ramp = signal.astype(np.complex64), np.hanning(2 * edge + 3)[1 : edge + 1]
    result[:edge] *= ramp
    result[len(signal) - edge :] *= ramp[::-1]
    return result


def whitened(signal: NDArray[Any], density: NDArray[np.float64]) -> NDArray[Any]:
    """Filters a signal so that its noise is about white, and no phase changes."""
    size = fft.next_fast_len(len(signal))
    transform = fft.fft(tapered(signal, len(density) // 8), size, overwrite_x=True)
    for part in chunks(0, size):
        transform[part] /= np.sqrt(density_at(density, np.arange(part.start, part.stop) / size))
    result = fft.ifft(transform, overwrite_x=True)[: len(signal)]
    return result if np.iscomplexobj(signal) else result.real
