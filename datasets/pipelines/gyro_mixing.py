"""Endless noisy and clean windows of one gyroscope axis, from recorded and simulated motion."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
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
    "recorded": 0.39,
    "recorded+rocking": 0.03,
    "recorded+impacts": 0.08,
    "recorded+periodic": 0.03,
    "smooth": 0.05,
    "smooth+impacts": 0.03,
    "periodic": 0.07,
    "periodic+impacts": 0.03,
    "strides": 0.07,
    "turns": 0.04,
    "steps": 0.05,
    "impacts": 0.03,
    "rocking": 0.07,
    "still": 0.03,
}
# Ranges of a slower sensor's rate in Hz, and the fraction of such sensors in each. No rate may be left out:
# once resampled, the white noise of a rate that the model has not met passes for a shudder.
SLOWER_FRACTIONS = {(20, 40): 0.1, (50, 50): 0.2, (40, 90): 0.42, (100, 100): 0.13, (90, 190): 0.15}
LOWEST_TONE_HZ, LOWEST_RESONANCE_HZ = 13.5, 45
HALF_MOTION_HZ = 43  # where half of a frame's broad shaking counts as motion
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
    length = int(log_uniform(rng, 24, samples / 2))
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


def _motion_in_shaking(shaking: Array, rate: float) -> Array:
    """Gives the part of a frame's broad shaking that counts as motion: 98% at 20 Hz, and 16% at 60 Hz.

    No one frequency parts the body's motion from the vibration of its parts, so the one fades into the other.
    """
    gain = 1 / (1 + (np.fft.rfftfreq(len(shaking), 1 / rate) / HALF_MOTION_HZ) ** 5)
    return np.fft.irfft(gain * np.fft.rfft(shaking), len(shaking))


class GyroMixer:
    """Mixes motion with a gyroscope's errors. A shudder or a spell of rocking counts as motion.

    Args:
        sources: the recordings of each dataset, (samples, 3) in rad/s at `sample_rate`. The datasets are
            drawn equally often, and each recording plays at many speeds, along any axis.
        everyday: the fraction of windows with the commonest case, the first dataset's motion beside steady
            motors. A small model needs those, or it spends itself on the rare cases.
        airframes: the fraction from vehicles that shudder.
        slower: the fraction of the other windows from sensors whose rate is below `sample_rate`.
        is_live: whether slower sensors are resampled as for a stream.
    """

    def __init__(
        self,
        sources: Sequence[Sequence[Array]],
        sample_rate: float,
        everyday: float = 0.0,
        airframes: float = 0.0,
        slower: float = 0.0,
        is_live: bool = False,
    ) -> None:
        self._rate, self._kernels = sample_rate, cache(partial(kernels, is_live=is_live))
        self._makers = {self._everyday: everyday, self._airframe: airframes, self._anything: 1.0}
        self._slower = slower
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

    def _airframe(self, rng: Rng, time_s: Array, rate: float) -> Array:
        samples, has_rotors = len(time_s), rng.random() < 0.88
        shaking = MOTIONS["shudder"](rng, time_s, rate)
        size = shaking.std()
        shaking += size * log_uniform(rng, 0.08, 0.35) * rng.standard_normal(samples, np.float32)
        if rng.random() < 0.25:  # a lightly damped mode, which is much like a tone but for its swelling
            mode = resonance(rng, samples, rate, rng.uniform(15, 36), log_uniform(rng, 0.008, 0.04))
            shaking += min(size * log_uniform(rng, 1, 8), 0.15) * mode
        shaking *= _swell(rng, time_s, 0.15)
        if has_rotors:  # whose speeds never settle
            rotors = resonance(rng, samples, rate, rate / 2 - 35 * rng.random(), log_uniform(rng, 0.03, 0.15))
            shaking += size * log_uniform(rng, 0.15, 4) * rotors * _swell(rng, time_s, 0.2)
        clean = _motion_in_shaking(shaking, rate)
        white = size * log_uniform(rng, 0.02, 0.2) * rng.standard_normal(samples, np.float32)
        noise = shaking - clean + white
        clean += self._recorded(rng, samples, 1, 0.2, 0) * log_uniform(rng, 0.05, 1)
        if rng.random() < 0.1:
            clean += MOTIONS["rocking"](rng, time_s, rate)
        if rng.random() < 0.12:  # a landing, or a pothole
            clean += log_uniform(rng, 0.03, 0.5) * MOTIONS["impacts"](rng, time_s, rate)
        for _ in range(_drawn(rng, {0: 0.6, 2: 0.25, 4: 0.15})):
            noise += size * log_uniform(rng, 0.3, 4) * tone(rng, samples, rate, rng.uniform(40, 95))[:, 0]
        if rng.random() < (0.08 if has_rotors else 0.5):  # a slow motor, or its tone would pass for a shudder
            hz = log_uniform(rng, LOWEST_TONE_HZ, 35)
            noise += log_uniform(rng, 0.1, 0.4) * tone(rng, samples, rate, hz)[:, 0]
        return np.stack([clean + noise, clean])

    def _everyday(self, rng: Rng, time_s: Array, rate: float) -> Array:
        samples = len(time_s)
        clean = self._recorded(rng, samples, round(self._rate / rate), usual_pace=0.85, source=0)
        noisy = clean + log_uniform(rng, 0.005, 0.15) * rng.standard_normal(samples, np.float32)
        size = log_uniform(rng, 0.08, 0.4)
        # Behind a slow sensor's own low-pass, most have no tones.
        for _ in range(_drawn(rng, {0: 0.15 if rate >= 100 else 0.7, 2: 0.15, 3: 1})):
            hz = rng.uniform(14.5, max(min(85, rate / 2), 14.5))
            noisy += (hz < rate / 2) * size * tone(rng, samples, rate, hz)[:, 0]
        return np.stack([noisy, clean])

    def _anything(self, rng: Rng, time_s: Array, rate: float) -> Array:
        names = _drawn(rng, MOTION_FRACTIONS)
        clean, white = self._motion(rng, names, time_s, rate), log_uniform(rng, 0.003, 0.2)
        if rng.random() < 0.1:
            white *= log_uniform(rng, 1e-3, 0.3)  # as good as clean
        noise = white * _swell(rng, time_s, 0.06) * rng.standard_normal(len(time_s), np.float32)
        if rate / 2 > LOWEST_TONE_HZ and rng.random() < (0.25 if names in ("strides", "rocking") else 0.55):
            noise = noise + _vibration(rng, time_s, rate)
        pair = np.stack([clean + noise, clean])
        if rng.random() < 0.1:
            count, bias = white * log_uniform(rng, 1, 10), rng.random()
            pair[0] = (np.round(pair[0] / count + bias) - bias) * count
        elif rate == self._rate and rng.random() < 0.25:
            pair = _low_passed(rng, pair, rate)
        scale = log_uniform(rng, 0.03, 3) if rng.random() < 0.25 else 1
        return pair * min(scale, FULL_SCALE / (np.abs(pair).max() + 1e-9))

    def _window(self, rng: Rng, samples: int) -> Array:
        make, ratio = _drawn(rng, self._makers), Fraction(1)
        if make != self._airframe and rng.random() < self._slower:
            ratio = Fraction(round(8 * self._rate / log_uniform(rng, *_drawn(rng, SLOWER_FRACTIONS))), 8)
        rate = self._rate / float(ratio)
        pair = make(rng, np.arange(math.ceil((samples + 2 * _MARGIN) / ratio) + 1) / rate, rate)
        pair = Polyphase(self._kernels(ratio)[0]).push(pair.T.astype(np.float32)).T
        pair = pair[:, _MARGIN : _MARGIN + samples]
        if rng.random() < 0.08:
            _bridge_a_gap(rng, pair)
        return pair

    def batch(self, shape: tuple[int, int], seed: int, step: int) -> NDArray[np.float32]:
        """(2, windows, samples, 1): noisy, then clean. `shape` is (windows, samples)."""
        rng, (windows, samples) = np.random.default_rng([seed, step]), shape
        return np.stack([self._window(rng, samples) for _ in range(windows)], axis=1, dtype=np.float32)[
            ..., None
        ]
