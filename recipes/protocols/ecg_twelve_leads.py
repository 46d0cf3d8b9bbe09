"""Twelve leads: real noise on the nine electrodes of real twelve-lead ECGs."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import resample_poly

from denoisezoo.datasets import Chapman, NoiseStress
from denoisezoo.datasets.pipelines.ecg.electrodes import TWELVE_LEADS
from denoisezoo.scoring import snr_db

from ..recipe import Workspace
from .ecg_stress import Array, Method, high_passed, records, standardised

RATE, SAMPLES, SCORED = 500, 5000, slice(500, 4500)
ELECTRODES, LEVELS_DB = 9, (-6, 0, 6)


class NoiseCuts:
    """Random 10 s cuts of a split's noise stress records, at 500 Hz."""

    def __init__(self, split: str, space: Workspace) -> None:
        self._noises = {
            record["record"].decode(): resample_poly(record["signal"].astype(float), RATE, 360)
            for record in records(NoiseStress, split, space)
        }

    def draw(self, kind: str, count: int, rng: np.random.Generator) -> Array:
        """Gives (samples, count) at unit variance, from the two channels in turn. "mix" sums all kinds."""
        if kind == "mix":
            return standardised(np.sum([self.draw(part, count, rng) for part in self._noises], axis=0))
        starts = rng.integers(len(self._noises[kind]) - SAMPLES, size=count)
        return standardised(self._noises[kind][starts + np.arange(SAMPLES)[:, None], np.arange(count) % 2])


def twelve_lead_cases(split: str, space: Workspace) -> Iterator[tuple[str, Array, Array]]:
    """Yields each case's condition, its noisy leads and their reference, both (samples, 12) in mV."""
    cuts = NoiseCuts(split, space)
    for index, record in enumerate(records(Chapman, split, space)):
        recorded, rng = record["signal"].astype(float), np.random.default_rng(index)
        reference = high_passed(recorded, RATE)
        yield "as_recorded", recorded, reference
        everywhere = [cuts.draw(kind, ELECTRODES, rng) for kind in ("em", "ma", "mix")]
        loose = cuts.draw("mix", ELECTRODES, rng) * (np.arange(ELECTRODES) == index % ELECTRODES)
        cases = [("all_electrodes", noise, level) for noise in everywhere for level in LEVELS_DB]
        for condition, on_electrodes, level_db in [*cases, ("one_electrode", loose, -6)]:
            noise = on_electrodes @ TWELVE_LEADS.T
            gain = np.linalg.norm(reference) / np.linalg.norm(noise) * 10 ** (-level_db / 20)
            yield condition, reference + gain * noise, reference


def twelve_leads(method: Method, split: str, space: Workspace) -> dict[str, float]:
    """Gives each condition's mean SNR, pooled over the leads, and the largest II - I - III of any output."""
    snrs: dict[str, list[float]] = {}
    largest_mv = 0.0
    for condition, noisy, reference in twelve_lead_cases(split, space):
        clean = method(noisy, RATE)
        snrs.setdefault(condition, []).append(float(snr_db(reference[SCORED], clean[SCORED])))
        largest_mv = max(largest_mv, np.abs(clean[:, 1] - clean[:, 0] - clean[:, 2]).max())
    means = {f"twelve_leads_{condition}_snr_db": float(np.mean(v)) for condition, v in snrs.items()}
    return means | {"twelve_leads_einthoven_uv": 1000 * float(largest_mv)}
