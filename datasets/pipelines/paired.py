"""A user's noisy and clean recordings as batches for `model.fit`."""

from collections.abc import Sequence

import tensorflow as tf

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.evaluation.segments import Segment
from denoisezoo.evaluation.user_recordings import Data, Reader
from denoisezoo.units import Unit

from .windows import Windows, at_model_rate, balanced, check_shape, fitting_window


def paired_windows(segments: Sequence[Segment], card: Card, window: int) -> Windows:
    stretches = at_model_rate(segments, card)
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
    """Cuts noisy and clean recordings into batches for `model.fit`, converted as `denoise` would.

    Windows overlap by three quarters, and span no gap of more than a few samples. Nothing is held out.

    Args:
        noisy, clean: two arrays of (samples,) or (samples, columns), two recordings, files or folders, or
            two lists of these.
        preset: the name or folder of the preset to be trained.
        sample_rate, unit: the arrays' rate in Hz, and a gyroscope's unit. They replace what files state.
        window: samples at the model's rate. It shrinks to suit short recordings.
        batch_size: windows in a batch.
        seed: draws their order, which is new on each pass.

    Returns:
        A dataset of (noisy, clean), each of (batch_size, window, the model's channels).

    Raises:
        InputError: if a pair differs in length, rate or gaps, or the recordings are too short.

    Example:
        >>> dz.load("ecg").fit(dz.datasets.pairs(noisy, clean, "ecg", sample_rate=250), epochs=10)
    """
    card = find_preset(preset).card
    check_shape(window, batch_size)
    windows = paired_windows(Reader(card, sample_rate, unit).pairs(noisy, clean), card, window)
    return windows.dataset(lambda cut, rng: cut, batch_size, seed)
