"""Signals as a model takes them, to calibrate and to check an export: simulated, or the user's own."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.card import Card
from denoisezoo.datasets.example_signals import example_leads, example_signal
from denoisezoo.errors import InputError
from denoisezoo.recordings.recording import Recording
from denoisezoo.runtime.checks import checked_rate, checked_signal
from denoisezoo.runtime.conversion import Block, model_input, tracks
from denoisezoo.runtime.levels import measure_level
from denoisezoo.units import Unit, scale_to_model

SHORTEST_WINDOW, LONGEST_WINDOW = 256, 2048  # samples, to calibrate on
SIMULATED_WINDOWS, MOST_WINDOWS = 16, 40
CHECK_SEED, CALIBRATION_SEED = 9000, 9100


@dataclass(frozen=True)
class Case:
    noisy: NDArray[np.float32]  # (batch, samples, channels)
    clean: NDArray[np.float32] | None = None


def simulated(
    card: Card, samples: int, seed: int, varied: bool = False, leads: int | None = None
) -> NDArray[np.float32]:
    """Simulates the noisy and the clean signal as the model takes them, (2, samples, channels).

    A preset of simultaneous leads gets `leads` of them, or its fewest. Any other ignores that.
    """
    if card.lead_range:
        count = leads or card.lead_range[0]
        return np.stack(example_leads(count, samples, card.sample_rate, seed, varied), dtype=np.float32)
    pair = np.stack(example_signal(card.kind, samples, card.sample_rate, seed, varied))
    columns = pair.view(np.float64).reshape(2, samples, -1)  # a complex column becomes I and Q
    return columns.take(range(card.channels), axis=2, mode="wrap").astype(np.float32)


def check_cases(card: Card, samples: int | None, channel_range: tuple[int, int]) -> list[Case]:
    """Makes test inputs: odd lengths from one sample up, unless `samples` is given, and extreme scales."""
    fewest, most = channel_range
    single, long, short = (
        simulated(card, samples or n, CHECK_SEED + n, leads=leads)
        for n, leads in ((1, fewest), (2501, most), (777, fewest))
    )
    gains = np.array([1e-5, 1e5] if card.traits.is_scale_free else [0.5, 2], np.float32)[:, None, None]
    return [Case(single[:1]), Case(long[:1], long[1:]), Case(short[0] * gains)]


def _window(card: Card) -> int:
    return int(np.clip(8 * card.sample_rate, SHORTEST_WINDOW, LONGEST_WINDOW))


def simulated_windows(card: Card, channel_range: tuple[int, int]) -> list[Block]:
    seeds = range(CALIBRATION_SEED, CALIBRATION_SEED + SIMULATED_WINDOWS)
    counts = np.geomspace(*channel_range, len(seeds)).round().astype(int)
    return [
        simulated(card, _window(card), seed, varied=True, leads=int(count))[0]
        for seed, count in zip(seeds, counts, strict=True)
    ]


def _has_signal(window: NDArray[Any]) -> bool:
    window = window[:, np.isfinite(window).any(axis=0)]  # the other leads serve without a missing one
    rows = window[np.isfinite(window).all(axis=1)]
    return len(rows) > len(window) / 2 and bool((rows != rows[0]).any())


def users_windows(signals: Any, card: Card, sample_rate: float | None, unit: Unit) -> list[Block]:
    """Cuts windows from all over an array, a `Recording` or a list of them, converted as `denoise` does."""
    is_list = isinstance(signals, list | tuple) and all(
        isinstance(one, Recording) or getattr(one, "ndim", 0) for one in signals
    )
    found = []
    for one in signals if is_list else [signals]:
        if isinstance(one, Recording):
            one.check(card)
        array, stated_rate, stated_unit = (
            (one.signal, one.sample_rate, one.units[0])
            if isinstance(one, Recording)
            else (one, sample_rate, unit)
        )
        rate, scale = checked_rate(stated_rate, card), scale_to_model(stated_unit, card)
        for track in tracks(checked_signal(array, card), card):
            if (samples := len(track) * card.model_rate(rate) / rate) >= SHORTEST_WINDOW:
                level = measure_level(track, card, scale)
                parts = np.array_split(track, math.ceil(samples / _window(card)))
                found += [(part, level, rate) for part in parts if _has_signal(part)]
    if not found:
        raise InputError(
            f"The calibration signals hold no stretch of {SHORTEST_WINDOW} samples at the model's rate that "
            "is neither flat nor mostly missing. Pass typical noisy recordings, or none to use the simulator."
        )
    chosen = np.linspace(0, len(found) - 1, min(len(found), MOST_WINDOWS)).astype(int)
    return [model_input(*found[index], card) for index in chosen]
