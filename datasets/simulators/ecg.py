"""A single-lead ECG simulator, broad in rhythm and shape more than true to any one heart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError

# How often each rhythm is drawn when none is asked for.
RHYTHMS = {
    "sinus": 0.22,
    "ectopic": 0.30,
    "atrial_fibrillation": 0.15,
    "atrial_flutter": 0.04,
    "pauses": 0.08,
    "heart_block": 0.05,
    "paced": 0.06,
    "ventricular_tachycardia": 0.06,
    "ventricular_fibrillation": 0.04,
}

# A wave is one row of (centre in s, width before, width after, height in mV): a two-sided Gaussian.
Waves = NDArray[np.float64]


@dataclass(frozen=True)
class SimulatedEcg:
    """A lead in mV, and the sample and kind ("N" or "V") of each QRS complex."""

    signal: NDArray[np.float64]
    beats: NDArray[np.int64]
    symbols: NDArray[np.str_]


def _beat(rng: np.random.Generator, interval_s: float, wide: bool) -> Waves:
    """QRS, ST and T waves around time zero."""
    span = rng.uniform(0.07, 0.13) if wide else rng.uniform(0.035, 0.07)
    main = rng.choice([1, 1, -1]) * rng.uniform(0.6, 1.6)
    centres = span * np.array([-0.45, 0, 0.45, *rng.uniform(-0.5, 0.7, 3)])
    heights = main * np.array(
        [-(rng.uniform(0, 0.5) ** 2), 1, -(rng.uniform() ** 2), *rng.normal(0, 0.15, 3)]
    )
    widths = span * rng.uniform(0.11, 0.28, (6, 2)) * np.array([1, 1, 1, 0.9, 0.6, 0.4])[:, None]
    pace = np.sqrt(min(interval_s, 1.3))
    peak = rng.uniform(0.21, 0.33) * pace + 0.25 * span
    t_height = -main * rng.uniform(0.1, 0.55) if wide else rng.normal(0.15, 0.25)
    rise, fall = pace * rng.uniform(0.04, 0.08), pace * rng.uniform(0.025, 0.06)
    st_level = rng.normal(0, 0.2 if rng.random() < 0.35 else 0.03)
    slow = [
        (peak, rise, fall, t_height),
        (peak - rise, rise * 0.7, fall, rng.normal(0, 0.05)),
        (span * 0.9, span * 0.25, peak * rng.uniform(0.3, 0.6), st_level),
        (peak + 0.17 * pace, 0.04, 0.05, t_height * rng.uniform(-0.03, 0.15)),
    ]
    return np.vstack([np.column_stack([centres, widths, heights]), slow])


def _p_wave(rng: np.random.Generator) -> Waves:
    height, width = rng.normal(0.09, 0.07), rng.uniform(0.014, 0.028)
    return np.array([(0, width, width, height), (0.035, 0.015, 0.018, height * rng.uniform(-0.8, 0.7))])


def _smooth(rng: np.random.Generator, time_s: NDArray[np.float64], hz: float) -> NDArray[np.float64]:
    """A random curve of about unit RMS that changes `hz` times a second."""
    phases = np.outer(time_s, 2 * np.pi * hz * rng.uniform(0.1, 1, 4))
    return np.sin(phases + rng.uniform(0, 2 * np.pi, 4)).sum(axis=1) / np.sqrt(2)


def _oscillation(
    rng: np.random.Generator, time_s: NDArray[np.float64], hz: float, disorder: float
) -> NDArray[np.float64]:
    """Fibrillation or flutter waves, of about unit height."""
    phase = 2 * np.pi * hz * time_s + 2 * disorder * _smooth(rng, time_s, 1.0)
    shape = sum(
        np.sin(k * phase + rng.uniform(0, 6.3)) * rng.uniform(0.1, 1) ** (k > 1) / k**1.5 for k in (1, 2, 3)
    )
    return shape * np.exp(0.35 * disorder * _smooth(rng, time_s, 0.8))


def _schedule(
    rng: np.random.Generator, rhythm: str, seconds: float, interval: float
) -> list[tuple[float, int]]:
    """Each beat's time and shape: 0 is the dominant one, 1 to 3 are ventricular."""
    beats: list[tuple[float, int]] = []
    now, run = -rng.uniform(1, 2), 0
    ectopy = (
        rng.uniform(0.03, 0.35) if rhythm == "ectopic" else rng.choice([0, 0, 0.06]) * (rhythm != "sinus")
    )
    every = rng.choice([0, 0, 0, 2, 3]) if rhythm == "ectopic" else 0
    forms, coupling = rng.integers(1, 4), rng.uniform(0.5, 0.8)
    swing, breath_hz, run_interval = rng.uniform(0, 0.09), rng.uniform(0.1, 0.4), rng.uniform(0.27, 0.48)
    owed = 0.0
    while now < seconds + 1:
        step = interval * (1 + swing * np.sin(2 * np.pi * breath_hz * now) + rng.normal(0, 0.015))
        shape, early = 0, max(0.25, min(step, 1.0) * (coupling + rng.normal(0, 0.03)))
        if rhythm == "atrial_fibrillation":
            step = max(0.25, interval * rng.lognormal(0, 0.23))
        if rhythm == "ventricular_tachycardia" and not run and rng.random() < 0.2:
            run = int(rng.integers(3, 60))
        if run:
            step, shape, run, owed = run_interval * rng.normal(1, 0.03), 1, run - 1, 0.3
        elif len(beats) % every == 0 if every else rng.random() < ectopy:
            shape = int(rng.integers(1, forms + 1)) if rng.random() < 0.8 else 0
            step, owed = early, (step - early) * (1 if shape else 0.3)
        else:
            step, owed = step + owed, 0.0
        if rhythm == "pauses" and rng.random() < 0.12:
            step += rng.choice([interval, rng.uniform(1.5, 8)])
        now += step
        beats.append((now, shape))
    return beats


def _draw(signal: NDArray[np.float64], sample_rate: float, at_s: float, waves: Waves) -> None:
    start = max(0, int((at_s - 0.2) * sample_rate))
    stop = min(len(signal), int((at_s + 0.9) * sample_rate))
    if start < stop:
        lag = np.arange(start, stop)[:, None] / sample_rate - at_s - waves[:, 0]
        signal[start:stop] += (
            np.exp(-0.5 * (lag / np.where(lag < 0, waves[:, 1], waves[:, 2])) ** 2) @ waves[:, 3]
        )


def simulate_ecg(
    seconds: float,
    sample_rate: float,
    seed: int,
    rhythm: str | None = None,
    heart_rate_bpm: float | None = None,
) -> SimulatedEcg:
    """Simulates one noise-free ECG lead, with its beats' places.

    Args:
        seconds, sample_rate: the length, and the rate in Hz.
        seed: draws the waves' shapes, and whatever is not given.
        rhythm: a key of `RHYTHMS`, such as "sinus" or "atrial_fibrillation".
        heart_rate_bpm: by default, from 30 to 220.

    Returns:
        `signal`, (samples,) in mV, with each QRS complex's sample in `beats` and its class in `symbols`.

    Raises:
        InputError: if the rhythm is unknown.

    Example:
        >>> lead = dz.datasets.simulate_ecg(10, 250, seed=0, rhythm="sinus").signal
    """
    rng = np.random.default_rng(seed)
    rhythm = rhythm or str(rng.choice(list(RHYTHMS), p=list(RHYTHMS.values())))
    if rhythm not in RHYTHMS:
        raise InputError(f"There is no rhythm named {rhythm!r}. Choose from {', '.join(RHYTHMS)}.")
    if heart_rate_bpm is None:
        low, high = (30, 55) if rhythm == "heart_block" else (30, 220) if rng.random() < 0.5 else (55, 120)
        heart_rate_bpm = np.exp(rng.uniform(np.log(low), np.log(high)))
    interval = 60 / heart_rate_bpm
    time_s = np.arange(round(seconds * sample_rate)) / sample_rate
    if rhythm == "ventricular_fibrillation":
        waves = 0.4 * _oscillation(rng, time_s, rng.uniform(3, 7), rng.uniform(0.2, 1))
        return SimulatedEcg(waves, np.zeros(0, np.int64), np.zeros(0, np.str_))

    shapes = [_beat(rng, interval, wide=rhythm == "paced" or (rhythm != "sinus" and rng.random() < 0.25))]
    shapes += [_beat(rng, min(interval, 0.8), wide=True) for _ in range(3)]
    for shape in shapes[1:]:
        shape[:, 3] *= rng.uniform(0.5, 2)
    if rhythm == "paced":
        shapes[0] = np.vstack([shapes[0], (-rng.uniform(0.05, 0.09), 0.003, 0.004, rng.normal(0, 0.7))])
    p_wave, pr_s = _p_wave(rng), rng.uniform(0.13, 0.24) * min(interval, 1) ** 0.4
    signal = np.zeros_like(time_s)
    schedule = _schedule(rng, rhythm, seconds, interval)
    times = np.array([at for at, _ in schedule])
    breath, depth = np.sin(2 * np.pi * rng.uniform(0.15, 0.4) * times), rng.normal(0, 0.06, 11)
    for (at, shape_index), phase in zip(schedule, breath, strict=True):
        waves = shapes[shape_index].copy()
        waves[:, 3] *= 1 + depth[: len(waves)] * phase + rng.normal(0, 0.025, len(waves))
        _draw(signal, sample_rate, at, waves)
        if not shape_index and rhythm not in ("atrial_fibrillation", "atrial_flutter", "heart_block"):
            _draw(signal, sample_rate, at - pr_s, p_wave)
    if rhythm == "heart_block":
        for at in np.arange(-rng.random(), seconds, rng.uniform(0.55, 0.95)):
            _draw(signal, sample_rate, at, p_wave)
    elif rhythm == "atrial_fibrillation":
        signal += rng.uniform(0.01, 0.08) * _oscillation(rng, time_s, rng.uniform(5, 9), 1)
    elif rhythm == "atrial_flutter":
        signal += rng.uniform(0.04, 0.15) * _oscillation(rng, time_s, rng.uniform(4, 5.7), 0.05)
    samples = np.round(times * sample_rate).astype(np.int64)
    inside = (samples >= 0) & (samples < len(signal))
    return SimulatedEcg(signal, samples[inside], np.where([s for _, s in schedule], "V", "N")[inside])
