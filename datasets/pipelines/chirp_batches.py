"""Training batches for the `chirp` preset."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from denoisezoo.models.layers.gabor import as_channels

from ..simulators.chirp import NOISES, Array, simulate_chirps

# (complex signals, real signals, longest length), in a cycle. A complex signal is twice the work.
_USUAL = (5, 16, 1024)
SHAPES = (
    *(_USUAL, (8, 20, 256), (3, 7, 2048), _USUAL, (7, 18, 512), (4, 10, 1536)),
    *(_USUAL, (8, 20, 384), (2, 3, 4096), _USUAL, (10, 22, 128), _USUAL),
)
SIGNAL_FLOOR = 1e-4  # an error with this fraction of the signal's power is as good as none
NOISE_FLOOR = 0.03  # and of the noise's. A lower one rewards silence so highly that faint signals go with it.


def _pair(rng: Generator, samples: int, is_real: bool) -> tuple[Array, Array]:
    # A complex signal has twice the band, so it may have twice the components.
    crowd = int(rng.integers(7, 15)) if not is_real and samples > 700 and rng.random() < 0.3 else None
    case = rng.random()
    is_alone = case < 0.11  # white noise is the easiest to know, so it comes alone least often
    kind = NOISES[rng.choice(3, p=[0.15, 0.5, 0.35])] if is_alone else None
    chirps = simulate_chirps(samples, rng, is_real=is_real, components=crowd, noise=kind)
    clean, noise = chirps.clean, chirps.noise
    if is_alone:
        clean = 0 * clean
    elif case < (0.16 if samples > 300 else 0.23):
        noise = noise * (0 if rng.random() < 0.6 else 10 ** -rng.uniform(1.5, 3.5))
    else:
        lowest_db = -14 if samples > 1100 else -11 if samples > 300 else -6
        noise = noise * 10 ** (-rng.uniform(lowest_db, 12 if rng.random() < 0.6 else 32) / 20)
    if rng.random() < 0.08:  # a level that drifts
        noise = noise * np.exp(
            rng.uniform(0, 0.7) * np.sin(np.arange(samples) / rng.uniform(100, 600) + 9 * case)
        )
    if rng.random() < 0.06:  # an offset
        clean = clean + 10 ** rng.uniform(-1, 0.7) * (rng.normal() + (0 if is_real else 1j * rng.normal()))
    if rng.random() < 0.05 and samples > 64:  # a gap, as the runtime bridges it, or silence
        start = int(rng.integers(samples - 2))
        stop = min(start + int(2 * (samples / 6) ** rng.random()), samples - 1)
        ends = (clean + noise)[[start, stop]] * (rng.random() < 0.6)
        clean[start:stop], noise[start:stop] = np.linspace(ends[0], ends[1], stop - start), 0
    return clean + noise, clean


def _crowded_pair(rng: Generator, samples: int, is_real: bool) -> tuple[Array, Array]:
    """Many components, which are the hardest to tell from noise: in white noise, or in none."""
    is_clean = rng.random() < 0.08
    count = int(rng.integers(3, 9)) if samples > 700 else int(rng.integers(2, 5))
    kind = "band-limited" if is_clean else "white"  # the first packs the components into its band
    chirps = simulate_chirps(samples, rng, is_real=is_real, components=count, noise=kind)
    return chirps.clean if is_clean else chirps.noisy(rng.uniform(-8, 18)), chirps.clean


def _packed_pair(rng: Generator, samples: int, is_real: bool) -> tuple[Array, Array]:
    """Many components in a narrow band, which can pass for that band's noise: in little noise, or in none."""
    count = int(rng.integers(4, 9)) if samples > 700 else int(rng.integers(2, 5))
    chirps = simulate_chirps(samples, rng, is_real=is_real, components=count, noise="band-limited")
    return chirps.clean if rng.random() < 0.6 else chirps.noisy(rng.uniform(5, 40)), chirps.clean


def chirp_batch(
    seed: int, step: int, crowded_fraction: float, packed_fraction: float = 0.0
) -> NDArray[np.float32]:
    """Noisy, then clean: (2, signals, samples, 2), scaled so that an error of unit power is negligible.

    About `packed_fraction` of the signals have many components in a narrow band, and `crowded_fraction` of
    the others have many anywhere.
    """
    rng = np.random.default_rng([seed, step])
    complex_signals, real_signals, samples = SHAPES[step % len(SHAPES)]
    samples -= int(rng.integers(128 if samples > 128 else 90)) if rng.random() < 0.7 else 0

    def drawn(is_real: bool) -> tuple[Array, Array]:
        if packed_fraction and rng.random() < packed_fraction:
            return _packed_pair(rng, samples, is_real)
        return (_crowded_pair if rng.random() < crowded_fraction else _pair)(rng, samples, is_real)

    # The complex signals come first, so that the model gives only them a second row.
    pairs = [drawn(is_real) for is_real in [False] * complex_signals + [True] * real_signals]
    noisy, clean = np.stack(pairs, axis=1)
    floor = SIGNAL_FLOOR * clean.var(axis=1) + NOISE_FLOOR * (noisy - clean).var(axis=1) + 1e-12
    return as_channels(np.stack([noisy, clean]) / np.sqrt(floor)[:, None])
