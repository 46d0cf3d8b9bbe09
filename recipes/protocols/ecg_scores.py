"""Scores the ECG presets on all their protocols, beside NeuroKit2 and a band-pass."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from wfdb import processing

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset, find_preset
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.runtime.offline import denoise
from denoisezoo.system.progress import progress_bar

from ..recipe import Workspace
from .ecg_error_bars import on_real_noise, on_stress_cuts
from .ecg_faithfulness import faithfulness
from .ecg_stress import SETS, STARTS_S, Array, Method, StressSet, stress_set
from .ecg_twelve_leads import twelve_leads
from .ecg_wrists import wrists

BEAT_CLASSES = {"normal": list("NLR"), "ventricular": list("VE")}
# Seconds from a beat's annotation.
QRS_S, PR_S, ST_S = (-0.06, 0.06), (-0.09, -0.07), (0.10, 0.12)
ST_DEVIATION_MV = 0.1
MOTION_LEVELS_DB, MATCH_S = (-6, -12), 0.15


def _neurokit(cuts: Array, sample_rate: float) -> Array:
    import neurokit2

    return np.stack([neurokit2.ecg_clean(cut, sampling_rate=round(sample_rate)) for cut in cuts.T], axis=1)


def baselines() -> dict[str, Method]:
    """NeuroKit2 takes part where it is installed."""
    methods: dict[str, Method] = {"band-pass": lambda cuts, rate: zero_phase_butterworth(cuts, rate, 0.5, 40)}
    return methods | ({"NeuroKit2": _neurokit} if find_spec("neurokit2") else {})


def waveform_errors(data: StressSet, estimate: Array) -> dict[str, float]:
    """Median absolute errors of QRS height (peak to peak) and of ST level (from the PR segment)."""
    rate = data.sample_rate
    cut = np.concatenate([np.full(len(samples), i) for i, (samples, _) in enumerate(data.beats)])
    sample, symbol = (np.concatenate(part) for part in zip(*data.beats, strict=True))
    whole = (sample > 0.2 * rate) & (sample < len(estimate) - 0.2 * rate)
    cut, sample, symbol = cut[whole], sample[whole], symbol[whole]
    both = np.stack([data.reference, estimate])

    def around(span_s: tuple[float, float]) -> Array:
        """(reference and estimate, samples, beats)"""
        return both[:, sample + np.arange(round(span_s[0] * rate), round(span_s[1] * rate) + 1)[:, None], cut]

    height, st_mv = np.ptp(around(QRS_S), axis=1), around(ST_S).mean(axis=1) - around(PR_S).mean(axis=1)
    height_error, st_error_uv = 100 * np.abs(height[1] / height[0] - 1), 1000 * np.abs(st_mv[1] - st_mv[0])
    leads = [cut // len(STARTS_S) == lead for lead in np.unique(cut // len(STARTS_S))]
    deviating = np.any(
        [beats for beats in leads if abs(np.median(st_mv[0, beats])) >= ST_DEVIATION_MV], axis=0
    )
    errors = {
        f"{name}_qrs_error_percent": height_error[np.isin(symbol, s)] for name, s in BEAT_CLASSES.items()
    }
    errors |= {"st_error_uv": st_error_uv, "deviating_st_error_uv": st_error_uv[deviating]}
    return {name: float(np.median(values)) for name, values in errors.items() if values.size}


def detection(data: StressSet, cuts: Array) -> tuple[float, int]:
    """XQRS's F1 against the annotations, and its count of false and missed beats."""
    hits = total = 0
    for cut, (truth, _) in zip(cuts.T, data.beats, strict=True):
        found = processing.xqrs_detect(cut, data.sample_rate, verbose=False)
        if len(found) and len(truth):
            hits += processing.compare_annotations(truth, found, round(MATCH_S * data.sample_rate)).tp
        total += len(found) + len(truth)
    return 2 * hits / total, total - 2 * hits


def _detection_scores(data: StressSet, method: Method) -> dict[str, float]:
    row = {"f1_without_noise": detection(data, data.reference)[0]}
    for level in MOTION_LEVELS_DB:
        noisy = data.noisy("em", level)
        before, after = detection(data, noisy), detection(data, method(noisy, data.sample_rate))
        row[f"f1_before_at_{level}_db"], row[f"f1_after_at_{level}_db"] = before[0], after[0]
        row[f"errors_removed_at_{level}_db_percent"] = 100 * (1 - after[1] / before[1])
    return row


def snr_scores(data: StressSet, method: Method) -> dict[str, float]:
    by_noise, untouched = data.snr_by_noise(method), method(data.recorded, data.sample_rate)
    row = {"snr_db": float(np.mean(list(by_noise.values())))} | {
        f"{k}_snr_db": v for k, v in by_noise.items()
    }
    return row | {"as_recorded_snr_db": data.snr_db(untouched)} | waveform_errors(data, untouched)


def _in_pairs(method: Callable[[Array, float], Any]) -> Callable[[Array, float], Any]:
    """Makes a method for the stress cuts that gives `method` each cut's two channels together."""

    def paired(cuts: Array, sample_rate: float) -> Any:
        pairs = np.arange(cuts.shape[1]).reshape(-1, 2, len(STARTS_S)).swapaxes(1, 2).reshape(-1, 2)
        joined = np.concatenate([method(cuts[:, pair], sample_rate) for pair in pairs], axis=-1)
        return joined[..., np.argsort(pairs.ravel())]

    return paired


def _named(prefix: str, row: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}_{measure}": figure for measure, figure in row.items()}


def _denoiser(preset: Preset, **options: Any) -> Callable[[Array, float], Any]:
    return lambda signal, sample_rate: denoise(signal, preset.folder, sample_rate, **options)


def score(preset: Preset, space: Workspace, split: str = "test") -> Scores:
    """Scores a preset for single leads: SNR, beat detection, faithfulness, wrists, and any error bars."""
    own, with_std = _denoiser(preset), _denoiser(preset, return_std=True)
    methods = {preset.card.name: own} | baselines()
    sets = {name: stress_set(name, split, space) for name in SETS}
    scores: Scores = {name: {} for name in methods}
    with progress_bar(f"Scoring {preset.card.name}", len(methods)) as advance:
        for name, method in methods.items():
            for set_name, data in sets.items():
                row = snr_scores(data, method) | (_detection_scores(data, own) if method is own else {})
                if method is own and preset.card.has_std:
                    row |= on_stress_cuts(with_std, data)
                scores[name] |= _named(set_name, row)
            scores[name] |= faithfulness(method, split, space) | wrists(method, split, space)
            advance(1)
    if preset.card.has_std:
        scores[preset.card.name] |= on_real_noise(with_std, split, space)
    return scores


def score_leads(preset: Preset, space: Workspace, split: str = "test") -> Scores:
    """Scores a preset that takes leads together, beside `ecg` lead by lead and the band-pass."""
    own, with_std = _denoiser(preset), _denoiser(preset, return_std=True)
    methods = {
        preset.card.name: own,
        "ecg": _denoiser(find_preset("ecg")),
        "band-pass": baselines()["band-pass"],
    }
    scores: Scores = {}
    with progress_bar(f"Scoring {preset.card.name}", len(methods)) as advance:
        for name, method in methods.items():
            scores[name] = twelve_leads(method, split, space)
            advance(1)
    for set_name in SETS:
        data = stress_set(set_name, split, space)
        row = snr_scores(data, _in_pairs(own)) | on_stress_cuts(_in_pairs(with_std), data)
        scores[preset.card.name] |= _named(set_name, row)
    scores[preset.card.name] |= faithfulness(own, split, space, together=True)
    return scores
