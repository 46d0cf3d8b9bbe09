"""Cuts a user's segments into training windows, converted as `denoise` converts its input."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from denoisezoo.card import Card
from denoisezoo.errors import InputError
from denoisezoo.evaluation.segments import Segment, Track
from denoisezoo.runtime.conversion import model_input
from denoisezoo.runtime.levels import measure_level

Stretch = NDArray[np.float32]  # (signals, samples, channels) at the model's rate
SHORTEST_WINDOW = 64
LONGEST_BRIDGE = 4  # samples at the model's rate. Cutting at every lost sample would leave only scraps
LARGEST_IMBALANCE = 3  # between a stretch's RMS and the usual one


def check_shape(window: int, batch_size: int) -> None:
    if window < 1 or batch_size < 1:
        raise InputError(f"window and batch_size must be 1 or more, not {window} and {batch_size}.")


def _stretches(track: Track, rate: float, card: Card) -> list[Stretch]:
    """Converts a track and cuts it at its gaps. Its last signal is the target, if there is one."""
    levels = [measure_level(track[0], card, 1)] * len(track)
    if card.traits.zero_baseline:
        levels[-1] = replace(measure_level(track[-1], card, 1), gain=levels[0].gain)
    converted = np.stack([model_input(*pair, rate, card) for pair in zip(track, levels, strict=True)])
    whole = np.isfinite(track).all(axis=(0, 2))
    edges = np.flatnonzero(np.diff(whole, prepend=False, append=False)) * card.model_rate(rate) / rate
    starts, stops = np.ceil(edges).astype(int).reshape(-1, 2).T
    if not len(starts):
        return []
    is_cut = starts[1:] - stops[:-1] > LONGEST_BRIDGE
    spans = zip(starts[np.r_[True, is_cut]], stops[np.r_[is_cut, True]], strict=True)
    stretches = [converted[:, start:stop] for start, stop in spans if stop > start]
    if card.traits.zero_baseline and stretches:
        # The model gives a zero baseline, so a target's offset would be an error that it cannot learn away.
        converted[-1] -= np.concatenate(stretches, axis=1)[-1].mean(axis=0, dtype=np.float64)
    return stretches


def at_model_rate(segments: Sequence[Segment], card: Card) -> list[Stretch]:
    """Converts every track for the model, and returns its stretches between gaps.

    Recordings with fewer simultaneous leads than others are filled up with flat ones.
    """
    stretches = [
        one
        for segment in segments
        for track in segment.tracks(card)
        for one in _stretches(track, segment.rate, card)
    ]
    most = max((stretch.shape[2] for stretch in stretches), default=0)
    return [
        np.pad(one, [(0, 0), (0, 0), (0, most - one.shape[2])]) if one.shape[2] < most else one
        for one in stretches
    ]


def _rms(signal: NDArray[np.float32]) -> float:
    return math.sqrt(np.mean(np.square(signal, dtype=np.float64)))


def balanced(stretches: Sequence[Stretch]) -> list[Stretch]:
    """Brings outliers near the usual RMS, lest a recording in counts drown those in volts in the loss."""
    sizes = np.array([_rms(stretch[-1]) or _rms(stretch[0]) for stretch in stretches])
    if not sizes.any():
        return list(stretches)
    usual = np.percentile(sizes[sizes > 0], 50, method="lower")
    wanted = np.clip(sizes, usual / LARGEST_IMBALANCE, usual * LARGEST_IMBALANCE)
    gains = np.divide(wanted, sizes, out=np.ones_like(sizes), where=sizes > 0)
    return [stretch * float(gain) for stretch, gain in zip(stretches, gains, strict=True)]


def fitting_window(stretches: Sequence[Stretch], window: int) -> int:
    """Returns `window`, or less if too many of the samples lie in shorter stretches."""
    lengths = np.sort([0, *(stretch.shape[1] for stretch in stretches)])
    short, typical = lengths[np.searchsorted(lengths.cumsum(), lengths.sum() * np.array([0.1, 0.5]))]
    if typical < min(window, SHORTEST_WINDOW):
        raise InputError(
            f"Training needs stretches of {SHORTEST_WINDOW} samples without gaps; these have {typical}. "
            "Give longer recordings."
        )
    return int(min(window, max(short, typical // 2, SHORTEST_WINDOW)))


class Windows:
    """Windows that overlap by three quarters. Each moves a little whenever it is cut."""

    def __init__(self, stretches: Sequence[Stretch], window: int) -> None:
        stretches = [stretch for stretch in stretches if stretch.shape[1] >= window]
        self.window, self._joined = window, np.concatenate(stretches, axis=1)
        places, first = [], 0
        for stretch in stretches:
            last = first + stretch.shape[1] - window
            starts = np.linspace(first, last, 1 + math.ceil(4 * (last - first) / window))
            places += [(round(start), first, last) for start in starts]
            first += stretch.shape[1]
        self._places, self.samples = np.array(places), first
        self.channels: int = self._joined.shape[2]

    def __len__(self) -> int:
        return len(self._places)

    def cut(self, chosen: NDArray[np.integer], rng: np.random.Generator) -> NDArray[np.float32]:
        """Cuts out the chosen windows, as (signals, chosen, window, channels)."""
        start, first, last = self._places[chosen].T
        start = np.clip(
            start + rng.integers(-(self.window // 8), self.window // 8 + 1, len(start)), first, last
        )
        return self._joined[:, start[:, None] + np.arange(self.window)]

    def dataset(
        self,
        make_pair: Callable[[NDArray[np.float32], np.random.Generator], NDArray[np.float32]],
        batch_size: int,
        seed: int,
        targets: int = 1,
    ) -> tf.data.Dataset:
        """Batches the windows, in a new order each pass. `make_pair` makes (noisy, clean) of a `cut`.

        It may give several `targets` in place of the clean windows, which are put side by side as channels.
        """
        rng, starts = np.random.default_rng(seed), range(0, len(self), batch_size)

        def one_pass() -> Iterator[tuple[NDArray[np.float32], ...]]:
            # The last batch is filled up: oneDNN is very slow on a batch of one.
            order = np.resize(rng.permutation(len(self)), len(starts) * batch_size)
            for start in starts:
                noisy, *wanted = make_pair(self.cut(order[start : start + batch_size], rng), rng)
                yield noisy, np.concatenate(wanted, axis=2)

        specs = tuple(tf.TensorSpec((None, self.window, n * self.channels), tf.float32) for n in (1, targets))
        dataset = tf.data.Dataset.from_generator(one_pass, output_signature=specs)
        return dataset.apply(tf.data.experimental.assert_cardinality(len(starts)))
