"""Rehearsal: ECGs that the original model labels, so that a fine-tuned one goes on treating them alike.

One user's heart has few of the rhythms that a model must not erase. These need no dataset: they come from
the simulator, and from the user's own P waves and beats in other orders.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoisezoo.datasets.pipelines.ecg import noise as noises
from denoisezoo.datasets.pipelines.ecg.recorded import Recorded
from denoisezoo.datasets.pipelines.ecg.rhythms import Composed, split_into_waves
from denoisezoo.datasets.pipelines.ecg.window import Array, Excerptable, Window, standardised
from denoisezoo.datasets.simulators.ecg import simulate_ecg
from denoisezoo.datasets.simulators.random_draws import Rng, log_uniform

from .teacher import Teacher

Example = NDArray[np.float32]  # (4, samples, leads): the input, and the three fields that `TuningLoss` takes
# Those that a denoiser is most apt to erase come more than once.
SIMULATED = (
    *("sinus", "ectopic", "pauses", "paced", "atrial_flutter", "ventricular_tachycardia"),
    *("atrial_fibrillation", "heart_block", "ventricular_fibrillation") * 2,
)
COMPOSED = ("ectopy", "pacing", "local_change", *("complete_block", "second_degree_block", "tachycardia") * 2)
HEARTS_PER_RHYTHM, HEART_S, MOST_OWN_HEARTS = 5, 12, 20
USUAL_RMS_MV = 0.2


def _three_leads(lead: Array, rate: float) -> Recorded:
    """Makes two more leads of other shapes from one, so that blends of the three differ as real leads do."""
    blurred = ndimage.gaussian_filter1d(lead, 0.02 * rate)
    leads = standardised(np.stack([lead, blurred, np.gradient(blurred)])) * [[1], [0.6], [0.5]]
    return Recorded((USUAL_RMS_MV * leads.T).astype(np.float32), rate)


def played(window: Window, source: Excerptable, count: int, speed: float, tilt_db: float) -> Array:
    """Plays `count` leads of a random excerpt, (leads, samples): the source's own, or blends of them."""
    rng, channels = window.rng, source.channels
    if count <= channels and window.chance(0.6):
        weights = np.eye(channels)[rng.permutation(channels)[:count]] * rng.choice([-1, 1])
    else:
        weights = rng.normal(size=(count, channels))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    leads = window.trace(window.spectrum_of(source, weights, speed, tilt_db))
    return leads[0] if leads.ndim == 3 else leads  # a composed rhythm comes with its twin


def ordinary_noise(window: Window) -> Array:
    """Draws one lead's wander, motion, muscle or white noise, at times with hum, pops or taps."""
    rng = window.rng
    if window.chance(0.45):  # electrode motion, whose jolts reach into the band of the QRS complex
        jolts = window.band(rng.uniform(1, 4), rng.uniform(6, 25)) * window.swell(1, rng.uniform(0.1, 0.4))
        noise = noises.synthetic(window, ["motion"]) + standardised(jolts) * rng.uniform(0.2, 0.8)
    else:
        noise = noises.synthetic(window, ["white", "muscle", "muscle", "motion", "wander"])
    noise = standardised(noise) + standardised(noises.synthetic(window)) * log_uniform(rng, 0.03, 1)
    noise = noises.at_snr(noise, rng.uniform(-8, 18))
    if window.chance(0.1):
        noise += noises.hum(window, 1000) * log_uniform(rng, 0.05, 3)
    if window.chance(0.08):
        noise += noises.pops(window) if window.chance(0.5) else noises.taps(window)
    return noise


class Rehearsal:
    """Draws ECGs for a teacher to label. `own` are the user's, each (samples, leads) at the model's rate."""

    def __init__(self, teacher: Teacher, own: Sequence[Array], rng: Rng) -> None:
        self.teacher, self.rate = teacher, teacher.card.sample_rate
        self.own = [Recorded(ecg.astype(np.float32), self.rate) for ecg in own]

        def simulated(rhythm: str, heart_rate_bpm: float | None = None) -> Recorded:
            ecg = simulate_ecg(HEART_S, self.rate, int(rng.integers(2**31)), rhythm, heart_rate_bpm)
            return _three_leads(ecg.signal, self.rate)

        def own_lead(ecg: Recorded) -> Recorded:
            excerpt = ecg.excerpt(rng, round(HEART_S * self.rate), np.eye(ecg.channels))
            return _three_leads(excerpt[excerpt.std(axis=1).argmax()], self.rate)

        self._simulated = [simulated(rhythm) for rhythm in SIMULATED * HEARTS_PER_RHYTHM]
        slow = [simulated("sinus", 60) for _ in range(MOST_OWN_HEARTS)]
        slow += [own_lead(self.own[index]) for index in rng.permutation(len(own))[:MOST_OWN_HEARTS]]
        waves = [*filter(None, map(split_into_waves, slow))]
        self._composed = [Composed(waves, rhythm, self.rate) for rhythm in COMPOSED]

    def ecg(self, window: Window, count: int, own_fraction: float) -> Array:
        """Draws (leads, samples) of about unit RMS, from the user's hearts for `own_fraction` of the time."""
        rng, hearts = window.rng, self._simulated if window.chance(0.45) else self._composed
        if self.own and window.chance(own_fraction):
            hearts = self.own
        leads = played(window, hearts[rng.integers(len(hearts))], count, window.speed(1.35), 3)
        leads -= leads.mean(axis=1, keepdims=True)
        leads /= window.filtered(leads, window.hz > 0.5).std() + 1e-20
        if hearts is not self.own:  # no recording is free of noise
            leads += [window.band(1, 60) * log_uniform(rng, 0.005, 0.08) for _ in range(count)]
        return leads

    def labelled(self, leads: Array, rng: Rng) -> tuple[Array, Array]:
        """Gives the teacher's output for (leads, samples), and a draw of its error, both (samples, leads).

        Without that error, a model that matched the teacher would learn that it makes none.
        """
        clean, std = self.teacher.with_std(leads.T)
        return clean, rng.laplace(0, std / np.sqrt(2))

    def hard_rhythm(self, rng: Rng, samples: int, count: int) -> Example:
        """Draws a rhythm with little or no noise, to go with batches that have references.

        Its error counts only from 20 dB below the signal up: enough to keep a P wave, and it leaves the
        references to decide finer matters such as a filter's band.
        """
        window = Window(rng, samples, self.rate)
        leads = self.ecg(window, count, own_fraction=0)
        if window.chance(0.5):
            noise = np.array([noises.synthetic(window, ["muscle", "motion"]) for _ in range(count)])
            leads += noises.at_snr(noise, rng.uniform(3, 22))
        clean, error = self.labelled(leads, rng)
        return np.stack([leads.T, clean, error, np.full_like(clean, 1e-2)], dtype=np.float32)
