"""Random numbers and noises that the simulators and the mixers share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """Draws a number between `low` and `high` whose logarithm is uniform."""
    return low * (high / low) ** rng.random()


def noise_of_spectrum(rng: Rng, amplitudes: Array, samples: int) -> Array:
    """Draws Gaussian noise with these relative amplitudes at the frequencies of `rfftfreq(samples)`."""
    return np.fft.irfft(amplitudes * rng.normal(size=2 * len(amplitudes)).view(complex), samples)


def shaped_noise(rng: Rng, samples: int, sample_rate: float, gain: Callable[[Array], Array]) -> Array:
    """Draws Gaussian noise of unit standard deviation whose amplitude spectrum is `gain(hz)`."""
    # A short cut of slow noise varies less than the whole, so at least 8 s are made.
    length = 1 << int(max(samples, 8 * sample_rate, 2) - 1).bit_length()
    noise = noise_of_spectrum(rng, gain(np.fft.rfftfreq(length, 1 / sample_rate)), length)
    return noise[:samples] / noise.std()
