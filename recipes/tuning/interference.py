"""Finds the interference that a preset leaves in an ECG, with no reference.

Interference is what goes on between the beats, second after second, while the beats go on beneath it.
A preset may neither remove nor doubt a sort that it has never met, so the beats are subtracted to see it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from denoisezoo.classical.filters import zero_phase_butterworth

from .beat_cancellation import QRS_REACH_S, Beats, Leads, Samples, around

BLOCK_S, PIECE_S, SHORTEST_RUN_S = 60, 4, 7.5  # beats are averaged over a block, and each piece is judged
FRAME_S = 0.55  # over which power is averaged
# Flutter and fibrillation lie in the slow band. Nothing that a heart does lasts in the fast one.
SLOW_FROM_HZ, FAST_FROM_HZ = 1.5, 12
LEAST_POWER = 10 ** (-15 / 10)  # of the beats' power. Anything fainter is part of many a good recording
LEAST_LEFT = 10 ** (-17 / 10)  # of the same, after the preset has cleaned it
FASTEST_FLUTTER_HZ = 7
LARGEST_BURST = 5  # times a piece's median power. A frame with more may hold an odd beat
LARGEST_ON_QRS = 2.5  # times the power between the QRS complexes
LONGEST_INTERVAL_S = 1.6  # between beats that go on
# What pauses this long may be a heart's beats, or at the longer, blocked P waves or a pacemaker's spikes.
BEATS_PAUSE_S, P_WAVES_PAUSE_S = 0.17, 0.4
SHORTEST_SINUS_INTERVAL_S, LARGEST_SINUS_CHANGE = 0.45, 0.15  # the latter is from one interval to the next
P_WAVE_S, LEAST_P_WAVE = (-0.32, -0.06), 5  # from the QRS complex, and in standard errors


@dataclass(frozen=True)
class Findings:
    """Stretches of interference without the heart, and of ECG without that interference."""

    interference: list[Leads] = field(default_factory=list)  # in units of the beats' RMS
    ecgs: list[Leads] = field(default_factory=list)  # as recorded, with any arrhythmia and ordinary noise


class _Pieces:
    """A block cut into pieces of a few seconds. Each method gives one value for each piece."""

    def __init__(self, samples: int, beats: Beats) -> None:
        self._beats, self._rate = beats, beats.rate
        self._edges = np.linspace(0, samples, round(samples / beats.rate / PIECE_S) + 1).astype(int)

    def _cut(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        return np.split(values, self._edges[1:-1])

    def power(self, leads: Leads, quantile: float = 0.5, frame_s: float = FRAME_S) -> NDArray[np.floating]:
        """Gives a quantile of the power over short frames."""
        frames = ndimage.uniform_filter1d(np.square(leads).mean(axis=1), round(frame_s * self._rate))
        return np.array([np.quantile(piece, quantile) for piece in self._cut(frames)])

    def never_pauses(self, leads: Leads, pause_s: float) -> NDArray[np.bool_]:
        return self.power(leads, 0.1, pause_s) > 0.15 * self.power(leads)

    def is_free_of_beats(self, rest: Leads) -> NDArray[np.bool_]:
        """Tells where the beats go on, and subtracting them has left none behind, whole or in part."""
        beats, marks = self._beats, np.bincount(self._beats.at, minlength=len(rest))
        on_qrs, is_beating = (
            ndimage.maximum_filter1d(marks, round(seconds * self._rate)) > 0
            for seconds in (2 * QRS_REACH_S, LONGEST_INTERVAL_S)
        )
        is_even = [
            beating.mean() > 0.8 and power @ on * (~on).sum() < LARGEST_ON_QRS * (power @ ~on) * on.sum()
            for power, on, beating in zip(
                *map(self._cut, (np.square(rest).mean(axis=1), on_qrs, is_beating)), strict=True
            )
        ]
        has_no_burst = self.power(rest, 1) < LARGEST_BURST * self.power(rest)
        return has_no_burst & is_even & (np.histogram(beats.unmatched, self._edges)[0] == 0)

    def runs(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[slice, slice]]:
        """Yields the pieces and the samples of each run of chosen pieces that is long enough."""
        for first, last in np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2):
            if self._edges[last] - self._edges[first] >= SHORTEST_RUN_S * self._rate:
                yield slice(first, last), slice(self._edges[first], self._edges[last])


def _is_irregular(beats: Samples, quantile: float) -> bool:
    """Tells whether a quantile of the changes from one interval to the next is too large for sinus rhythm."""
    intervals = np.diff(beats)
    return bool(
        len(beats) < 8
        or np.quantile(np.abs(np.diff(intervals)) / intervals[1:], quantile) > LARGEST_SINUS_CHANGE
    )


def _may_be_arrhythmia(rest: Leads, beats: Samples, rate: float) -> bool:
    """Tells whether the beats are few, fast or irregular, or keep step with the waves between them."""
    if _is_irregular(beats, 0.8) or np.median(np.diff(beats)) < SHORTEST_SINUS_INTERVAL_S * rate:
        return True
    waves = around(rest, beats, round(-0.3 * rate), round(0.3 * rate))
    groups = np.array_split(waves, len(beats) // 8)  # the step may change, or slowly slip
    in_step = [np.square(one.mean(axis=0)).sum() / np.square(one).mean(axis=0).sum() for one in groups]
    return bool(np.mean(in_step) > 0.25)


def _is_faster_than_flutter(waves: Leads, rate: float) -> bool:
    return bool(zero_phase_butterworth(waves, rate, FASTEST_FLUTTER_HZ).var() > waves.var() / 2)


def _has_p_waves(leads: Leads, beats: Samples, rate: float) -> bool:
    """Tells whether some lead's mean beat has a P wave, which atria that flutter or fibrillate never make."""
    smooth = ndimage.gaussian_filter1d(leads, 0.012 * rate, axis=0)
    spans = around(smooth, beats, *(round(seconds * rate) for seconds in P_WAVE_S))
    errors = signal.detrend(spans, axis=1).std(axis=0).mean(axis=0) / np.sqrt(len(beats))
    return any(
        len(signal.find_peaks(sign * mean, prominence=LEAST_P_WAVE * error, wlen=round(0.2 * rate))[0])
        for mean, error in zip(spans.mean(axis=0).T, errors, strict=True)
        for sign in (1, -1)
    )


def _bands(rest: Leads, rate: float) -> tuple[Leads, Leads]:
    """Gives the slow and the fast band."""
    fast = zero_phase_butterworth(rest, rate, FAST_FROM_HZ)
    return zero_phase_butterworth(rest, rate, SLOW_FROM_HZ) - fast, fast


def _search(block: Leads, cleaned: Leads, rate: float, found: Findings) -> None:
    """Adds what one block holds to `found`. `cleaned` is the preset's output for it."""
    leads = zero_phase_butterworth(block, rate, 0.5)
    beats = Beats.of(leads, rate)
    rest, pieces = beats.subtracted_from(leads), _Pieces(len(block), beats)
    if not (power := np.square(leads - rest).mean()):
        return
    slow, fast = _bands(rest, rate)
    has_slow, has_fast = (
        (pieces.power(band) > LEAST_POWER * power) & (pieces.power(left) > LEAST_LEFT * power)
        for band, left in zip((slow, fast), _bands(beats.subtracted_from(cleaned), rate), strict=True)
    )
    # What is fast and never pauses is no heart's, whatever the rhythm.
    is_fast = has_fast & (pieces.power(fast) > pieces.power(slow))
    is_fast &= pieces.never_pauses(fast, BEATS_PAUSE_S) & pieces.is_free_of_beats(fast)
    # Anything else could be, unless a sinus rhythm goes on beneath it.
    is_suspect, both = has_fast.copy(), slow + fast
    is_steady = pieces.never_pauses(both, P_WAVES_PAUSE_S) & pieces.is_free_of_beats(both)
    is_steady &= not _is_irregular(beats.at, 0.6)  # a few beats of fibrillation may be regular by chance
    is_level = pieces.power(both, 0.1, BEATS_PAUSE_S) > 0.4 * pieces.power(both)  # unlike fibrillation
    for run, samples in pieces.runs((has_slow | has_fast) & is_steady):
        inside, waves = beats.at[(beats.at >= samples.start) & (beats.at < samples.stop)], both[samples]
        if (has_slow | ~is_fast)[run].any() and not _may_be_arrhythmia(both, inside, rate):
            is_suspect[run] = True
            # Flutter is level too, and where it partly keeps step with the beats it passes for a P wave.
            is_tone = is_level[run].mean() > 0.5
            if _is_faster_than_flutter(waves, rate) if is_tone else _has_p_waves(leads, inside, rate):
                found.interference.append(waves / np.sqrt(power))
                is_fast[run] = False
    found.interference.extend(fast[samples] / np.sqrt(power) for _, samples in pieces.runs(is_fast))
    # Interference starts and stops within a piece, so the pieces beside it are not free of it either.
    is_free = ~ndimage.binary_dilation(is_suspect) & (pieces.power(leads) > 1e-3 * power)
    found.ecgs.extend(block[samples] for _, samples in pieces.runs(is_free))


def find_interference(stretches: Sequence[Leads], rate: float, clean: Callable[[Leads], Leads]) -> Findings:
    """Searches stretches without gaps. `clean` is the preset, and `rate` its own."""
    found = Findings()
    for stretch in (one for one in stretches if len(one) >= SHORTEST_RUN_S * rate):
        for block in np.array_split(stretch, max(round(len(stretch) / rate / BLOCK_S), 1)):
            if (live := np.ptp(block, axis=0) > 0).any():
                block = block[:, live].astype(float)
                _search(block, clean(block).astype(float), rate, found)
    return found
