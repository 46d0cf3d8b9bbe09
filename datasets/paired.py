"""A user's noisy and clean recordings as batches for `model.fit`."""

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.errors import InputError
from denoisezoo.runtime.blocks import Grid, bridged, resampled
from denoisezoo.runtime.checks import checked_rate, checked_signal, tracks
from denoisezoo.runtime.levels import Level, measure_level
from denoisezoo.units import Unit, scale_to_model

SHORTEST_WINDOW = 64


def _at_model_rate(track: NDArray, level: Level, grids: tuple[Grid, Grid]) -> NDArray[np.float32]:
    return np.concatenate(list(resampled(bridged(track, level), *grids, track.shape[1])))


def _stretches(noisy: NDArray, clean: NDArray, card: Card, rate: float, scale: float) -> list[NDArray]:
    """One track's stretches without missing samples, each (2, samples, channels) at the model's rate."""
    level = measure_level(noisy, card, scale)
    clean_level = Level(measure_level(clean, card, scale).offset, level.gain)
    grids = Grid.pair(len(noisy), rate, card.sample_rate if card.rate_range else rate)
    pair = np.stack([_at_model_rate(noisy, level, grids), _at_model_rate(clean, clean_level, grids)])
    if card.traits.zero_baseline:
        # The model gives a zero baseline, so a target's offset would be an error that it cannot learn away.
        pair[1] -= pair[1].mean(axis=0, dtype=np.float64)
    whole = (np.isfinite(noisy) & np.isfinite(clean)).all(axis=1)
    edges = np.flatnonzero(np.diff(whole, prepend=False, append=False)) * grids[1].rate / rate
    return [pair[:, start:stop] for start, stop in np.ceil(edges).astype(int).reshape(-1, 2)]


def pairs(
    noisy: ArrayLike | list[NDArray],
    clean: ArrayLike | list[NDArray],
    preset: PresetName,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    window: int = 2048,
    batch_size: int = 4,
    seed: int = 0,
) -> tf.data.Dataset:
    """Shuffled batches of (noisy, clean) windows, converted as `denoise` converts its input.

    `noisy` and `clean` are two arrays of one shape, or two lists of arrays. `window` is in samples at the
    model's rate, and shrinks to suit short recordings. Windows overlap by three quarters and hold no
    missing sample.
    """
    card = find_preset(preset).card
    rate, scale = checked_rate(sample_rate, card), scale_to_model(unit, card)
    if window < 1 or batch_size < 1:
        raise InputError(f"window and batch_size must be 1 or more, not {window} and {batch_size}.")
    given = [
        [checked_signal(one, card) for one in (x if _is_list_of_arrays(x) else [x])]  # type: ignore[union-attr]
        for x in (noisy, clean)
    ]
    if len(given[0]) != len(given[1]):
        raise InputError(f"There are {len(given[0])} noisy recordings and {len(given[1])} clean ones.")
    stretches = []
    for one, other in zip(*given, strict=True):
        if (len(one), one.size) != (len(other), other.size):
            raise InputError(
                f"Noisy has shape {one.shape} and clean {other.shape}. They must match, row for row."
            )
        for both in zip(tracks(one, card), tracks(other, card), strict=True):
            stretches += _stretches(*both, card, rate, scale)
    lengths = np.sort([0, *(stretch.shape[1] for stretch in stretches)])
    # At least half of the samples lie in stretches as long as the window.
    typical = int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])
    if typical < min(window, SHORTEST_WINDOW):
        raise InputError(
            f"Training needs stretches of {SHORTEST_WINDOW} samples without gaps; these have {typical}."
        )
    window = min(window, typical)
    stretches = [stretch for stretch in stretches if stretch.shape[1] >= window]
    starts, offset = [], 0
    for stretch in stretches:
        spare = stretch.shape[1] - window
        starts.append(offset + np.linspace(0, spare, 1 + round(4 * spare / window)).astype(int))
        offset += stretch.shape[1]
    joined, every_start = tf.constant(np.concatenate(stretches, axis=1)), np.concatenate(starts)

    def cut(batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        windows = tf.gather(joined, batch[:, None] + np.arange(window), axis=1)
        return windows[0], windows[1]

    shuffled = tf.data.Dataset.from_tensor_slices(every_start).shuffle(len(every_start), seed)
    return shuffled.batch(batch_size).map(cut)


def _is_list_of_arrays(x: object) -> bool:
    return isinstance(x, list | tuple) and bool(x) and all(hasattr(one, "shape") and one.ndim for one in x)
