"""Training batches of polynomial-phase signals. The pipeline computes their transforms and region labels."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from denoisezoo.models.layers.gabor import GaborTransform, as_channels, signal_region

from .simulators.polynomial_phase import (
    RATE_HZ,
    SAMPLES,
    SNRS_DB,
    TIME_S,
    PolynomialPhaseSignals,
    simulate_polynomial_phase,
    white_noise,
)

Pair = tuple[NDArray[Any], NDArray[Any]]  # noisy and clean: complex, (count, 128)
DrawPairs = Callable[[np.random.Generator, int], Pair]


def with_fresh_noise(signals: PolynomialPhaseSignals) -> DrawPairs:
    """Makes a source for `batches` that adds new noise at each draw, so that none is learnt by heart.

    Args:
        signals: from `simulate_polynomial_phase` or `PolynomialPhase.signals`. Each keeps its own SNR.

    Returns:
        A function from a NumPy generator and a count to noisy and clean signals, complex and (count, 128).
    """

    def draw(rng: np.random.Generator, count: int) -> Pair:
        chosen = rng.integers(len(signals.clean), size=count)
        return signals.clean[chosen] + white_noise(rng, signals.snr_db[chosen]), signals.clean[chosen]

    return draw


def with_own_noise(signals: PolynomialPhaseSignals) -> DrawPairs:
    """Makes a source for `batches` in which each signal keeps its one noise, as in the paper's training set.

    It takes and returns the same as `with_fresh_noise`.
    """

    def draw(rng: np.random.Generator, count: int) -> Pair:
        chosen = rng.integers(len(signals.clean), size=count)
        return signals.noisy[chosen], signals.clean[chosen]

    return draw


def varied_signals(rng: np.random.Generator, count: int) -> Pair:
    """Mostly the paper's chirps, and also what a block cut from a real recording may hold."""

    def some(fraction: float) -> NDArray[np.bool_]:
        return rng.random((count, 1)) < fraction

    def uniform(low: float, high: float) -> NDArray[np.float64]:
        return rng.uniform(low, high, (count, 1))

    def anywhere_in_the_band(order: int) -> NDArray[Any]:
        signals = simulate_polynomial_phase(count, order, seed=rng).clean
        return signals * np.exp(2j * np.pi * uniform(0, RATE_HZ) * TIME_S)

    clean = np.where(some(0.15), anywhere_in_the_band(int(rng.integers(3, 6))), anywhere_in_the_band(2))
    clean += some(0.06) * uniform(0.3, 1) * anywhere_in_the_band(2)  # a second component
    clean *= 1 + some(0.08) * uniform(0, 0.7) * np.cos(
        uniform(0, 8) * TIME_S + uniform(0, 2 * np.pi)
    )  # fading
    clean *= ~(some(0.05) & (uniform(0, 0.7) > TIME_S)) & ~(some(0.05) & (uniform(0.3, 1) < TIME_S))  # pulses
    clean *= ~some(0.08)  # noise alone
    snr_db = np.where(some(0.2), uniform(SNRS_DB[-1], 30), uniform(-8, SNRS_DB[-1]))[:, 0]
    recorded = ~(some(0.08) & (uniform(0.1, 1) < TIME_S))  # a recording's last block ends in zeros
    return (clean + white_noise(rng, snr_db)) * recorded, clean * recorded


def labelled(noisy: tf.Tensor, clean: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
    """Blocks of (batch, 128, 2) as a batch for either stage. `region` is (batch, 128, 128, 1), of 0 and 1."""
    noise_rms = tf.sqrt(2 * tf.reduce_mean(tf.square(noisy - clean), axis=(1, 2), keepdims=True))
    return {"noisy": noisy, "region": signal_region(GaborTransform()(clean)), "noise_rms": noise_rms}, clean


def batches(source: DrawPairs, size: int, seed: int, first_step: int = 0) -> tf.data.Dataset:
    """Makes endless batches for `SegmentationStage` and `DenoisingStage`.

    Args:
        source: `with_fresh_noise(signals)`, `with_own_noise(signals)`, or `varied_signals`.
        size: signals in a batch.
        seed, first_step: a batch depends only on these, so a resumed run sees what an unbroken one would.

    Returns:
        A dataset of ({"noisy", "region", "noise_rms"}, clean). Signals are (size, 128, 2), as I and Q.

    Example:
        >>> stage.fit(batches(with_fresh_noise(signals), size=16, seed=0), steps_per_epoch=100)
    """

    def drawn() -> Iterator[tuple[NDArray[np.float32], ...]]:
        for step in itertools.count(first_step):
            yield tuple(map(as_channels, source(np.random.default_rng([seed, step]), size)))

    block = tf.TensorSpec((size, SAMPLES, 2))
    return tf.data.Dataset.from_generator(drawn, output_signature=(block, block)).map(labelled)
