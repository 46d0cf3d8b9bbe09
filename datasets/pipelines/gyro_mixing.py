"""Endless noisy and clean windows of one gyroscope axis, from recorded and simulated motion."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np
import soxr
from numpy.typing import NDArray

from denoisezoo.runtime.gyro_rates import kernels
from denoisezoo.runtime.polyphase import Polyphase

from ..simulators.gyro import FULL_SCALE, MOTIONS, WANDER, resonance, tone
from ..simulators.random_draws import Array, Rng, log_uniform

SPEEDS = np.geomspace(0.18, 3.2, 36)
# Fractions of windows. "recorded" stands for real motion.
MOTION_FRACTIONS = {
    "recorded": 0.47,
    "recorded+impacts": 0.08,
    "recorded+periodic": 0.03,
    "smooth": 0.06,
    "smooth+impacts": 0.03,
    "periodic": 0.07,
    "periodic+impacts": 0.03,
    "strides": 0.08,
    "turns": 0.04,
    "steps": 0.05,
    "impacts": 0.03,
    "still": 0.03,
}
# The model's rate over that of a slower sensor, and the fraction of windows with each.
RATIO_FRACTIONS = {"1": 0.82, "5/4": 0.02, "5/3": 0.03, "2": 0.07, "4": 0.04, "8": 0.02}
LOWEST_TONE_HZ, LOWEST_RESONANCE_HZ = 13.5, 45
_MARGIN = 32  # samples at each end, where filters start up or wrap round
Choice = TypeVar("Choice")


def _drawn(rng: Rng, chances: Mapping[Choice, float]) -> Choice:
    """Draws a key by its chance, ten times as fast as `rng.choice`."""
    left = rng.random()
    for key, chance in chances.items():
        if (left := left - chance) < 0:
            return key
    return key


def at_speed(motion: Array, speed: float) -> Array:
    """Plays a motion faster or slower: the same rotations in `1 / speed` of the time."""
    margin = 128
    held = np.pad(motion, [(margin, margin), (0, 0)], "edge")
    lead = round(margin / speed)
    return speed * soxr.resample(held, speed, 1)[lead : lead + int(len(motion) / speed)]


def _bridge_a_gap(rng: Rng, pair: Array) -> None:
    """A stretch without noise, as the runtime makes of missing samples: a line, or in a stream a level."""
    samples = pair.shape[1]
    length = int(log_uniform(rng, 8, samples / 2))
    start = max(rng.integers(-samples // 8, samples - length), 0)
    first, last = pair[1, start], pair[1, start + length * rng.integers(2)]
    pair[:, start : start + length] = np.linspace(first, last, length)


def _swell(rng: Rng, time_s: Array, chance: float) -> Array | float:
    """Draws, with this chance, a level that throbs, rises or falls. Otherwise it is 1."""
    if rng.random() > chance:
        return 1.0
    if rng.random() < 0.5:
        depth, hz = rng.uniform(0, 0.8), log_uniform(rng, 0.05, 1)
        return 1 + depth * np.sin(2 * np.pi * (hz * time_s + rng.random()))
    ramp = rng.choice([-1, 1]) * (time_s - rng.uniform(0, time_s[-1])) / log_uniform(rng, 0.05, 2)
    return np.clip(ramp, log_uniform(rng, 0.02, 0.5), 1)


def _vibration(rng: Rng, time_s: Array, rate: float) -> Array:
    """Motors, which may swell, start and stop, and a structure's broad resonance."""
    samples, total, size = len(time_s), np.zeros_like(time_s), log_uniform(rng, 0.03, 0.6)
    for _ in range(_drawn(rng, {0: 0.1, 1: 0.17, 2: 0.15, 3: 0.4, 4: 0.12, 6: 0.06})):
        span = (LOWEST_TONE_HZ, rate / 2)
        hz = rng.uniform(*span) if rng.random() < 0.75 else log_uniform(rng, *span)
        wander = _drawn(rng, {0: 0.2, rng.uniform(0, WANDER): 0.2, WANDER: 0.6})
        total += size * log_uniform(rng, 0.4, 1.5) * tone(rng, samples, rate, hz, wander)[:, 0]
    if rate / 2 > LOWEST_RESONANCE_HZ and (rng.random() < 0.2 or not total.any()):
        hz = rng.uniform(LOWEST_RESONANCE_HZ, rate / 2)
        total += size / 3 * resonance(rng, samples, rate, hz, log_uniform(rng, 0.03, 0.25))
    return total * _swell(rng, time_s, 0.2)


def _low_passed(rng: Rng, pair: Array, rate: float) -> Array:
    """Puts both through a sensor's own low-pass, or the one that resamples a faster sensor."""
    corner, order = (
        (rng.uniform(20, 90), rng.uniform(2, 4)) if rng.random() < 0.4 else (95, rng.uniform(5, 16))
    )
    gain = 1 / (1 + (np.fft.rfftfreq(pair.shape[1], 1 / rate) / corner) ** order)
    slope = np.linspace(pair[1, 0], pair[1, -1], pair.shape[1])
    return np.fft.irfft(gain * np.fft.rfft(pair - slope), pair.shape[1]) + slope


class GyroMixer:
    """Mixes motion with a gyroscope's errors. A broad shudder below about 35 Hz counts as motion.

    Args:
        sources: the recordings of each dataset, (samples, 3) in rad/s at `sample_rate`. The datasets are
            drawn equally often, and each recording plays at many speeds, along any axis.
        everyday: the fraction of windows with the commonest case, the first dataset's motion beside steady
            motors. A small model needs those, or it spends itself on the rare cases.
        airframes: the fraction from vehicles that shudder.
        is_live: whether slower sensors are resampled as for a stream.
    """

    def __init__(
        self,
        sources: Sequence[Sequence[Array]],
        sample_rate: float,
        everyday: float = 0.0,
        airframes: float = 0.0,
        is_live: bool = False,
    ) -> None:
        self._rate, self._everyday, self._airframes, self._is_live = sample_rate, everyday, airframes, is_live
        self._played = [
            [[at_speed(recording, speed) for recording in source] for speed in SPEEDS] for source in sources
        ]

    def _recorded(
        self, rng: Rng, samples: int, stride: int = 1, usual_pace: float = 0.5, source: int | None = None
    ) -> Array:
        is_usual = rng.random() < usual_pace
        speed = log_uniform(rng, 0.75, 1.35) if is_usual else log_uniform(rng, SPEEDS[0], SPEEDS[-1])
        by_speed = self._played[rng.integers(len(self._played)) if source is None else source]
        choices = by_speed[np.searchsorted(SPEEDS, speed)]
        motion = choices[rng.integers(len(choices))][::stride]
        start = rng.integers(len(motion) - samples)
        axis = rng.normal(size=3) * np.where(np.arange(3) == rng.integers(3), 1, (0.05, 1)[rng.integers(2)])
        return motion[start : start + samples] @ (log_uniform(rng, 0.5, 2) * axis / np.linalg.norm(axis))

    def _motion(self, rng: Rng, names: str, time_s: Array, rate: float) -> Array:
        motion = np.zeros_like(time_s)
        for name in names.split("+"):
            if name == "recorded":
                motion += self._recorded(rng, len(time_s), round(self._rate / rate))
            else:
                motion += MOTIONS[name](rng, time_s, rate)
        return motion

    def _airframe_window(self, rng: Rng, samples: int) -> Array:
        rate, time_s = self._rate, np.arange(samples) / self._rate
        shudder = MOTIONS["shudder"](rng, time_s, rate) * _swell(rng, time_s, 0.15)
        size, clean = (
            shudder.std(),
            shudder + self._recorded(rng, samples, 1, 0.2, 0) * log_uniform(rng, 0.05, 1),
        )
        if rng.random() < 0.12:  # a landing, or a pothole
            clean += log_uniform(rng, 0.03, 0.5) * MOTIONS["impacts"](rng, time_s, rate)
        noise = size * log_uniform(rng, 0.03, 0.4) * rng.standard_normal(samples, np.float32)
        if rng.random() < 0.8:  # rotors, whose speeds never settle
            rotors = resonance(
                rng, samples, rate, rate / 2 - 45 * rng.random() ** 1.5, log_uniform(rng, 0.03, 0.15)
            )
            noise += size * log_uniform(rng, 0.15, 4) * rotors * _swell(rng, time_s, 0.2)
        for _ in range(_drawn(rng, {0: 0.6, 2: 0.25, 4: 0.15})):
            noise += size * log_uniform(rng, 0.3, 4) * tone(rng, samples, rate, rng.uniform(40, 95))[:, 0]
        # Slow motors too, or their tones would pass for a shudder.
        for _ in range(_drawn(rng, {0: 0.8, 1: 0.13, 2: 0.07})):
            hz = log_uniform(rng, LOWEST_TONE_HZ, 35)
            noise += log_uniform(rng, 0.1, 0.4) * tone(rng, samples, rate, hz)[:, 0]
        return np.stack([clean + noise, clean])

    def _everyday_window(self, rng: Rng, samples: int) -> Array:
        clean = self._recorded(rng, samples, usual_pace=0.85, source=0)
        noisy = clean + log_uniform(rng, 0.005, 0.15) * rng.standard_normal(samples, np.float32)
        size = log_uniform(rng, 0.08, 0.4)
        for _ in range(_drawn(rng, {0: 0.15, 2: 0.15, 3: 0.7})):
            noisy += size * tone(rng, samples, self._rate, rng.uniform(14.5, 85))[:, 0]
        return np.stack([noisy, clean])

    def _any_window(self, rng: Rng, samples: int) -> Array:
        ratio, names = Fraction(_drawn(rng, RATIO_FRACTIONS)), _drawn(rng, MOTION_FRACTIONS)
        rate = self._rate / float(ratio)
        time_s = np.arange(math.ceil((samples + 2 * _MARGIN) / ratio) + 1) / rate
        clean, white = self._motion(rng, names, time_s, rate), log_uniform(rng, 0.003, 0.2)
        if rng.random() < 0.1:
            white *= log_uniform(rng, 1e-3, 0.3)  # as good as clean
        noise = white * _swell(rng, time_s, 0.06) * rng.standard_normal(len(time_s), np.float32)
        if rate / 2 > LOWEST_TONE_HZ and rng.random() < (0.25 if names == "strides" else 0.55):
            noise = noise + _vibration(rng, time_s, rate)
        pair = np.stack([clean + noise, clean])
        if rng.random() < 0.1:
            count, bias = white * log_uniform(rng, 1, 10), rng.random()
            pair[0] = (np.round(pair[0] / count + bias) - bias) * count
        elif ratio == 1 and rng.random() < 0.25:
            pair = _low_passed(rng, pair, rate)
        pair = Polyphase(kernels(ratio, self._is_live)[0]).push(pair.T.astype(np.float32)).T
        pair = pair[:, _MARGIN : _MARGIN + samples]
        if rng.random() < 0.07:
            _bridge_a_gap(rng, pair)
        scale = log_uniform(rng, 0.03, 3) if rng.random() < 0.25 else 1
        return pair * min(scale, FULL_SCALE / (np.abs(pair).max() + 1e-9))

    def _window(self, rng: Rng, samples: int) -> Array:
        makers = {self._everyday_window: self._everyday, self._airframe_window: self._airframes}
        return _drawn(rng, makers | {self._any_window: 1.0})(rng, samples)

    def batch(self, shape: tuple[int, int], seed: int, step: int) -> NDArray[np.float32]:
        """(2, windows, samples, 1): noisy, then clean. `shape` is (windows, samples)."""
        rng, (windows, samples) = np.random.default_rng([seed, step]), shape
        return np.stack([self._window(rng, samples) for _ in range(windows)], axis=1, dtype=np.float32)[
            ..., None
        ]
