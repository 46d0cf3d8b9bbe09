"""Angular motion, and the errors that a gyroscope adds to it. NumPy only. Rates are in rad/s."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denoisezoo.errors import InputError

from .random_draws import Array, Rng, log_uniform, shaped_noise

FULL_SCALE = 35.0  # 2,000 deg/s
MOST_SAMPLES = 10**8
TONES_HZ, WANDER_HZ, WANDER = (15, 80), (0.02, 0.2), 0.1


def _drifting(rng: Rng, time_s: Array, knots_hz: float) -> Array:
    """A smooth random curve of about unit size."""
    position = time_s * knots_hz + rng.random()
    knots, at = rng.normal(size=int(position.max()) + 2), position.astype(int)
    return knots[at] + np.diff(knots)[at] * np.sin(np.pi / 2 * (position - at)) ** 2


def _events(rng: Rng, time_s: Array, per_second: float) -> Array:
    return rng.uniform(0, time_s[-1], 1 + rng.poisson(per_second * time_s[-1]))


def _still(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    return np.zeros_like(time_s)


def _smooth(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    corner, order = log_uniform(rng, 0.15, 10), log_uniform(rng, 2, 10)
    motion = shaped_noise(
        rng, len(time_s), sample_rate, lambda hz: (1 + (hz / corner) ** (2 * order)) ** -0.5
    )
    return (
        log_uniform(rng, 0.05, 3)
        * motion
        * np.exp(max(rng.uniform(-0.5, 1), 0) * _drifting(rng, time_s, 0.5))
    )


def _periodic(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """Sway, gait, shaking and tremor."""
    motion = np.zeros_like(time_s)
    for _ in range(rng.integers(1, 4)):
        size, unsteady = log_uniform(rng, 0.1, 8), rng.choice([0, 0.03, 0.1])
        # Above 12 Hz, only its size tells motion from vibration.
        highest = min(24 if size > 2 else 12, 0.4 * sample_rate)
        hz = log_uniform(rng, 0.2, highest) if rng.random() < 0.6 else rng.uniform(0.2, highest)
        phase = 2 * np.pi * np.cumsum(hz * np.exp(unsteady * _drifting(rng, time_s, 0.4))) / sample_rate
        size, fall = size * np.exp(3 * unsteady * _drifting(rng, time_s, 0.5)), rng.uniform(1, 3)
        for k in range(1, 1 + int(np.clip(12 // hz, 1, rng.choice([1, 8])))):
            motion += size * k**-fall * np.sin(k * phase + rng.uniform(0, 2 * np.pi))
    return motion


def _turns(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """Separate rotations of least jerk, with rests between them."""
    motion, typical_s = np.zeros_like(time_s), log_uniform(rng, 0.1, 2)
    for start in _events(rng, time_s, rng.uniform(0.1, 0.6) / max(typical_s, 0.3)):
        seconds = typical_s * log_uniform(rng, 0.5, 2)
        span = slice(*np.searchsorted(time_s, [start, start + seconds]))
        part = (time_s[span] - start) / seconds
        motion[span] += rng.normal() * (4 * part * (1 - part)) ** 2
    return log_uniform(rng, 0.2, 12) * motion


def _steps(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """A motor or turntable that changes speed, at once or along a ramp."""
    change, level = np.zeros_like(time_s), 0.0
    for start in np.sort(_events(rng, time_s, log_uniform(rng, 0.15, 1.5))):
        first, ramp = int(start * sample_rate), int(np.ceil(log_uniform(rng, 0.001, 0.3) * sample_rate))
        step = rng.normal() * (rng.random() < 0.7) - level
        change[first : first + ramp] += step / ramp
        level += step
    return log_uniform(rng, 0.2, 10) * np.cumsum(change)


def _impacts(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """Knocks and heel strikes: pulses of 5 to 80 ms, or ringing that dies within a few cycles."""
    motion = np.zeros_like(time_s)
    for start in _events(rng, time_s, log_uniform(rng, 0.15, 1.5)):
        span = slice(*np.searchsorted(time_s, [start, start + 1.5]))
        since, size = time_s[span] - start, rng.choice([-1, 1]) * log_uniform(rng, 0.4, 1.5)
        if rng.random() < 0.5:
            part = np.minimum(since / max(log_uniform(rng, 0.005, 0.08), 1.2 / sample_rate), 1)
            motion[span] += size * np.sin(np.pi * part) ** rng.integers(1, 4)
        else:
            hz, decay_s = log_uniform(rng, 8, 70), log_uniform(rng, 0.01, 0.12)
            motion[span] += size * np.exp(-since / decay_s) * np.sin(2 * np.pi * hz * since)
    return log_uniform(rng, 0.5, 15) * motion


def _strides(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """A foot, or a tool that strikes again and again: a rough swing, a rattling strike, and then a rest."""
    samples, period_s = len(time_s), log_uniform(rng, 0.35, 1.6)
    cycles = np.cumsum(np.exp(0.05 * _drifting(rng, time_s, 1))) / (period_s * sample_rate) + rng.random()
    stride, phase = cycles.astype(int), cycles % 1
    moving, knots = rng.uniform(0.5, 1), int(rng.integers(3, 14))
    envelope = np.sin(np.pi * np.minimum(phase / moving, 1)) ** 2 + 0.02
    corner, order = log_uniform(rng, 4, 20), rng.uniform(1.2, 3)
    rough = shaped_noise(rng, samples, sample_rate, lambda hz: 1 / (1 + (hz / corner) ** order))
    motion = envelope * (_drifting(rng, phase, knots) + log_uniform(rng, 0.02, 0.3) * rough)
    for _ in range(rng.integers(1, 3)):
        since_s = (phase - rng.uniform(0, moving)) % 1 * period_s
        rattle = np.convolve(rng.normal(size=samples + 1), [1, rng.uniform(-0.6, 1)], "valid")
        sizes = log_uniform(rng, 0.05, 1) * rng.lognormal(0, 0.5, stride[-1] + 1)
        motion += sizes[stride] * np.exp(-since_s / log_uniform(rng, 0.004, 0.04)) * rattle
    return log_uniform(rng, 0.7, 6) * motion


def resonance(rng: Rng, samples: int, sample_rate: float, hz: float, width: float) -> Array:
    """Noise of unit size around `hz`, whose amplitude halves within about the fraction `width` of that."""
    order = (1, 2, 2, 4)[rng.integers(4)]
    return shaped_noise(
        rng, samples, sample_rate, lambda at: (1 + (np.log(at / hz + 1e-9) / width) ** (2 * order)) ** -0.5
    )


def _shudder(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """A vehicle's frame, which gusts or the road shake over a broad band and at its own modes."""
    corner, order, slope = rng.uniform(10, 32), rng.uniform(2.5, 8), rng.uniform(0, 0.7)
    motion = shaped_noise(
        rng, len(time_s), sample_rate, lambda hz: (hz + 2) ** -slope / (1 + (hz / corner) ** order)
    )
    for _ in range(rng.integers(3)):
        mode = resonance(rng, len(time_s), sample_rate, rng.uniform(9, 36), log_uniform(rng, 0.015, 0.2))
        motion += log_uniform(rng, 0.2, 2.5) * mode
    gusts = np.exp(rng.uniform(0, 0.5) * _drifting(rng, time_s, log_uniform(rng, 0.3, 3)))
    return log_uniform(rng, 0.007, 0.08) * gusts * motion / np.sqrt(np.mean(motion**2))


def _rocking(rng: Rng, time_s: Array, sample_rate: float) -> Array:
    """A frame that rocks on its legs or mounts for a second or two, as when its motors start."""
    envelope = np.zeros_like(time_s)
    for start in _events(rng, time_s, 0.08):
        since_s = np.maximum(time_s - start, 0)
        rise = np.minimum(since_s / log_uniform(rng, 0.01, 0.3), 1)
        fall = np.exp(-np.maximum(since_s - rng.uniform(0.1, 1.5), 0) / log_uniform(rng, 0.1, 0.7))
        envelope += log_uniform(rng, 0.3, 1.5) * rise * fall
    hz = min(rng.uniform(10, 33), 0.4 * sample_rate)
    mode = resonance(rng, len(time_s), sample_rate, hz, log_uniform(rng, 0.02, 0.12))
    return log_uniform(rng, 0.015, 0.3) * envelope * mode


MOTIONS = {
    "still": _still,
    "smooth": _smooth,
    "periodic": _periodic,
    "turns": _turns,
    "steps": _steps,
    "impacts": _impacts,
    "strides": _strides,
    "shudder": _shudder,
    "rocking": _rocking,
}


def tone(
    rng: Rng, samples: int, sample_rate: float, hz: float, wander: float = WANDER, axes: int = 1
) -> NDArray[np.float32]:
    """(samples, axes) of amplitude 1. Its frequency swings by the fraction `wander`, and may alias.

    The axes feel one source, each at a phase of its own.
    """
    time_s, swing_hz = np.arange(samples) / sample_rate, rng.uniform(*WANDER_HZ)
    swing = np.cos(2 * np.pi * (swing_hz * time_s + rng.random())) / (2 * np.pi * swing_hz)
    cycles = (hz * (time_s + wander * swing))[:, None] + rng.random(axes)
    return np.sin((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32))


def _check_rate(sample_rate: float) -> None:
    if not 1 <= sample_rate <= 1e5:
        raise InputError(f"The simulator takes rates from 1 to 100,000 Hz, not {sample_rate} Hz.")


def add_gyro_errors(
    motion: ArrayLike,
    sample_rate: float,
    seed: int = 0,
    *,
    white: float = 0.03,
    vibration: float = 0.2,
    tones: int = 3,
    count: float = 0.0,
) -> Array:
    """Adds a gyroscope's white noise, vibration and rounding to real or simulated motion.

    Args:
        motion: (samples,) or (samples, axes), in rad/s.
        sample_rate, seed: the rate in Hz, and the seed of the errors.
        white: the white noise's standard deviation, in rad/s.
        vibration, tones: the amplitude and number of tones, which lie at 15 to 80 Hz and wander by 10%.
        count: the size of one count of the converter. 0 leaves the values unrounded.

    Returns:
        What the gyroscope would report, in `motion`'s shape.

    Raises:
        InputError: if the shape or rate is out of range, or a size is negative.

    Example:
        >>> noisy = dz.datasets.add_gyro_errors(motion, 200, white=0.01, vibration=0)
    """
    _check_rate(sample_rate)
    motion, rng = np.asarray(motion, np.float64), np.random.default_rng(seed)
    if motion.ndim not in (1, 2) or not motion.size:
        raise InputError(f"The motion has shape {motion.shape}. Pass (samples,) or (samples, axes).")
    if not all(0 <= size < np.inf for size in (white, vibration, tones, count)):
        raise InputError("white, vibration, tones and count must each be zero or a positive number.")
    noisy = motion + rng.normal(0, white, motion.shape)
    for hz in rng.uniform(*TONES_HZ, tones if vibration else 0):
        noisy += vibration * tone(rng, len(motion), sample_rate, hz, axes=motion[0].size).reshape(
            motion.shape
        )
    return np.round(noisy / count) * count if count else noisy


@dataclass(frozen=True)
class SimulatedGyro:
    noisy: Array  # (samples, axes)
    clean: Array


def simulate_gyro(
    seconds: float, sample_rate: float, seed: int = 0, motion: str = "smooth", axes: int = 3, **errors: float
) -> SimulatedGyro:
    """Simulates angular motion, and what a gyroscope would report of it.

    Args:
        seconds, sample_rate, seed, axes: the length, the rate in Hz, the seed and the number of columns.
        motion: "still", "smooth", "periodic", "turns", "steps", "impacts", "strides", "shudder" or
            "rocking", or a sum of them: "smooth+impacts".
        errors: keywords for `add_gyro_errors`.

    Returns:
        `noisy` and `clean`, each (samples, axes) in rad/s.

    Raises:
        InputError: if the motion is unknown, or a size is out of range.

    Example:
        >>> noisy = dz.datasets.simulate_gyro(10, 200, motion="steps", white=0.1).noisy
    """
    _check_rate(sample_rate)
    if not set(motion.split("+")) <= set(MOTIONS):
        raise InputError(
            f"There is no motion named {motion!r}. Choose from {', '.join(MOTIONS)}, or join them with +."
        )
    if axes < 1 or not 1 <= seconds * sample_rate <= MOST_SAMPLES / axes:
        raise InputError(
            f"Ask for 1 to {MOST_SAMPLES:,} values, not {seconds} s of {axes} axes at {sample_rate} Hz."
        )
    rng, time_s = np.random.default_rng(seed), np.arange(round(seconds * sample_rate)) / sample_rate
    clean = np.stack(
        [sum(MOTIONS[name](rng, time_s, sample_rate) for name in motion.split("+")) for _ in range(axes)],
        axis=1,
    )
    clean *= FULL_SCALE / np.maximum(np.abs(clean).max(axis=0), FULL_SCALE)
    return SimulatedGyro(add_gyro_errors(clean, sample_rate, int(rng.integers(2**31)), **errors), clean)  # type: ignore[arg-type]
