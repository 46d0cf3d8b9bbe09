"""Draws single leads and mixes noise into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...simulators.random_draws import Rng, log_uniform
from . import noise as noises
from .recorded import Recorded
from .rhythms import Composed, Waves
from .window import Array, Excerptable, Window, standardised

MARGIN_S = 2  # drawn on both sides of a window, so that filters see real context
HIGH_PASS_HZ = 0.5
SLOW_DEVICE_RATES = (50, 64, 100, 100, 125, 128, 130, 200)
# For each rhythm that is drawn as twins: the lowest SNR, in dB, at which its finding must be kept.
TWINS = {
    "complete_block": 8.0,
    "second_degree_block": -4.0,
    "ectopy": 0.0,
    "pacing": 3.0,
    "local_change": 3.0,
}


class Example(NamedTuple):
    """Signals are (leads, samples), or (2, leads, samples) for twins."""

    noisy: Array
    clean: Array
    doubt: float = 0.0  # counts as further error for the error bars, on input that is no readable ECG
    weight: float = 1.0  # 0 where the clean signal is unknown
    clarity: float = 0.0  # the heart's fraction of the power. The plainer it is, the worse to erase it


@dataclass(frozen=True)
class HeartGroup:
    hearts: Sequence[Excerptable]
    probability: float
    speeds: tuple[float, float] = (1 / 1.35, 1.35)


def high_passed(window: Window, spectrum: NDArray[np.complexfloating]) -> tuple[Array, Array]:
    """Gives the leads through the zero-phase high-pass that the presets aim at, and the wander below it."""
    slow = 1 / (1 + (window.hz / HIGH_PASS_HZ) ** 8)
    return window.trace(spectrum * (1 - slow)), window.trace(spectrum * slow)


@dataclass(frozen=True)
class EcgMixer:
    """Draws batches of noisy and clean windows of one lead. The clean lead has unit RMS.

    A batch starts with `twins` pairs of windows. The two of a pair share their noise, and the second lacks
    one finding of the first, such as a blocked P wave. A loss can then ask that the finding shows.
    """

    groups: Mapping[str, HeartGroup]
    waves: Sequence[Waves]  # at `sample_rate`
    noise: noises.RecordedNoise
    unreadable: Sequence[Recorded]  # real recordings too noisy to read
    sample_rate: float
    twins: int = 2
    twin_probabilities: Sequence[float] = (0.28, 0.56, 0.05, 0.06, 0.05)  # in the order of `TWINS`
    holds_gaps: bool = False  # a stream holds the last sample, where `denoise` draws a line
    # How often a noisy window gets Gaussian noise, or the stress records', in place of the usual draw.
    more_gaussian: float = 0.0
    more_stress: float = 0.0
    # How often breathing is added. Without it, a network takes wander for the mark of an untouched recording.
    breathing: float = 0.0

    def _leads(self, window: Window, heart: Excerptable, count: int) -> Array:
        """Draws each lead's weights on the heart's channels."""
        return noises.random_lead(window, heart.channels)

    def _noise(
        self, window: Window, leads: Array, clean: Array, device_rate: float, lowest_snr_db: float | None
    ) -> Array:
        return self.noise.draw(window, device_rate, lowest_snr_db)

    def _group(self, rng: Rng, count: int) -> HeartGroup:
        groups = list(self.groups.values())
        return groups[rng.choice(len(groups), p=[group.probability for group in groups])]

    def _unreadable(self, window: Window, count: int) -> Example:
        """Input with no heart to find. Its error bars should be about as large as the input."""
        rng, draw = window.rng, window.rng.random()
        if draw < 0.45:
            recordings = (self.unreadable[index] for index in rng.integers(len(self.unreadable), size=count))
            spectra = [
                window.spectrum_of(r, noises.random_lead(window, 1), window.speed(1.3), 2) for r in recordings
            ]
            kept, wander = high_passed(window, np.concatenate(spectra))
            size = 1.5 * np.median(np.abs(kept)) + 1e-9
            return Example((kept + wander) / size, kept / size, doubt=0.5, weight=0)
        if draw < 0.7:
            noisy = standardised(
                np.array([noises.synthetic(window, ("white", "muscle")) for _ in range(count)])
            )
            return Example(noisy, 0 * noisy, doubt=0.5)
        noisy = np.array([noises.not_an_ecg(window) for _ in range(count)], np.float32)
        return Example(noisy, high_passed(window, fft.rfft(noisy))[0], doubt=0.5, weight=0.2)

    def _mixed(self, window: Window, count: int, device_rate: float, as_twins: bool) -> Example:
        rng, lowest_snr_db = window.rng, None
        if as_twins:
            rhythm = list(TWINS)[rng.choice(len(TWINS), p=self.twin_probabilities)]
            group, lowest_snr_db = (
                HeartGroup([Composed(self.waves, rhythm, self.sample_rate)], 1),
                TWINS[rhythm],
            )
        else:
            group = self._group(rng, count)
        heart = window.pick(group.hearts)
        leads = self._leads(window, heart, count)
        spectrum = window.spectrum_of(heart, leads, log_uniform(rng, *group.speeds), rng.choice([0, 3]))
        if spectrum.ndim == 3 and not as_twins:
            spectrum = spectrum[int(window.chance(0.2))]
        if window.chance(0.15):
            spectrum = fft.rfft(window.trace(spectrum) * window.swell(0.15, 2))
        clean, wander = high_passed(window, spectrum)
        rms = np.sqrt(np.mean(clean**2)) + 1e-9
        clean, wander = clean / rms, wander / rms
        is_good = window.chance(0.12)  # a good recording, which must come back as it is
        if window.chance(0.12):  # faint hum is part of many, and is left alone
            clean = clean + noises.hum(window, device_rate) * rng.uniform(0.02, 0.14)
            is_good = window.chance(0.3)
        if window.chance(0.03) and not as_twins:  # asystole
            present = 1 - window.episode(2, 14, 0.1)
            clean, wander = clean * present, wander * present
        if is_good:
            return Example(clean + wander * window.chance(0.7), clean, clarity=1)
        if self.more_gaussian and window.chance(self.more_gaussian):
            kinds, snr_db = (
                [window.pick(("white", "white", "white", "muscle"))],
                rng.uniform(5 * as_twins - 4, 20),
            )
            noise = noises.at_snr(np.array([noises.synthetic(window, kinds) for _ in range(count)]), snr_db)
        elif self.more_stress and not as_twins and window.chance(self.more_stress):
            noise = noises.at_snr(self.noise.stress_noise(window), rng.uniform(-13, 13))
        else:
            noise = self._noise(window, leads, clean, device_rate, lowest_snr_db)
        clarity = 1 / (1 + float(np.mean(noise**2)))
        return Example(clean + wander * window.chance(0.4) + noise, clean, clarity=clarity)

    def _drawn(self, window: Window, count: int, device_rate: float, as_twins: bool) -> Example:
        draw = 1.0 if as_twins else window.rng.random()
        if draw < 0.04:
            return self._unreadable(window, count)
        if draw < 0.08 and count == 1:
            lead, noise = self.noise.wrist(window, tapping=0.3)[:, None]
            return Example(lead + noise, high_passed(window, fft.rfft(lead))[0])
        example = self._mixed(window, count, device_rate, as_twins)
        if self.breathing and window.chance(self.breathing):
            breath = np.outer(window.rng.normal(size=count), noises.breathing(window)).astype(np.float32)
            return example._replace(noisy=example.noisy + breath)
        return example

    def example(self, rng: Rng, samples: int, count: int = 1, as_twins: bool = False) -> Example:
        """Draws one example with `count` leads."""
        margin = round(MARGIN_S * self.sample_rate)
        window = Window(rng, fft.next_fast_len(samples + 2 * margin, real=True), self.sample_rate)
        device_rate = float(rng.choice(SLOW_DEVICE_RATES)) if window.chance(0.1) else 1000.0
        noisy, clean, *labels = self._drawn(window, count, device_rate, as_twins)
        if device_rate < self.sample_rate:
            passed = np.clip((0.49 - window.hz / device_rate) / 0.03, 0, 1)
            noisy, clean = window.filtered(noisy, passed), window.filtered(clean, passed)
        if window.chance(0.03) and not as_twins:  # a dropout, bridged as the runtime bridges it
            kept, index = window.episode(0.1, 8, 1e-3) < 0.5, np.arange(window.samples)
            kept[[0, -1]] = True
            position = np.maximum.accumulate(index * kept) if self.holds_gaps else index
            noisy, clean = np.array([np.interp(position, index[kept], x[kept]) for x in noisy]), clean * kept
        inside = slice(margin, margin + samples)
        return Example(noisy[..., inside], clean[..., inside], *labels)

    def batch(self, seed: int, step: int, shapes: Sequence[tuple[int, int, int]]) -> NDArray[np.float32]:
        """Draws one step's batch: the fields of `Example`, each (windows, samples, leads).

        The steps cycle through `shapes`.
        """
        rng = np.random.default_rng([seed, step])
        windows, samples, count = shapes[step % len(shapes)]
        batch = np.empty((len(Example._fields), windows, count, samples), np.float32)
        for row in (*range(0, 2 * self.twins, 2), *range(2 * self.twins, windows)):
            as_twins = row < 2 * self.twins
            for field, values in zip(batch, self.example(rng, samples, count, as_twins), strict=True):
                field[row : row + 1 + as_twins] = np.asarray(values)
        return batch.swapaxes(2, 3)
