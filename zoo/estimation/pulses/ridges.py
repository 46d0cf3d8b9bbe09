"""Follows a pulse's ridge through the spectrogram, whatever its shape, from a chirplet that lies on it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..phase_tracks import conjugate_carriers
from .chirplet_search import Chirplet

BLOCKS = 32  # a window is summed down to so many values, so that one bank serves every length
LEAST_SCORE = 6.0  # in nats
DEPTH = 1e-3  # of the ridge's highest power: below this it has ended
SHORTEST_AT_BENDS = 128
MOST_MISSES = 2  # steps in a row, each a quarter of a window

# The corrections that each step tries: of frequency in bins, and of sweep in bins across the window.
_SHIFTS, _SWEEPS = (x.ravel() for x in np.meshgrid(np.arange(-12, 13) / 8, np.arange(-8, 9) / 2))
_FLANKS = np.r_[-7:-2, 3:8]
_TIMES = (np.arange(BLOCKS)[:, None] + 0.5) / BLOCKS - 0.5
_BANK = np.cos(np.pi * _TIMES) ** 2 * np.exp(
    -2j * np.pi * _TIMES * (np.r_[_SHIFTS, _FLANKS] + np.r_[_SWEEPS, 0 * _FLANKS] * _TIMES / 2)
)
# A bend is penalised in nats against noise, and by a factor against a pulse that crosses this one.
_PENALTIES = 2 * _SHIFTS**2 + _SWEEPS**2 / 3
_FACTORS = np.exp(-0.03 * _PENALTIES)


class Ridge(NamedTuple):
    start: int
    phase: NDArray[np.float64]  # from `start` on. It has the pulse's frequency, but drifts from its phase.
    window: int  # the shortest that it was followed with


def _window_length(seed: Chirplet, is_complex: bool) -> int:
    """Chooses a shorter window for a louder pulse, to follow its bends. It must still part harmonics."""
    length = seed.length
    for needed in (45, 160, 5000, 50_000):
        shortest = BLOCKS if needed < 1000 else 256
        if seed.score > needed and length > shortest and (is_complex or length * seed.frequency > 8):
            length //= 2
    return length


def _steps(signal: NDArray[Any], seed: Chirplet, length: int, direction: int) -> list[Chirplet]:
    """Steps one way from the seed until the ridge ends."""
    centre, frequency, rate, hop = seed.centre, seed.frequency, seed.rate, direction * length // 4
    lags, is_complex = np.arange(length) - (length - 1) / 2, np.iscomplexobj(signal)
    steps: list[Chirplet] = []
    misses, highest = 0, seed.score * length / seed.length
    while misses <= MOST_MISSES and 0 <= centre <= len(signal) and (is_complex or 0 < frequency < 0.5):
        values = conjugate_carriers(2 * np.pi * lags * (frequency + rate / 2 * lags))
        first = centre - length // 2
        inside = signal[max(first, 0) : first + length]
        frame = np.zeros(length, signal.dtype)
        frame[max(-first, 0) :][: len(inside)] = np.where(np.isfinite(inside), inside, 0)
        scores = np.abs((values * frame).reshape(BLOCKS, -1).sum(axis=1) @ _BANK) ** 2 / (0.375 * length)
        scores, flanks = scores[: len(_SHIFTS)], np.sort(scores[len(_SHIFTS) :])
        best = int(np.argmax(scores * _FACTORS - _PENALTIES))
        needed = max(LEAST_SCORE, DEPTH * highest, 5 * flanks[len(flanks) // 2])
        # A ridge that fades as another appears beside it has ended, and the other is a new pulse.
        is_replaced = scores[best] < min(flanks[-1], max((step.score for step in steps[-3:]), default=0) / 2)
        if scores[best] - _PENALTIES[best] > needed and abs(_SHIFTS[best]) < 1 and not is_replaced:
            frequency, rate = frequency + _SHIFTS[best] / length, rate + _SWEEPS[best] / length**2
            steps.append(Chirplet(centre, length, frequency, rate, scores[best]))
            misses, highest = 0, max(highest, scores[best])
        elif abs(centre - seed.centre) > seed.length // 4:
            misses += 1
        centre, frequency = centre + hop, frequency + rate * hop
    return steps


def _steps_round_bends(signal: NDArray[Any], seed: Chirplet, length: int, direction: int) -> list[Chirplet]:
    """Steps one way. Where a loud ridge seems to end, a shorter window may show that it only bends."""
    steps = _steps(signal, seed, length, direction)
    shorter = max(length // 4, SHORTEST_AT_BENDS)
    if shorter >= length or not steps:
        return steps
    loud = max(step.score for step in steps[-6:]) / 2
    last = max(index for index, step in enumerate(steps) if step.score >= loud)
    if loud * shorter / length < 3 * LEAST_SCORE:
        return steps
    onward = _steps_round_bends(signal, steps[last], shorter, direction)
    goes_further = onward and direction * (onward[-1].centre - steps[-1].centre) > shorter
    return steps[:last] + onward if goes_further else steps


def follow_ridge(signal: NDArray[Any], seed: Chirplet) -> Ridge:
    """Follows the ridge both ways. The signal's noise is white and of unit power, and NaN is missing."""
    length = _window_length(seed, np.iscomplexobj(signal))
    by_centre = {s.centre: s for way in (-1, 1) for s in _steps_round_bends(signal, seed, length, way)}
    steps = sorted(by_centre.values()) or [seed]
    first, last = steps[0], steps[-1]
    positions = np.arange(first.span(len(signal)).start, last.span(len(signal)).stop)
    cycles = np.interp(positions, [step.centre for step in steps], [step.frequency for step in steps])
    cycles += first.rate * np.minimum(positions - first.centre, 0)
    cycles += last.rate * np.maximum(positions - last.centre, 0)
    return Ridge(int(positions[0]), 2 * np.pi * np.cumsum(cycles), min(step.length for step in steps))
