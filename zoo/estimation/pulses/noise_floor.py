"""Measures the background noise's spectrum while pulses are present, and makes it white."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

Density = NDArray[np.float64]  # power per sample at each frequency, in the FFT's order. One value if white.
WIDEST_FRAME, MOST_FRAMES = 1024, 1024
MEDIAN_BINS, QUANTILES = 17, np.array([0.1, 0.25, 0.5])
LEAKAGE = 5e-4  # of the power in a typical frame
LONG_RECORD = 1 << 17  # samples. A tone that lasts through a record this long is hum, and no pulse.
MOST_BOOST = 20  # of the power in a band that is quieter than most


def _bridged(signal: NDArray[Any]) -> NDArray[Any]:
    """Draws straight lines across missing samples, since zeros would make clicks in loud rumble."""
    known = np.flatnonzero(np.isfinite(signal))
    return signal if len(known) == len(signal) else np.interp(np.arange(len(signal)), known, signal[known])


def _spectrogram(signal: NDArray[Any]) -> NDArray[np.float64]:
    """Returns magnitudes, (frames, bins), without dropouts and digital silence if enough else is there."""
    width = int(np.clip(2 ** round(np.log2(2 * len(signal) ** 0.5)), 8, WIDEST_FRAME))
    hop = max(width // 2, len(signal) // MOST_FRAMES)
    frames = sliding_window_view(_bridged(signal), width)[::hop]
    is_live = sliding_window_view(np.abs(np.diff(signal)) > 0, width - 1)[::hop].mean(axis=1) > 0.5
    if is_live.sum() >= max(32, len(frames) / 10):
        frames = frames[is_live]
    window = np.blackman(width + 2)[1:-1]
    return np.abs(fft.fft(frames * (window / np.linalg.norm(window))))


def offset_of(values: NDArray[Any]) -> Any:
    """Returns the median of the means of 32 parts. The plain mean holds some of any pulse that nears 0 Hz."""
    means = np.array(
        [part[0] + (part - part[0]).mean() for part in np.array_split(values, min(32, len(values)))]
    )
    return np.median(means.real) + 1j * np.median(means.imag) if np.iscomplexobj(values) else np.median(means)


def least_density(signal: NDArray[Any]) -> float:
    """Returns the lowest density to believe. Below it, a spectrogram shows the signal's own leakage."""
    # In steps from sample to sample, rumble counts for little.
    powers = np.mean(_spectrogram(np.diff(signal)) ** 2, axis=1)
    return float(max(LEAKAGE * np.median(powers), LEAKAGE**2.5 * powers.mean(), 1e-30))


def noise_density(signal: NDArray[Any], least: float) -> Density:
    """Estimates the noise's spectrum, down to `least`, by medians over time and frequency. NaN is missing."""
    magnitudes = _spectrogram(signal)
    quantiles = np.quantile(magnitudes, QUANTILES, axis=0)
    tenth, quarter, half = quantiles**2 / -np.log1p(-QUANTILES)[:, None]
    # In noise the three agree. A lower one is right where pulses are present most of the time.
    typical = np.maximum(np.minimum(half, 3 * quarter), least)
    deviation = 1.44 / len(magnitudes) ** 0.5  # of the logarithm of `typical`, in noise
    reach = min(MEDIAN_BINS // 2, len(typical) // 4)
    smooth = np.median(sliding_window_view(np.pad(typical, reach, "wrap"), 2 * reach + 1), axis=1)
    # The median over frequency passes over narrow peaks, of which some are background.
    if len(signal) >= LONG_RECORD:
        background = tenth
    else:
        # Noise changes from one frame to the next, by 0.43 of its RMS in the median, and a tone does not.
        background = (np.median(np.abs(np.diff(magnitudes, axis=0)), axis=0) / 0.43) ** 2
    peaks = np.minimum(typical, 1.5 * background)
    is_peak, level = peaks > smooth * np.exp(3.5 * deviation), np.median(typical)
    if np.abs(np.log(smooth / level)).max() < 1.7 * deviation and not is_peak.any():
        return np.array([max(min(np.median(magnitudes) ** 2 / np.log(2), 1.2 * level), least)])
    is_peak |= (np.roll(is_peak, 1) | np.roll(is_peak, -1)) & (peaks > smooth)
    density = np.maximum(np.where(is_peak, peaks * np.exp(deviation), smooth), max(level / MOST_BOOST, least))
    if typical[0] > max(2 * level, typical[2]) * np.exp(deviation / 2):
        # Drift is as steady as a tone, and goes on rising towards 0 Hz within the lowest bins.
        lowest = np.arange(-3, 4)
        density[lowest] = np.maximum(density[lowest], typical[lowest]) * [1, 1, 3, 100, 3, 1, 1]
    return density


def density_at(density: Density, cycles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Interpolates a density's logarithm, at frequencies in cycles per sample."""
    return np.exp(np.interp(cycles % 1, np.linspace(0, 1, len(density) + 1), np.log([*density, density[0]])))


def whitened(signal: NDArray[Any], density: Density, known: NDArray[Any] | float = 0.0) -> NDArray[Any]:
    """Filters a signal so that its noise is white and of unit power. No phase changes, and NaN stays.

    The part of the signal that is `known` stands in for missing samples while it is filtered.
    """
    if len(density) == 1:
        return signal / density[0] ** 0.5
    # Continued with its value and slope, and then faded, so that rumble makes no click at the ends.
    edge = min(2 * len(density), len(signal) - 1)
    padded, fade = (
        np.pad(known + _bridged(signal - known), edge, "reflect", reflect_type="odd"),
        np.hanning(2 * edge),
    )
    padded[:edge] *= fade[:edge]
    padded[-edge:] *= fade[edge:]
    size = fft.next_fast_len(len(padded))
    result = fft.ifft(fft.fft(padded, size) / np.sqrt(density_at(density, fft.fftfreq(size))))[edge:]
    result = result[: len(signal)] if np.iscomplexobj(signal) else result[: len(signal)].real
    return np.where(np.isfinite(signal), result, np.nan)
