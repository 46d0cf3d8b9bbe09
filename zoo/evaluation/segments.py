"""A user's data for training and scoring: segments of recordings, alone or beside their references."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..card import Card
from ..errors import InputError
from ..runtime.conversion import tracks, with_q

Track = NDArray[np.float64]  # (signals, samples, card.channels), with NaN for missing samples
HELD_OUT, LEAST_HELD_OUT, MOST_HELD_OUT = 0.2, 0.15, 0.35  # fractions of the samples
FEWEST_GROUPS = 5  # of folders, recordings or segments, for whole ones to be held out
LARGEST_GAIN = 8  # between a noisy signal and its reference


@dataclass(frozen=True, eq=False)
class Segment:
    """A part of a recording between gaps in its timestamps, evenly sampled and in the preset's unit."""

    signals: tuple[NDArray[Any], ...]  # one signal, or noisy and clean. Each is (samples, columns)
    rate: float
    recording: int = 0  # the number of the recording that it is part of
    folder: Path | None = None

    def __len__(self) -> int:
        return len(self.signals[0])

    def __getitem__(self, rows: slice) -> "Segment":
        return replace(self, signals=tuple(signal[rows] for signal in self.signals))

    @property
    def known(self) -> NDArray[np.bool_]:
        """The rows in which some column has a sample of every signal."""
        return np.all([np.isfinite(signal) for signal in self.signals], axis=0).any(axis=1)

    def tracks(self, card: Card) -> Iterator[Track]:
        """The parts that the model takes one at a time. A real chirp is I, with Q at zero.

        One of several simultaneous leads that is missing altogether becomes flat, so that it hides no other.
        """
        for parts in zip(*(tracks(signal, card) for signal in self.signals), strict=True):
            track = np.stack([with_q(part, card) for part in parts], dtype=float)
            yield np.where(np.isfinite(track).all(axis=0).any(axis=0), track, 0) if card.lead_range else track


def cleaned_channels(card: Card) -> slice:
    """Selects the channels that the model cleans: all but an accelerometer's, which only pass through."""
    return slice(card.traits.axes)


def sample_count(segments: Sequence[Segment], card: Card) -> float:
    """Counts samples at the model's rate. Simultaneous leads or axes count once, and chirps' columns each."""
    return sum(
        segment.known.sum()
        * (card.model_rate(segment.rate) / segment.rate)
        * (segment.signals[0].shape[1] if card.traits.independent_columns else 1)
        for segment in segments
    )


def duration_text(samples: float, card: Card) -> str:
    """Writes a `sample_count` as a duration, or as samples for a model without a rate of its own."""
    if not card.resamples:
        return f"{samples:,.0f} samples"
    seconds = samples / card.sample_rate
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def _whole_groups(segments: Sequence[Segment], keys: Iterable[object], seed: int) -> NDArray[np.bool_] | None:
    """Marks whole groups of segments to hold out, or returns None if none add up to 15 to 35%."""
    numbers: dict[object, int] = {}
    group = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    seconds = np.bincount(group, [segment.known.sum() / segment.rate for segment in segments])
    fractions = seconds / seconds.sum()
    held, total = np.zeros(len(fractions), bool), 0.0
    for index in np.random.default_rng(seed).permutation(len(fractions)):
        if total < LEAST_HELD_OUT and total + fractions[index] <= MOST_HELD_OUT:
            held[index], total = True, total + fractions[index]
    return held[group] if len(fractions) >= FEWEST_GROUPS and total >= LEAST_HELD_OUT else None


def split(segments: Sequence[Segment], seed: int) -> tuple[list[Segment], list[Segment], str]:
    """Returns the training part, the held-out part, and a description of the latter.

    A folder often holds one person or session, so the largest unit of which there are enough stays whole.
    Segments with the same reference, as at several levels of noise, stay together.
    """
    first: dict[int, Segment] = {}
    origins = [first.setdefault(hash(segment.signals[-1].tobytes()), segment) for segment in segments]
    units: dict[str, Sequence[object]] = {
        "folders": [segment.folder or segment.recording for segment in origins] if segments[0].folder else [],
        "recordings": [segment.recording for segment in origins],
        "segments between gaps": origins,
    }
    for unit, keys in units.items():
        if keys and (held := _whole_groups(segments, keys, seed)) is not None:
            count = len({key for key, is_held in zip(keys, held, strict=True) if is_held})
            train, held_out = (list(compress(segments, chosen)) for chosen in (~held, held))
            return train, held_out, f"{count} of {len(set(keys))} {unit}"
    counts = (segment.known.cumsum() for segment in segments)
    cuts = [
        (segment, int(np.searchsorted(n, (1 - HELD_OUT) * n[-1])))
        for segment, n in zip(segments, counts, strict=True)
    ]
    train = [segment[:cut] for segment, cut in cuts if cut]
    return train, [segment[cut:] for segment, cut in cuts], "the last fifth of each recording"


def centred_pairs(pairs: Sequence[Segment], card: Card) -> Iterator[NDArray[np.float64]]:
    """Yields each track's noisy and clean samples as two rows, without means, gaps or flat tracks."""
    for track in (track[..., cleaned_channels(card)] for segment in pairs for track in segment.tracks(card)):
        known = track[:, np.isfinite(track).all(axis=(0, 2))]
        if known.size and np.ptp(known, axis=1).any(axis=1).all():
            yield (known - known.mean(axis=1, keepdims=True)).reshape(2, -1)


def check_scale(pairs: Sequence[Segment], card: Card) -> None:
    """Refuses references that are plainly the same signal in another unit."""
    fits = []
    for noisy, clean in centred_pairs(pairs, card):
        gain = noisy @ clean / (clean @ clean)
        fits.append((abs(gain), abs(gain) * clean.std() / noisy.std()))
    gain, correlation = np.median(fits, axis=0) if fits else (1, 0)
    if correlation > 0.3 and not 1 / LARGEST_GAIN < gain < LARGEST_GAIN:
        raise InputError(
            f"The signal in the noisy recordings is about {gain:.3g} times that in the clean ones. "
            "Convert them to one unit."
        )
