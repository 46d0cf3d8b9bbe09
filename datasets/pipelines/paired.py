"""A user's noisy and clean recordings as batches for `model.fit`."""

from collections.abc import Sequence

import tensorflow as tf

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.evaluation.segments import Take
from denoisezoo.evaluation.user_recordings import Data, Reader
from denoisezoo.units import Unit

from .windows import Windows, at_model_rate, balanced, check_shape, fitting_window


def paired_windows(takes: Sequence[Take], card: Card, window: int) -> Windows:
    stretches = at_model_rate(takes, card)
    return Windows(
        balanced(stretches) if card.traits.is_scale_free else stretches, fitting_window(stretches, window)
    )


def pairs(
    noisy: Data,
    clean: Data,
    preset: PresetName,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    window: int = 2048,
    batch_size: int = 4,
    seed: int = 0,
) -> tf.data.Dataset:
    """Shuffled batches of (noisy, clean) windows, converted as `denoise` converts its input.

    `noisy` and `clean` are two arrays of one shape, two recordings, files or folders, or two lists of these.
    `window` is in samples at the model's rate, and shrinks to suit short recordings. Windows overlap by
    three quarters, and span no gap of more than a few samples.
    """
    card = find_preset(preset).card
    check_shape(window, batch_size)
    windows = paired_windows(Reader(card, sample_rate, unit).pairs(noisy, clean), card, window)
    return windows.dataset(lambda cut, rng: cut, batch_size, seed)
