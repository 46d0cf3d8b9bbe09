"""Finds where in time and frequency a preset sees the signal."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..catalogue import PresetName
from ..errors import InputError
from ..loading import load
from ..models.layers.gabor import BINS
from ..models.semantic_pps import region_model
from ..runtime.checks import checked_signal
from ..runtime.conversion import Block, to_model, tracks
from ..runtime.levels import measure_level
from ..runtime.windows import windowed
from ..system.progress import progress_bar


def chirp_region(signal: ArrayLike, preset: PresetName = "semantic_pps") -> NDArray[np.float32]:
    """Estimates the probability that each point of the Gabor transform is signal. It loads TensorFlow.

    Args:
        signal: (samples,) or (samples, channels), real or complex, in any unit.
        preset: `semantic_pps`, or a preset that is fine-tuned from it.

    Returns:
        The signal's shape with a last axis of 128 frequency bins, in the order of `numpy.fft.fftfreq`.
        Missing samples give NaN.

    Raises:
        InputError: if the preset predicts no region, or the signal is not an array of numbers.

    Example:
        >>> is_signal = dz.chirp_region(noisy) > 0.5
    """
    model = load(preset)
    card = model.card
    try:
        finder = region_model(model)
    except ValueError as error:
        raise InputError(
            f"{card.name} predicts no region. Use semantic_pps, or a preset tuned from it."
        ) from error
    noisy = checked_signal(signal, card)
    region = np.empty((len(noisy), noisy[0].size, BINS), np.float32)

    def run(window: Block) -> Block:
        return finder.predict_on_batch(window[None])[0]

    with progress_bar("Finding the region", noisy.size) as advance:
        for channel, track in enumerate(tracks(noisy, card)):
            blocks, stop = to_model(track, measure_level(track, card, 1.0), card.sample_rate, card), 0
            for block in windowed(run, blocks, card, threads=1):
                region[stop : (stop := stop + len(block)), channel] = block
                advance(len(block))
    region = region.reshape(*noisy.shape, BINS)
    region[~np.isfinite(noisy)] = np.nan
    return region
