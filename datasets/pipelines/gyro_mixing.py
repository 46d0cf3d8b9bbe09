"""Endless noisy and clean windows of one gyroscope axis, from recorded and simulated motion."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.typing import NDArray

from ..simulators.gyro import FULL_SCALE, MOTIONS, WANDER, tone
from ..simulators.random_draws import Array, Rng, log_uniform, shaped_noise

SPEEDS = np.geomspace(0.18, 3.2, 48)
# Fractions of windows. "recorded" stands for real motion.
MOTION_FRACTIONS = {
    "recorded": 0.54,
    "recorded+impacts": 0.07,
    "recorded+periodic": 0.03,
    "smooth": 0.07,
    "smooth+impacts": 0.03,
    "periodic": 0.08,
    "periodic+impacts": 0.03,
    "turns": 0.04,
    "steps": 0.05,
    "impacts": 0.03,
    "still": 0.03,
}
LOWEST_TONE_HZ = 13.5
_MARGIN = 128  # samples at each end, where the device's filter wraps round


def at_speed(motion: Array, speed: float) -> Array:
    """Plays a motion faster or slower: the same rotations in `1 / speed` of the time."""
    held = np.pad(motion, [(_MARGIN, _MARGIN), (0, 0)], "edge")
    lead = round(_MARGIN / speed)
    return speed * soxr.resample(held, speed, 1)[lead : lead + int(len(motion) / speed)]


def _bridge_a_gap(rng: Rng, pair: Array) -> None:
    """A stretch without noise, as the runtime makes of missing samples: a line, or in a stream a level."""
    samples = pair.shape[1]
    length = int(log_uniform(rng, 8, samples / 2))
    start = max(rng.integers(-samples // 8, samples - length), 0)
    first, last = pair[1, start], pair[1, start + length * rng.integers(2)]
    pair[:, start : start + length] = np.linspace(first, last, length)


class GyroMixer:
    """`recordings` are (samples, 3) in rad/s at `sample_rate`. Each plays at many speeds, along any axis.

    `everyday` is the fraction of windows with the commonest case, recorded motion beside steady motors.
    A small model needs those, or it spends itself on the rare cases. `airframes` is the fraction from
    vehicles that shudder. With any, a broad resonance is motion below about 35 Hz and vibration above.
    """

    def __init__(
        self, recordings: Sequence[Array], sample_rate: float, everyday: float = 0.0, airframes: float = 0.0
    ) -> None:
        self._rate, self._everyday, self._airframes = sample_rate, everyday, airframes
        self._played = [[at_speed(recording, speed) for recording in recordings] for speed in SPEEDS]

    def _recorded(self, rng: Rng, samples: int, usual_pace: float = 0.45) -> Array:
        speed = (
            log_uniform(rng, 0.75, 1.35) if rng.random() < usual_pace else log_uniform(rng, *SPEEDS[[0, -1]])
        )
        choices = self._played[np.searchsorted(SPEEDS, speed)]
        motion = choices[rng.integers(len(choices))]
        start = rng.integers(len(motion) - samples)
        axis = rng.normal(size=3) * np.where(np.arange(3) == rng.integers(3), 1, rng.choice([0.05, 1]))
        return motion[start : start + samples] @ (log_uniform(rng, 0.5, 2) * axis / np.linalg.norm(axis))

    def _motion(self, rng: Rng, time_s: Array) -> Array:
        names = rng.choice(list(MOTION_FRACTIONS), p=list(MOTION_FRACTIONS.values())).split("+")
        motion = np.zeros_like(time_s)
        for name in names:
            motion += (
                self._recorded(rng, len(time_s))
                if name == "recorded"
                else MOTIONS[name](rng, time_s, self._rate)
            )
        return motion

    def _vibration(self, rng: Rng, time_s: Array, band_hz: float) -> Array:
        """Motors, which may swell, start and stop, and a structure's broad resonance."""
        samples, total, size = len(time_s), np.zeros_like(time_s), log_uniform(rng, 0.03, 0.6)
        for _ in range(rng.choice([0, 1, 2, 3, 4, 6], p=[0.1, 0.17, 0.15, 0.4, 0.12, 0.06])):
            hz = (
                rng.uniform(LOWEST_TONE_HZ, band_hz)
                if rng.random() < 0.75
                else log_uniform(rng, LOWEST_TONE_HZ, band_hz)
            )
            wander = rng.choice([0, rng.uniform(0, WANDER), WANDER], p=[0.2, 0.2, 0.6])
            total += size * log_uniform(rng, 0.4, 1.5) * tone(rng, samples, self._rate, hz, wander)[:, 0]
        if rng.random() < 0.2 or not total.any():
            lowest_hz = 45 if self._airframes else 22
            total += size / 3 * self._resonance(rng, samples, lowest_hz, max(band_hz, lowest_hz + 3))
        return total * self._swell(rng, time_s, 0.2)

    def _resonance(
        self, rng: Rng, samples: int, low_hz: float, high_hz: float, narrowest: float = 0.04
    ) -> Array:
        centre, width = rng.uniform(low_hz, high_hz), log_uniform(rng, narrowest, 0.35)
        order = rng.choice([2, 4])
        return shaped_noise(
            rng, samples, self._rate, lambda hz: 1 / (1 + (np.log(hz / centre + 1e-9) / width) ** order)
        )

    def _airframe_window(self, rng: Rng, samples: int) -> Array:
        time_s, size = np.arange(samples) / self._rate, log_uniform(rng, 0.003, 0.08)
        clean = self._recorded(rng, samples, usual_pace=0.2) * log_uniform(rng, 0.05, 1)
        for _ in range(rng.integers(1, 4)):
            shudder = self._resonance(rng, samples, 9, 32, narrowest=0.06) * self._swell(rng, time_s, 0.4)
            clean = clean + size * log_uniform(rng, 0.3, 1) * shudder
        noise = size * log_uniform(rng, 0.03, 0.7) * rng.standard_normal(samples)
        if rng.random() < 0.8:
            noise += size * log_uniform(rng, 0.3, 4) * self._resonance(rng, samples, 50, 100)
        for _ in range(rng.choice([0, 0, 2, 4])):
            noise += (
                size * log_uniform(rng, 0.3, 4) * tone(rng, samples, self._rate, rng.uniform(35, 95))[:, 0]
            )
        # Slow motors too, or a quiet sensor's low tones would pass for a shudder.
        for _ in range(rng.choice([0, 1, 2], p=[0.55, 0.3, 0.15])):
            hz = log_uniform(rng, LOWEST_TONE_HZ, 35)
            noise += log_uniform(rng, 0.06, 0.4) * tone(rng, samples, self._rate, hz)[:, 0]
        return np.stack([clean + noise, clean])

    @staticmethod
    def _swell(rng: Rng, time_s: Array, chance: float) -> Array | float:
        if rng.random() > chance:
            return 1.0
        if rng.random() < 0.5:
            depth, hz = rng.uniform(0, 0.8), log_uniform(rng, 0.05, 1)
            return 1 + depth * np.sin(2 * np.pi * (hz * time_s + rng.random()))
        ramp = rng.choice([-1, 1]) * (time_s - rng.uniform(0, time_s[-1])) / log_uniform(rng, 0.05, 2)
        return np.clip(ramp, log_uniform(rng, 0.02, 0.5), 1)

    def _everyday_window(self, rng: Rng, samples: int) -> Array:
        clean = self._recorded(rng, samples, usual_pace=0.85)
        noisy = clean + log_uniform(rng, 0.005, 0.15) * rng.standard_normal(samples, np.float32)
        size = log_uniform(rng, 0.08, 0.4)
        for _ in range(rng.choice([0, 2, 3], p=[0.15, 0.15, 0.7])):
            noisy += size * tone(rng, samples, self._rate, rng.uniform(14.5, 85))[:, 0]
        return np.stack([noisy, clean])

    def _window(self, rng: Rng, samples: int) -> Array:
        if self._everyday and rng.random() < self._everyday:
            return self._everyday_window(rng, samples)
        if self._airframes and rng.random() < self._airframes:
            return self._airframe_window(rng, samples)
        time_s, nyquist = np.arange(samples + 2 * _MARGIN) / self._rate, self._rate / 2
        device = rng.choice(["plain", "slow", "fast", "filtered"], p=[0.66, 0.15, 0.1, 0.09])
        band_hz = rng.choice([25, 26, 50, 52, 64, rng.uniform(25, 95)]) if device == "slow" else nyquist
        clean, white = self._motion(rng, time_s), log_uniform(rng, 0.003, 0.2)
        if rng.random() < 0.1:
            white *= log_uniform(rng, 1e-3, 0.3)  # as good as clean
        noise = white * self._swell(rng, time_s, 0.06) * rng.standard_normal(len(time_s), np.float32)
        if rng.random() < 0.55:
            noise = noise + self._vibration(rng, time_s, 0.95 * band_hz)
        if device != "plain":
            # A resampler's edge, or the sensor's own low-pass.
            corner, order = (
                (rng.uniform(20, 90), rng.choice([2, 4]))
                if device == "filtered"
                else (rng.uniform(0.9, 1) * band_hz, log_uniform(rng, 8, 100))
            )
            gain = 1 / (1 + (np.fft.rfftfreq(len(time_s), 1 / self._rate) / corner) ** order)
            slope = np.linspace(clean[0], clean[-1], len(clean))
            clean, noise = np.fft.irfft(gain * np.fft.rfft([clean - slope, noise]), len(clean))
            clean += slope
        pair = np.stack([clean + noise, clean])[:, _MARGIN:-_MARGIN]
        if device == "plain" and rng.random() < 0.12:
            count, bias = white * log_uniform(rng, 1, 10), rng.random()
            pair[0] = (np.round(pair[0] / count + bias) - bias) * count
        if rng.random() < 0.07:
            _bridge_a_gap(rng, pair)
        scale = log_uniform(rng, 0.03, 3) if rng.random() < 0.25 else 1
        return pair * min(scale, FULL_SCALE / (np.abs(pair).max() + 1e-9))

    def batch(self, shape: tuple[int, int], seed: int, step: int) -> NDArray[np.float32]:
        """(2, windows, samples, 1): noisy, then clean. `shape` is (windows, samples)."""
        rng, (windows, samples) = np.random.default_rng([seed, step]), shape
        return np.stack([self._window(rng, samples) for _ in range(windows)], axis=1, dtype=np.float32)[
            ..., None
        ]
