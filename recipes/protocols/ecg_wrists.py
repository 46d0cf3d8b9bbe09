"""Wrists: a wrist lead during real arm movements, scored against a still collar-bone lead."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import resample_poly

from denoisezoo.datasets import EcgNext
from denoisezoo.scoring import snr_db

from ..recipe import Workspace
from .ecg_stress import Array, Method, high_passed, records

RATE = 250


def wrist_cases(split: str, space: Workspace) -> Iterator[tuple[str, Array, Array]]:
    """Yields each activity's name, its wrist lead and its reference, both (samples, 1) in mV at 250 Hz."""
    for record in records(EcgNext, split, space):
        leads = resample_poly(
            record["signal"].astype(float), RATE, round(record["sample_rate"]), padtype="line"
        )
        yield record["activity"].decode(), leads[:, :1], high_passed(leads[:, 1:], RATE)


def wrists(method: Method, split: str, space: Workspace) -> dict[str, float]:
    """Gives the mean SNR over persons for each activity, and the mean of those."""
    snrs: dict[str, list[float]] = {}
    for activity, noisy, reference in wrist_cases(split, space):
        snrs.setdefault(activity, []).append(float(snr_db(reference, method(noisy, RATE))))
    means = {f"wrists_{activity}_snr_db": float(np.mean(values)) for activity, values in snrs.items()}
    return {"wrists_snr_db": float(np.mean([*means.values()]))} | means
