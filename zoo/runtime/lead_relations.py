"""Restores the linear relations between an ECG's leads, such as II = I + III, after cleaning them apart."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 8192  # samples. Each block's relations are found anew, so a glitch or clipping hides only its own
ROWS_PER_LEAD = 16  # fewer rows would obey relations by chance
# A combination of leads is a relation if what it leaves of the input is no more than this many times the
# variance of rounding, or this fraction of the clean leads' RMS, which serves where no step can be seen.
ROUNDING_MARGIN, NEGLIGIBLE = 3.0, 0.01
LARGEST_RESIDUAL = 0.25  # of a clean lead's RMS. A lead only a few steps high is no relation by itself


def _steps(leads: NDArray[np.float64]) -> NDArray[np.float64]:
    """Finds each lead's smallest change between two values, which is its ADC's step if it has one."""
    gaps = np.diff(np.sort(leads[:: len(leads) // 1024 + 1], axis=0), axis=0)
    return np.where(gaps > 0, gaps, np.inf).min(axis=0)


def _relations(noisy: NDArray[np.float64], clean: NDArray[np.float64]) -> NDArray[np.float64]:
    """Finds the weights, (leads, relations), under which complete rows of `noisy` add up to a constant."""
    rms = clean.std(axis=0)
    live = np.flatnonzero((np.ptp(noisy, axis=0) > 0) & (rms > 0))
    if len(live) < 2:
        return np.zeros((len(rms), 0))
    rounding = ROUNDING_MARGIN * _steps(noisy[:, live]) ** 2 / 12
    allowed = np.clip(np.sqrt(rounding), NEGLIGIBLE * rms[live], LARGEST_RESIDUAL * rms[live])
    covariance = np.cov(noisy[:, live] / allowed, rowvar=False)

    def found_among(chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        variances, directions = np.linalg.eigh(covariance[np.ix_(chosen, chosen)])
        return directions[:, variances < 1]

    # Rounding gives every lead a small weight, so a lead takes part only if a relation needs it.
    related = np.ones(len(live), bool)
    count = found_among(related).shape[1]
    if not count:
        return np.zeros((len(rms), 0))
    for lead in range(len(live)):
        related[lead] = False
        related[lead] = found_among(related).shape[1] < count
    weights = np.zeros((len(rms), count))
    weights[live[related]] = found_among(related)[:, :count] / allowed[related, None]
    return weights


def _restore_block(noisy: NDArray[np.float64], clean: NDArray[Any]) -> None:
    known = np.isfinite(noisy) & np.isfinite(clean)
    for present in known[:1] if (known == known[0]).all() else np.unique(known, axis=0):
        leads = np.flatnonzero(present)
        complete = np.ix_(known[:, leads].all(axis=1), leads)
        if len(leads) < 2 or len(complete[0]) < ROWS_PER_LEAD * len(leads):
            continue
        weights = _relations(noisy[complete], clean[complete].astype(float))
        if (related := weights.any(axis=1)).any():
            basis = np.linalg.qr(weights[related])[0]
            part = np.ix_((known == present).all(axis=1), leads[related])
            clean[part] -= clean[part] @ basis @ basis.T


def restore_lead_relations(noisy: NDArray[Any], clean: NDArray[Any]) -> None:
    """Changes `clean` in place, by the least that makes it obey the linear relations that `noisy` obeys.

    Both are (samples, leads), with NaN for missing samples, and `clean` is on a zero baseline. Relations
    are found from the samples alone, and hold to within rounding and an offset. Where a lead is missing,
    those among the others still hold. A flat lead, or one that is in no relation, stays as it is.
    """
    edges = np.linspace(0, len(noisy), max(round(len(noisy) / BLOCK), 1) + 1).astype(int)
    if noisy.size and noisy.shape[1] > 1:
        for start, stop in pairwise(edges):
            _restore_block(np.asarray(noisy[start:stop], float), clean[start:stop])
