"""Finds a small animal's heart in an ECG, and refuses a result in which its narrow QRS has shrunk."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..card import Card
from ..errors import InputError, argument
from .pacing import SLOWEST_RATE, WIDTH, sharpness

EXCERPTS, EXCERPT_S = 5, 2  # only these are looked at, however long the recording is
SLOWEST_BPM, FASTEST_BPM, FEWEST_BEATS = 270, 900, 4
QRS_ABOVE_HZ, HALF_QRS_S, SHORTEST_BEAT_S = 70, 0.015, 0.04
LEAST_LIKENESS = 0.8  # the correlation of one beat with the next. Bursts of muscle noise have less
LEAST_KEPT = 0.93  # of the QRS in the excerpts, so that 0.9 holds for the rest
HUMAN_BPM = 90


def _envelope(excerpt: NDArray[np.float64], rate: float) -> NDArray[np.float64]:
    """Gives the size of the content that a QRS has and the slower waves lack, at each sample."""
    level = excerpt - np.linspace(excerpt[0], excerpt[-1], len(excerpt))  # so that the ends meet
    hz = np.fft.rfftfreq(len(excerpt), 1 / rate)
    gain = 1 / (1 + (hz / (6 * QRS_ABOVE_HZ)) ** 4) - 1 / (1 + (hz / QRS_ABOVE_HZ) ** 4)
    return np.abs(np.fft.ifft(np.fft.rfft(level) * gain, len(excerpt)))


def _fast_beats(excerpt: NDArray[np.float64], rate: float) -> NDArray[np.intp] | None:
    """Finds the QRS complexes if they are fast, apart and alike, or returns None."""
    envelope, half, apart = _envelope(excerpt, rate), round(HALF_QRS_S * rate), round(SHORTEST_BEAT_S * rate)
    inside = envelope[apart:-apart]
    # Most of the time, a fast heart's last beat is under a fifth of a second ago.
    height = np.median(inside[: len(inside) - len(inside) % (5 * apart)].reshape(-1, 5 * apart).max(axis=1))
    if not np.median(inside) < 0.35 * height:  # hum and steady noise end here
        return None
    is_top = (inside > 0.4 * height) & (inside > envelope[apart - 1 : -apart - 1])
    tops = np.flatnonzero(is_top & (inside >= envelope[apart + 1 : 1 - apart]))
    near = sliding_window_view(envelope, 2 * apart + 1)[tops]
    is_beat = near.argmax(axis=1) == apart
    beats, near = tops[is_beat] + apart, near[is_beat]
    if len(beats) < FEWEST_BEATS or not SLOWEST_BPM < _bpm(beats, rate) < FASTEST_BPM:
        return None
    if np.median(near[:, : apart - half].max(axis=1) / near[:, apart]) > 0.7:  # hum in pulses
        return None
    shapes, intervals = sliding_window_view(excerpt, 2 * half + 1), np.diff(beats)
    is_uneven = np.median(np.abs(np.diff(intervals))) > 0.2 * np.median(intervals)
    if is_uneven and np.median(np.ptp(shapes[beats - half], axis=1)) < 0.5 * np.ptp(excerpt):
        return None  # the twitches of a muscle, beside a larger and slower QRS
    # The envelope's top may lie a few samples to either side.
    moved = shapes[beats[1:, None] - half + np.arange(-(half // 3), half // 3 + 1)]
    likeness = np.einsum("bt,bmt->bm", _unit(shapes[beats[:-1] - half]), _unit(moved)).max(axis=1)
    return None if np.median(likeness) < LEAST_LIKENESS or _are_pulses(excerpt, beats, rate) else beats


def _are_pulses(excerpt: NDArray[np.float64], beats: NDArray[np.intp], rate: float) -> bool:
    """Tells whether beats are interference, such as a stimulator's, on a heart that keeps its own time."""
    half, apart, width = (max(round(s * rate), 1) for s in (HALF_QRS_S, SHORTEST_BEAT_S, WIDTH))
    near = sliding_window_view(excerpt, 2 * apart + 1)[beats - apart]
    middle = near[:, apart - half : apart + half + 1]
    size = np.median(np.ptp(middle, axis=1))
    between = [np.ptp(excerpt[start + half : stop - half]) for start, stop in pairwise(beats)]
    if np.quantile(between, 0.9) > min(3 * np.median(between), 2 * size):  # a slower QRS shows in a few
        return True
    # What is as narrow as a spike is a QRS only if P and T waves come with it.
    waves = np.delete(near, np.s_[apart - half : apart + half + 1], axis=1)
    waves -= waves.mean(axis=1, keepdims=True)
    is_narrow = np.median(sharpness(middle, width).max(axis=1)) > 0.45 * size
    return bool(is_narrow and waves.mean(axis=0).var() < 0.4 * waves.var())


def _unit(shapes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Takes the line between its ends off each shape, and scales it to a length of 1."""
    level = shapes - np.linspace(shapes[..., 0], shapes[..., -1], shapes.shape[-1], axis=-1)
    return level / (np.linalg.norm(level, axis=-1, keepdims=True) + 1e-300)


def _bpm(beats: NDArray[np.intp], rate: float) -> float:
    return 60 * rate * (len(beats) - 1) / float(beats[-1] - beats[0])


def _beats_of_a_fast_lead(lead: NDArray[Any], rate: float) -> list[NDArray[np.intp]]:
    """Gives each excerpt's fast beats, unless over half of the excerpts have none."""
    length = min(round(EXCERPT_S * rate), len(lead))
    starts = np.linspace(0, len(lead) - length, min(EXCERPTS, len(lead) // length)).astype(int)
    fast, others = [], 0
    for start in starts:
        excerpt = lead[start : start + length].astype(float)
        known = np.flatnonzero(np.isfinite(excerpt))
        if len(known) < length / 2 or not (size := np.ptp(excerpt[known])):
            continue
        if len(known) < length:
            excerpt = np.interp(np.arange(length), known, excerpt[known])
        if (beats := _fast_beats(excerpt / size, rate)) is not None:
            fast.append(start + beats)
        elif (others := others + 1) > len(starts) / 2:
            break
    return fast if len(fast) >= others else []


def fast_leads(track: NDArray[Any], rate: float, card: Card) -> dict[int, list[NDArray[np.intp]]]:
    """Finds the leads of a track, (samples, leads), whose heart is too fast to be human, and some beats."""
    if not (card.traits.is_heart and card.resamples) or rate <= SLOWEST_RATE or len(track) < 0.5 * rate:
        return {}
    return {i: beats for i, lead in enumerate(track.T) if (beats := _beats_of_a_fast_lead(lead, rate))}


def check_qrs_kept(
    noisy: NDArray[Any], clean: NDArray[Any], beats: list[NDArray[np.intp]], rate: float, card: Card
) -> None:
    """Refuses a cleaned lead, (samples,), in which the QRS of these fast beats has shrunk."""
    half = round(HALF_QRS_S * rate)
    around = np.concatenate(beats)[:, None] + np.arange(-half, half + 1)
    around = around[np.isfinite(noisy[around]).all(axis=1)]
    if not len(around):
        return
    given, back = (x[around].mean(axis=0, dtype=float) for x in (noisy, clean))  # the noise averages out
    given, back = (given - given.mean()) / np.ptp(given), (back - back.mean()) / np.ptp(given)
    if (kept := min(np.ptp(back), back @ given / (given @ given))) < LEAST_KEPT:
        bpm = np.median([_bpm(some, rate) for some in beats])
        slower = min(round(bpm / HUMAN_BPM), int(rate // (card.rate_range or (1,))[0]))
        raise InputError(
            f"At {rate:g} Hz this heart beats {bpm:.0f} times a minute, which is too fast for {card.name}: "
            f"it would keep {max(kept, 0):.0%} of the QRS. Check the rate. For a small animal, pass "
            f"{argument('sample_rate', round(rate / slower))}: the heart then looks {slower} times slower, "
            "like a human one, and the samples keep their places."
        )
