"""Sums of chirps as radars, sonars, animals and merging stars make them, and noise to match. NumPy only.

Frequencies are in cycles per sample.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from denoisezoo.errors import InputError

from .random_draws import log_uniform

Array = NDArray[Any]
Band = tuple[float, float]
NOISES = ("white", "coloured", "band-limited")
MOST_COMPONENTS = 8
SHORTEST, LONGEST = 16, 1 << 24  # samples


@dataclass(frozen=True)
class Chirps:
    clean: Array  # (samples,), of unit power
    noise: Array  # the same

    def noisy(self, snr_db: float) -> Array:
        return self.clean + self.noise * 10 ** (-snr_db / 20)


def _pick(rng: Generator, **weights: float) -> str:
    edges = np.cumsum(list(weights.values()))
    return list(weights)[np.searchsorted(edges, rng.random() * edges[-1])]


def _wander(rng: Generator, u: Array, cycles: float) -> Array:
    """A smooth curve of about unit RMS, with up to `cycles` cycles as `u` goes from 0 to 1."""
    speeds, phases = rng.random((2, 3, 1))
    return 0.8 * np.sin((2 * np.pi * (cycles * speeds * u + phases)).astype(np.float32)).sum(axis=0)


def _law(rng: Generator, u: Array) -> Array:
    """The shape of a frequency track, between 0 and 1."""
    match _pick(rng, linear=40, quadratic=12, hyperbolic=12, sine=16, free=14, sawtooth=3, triangle=3):
        case "linear":
            return u
        case "quadratic":
            vertex = rng.random()
            return ((u - vertex) / max(vertex, 1 - vertex)) ** 2
        case "hyperbolic":
            bend = log_uniform(rng, 1, 20)
            curve = u * (1 + bend) / (1 + bend * u)
            return curve if rng.random() < 0.5 else curve[::-1]
        case "sine":
            cycles = log_uniform(rng, 0.5, max(2, len(u) / 120))
            return 0.5 + 0.5 * np.sin(2 * np.pi * (cycles * u + rng.random()))
        case "free":
            return 0.5 + _wander(rng, u, rng.uniform(0.5, 2.5)).astype(float) / 4.8
        case "sawtooth":
            return (u * rng.uniform(1, max(2, len(u) / 150)) + rng.random()) % 1
        case _:
            return np.abs((u * rng.uniform(1, max(2, len(u) / 200)) + rng.random()) % 1 * 2 - 1)


def _envelope(rng: Generator, u: Array) -> Array:
    edges = [log_uniform(rng, 0.02, 0.5) if rng.random() < 0.72 else 1e-9 for _ in range(2)]
    envelope = np.sin(np.pi / 2 * np.minimum(np.minimum(u / edges[0], (1 - u) / edges[1]), 1)) ** 2
    match _pick(rng, level=55, swelling=30, decaying=10, beating=5):
        case "swelling":
            return envelope * np.exp(rng.uniform(0.1, 0.7) * _wander(rng, u, log_uniform(rng, 0.5, 5)))
        case "decaying":
            return envelope * np.exp(rng.uniform(-4, 4) * (u - 0.5))
        case "beating":
            return envelope * (1 + rng.random() * np.sin(2 * np.pi * log_uniform(rng, 1, 12) * u))
    return envelope


def _inspiral(rng: Generator, u: Array, band: Band) -> tuple[Array, Array]:
    """Frequency and amplitude grow by power laws up to a merger, which rings down in a few cycles."""
    top = band[0] + (band[1] - band[0]) * rng.uniform(0.4, 1)
    merger, ratio = rng.uniform(0.6, 0.95), log_uniform(rng, 3, 10)
    fraction = (1 + (ratio ** (8 / 3) - 1) * np.logaddexp(0, 150 * (merger - u)) / 150 / merger) ** (-3 / 8)
    cycles_after = np.maximum(u - merger, 0) * len(u) * max(abs(top), 0.01)
    return top * fraction, fraction ** rng.uniform(0.3, 1) * np.exp(-cycles_after / rng.uniform(0.5, 2.5))


def _family(rng: Generator, length: int, band: Band, most: int) -> tuple[Array, int]:
    """Up to `most` components with one law: alone, side by side or as harmonics. Also their number."""
    u, (low, high) = (np.arange(length) + 0.5) / length, band
    shape = _pick(rng, sweep=80, tone=12, inspiral=8 if length < 600 else 3)
    if shape == "inspiral":
        track, envelope = _inspiral(rng, u, band)
        tracks = [track]
    else:
        count = int(rng.integers(2, most + 1)) if most > 1 and rng.random() < 0.45 else 1
        reach = rng.random() if rng.random() < 0.7 else log_uniform(rng, 0.02, 0.5)
        sweep = 0 if shape == "tone" else reach * (high - low)
        law = _law(rng, u) if rng.random() < 0.5 else 1 - _law(rng, u)
        if count > 1 and low >= 0 and rng.random() < 0.35:
            first = (low + rng.random() * (high - low - sweep) + sweep * law) / rng.uniform(1.5, count + 0.5)
            tracks = [first * (k + 1) for k in range(count)]
        else:
            sweep *= 1 if count == 1 else rng.uniform(0.4, 0.8)
            room = high - low - sweep
            step = room / count * rng.uniform(0.5, 1.1)
            first = low + rng.random() * (room - step * (count - 1)) + sweep * law
            tracks = [first + k * step for k in range(count)]
        envelope = _envelope(rng, u)
        if rng.random() < 0.07:  # no animal holds a note
            jitter = log_uniform(rng, 3e-4, 4e-3) * _wander(rng, u, length / rng.uniform(30, 150))
            tracks = [track + jitter for track in tracks]
    total, alike = np.zeros(length, np.complex64), rng.random() < 0.5
    for index, track in enumerate(tracks):
        own = envelope if alike or not index else _envelope(rng, u) * log_uniform(rng, 0.2, 1.3)
        if low >= 0:  # an anti-aliasing filter takes out harmonics
            own = own * np.clip((0.52 - track) / 0.02, 0, 1)
        phase = (2 * np.pi * ((rng.random() + np.cumsum(track)) % 1)).astype(np.float32)
        total += own * (np.cos(phase) + 1j * np.sin(phase))
    return total / (np.abs(envelope).max() + 1e-9), len(tracks)


def _components(rng: Generator, samples: int, band: Band, count: int) -> Array:
    total, range_db = np.zeros(samples, complex), rng.choice([0, 0, 3, 8, 20])
    while count > 0:
        extent = _pick(rng, whole=42, most=36, part=20, click=2 if total.any() else 0)
        if extent == "whole":
            length = round(samples * (1 if rng.random() < 0.6 else rng.uniform(1, 1.5)))
        elif extent == "most":
            length = round(samples * rng.uniform(0.55, 1))
        else:
            length = round(log_uniform(rng, *((40, max(41, samples * 0.6)) if extent == "part" else (2, 40))))
        wave, made = _family(rng, max(length, 1), band, 1 if extent == "click" else count)
        wave *= 10 ** (-range_db * rng.random() / 20) * (rng.uniform(1, 4) if extent == "click" else 1)
        start = round(rng.random() * (samples - len(wave)))
        period = round(len(wave) * rng.uniform(1, 4)) if extent == "part" and rng.random() < 0.3 else 0
        repeats = range(start % period, samples, period) if period else []
        for at in repeats or [start]:
            piece = wave[max(-at, 0) : samples - at]
            total[max(at, 0) :][: len(piece)] += piece
        count -= made
    if rng.random() < 0.07:  # echoes
        direct = total.copy()
        for delay in rng.integers(1, min(samples, 200) + 1, rng.integers(1, 4)):
            total[delay:] += (
                direct[: samples - delay] * rng.uniform(0, 0.5) * np.exp(2j * np.pi * rng.random())
            )
    return total


def _band(rng: Generator, is_real: bool, is_narrow: bool) -> Band:
    """Where the components lie. A complex signal's may reach over the Nyquist frequency."""
    whole = 0.5 if is_real else 1.0
    width = whole * (log_uniform(rng, 0.06, 0.8) if is_narrow else rng.uniform(0.8, 1))
    if not is_real and rng.random() < 0.5:
        low = rng.uniform(-1, 0)
        return low, low + width
    if not is_real:
        width = min(width, 0.5)
    low = rng.random() * (min(0.5 - width, width / 4) if rng.random() < 0.5 else 0.5 - width)
    return low, low + width


def _colour(rng: Generator, frequency: Array) -> Array:
    """An amplitude spectrum."""
    match _pick(rng, power_law=4, one_pole=2, uneven=4):
        case "power_law":
            return (np.abs(frequency) + log_uniform(rng, 3e-4, 0.03)) ** -rng.uniform(-0.5, 1.1)
        case "one_pole":
            pole = rng.uniform(0.4, 0.97) * np.exp(2j * np.pi * rng.choice([0, 0, 0.5, rng.random()]))
            return 1 / np.abs(1 - pole * np.exp(-2j * np.pi * frequency))
    return np.exp(rng.uniform(0.3, 1.3) * _wander(rng, frequency, log_uniform(rng, 1, 8)))


def _band_pass(rng: Generator, frequency: Array, band: Band) -> Array:
    """A response round `band`, from a gentle filter's to a brick wall, over a floor."""
    low, high = band
    order = log_uniform(rng, 2, 40) if rng.random() < 0.8 else 200
    if low > 0 and rng.random() < 0.5:  # Butterworth
        low, high, above = low * rng.uniform(0.7, 1), high * rng.uniform(1, 1.2), frequency % 1 + 1e-9
        distance = (above**2 - low * high) / (above * (high - low))
    else:
        distance = ((frequency - (low + high) / 2 + 0.5) % 1 - 0.5) / ((high - low) * rng.uniform(0.5, 0.7))
    return 1 / (1 + np.minimum(np.abs(distance), 20) ** order) + log_uniform(rng, 1e-6, 0.1)


def _unit_power(x: Array) -> Array:
    return x / (np.sqrt(np.mean(np.abs(x) ** 2)) + 1e-30)


def simulate_chirps(
    samples: int,
    seed: int | Generator = 0,
    *,
    is_real: bool = False,
    components: int | None = None,
    noise: str | None = None,
) -> Chirps:
    """Simulates a sum of chirps that start, stop, cross and change in amplitude, and noise to add to it.

    Args:
        samples: the length, from 16.
        seed: draws the chirps, and whatever is not given.
        is_real: whether the samples are real, or else complex.
        components: how many chirps, from 1 to 16.
        noise: "white", "coloured" or "band-limited". The chirps mostly lie in the last one's band.

    Returns:
        `clean` and `noise`, each (samples,) at unit power, and their sum as `noisy(snr_db)`.

    Raises:
        InputError: if a size is out of range, or the noise is unknown.

    Example:
        >>> noisy = dz.datasets.simulate_chirps(1024, components=3).noisy(snr_db=0)
    """
    if not SHORTEST <= samples <= LONGEST or (
        components is not None and not 1 <= components <= 2 * MOST_COMPONENTS
    ):
        raise InputError(
            f"Ask for {SHORTEST} to {LONGEST:,} samples, and 1 to {2 * MOST_COMPONENTS} components."
        )
    if noise not in (None, *NOISES):
        raise InputError(f"There is no noise named {noise!r}. Choose from {', '.join(NOISES)}.")
    rng = np.random.default_rng(seed)
    noise = noise or NOISES[rng.choice(3, p=[0.54, 0.2, 0.26])]
    is_limited = noise == "band-limited"
    band = _band(rng, is_real, rng.random() < (0.9 if is_limited else 0.2))
    room = int(np.clip(np.sqrt(samples) * (band[1] - band[0]), 1, MOST_COMPONENTS))
    count = components or (1 if rng.random() < 0.2 else int(rng.integers(1, room + 1)))
    clean = _components(rng, samples, band, count)

    # Noise is shaped over a longer time and then cut, or its ends would join up.
    length = samples if noise == "white" else 1 << (samples + 63).bit_length()
    values = rng.normal(size=2 * length).view(complex)
    if noise != "white":
        frequency = np.fft.fftfreq(length)
        frequency = np.abs(frequency) if is_real else frequency
        passed = band if rng.random() < 0.85 else _band(rng, is_real, True)
        response = _band_pass(rng, frequency, passed) if is_limited else 1.0
        colour = _colour(rng, frequency) if not is_limited or rng.random() < 0.4 else 1.0
        values = np.fft.ifft(values * response * colour)[:samples]
        if is_limited and passed == band and rng.random() < 0.5:
            clean = np.fft.ifft(np.fft.fft(clean, length) * response)[:samples]
    return Chirps(*(_unit_power(x.real if is_real else x) for x in (clean, values)))
