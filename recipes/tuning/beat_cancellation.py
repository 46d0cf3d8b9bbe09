"""Average beat subtraction: takes the repeating beats out of an ECG, and leaves whatever lies on top."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from denoisezoo.classical.filters import zero_phase_butterworth

Leads = NDArray[np.floating]  # (samples, leads), on a zero baseline
Samples = NDArray[np.intp]
QRS_BAND_HZ = (5, 30)
REFRACTORY_S, QRS_REACH_S, LARGEST_SHIFT_S = 0.25, 0.08, 0.02
BEFORE_S, AFTER_S = 0.3, 0.8  # the most that a beat spans around its QRS complex
LEAST_LIKENESS, FEWEST_ALIKE = 0.85, 4  # a correlation, and a number of beats


def around(leads: Leads, beats: Samples, start: int, stop: int) -> Leads:
    """Cuts out (beats, stop - start, leads), counting samples from each beat."""
    return leads[np.clip(beats[:, None] + np.arange(start, stop), 0, len(leads) - 1)]


def _qrs_complexes(leads: Leads, rate: float) -> Leads:
    """Gives the QRS band with its spectral lines cut down, so that hum or a train of pulses hides no beat."""
    frame = min(round(4 * rate), len(leads))
    transform = signal.ShortTimeFFT(signal.windows.hann(frame, sym=False), frame // 2, rate)
    low_hz, high_hz = np.minimum(QRS_BAND_HZ, 0.45 * rate)
    band = zero_phase_butterworth(leads, rate, low_hz, high_hz, order=2)
    spectra = transform.stft(band.T)
    ceiling = 2 * ndimage.median_filter(np.abs(spectra), (1, round(6 / transform.delta_f) | 1, 1))
    return transform.istft(spectra * np.minimum(ceiling / (np.abs(spectra) + 1e-300), 1), k1=len(leads)).T


def _find_beats(qrs: Leads, rate: float) -> Samples:
    """Finds the peaks of the QRS band's envelope, and moves each to where it best fits the median beat."""
    envelope = np.sqrt(ndimage.gaussian_filter1d(np.square(qrs).sum(axis=1), 0.025 * rate))
    usual_peak = np.median(ndimage.maximum_filter1d(envelope, round(2 * rate)))
    beats = signal.find_peaks(envelope, 0.45 * usual_peak, distance=REFRACTORY_S * rate)[0]
    if not len(beats):
        return beats
    reach, most = round(QRS_REACH_S * rate), round(LARGEST_SHIFT_S * rate)
    usual = np.median(around(qrs, beats, -reach, reach), axis=0)
    fits = [
        (around(qrs, beats + shift, -reach, reach) * usual).sum(axis=(1, 2))
        for shift in range(-most, most + 1)
    ]
    return np.clip(beats + np.argmax(fits, axis=0) - most, 0, len(qrs) - 1)


@dataclass(frozen=True)
class Beats:
    """The beats of up to a few minutes of ECG, and how each is made from those that look like it."""

    rate: float
    at: Samples
    alike: NDArray[np.float64]  # (beats, beats), 1 where two have the same QRS complex
    corrections: NDArray[np.float64]  # (2, beats): each one's extra height, and its shift in samples

    @classmethod
    def of(cls, leads: Leads, rate: float) -> "Beats":
        qrs, reach = _qrs_complexes(leads, rate), round(QRS_REACH_S * rate)
        at = _find_beats(qrs, rate)
        shapes = around(qrs, at, -reach, reach)
        products = np.tensordot(shapes, shapes, ((1, 2), (1, 2)))
        sizes = np.sqrt(products.diagonal())
        alike = (products >= LEAST_LIKENESS * np.outer(sizes, sizes)).astype(float)
        means = np.tensordot(alike / alike.sum(axis=1, keepdims=True), shapes, 1)
        corrections = [
            ((shapes - means) * part).sum(axis=(1, 2)) / (np.square(part).sum(axis=(1, 2)) + 1e-300)
            for part in (means, np.gradient(means, axis=1))
        ]
        return cls(rate, at, alike, np.array(corrections))

    @property
    def unmatched(self) -> Samples:
        """The beats that too few others resemble, and so cannot be told from what lies on them."""
        return self.at[self.alike.sum(axis=1) < FEWEST_ALIKE]

    def subtracted_from(self, leads: Leads) -> Leads:
        """Takes from each beat the mean of those that look like it."""
        before, after = round(BEFORE_S * self.rate), round(AFTER_S * self.rate)
        starts = self.at - np.minimum(before, 0.35 * np.diff(self.at, prepend=-np.inf))
        samples = self.at[:, None] + np.arange(-before, after)
        is_own = (samples >= np.maximum(starts, 0)[:, None]) & (
            samples < np.append(starts, len(leads))[1:, None]
        )
        totals = np.tensordot(self.alike, around(leads, self.at, -before, after) * is_own[..., None], 1)
        means = totals / np.maximum(self.alike @ is_own, 1)[..., None]
        near_qrs = np.exp(-((np.arange(-before, after)[:, None] / (QRS_REACH_S * self.rate)) ** 4))
        height, shift = self.corrections[..., None, None]
        rest = leads.copy()
        rest[samples[is_own]] -= (means + near_qrs * (height * means + shift * np.gradient(means, axis=1)))[
            is_own
        ]
        return rest
