"""The classical methods that a preset of each kind is compared with on a user's recordings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..card import Card
from .filters import zero_phase_butterworth
from .least_squares import LeastSquaresFilter
from .thresholding import garrote
from .wavelets import wavelet_denoise

Signal = NDArray[np.float64]  # (samples, channels), without gaps
Method = Callable[[Signal, float], Signal]  # of a noisy signal and its rate
Case = tuple[Signal, Signal, float]  # noisy, clean and rate
# Each baseline gives the settings to try. The best on the very pairs that are scored counts.
Baseline = Callable[[Sequence[Case], Card], Iterator[Method]]
SAMPLES_PER_TAP = 200  # so that hindsight flatters the least-squares filter by only 0.02 dB
_PIECE = 1 << 16


def _fixed(method: Method) -> Baseline:
    return lambda cases, card: iter([method])


def _band_pass(noisy: Signal, rate: float) -> Signal:
    return zero_phase_butterworth(noisy, rate, 0.5, 40)


def _high_pass_and_wavelets(noisy: Signal, rate: float) -> Signal:
    return wavelet_denoise(zero_phase_butterworth(noisy, rate, 0.5))


def _pieces(signal: Signal) -> list[Signal]:
    """Cuts a signal into pieces of bounded length, for methods that need many times its memory."""
    return np.array_split(signal, -(-len(signal) // _PIECE))


def _thresholds(noisy: Signal, rate: float) -> Signal:
    chirp = noisy[:, 0] + 1j * noisy[:, 1] if noisy[:, 1].any() else noisy[:, 0]
    clean = np.concatenate([garrote(piece) for piece in _pieces(chirp)])
    return np.stack([clean.real, clean.imag], axis=1)


def _low_passes(cases: Sequence[Case], card: Card) -> Iterator[Method]:
    def low_pass(noisy: Signal, rate: float, hz: float) -> Signal:
        return zero_phase_butterworth(noisy, rate, high_hz=min(hz, 0.45 * rate))

    return (partial(low_pass, hz=hz) for hz in np.geomspace(1, max(case[2] for case in cases) / 2, 24))


def _least_squares(cases: Sequence[Case], card: Card, most_taps: int) -> Iterator[Method]:
    """Fits one filter for each rate. Without a unit, each recording is centred and has equal weight."""

    def centred(signal: Signal) -> Signal:
        return signal - signal.mean(axis=0) if card.traits.is_scale_free else signal

    def nominal(rate: float) -> int:
        return round(50 * np.log(rate / card.sample_rate)) if card.resamples else 0

    pieces: dict[int, list[tuple[Signal, Signal]]] = {}
    for noisy, clean, rate in cases:
        size = (clean.std() or noisy.std() or 1) if card.traits.is_scale_free else 1
        parts = (_pieces(centred(signal) / size) for signal in (noisy, clean))
        pieces.setdefault(nominal(rate), []).extend(zip(*parts, strict=True))
    filters = {}
    for key, pairs in pieces.items():
        lengths = [len(noisy) for noisy, _ in pairs]
        taps = int(min(most_taps, sum(lengths) / SAMPLES_PER_TAP / card.channels, np.median(lengths) / 3))
        if not any(np.ptp(noisy, axis=0).any() for noisy, _ in pairs):
            return
        fitted = LeastSquaresFilter.fit(pairs, taps | 1, ridge=1e-7)
        filters[key] = replace(fitted, offset=0 * fitted.offset) if card.traits.is_scale_free else fitted
    yield lambda noisy, rate: filters[nominal(rate)](centred(noisy))


_LINEAR = "best linear filter"
BASELINES: dict[str, dict[str, Baseline]] = {
    "ecg": {
        "band-pass": _fixed(_band_pass),
        "wavelets": _fixed(_high_pass_and_wavelets),
        _LINEAR: partial(_least_squares, most_taps=4095),
    },
    "gyro": {
        "best low-pass": _low_passes,
        "wavelets": _fixed(lambda noisy, rate: wavelet_denoise(noisy)),
        _LINEAR: partial(_least_squares, most_taps=127),
    },
    "chirp": {"STFT thresholds": _fixed(_thresholds), _LINEAR: partial(_least_squares, most_taps=127)},
}
