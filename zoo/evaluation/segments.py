"""A user's data for training and scoring: stretches of recordings, alone or beside their references."""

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
HELD_OUT, LEAST_HELD_OUT, MOST_HELD_OUT = 0.2, 0.15, 0.35  # shares of the samples
FEWEST_GROUPS = 5  # of folders, recordings or stretches, for whole ones to be held out
LARGEST_GAIN = 8  # between a noisy signal and its reference


@dataclass(frozen=True, eq=False)
class Take:
    """One stretch, evenly sampled and in the preset's unit."""

    signals: tuple[NDArray[Any], ...]  # one signal, or noisy and clean. Each is (samples, columns)
    rate: float
    recording: int = 0  # which one it is a stretch of
    folder: Path | None = None

    def __len__(self) -> int:
        return len(self.signals[0])

    def __getitem__(self, rows: slice) -> "Take":
        return replace(self, signals=tuple(signal[rows] for signal in self.signals))

    @property
    def known(self) -> NDArray[np.bool_]:
        """The rows in which some column has a sample of every signal."""
        return np.all([np.isfinite(signal) for signal in self.signals], axis=0).any(axis=1)

    def tracks(self, card: Card) -> Iterator[Track]:
        """The parts that the model takes one at a time. A real chirp is I, with Q at zero."""
        for parts in zip(*(tracks(signal, card) for signal in self.signals), strict=True):
            yield np.stack([with_q(part, card) for part in parts], dtype=float)


def cleaned_channels(card: Card) -> slice:
    """All but an accelerometer's, which only pass through."""
    return slice(card.traits.axes)


def amount(takes: Sequence[Take], card: Card) -> float:
    """In samples at the model's rate. Leads and axes count once, and chirps' columns each."""
    return sum(
        take.known.sum()
        * (card.model_rate(take.rate) / take.rate)
        * (take.signals[0].shape[1] if card.traits.independent_columns else 1)
        for take in takes
    )


def in_words(samples: float, card: Card) -> str:
    """An `amount`, for people."""
    if not card.resamples:
        return f"{samples:,.0f} samples"
    seconds = samples / card.sample_rate
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def _whole_groups(takes: Sequence[Take], keys: Iterable[object], seed: int) -> NDArray[np.bool_] | None:
    """Which takes to hold out, if whole groups of them can make up a fair share."""
    numbers: dict[object, int] = {}
    group = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    seconds = np.bincount(group, [take.known.sum() / take.rate for take in takes])
    shares = seconds / seconds.sum()
    held, total = np.zeros(len(shares), bool), 0.0
    for index in np.random.default_rng(seed).permutation(len(shares)):
        if total < LEAST_HELD_OUT and total + shares[index] <= MOST_HELD_OUT:
            held[index], total = True, total + shares[index]
    return held[group] if len(shares) >= FEWEST_GROUPS and total >= LEAST_HELD_OUT else None


def split(takes: Sequence[Take], seed: int) -> tuple[list[Take], list[Take], str]:
    """The training part, the held-out part, and what the latter is.

    A folder often holds one person or session, so the largest unit of which there are enough stays whole.
    Takes with the same reference, as at several levels of noise, stay together.
    """
    first: dict[int, Take] = {}
    origins = [first.setdefault(hash(take.signals[-1].tobytes()), take) for take in takes]
    units: dict[str, Sequence[object]] = {
        "folders": [take.folder or take.recording for take in origins] if takes[0].folder else [],
        "recordings": [take.recording for take in origins],
        "stretches between gaps": origins,
    }
    for unit, keys in units.items():
        if keys and (held := _whole_groups(takes, keys, seed)) is not None:
            count = len({key for key, is_held in zip(keys, held, strict=True) if is_held})
            train, held_out = (list(compress(takes, chosen)) for chosen in (~held, held))
            return train, held_out, f"{count} of {len(set(keys))} {unit}"
    counts = (take.known.cumsum() for take in takes)
    cuts = [
        (take, int(np.searchsorted(n, (1 - HELD_OUT) * n[-1]))) for take, n in zip(takes, counts, strict=True)
    ]
    train = [take[:cut] for take, cut in cuts if cut]
    return train, [take[cut:] for take, cut in cuts], "the last fifth of each recording"


def check_scale(pairs: Sequence[Take], card: Card) -> None:
    """Refuses references that are plainly the same signal in another unit."""
    fits = []
    for track in (track[..., cleaned_channels(card)] for take in pairs for track in take.tracks(card)):
        known = track[:, np.isfinite(track).all(axis=(0, 2))]
        if known.size and np.ptp(known, axis=1).any(axis=1).all():
            noisy, clean = (known - known.mean(axis=1, keepdims=True)).reshape(2, -1)
            gain = noisy @ clean / (clean @ clean)
            fits.append((abs(gain), abs(gain) * clean.std() / noisy.std()))
    gain, correlation = np.median(fits, axis=0) if fits else (1, 0)
    if correlation > 0.3 and not 1 / LARGEST_GAIN < gain < LARGEST_GAIN:
        raise InputError(
            f"The signal in the noisy recordings is about {gain:.3g} times that in the clean ones. "
            "Convert them to one unit."
        )
