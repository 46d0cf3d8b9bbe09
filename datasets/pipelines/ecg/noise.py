"""Noise for one lead or electrode, in units of the clean lead's RMS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...simulators.random_draws import log_uniform
from .recorded import Recorded
from .window import Array, Window, standardised

TAPPING = "electrode_tapping"


def at_snr(noise: Array, snr_db: float) -> Array:
    return standardised(noise) * float(10 ** (-snr_db / 20))


def random_lead(window: Window, channels: int) -> Array:
    """Draws the weights, (1, channels), of one channel or of a blend of them, in either polarity."""
    rng = window.rng
    if window.chance(0.45):
        return rng.normal(size=(1, channels)) / np.sqrt(channels)
    return np.eye(1, channels, int(rng.integers(channels))) * rng.choice([-1, 1])


def hum(window: Window, device_rate: float) -> Array:
    rng = window.rng
    mains, total = rng.choice([50, 60]) + rng.normal(0, 0.15), np.zeros(window.samples, np.float32)
    for harmonic in (1, 2, 3) if window.chance(0.6) else (1,):
        # Cheap devices sample without an anti-aliasing filter.
        hz = abs((harmonic * mains + device_rate / 2) % device_rate - device_rate / 2)
        if 5 < hz < window.sample_rate / 2:
            height = 1 if harmonic == 1 else rng.uniform(0, 0.6) ** 2
            total += height * np.sin(float(2 * np.pi * hz) * window.time_s + rng.uniform(0, 6.3))
    return total * window.swell(rng.choice([0.01, 0.05, 0.3]), 3)


def breathing(window: Window) -> Array:
    """Wander that is nearly a sine, of up to several times the lead's size."""
    rng = window.rng
    sine = np.sin(2 * np.pi * rng.uniform(0.08, 0.4) * window.time_s + rng.uniform(0, 6.3))
    return sine * window.swell(rng.choice([0, 0.2]), 4) * log_uniform(rng, 0.4, 6)


def pops(window: Window) -> Array:
    """Electrode pops: jumps that decay in anything from a twentieth of a second to seconds."""
    rng, total = window.rng, np.zeros(window.samples, np.float32)
    for start in rng.integers(0, window.samples, rng.integers(1, 7)):
        total[start:] += rng.normal() * np.exp(
            -window.time_s[: window.samples - start] / log_uniform(rng, 0.05, 5)
        )
    return total * log_uniform(rng, 2, 25)


def taps(window: Window) -> Array:
    """A bout of taps on an electrode: steep jumps at an uneven pace, each of which decays and overshoots."""
    rng, pulses = window.rng, np.zeros(window.samples, np.float32)
    times = np.cumsum(rng.lognormal(np.log(log_uniform(rng, 0.15, 0.9)), rng.uniform(0.1, 0.5), 150))
    at = (times[times < window.time_s[-1]] * window.sample_rate).astype(int)
    pulses[at] = rng.lognormal(0, 0.5, len(at)) * rng.choice([1, -1], len(at), p=[0.85, 0.15])
    rise, decay, rebound = (log_uniform(rng, *span) for span in ((0.002, 0.02), (0.03, 0.2), (0.15, 0.6)))
    s = 2j * np.pi * window.hz
    response = (decay / (1 + s * decay) - rng.uniform(0, 1) * decay / (1 + s * rebound)) / (1 + s * rise)
    bout = window.trace(np.fft.rfft(pulses * window.episode(3, 25, 0.1)) * response * window.sample_rate)
    return bout * float(log_uniform(rng, 4, 60) * rng.choice([-1, 1]))


def synthetic(
    window: Window, kinds: Sequence[str] = ("white", "white", "muscle", "motion", "wander")
) -> Array:
    rng = window.rng
    kind = window.pick(kinds)
    if kind == "white":
        return (
            rng.standard_normal(window.samples, np.float32)
            if window.chance(0.7)
            else window.band(0.1, 500, 0.5)
        )
    if kind == "wander":
        return window.band(0.05, rng.uniform(0.1, 0.6)) + np.sin(rng.uniform(0.6, 3.5) * window.time_s)
    corners = rng.uniform([5, 40], [30, 200]) if kind == "muscle" else rng.uniform([0.2, 1], [2, 8])
    return window.band(*map(float, corners)) * window.swell(0.6, rng.uniform(0.3, 3))


def not_an_ecg(window: Window) -> Array:
    """A signal of another kind: tones and sweeps, square and saw waves, a pulse wave, or a narrow band."""
    rng = window.rng
    hz = log_uniform(rng, 0.7, 40) * window.swell(rng.choice([0, 0.03, 0.5]), log_uniform(rng, 1, 20))
    turns = np.cumsum(hz, dtype=float) / window.sample_rate + rng.random()
    kind = rng.integers(5)
    if kind == 0:
        return standardised(np.sin(2 * np.pi * turns))
    if kind == 1:
        return standardised(1.0 * (turns % 1 < rng.uniform(0.3, 0.7)) if window.chance(0.6) else turns % 1)
    if kind == 2:
        phase = np.cumsum(window.swell(0.05, 2), dtype=float) * rng.uniform(0.8, 2) / window.sample_rate % 1
        peaks = zip(
            rng.uniform([0.2, 0.45], [0.3, 0.6]), (0.09, 0.13), (1, rng.uniform(0.2, 0.6)), strict=True
        )
        return standardised(
            np.sum(
                [height * np.exp(-0.5 * ((phase - at) / width) ** 2) for at, width, height in peaks], axis=0
            )
        )
    centre = log_uniform(rng, 8, 60)
    rhythm = window.filtered(window.band(0.1, 500), np.exp(-(((window.hz - centre) / (0.15 * centre)) ** 2)))
    return standardised(standardised(rhythm) + rng.uniform(0, 2) * window.band(0.3, 100, rng.uniform(0.4, 1)))


@dataclass(frozen=True)
class RecordedNoise:
    """Real noise. `stress` has the noise stress records by kind.

    `wrists` has ECGNExT's recordings by activity. Their channels are the collar-bone lead, at unit RMS, and
    what the wrist lead has beyond it.
    """

    stress: Mapping[str, Recorded]
    wrists: Mapping[str, Sequence[Recorded]]
    has_taps: bool = True  # whether taps on an electrode are among the noises

    def of_kind(self, window: Window, kind: str) -> Array:
        speed = window.speed(window.rng.choice([1.08, 1.5]))
        noise = window.trace(window.spectrum_of(self.stress[kind], random_lead(window, 2), speed, 2))[0]
        return standardised(noise[::-1] if window.chance(0.2) else noise)

    def stress_noise(self, window: Window) -> Array:
        """One kind or all three. Electrode motion is the hard kind, so it comes most often."""
        rng = window.rng
        kinds = list(self.stress) if window.chance(0.3) else [window.pick(("bw", "em", "em", "ma"))]
        return np.sum([self.of_kind(window, kind) * rng.lognormal(0, 0.3) for kind in kinds], axis=0)

    def wrist(self, window: Window, tapping: float) -> Array:
        """Gives (2, samples): a collar-bone lead, and the noise at the wrist meanwhile."""
        rng, others = window.rng, [activity for activity in self.wrists if activity != TAPPING]
        persons = self.wrists[TAPPING if window.chance(tapping * self.has_taps) else window.pick(others)]
        person, weights = window.pick(persons), np.diag(rng.choice([-1, 1], 2))
        return window.trace(window.spectrum_of(person, weights, window.speed(1.4), 2))

    def assorted(self, window: Window, device_rate: float) -> Array:
        """Recorded or synthetic noise at any level, at times in one episode, or with hum or pops on top."""
        rng = window.rng
        snr_db = rng.uniform(*[(-8, 14), (-16, -6), (12, 28)][rng.choice(3, p=[0.65, 0.12, 0.23])])
        noise = at_snr(self.stress_noise(window) if window.chance(0.55) else synthetic(window), snr_db)
        if window.chance(0.25):
            noise *= window.episode(1, 12, rng.uniform(0.02, 1))
        if window.chance(0.2):
            noise += standardised(synthetic(window)) * log_uniform(rng, 0.03, 0.7)
        if window.chance(0.2):
            noise += hum(window, device_rate) * log_uniform(rng, 0.2, 8)
        if window.chance(0.1):
            noise += pops(window)
        return noise

    def draw(self, window: Window, device_rate: float, lowest_snr_db: float | None = None) -> Array:
        """Draws the noise of one example. With `lowest_snr_db`, it is steady noise no stronger than that."""
        rng, draw = window.rng, window.rng.random()
        if lowest_snr_db is not None:
            noise = self.stress_noise(window) if draw < 0.9 else synthetic(window)
            return at_snr(noise, rng.uniform(lowest_snr_db, lowest_snr_db + 16))
        if draw < 0.50:
            return at_snr(self.stress_noise(window), rng.uniform(-8, 15))
        if draw < 0.63:
            return at_snr(self.of_kind(window, "em"), rng.uniform(-15, -4))
        if draw < 0.76:
            return self.wrist(window, tapping=0.5)[1] * log_uniform(rng, 0.4, 2)
        if draw < 0.78 and self.has_taps:
            return taps(window)
        if draw < 0.80:
            return hum(window, device_rate) * log_uniform(rng, 0.2, 5)
        return self.assorted(window, device_rate)
