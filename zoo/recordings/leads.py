"""Tells whether a recording's columns are leads of one heart, and so which ECG preset suits it."""

import re
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..catalogue import presets
from ..units import VOLTS
from . import names
from .recording import Recording

ONE_LEAD, SEVERAL_LEADS = "ecg", "ecg_leads"
_PROCESSING = re.compile(
    r"\b(?:raw|(?:un)?filt\w*|clean\w*|denoised|(?:pre ?)?processed|smooth\w*|orig\w*|noisy)\b"
)
COMPARED_S, SHORTEST_COMPARED_S, QRS_BAND_HZ = 60, 4, (6, 24)
LEAST_BEAT_CORRELATION = 0.4  # of two leads' QRS envelopes. Chance gives about 0.15 over ten seconds
# Two clean leads are coherent too, but the gain from one to the other varies with frequency.
LEAST_COPY_COHERENCE, MOST_COPY_RIPPLE_DB = 0.96, 0.4


def _middle(recording: Recording) -> NDArray[np.float64]:
    """Returns a minute's changes from sample to sample, for the columns that are not flat in it."""
    count = round(COMPARED_S * recording.required_rate())
    start = max((len(recording.samples) - count) // 2, 0)
    block = recording.samples[start : start + count]
    steps = np.diff(block[np.isfinite(block).any(axis=1)].astype(float), axis=0)
    steps[~np.isfinite(steps)] = 0
    steps = steps[:, steps.any(axis=0)]
    return steps / np.abs(steps).max(axis=0, initial=0)


def _in_band(length: int, rate: float) -> NDArray[np.bool_]:
    hz = np.fft.fftfreq(length, 1 / rate)
    return (QRS_BAND_HZ[0] <= hz) & (hz <= QRS_BAND_HZ[1])


def _beat_together(steps: NDArray[np.float64], rate: float) -> bool:
    """Whether most columns have their QRS complexes when another does. The rest may be loose electrodes."""
    envelopes = np.abs(np.fft.ifft(np.fft.fft(steps, axis=0) * _in_band(len(steps), rate)[:, None], axis=0))
    envelopes = np.minimum(envelopes, np.quantile(envelopes, 0.97, axis=0))  # or one artefact would decide
    correlations = np.corrcoef(envelopes.T) - np.eye(steps.shape[1])
    return bool(np.mean(correlations.max(axis=1) > LEAST_BEAT_CORRELATION) > 0.5)


def _are_copies(steps: NDArray[np.float64], rate: float) -> bool:
    """Whether two columns are the same in the QRS band, but for a gain and a filter's delay."""
    length = round(2 * rate)
    frames = np.lib.stride_tricks.sliding_window_view(steps, length, axis=0)[:: length // 2]
    one, other = np.fft.fft(frames * np.hanning(length))[..., _in_band(length, rate)].transpose(1, 0, 2)
    power, other_power = np.sum(np.abs([one, other]) ** 2, axis=1)
    coherence = np.abs(np.sum(one * other.conj(), axis=0)) ** 2 / (power * other_power)
    ripple_db = np.std(10 * np.log10(power / other_power))
    return bool(np.median(coherence) > LEAST_COPY_COHERENCE and ripple_db < MOST_COPY_RIPPLE_DB)


def why_not_leads(recording: Recording) -> str | None:
    """Says why the columns should not be taken together, or returns None. Names decide before samples do."""
    copies = "two columns are copies of one lead"
    for one, other in combinations(map(names.words, recording.columns), 2):
        if one != other and _PROCESSING.sub("", one).split() == _PROCESSING.sub("", other).split():
            return copies
    if len(set(recording.units)) > 1 and not set(recording.units) <= set(VOLTS):
        return "the columns differ in unit, and not all are voltages"
    leads = [lead for lead in map(names.standard_lead, recording.columns) if lead]
    if len(set(leads)) == len(leads) > len(recording.columns) / 2:
        return None
    steps, rate = _middle(recording), recording.required_rate()
    if len(steps) < SHORTEST_COMPARED_S * rate:
        return "the columns are not named as standard leads, and are too short to compare their beats"
    with np.errstate(all="ignore"):
        if steps.shape[1] < 2 or not _beat_together(steps, rate):
            return "the columns do not show the same beats"
        return copies if steps.shape[1] == 2 and _are_copies(steps, rate) else None


def default_ecg_preset(recording: Recording) -> tuple[str, str]:
    """Returns the preset for an ECG whose user named none, and any reason for it, to follow its name."""
    count, card = len(recording.columns), presets()[SEVERAL_LEADS]
    if count == 1 or not card.lead_range:
        return ONE_LEAD, ""
    recording.check(presets()[ONE_LEAD])  # comparing the columns needs real samples at an ECG's rate
    most = card.lead_range[1]
    reason = f"{SEVERAL_LEADS} takes at most {most} leads" if count > most else why_not_leads(recording)
    return (ONE_LEAD, f", column by column, as {reason}") if reason else (SEVERAL_LEADS, "")
