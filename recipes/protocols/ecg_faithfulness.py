"""Faithfulness: how much of what the heart did is still there after cleaning. 1 is all of it, and 0 none."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage, signal

from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets import Ludb, MalignantVentricularEctopy
from denoisezoo.datasets.malignant_ventricular_ectopy import ventricular_episodes

from ..recipe import Workspace
from .ecg_stress import Array, Method, Record, high_passed, records
from .ecg_twelve_leads import RATE, SAMPLES, NoiseCuts

LEAD_II, LEAD_III, LEAD_V2 = 1, 2, 7
FEWEST_P_WAVES, SMALLEST_P_MV = 6, 0.06
PACED = (b"8", b"34", b"74", b"95", b"104")
WINDOW_S = 4


def _fraction_kept(method: Method, without: Array, wave: Array, lead: int) -> float:
    """Projects the difference that adding `wave` makes to the output onto the wave itself."""
    expected = high_passed(wave[:, lead], RATE)
    difference = (method(without + wave, RATE) - method(without, RATE))[:, lead]
    return float(difference @ expected / (expected @ expected))


def _marked(record: Record, symbol: bytes) -> list[slice]:
    waves = record["waves"]
    is_wanted = waves["symbol"] == symbol
    return [*map(slice, waves["start"][is_wanted], waves["stop"][is_wanted])]


def _flattened(leads: Array, *spans: slice) -> Array:
    """Replaces each span with the straight line between its ends."""
    leads = leads.copy()
    for span in spans:
        leads[span] = np.linspace(leads[span.start], leads[span.stop - 1], span.stop - span.start)
    return leads


def _p_wave_cases(
    leads: Array, spans: Sequence[slice], noise: dict[str, Array]
) -> Iterator[tuple[str, Array, Array]]:
    """Yields each condition's name, its recording without the P waves in question, and those waves."""
    chosen, starts = spans[3], np.array([span.start for span in spans])
    single = leads - _flattened(leads, chosen)
    train = np.zeros_like(leads)
    for start in np.arange(starts[0] + 100, starts[-1], 0.73 * np.diff(starts).mean()).astype(int):
        train[start : start + chosen.stop - chosen.start] = single[chosen]
    without = _flattened(leads, *spans)
    yield "dissociated_p", without, train
    yield "dissociated_p_muscle", without + 0.02 * noise["ma"], train
    yield "blocked_p_motion", _flattened(leads, slice(chosen.start, starts[4])) + 0.1 * noise["em"], single


def p_waves(method: Method, split: str, space: Workspace, together: bool) -> dict[str, float]:
    """Moves LUDB's own P waves to a rhythm of their own, or leaves one without its beat, and reads lead II.

    `together` gives the method all twelve leads, each with noise of its own.
    """
    kept: dict[str, list[float]] = {}
    cuts, (columns, scored) = NoiseCuts(split, space), (slice(None), LEAD_II) if together else ([LEAD_II], 0)
    for index, record in enumerate(records(Ludb, split, space)):
        leads, spans = high_passed(record["signal"][:, columns], RATE), _marked(record, b"p")
        if (
            len(spans) < FEWEST_P_WAVES
            or np.ptp((leads - _flattened(leads, spans[3]))[:, scored]) < SMALLEST_P_MV
        ):
            continue
        rng = np.random.default_rng(index)
        noise = {kind: cuts.draw(kind, leads.shape[1], rng) for kind in ("ma", "em")}
        for name, without, waves in _p_wave_cases(leads, spans, noise):
            kept.setdefault(name, []).append(_fraction_kept(method, without, waves, scored))
    medians = {f"{name}_kept": float(np.median(values)) for name, values in kept.items()}
    return medians | {"dissociated_p_10th_percentile_kept": float(np.percentile(kept["dissociated_p"], 10))}


def local_changes(method: Method, split: str, space: Workspace) -> dict[str, float]:
    """Adds 0.2 mV of ST elevation to V2 alone, or of Q wave to III alone, under 50 µV of mixed noise."""
    time_s = np.arange(RATE // 2) / RATE
    st_elevation = 0.2 * np.interp(time_s, [0.07, 0.11, 0.24, 0.34], [0, 1, 1, 0])
    q_wave = -0.2 * np.sin(np.pi * np.clip(time_s / 0.04, 0, 1)) ** 2
    kept: dict[str, list[float]] = {}
    cuts = NoiseCuts(split, space)
    for index, record in enumerate(records(Ludb, split, space)):
        if not (beats := _marked(record, b"N")):
            continue
        noisy = record["signal"] + 0.05 * cuts.draw("mix", 12, np.random.default_rng(index))
        onsets = np.bincount([span.start for span in beats], minlength=SAMPLES)
        for name, shape, lead in (
            ("st_in_v2_kept", st_elevation, LEAD_V2),
            ("q_in_iii_kept", q_wave, LEAD_III),
        ):
            wave = np.outer(np.convolve(onsets, shape)[:SAMPLES], np.eye(12)[lead])
            kept.setdefault(name, []).append(_fraction_kept(method, noisy, wave, lead))
    return {name: float(np.median(values)) for name, values in kept.items()}


def pacing_spikes(method: Method, split: str, space: Workspace) -> dict[str, float]:
    """Measures spikes of 0.5 mV or more above a running median, and the ringing from 60 to 10 ms before."""
    kept, ringing_uv = [], []
    for record in (r for r in records(Ludb, split, space) if r["record"] in PACED):
        leads = record["signal"].astype(float)
        before, after = (x - ndimage.median_filter(x, (5, 1)) for x in (leads, method(leads, RATE)))
        for given, cleaned in zip(before.T, after.T, strict=True):
            peaks = signal.find_peaks(np.abs(given), 0.5, distance=50)[0]
            for at in peaks[(peaks > 100) & (peaks < SAMPLES - 100)]:
                kept.append(cleaned[at] / given[at])
                ringing_uv.append(1000 * np.abs(cleaned - given)[at - 30 : at - 5].max())
    if not kept:
        return {}
    return {
        "spikes_10th_percentile_kept": float(np.percentile(kept, 10)),
        "spike_ringing_uv": float(np.percentile(ringing_uv, 90)),
    }


def ventricular_rhythms(method: Method, split: str, space: Workspace, together: bool) -> dict[str, float]:
    """Compares 4 s windows of tachycardia, flutter and fibrillation, as recorded, with a band-pass's."""
    kept = []
    for record in records(MalignantVentricularEctopy, split, space):
        rate, leads = (
            round(record["sample_rate"]),
            np.nan_to_num(record["signal"][:, : 1 + together].astype(float)),
        )
        expected = zero_phase_butterworth(high_passed(leads[:, 0], rate), rate, high_hz=40)
        cleaned, length = method(leads, rate)[:, 0], WINDOW_S * rate
        for start, stop in ventricular_episodes(record):
            for window in (slice(at, at + length) for at in range(start, stop - length, length)):
                kept.append(cleaned[window] @ expected[window] / np.sum(expected[window] ** 2))
    return {
        "ventricular_under_half_percent": 100 * float(np.mean(np.array(kept) < 0.5)),
        "ventricular_5th_percentile_kept": float(np.percentile(kept, 5)),
    }


def faithfulness(method: Method, split: str, space: Workspace, together: bool = False) -> dict[str, float]:
    """Gives all the measures above. `together` is for a method that takes a heart's leads together."""
    return (
        p_waves(method, split, space, together)
        | ventricular_rhythms(method, split, space, together)
        | pacing_spikes(method, split, space)
        | local_changes(method, split, space)
    )
