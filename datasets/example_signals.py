"""One realistic noisy signal of each kind, for demos, calibration and checks. NumPy only."""

from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.kinds import kind_named

from .simulators.ecg import simulate_ecg

Pair = tuple[NDArray[Any], NDArray[Any]]


def _band(
    rng: np.random.Generator, samples: int, sample_rate: float, low_hz: float, high_hz: float
) -> NDArray[np.float64]:
    """Gaussian noise of unit spread between two soft corners."""
    length = max(samples, round(4 * sample_rate / low_hz))
    hz = np.fft.rfftfreq(length, 1 / sample_rate)
    gain = hz**2 / (hz**2 + low_hz**2) / (1 + (hz / high_hz) ** 4)
    noise = np.fft.irfft(gain * np.fft.rfft(rng.normal(size=length)), length)
    return noise[:samples] / noise.std()


def _ecg(rng: np.random.Generator, samples: int, sample_rate: float, varied: bool) -> Pair:
    heart = (None, None) if varied else ("sinus", rng.uniform(60, 90))
    lead = simulate_ecg(samples / sample_rate + 4, sample_rate, int(rng.integers(2**31)), *heart).signal
    clean = (lead - lead.mean())[:samples]
    wander, motion, muscle = (
        _band(rng, samples, sample_rate, *corners) for corners in ((0.1, 0.4), (1, 6), (15, 90))
    )
    hum = np.sin(2 * np.pi * rng.choice([50, 60]) * np.arange(samples) / sample_rate + 1)
    sizes = np.array([1.0, 0.25, 0.3, 0.3]) * (10 ** rng.uniform(-1, 0.7, 4) if varied else 1)
    return clean + lead.std() * sizes @ np.stack([wander, motion, muscle, hum]), clean


def example_leads(leads: int, samples: int, sample_rate: float, seed: int = 0, varied: bool = False) -> Pair:
    """Simulates simultaneous ECG leads as (noisy, clean), each (samples, leads) in mV.

    The heart is one simulated lead, which each lead sees with its own sign, size and delay of a few
    milliseconds. Each has its own noise. `varied` is as for `example_signal`.
    """
    rng = np.random.default_rng(seed)
    lags = np.round(np.array([0, 0.008, 0.016]) * sample_rate).astype(int)
    heart = _ecg(rng, samples + lags[-1], sample_rate, varied)[1]
    clean = np.stack([heart[lag : lag + samples] for lag in lags], axis=1) @ rng.normal(0, 0.6, (3, leads))
    noise = [np.subtract(*_ecg(rng, samples, sample_rate, varied)) for _ in range(leads)]
    return clean + np.stack(noise, axis=1), clean


def _gyro(rng: np.random.Generator, samples: int, sample_rate: float, varied: bool) -> Pair:
    motion, vibration = (
        np.stack([_band(rng, samples, sample_rate, *corners) for _ in range(3)], axis=1)
        for corners in ((0.1, 1.5), (sample_rate / 6, sample_rate / 3))
    )
    sizes = np.array([0.3, 0.04, 0.015]) * (10 ** rng.uniform(-0.7, 0.4, 3) if varied else 1)
    clean = sizes[0] * motion
    return clean + sizes[1] * vibration + sizes[2] * rng.normal(size=clean.shape), clean


def _chirp(rng: np.random.Generator, samples: int, sample_rate: float, varied: bool) -> Pair:
    knots = rng.uniform(-0.45, 0.45, 3) if varied else rng.normal([0.08, 0.35, 0.2], 0.015)
    cycles = polyval(np.linspace(0, 1, samples), polyfit([0, 0.5, 1], knots, 2))
    clean = np.exp(2j * np.pi * (rng.random() + np.cumsum(cycles)))
    spread = 10 ** (-(rng.uniform(-8, 15) if varied else 3) / 20)
    return clean + rng.normal(0, spread / np.sqrt(2), 2 * samples).view(np.complex128), clean


def example_signal(kind: str, samples: int, sample_rate: float, seed: int = 0, varied: bool = False) -> Pair:
    """(noisy, clean), as `denoise` takes them.

    "ecg" is (samples,) in mV, with wander, motion, muscle noise and hum. "gyro" is (samples, 3) in rad/s,
    with vibration and white noise. "chirp" is (samples,) complex, a cubic phase in white noise.
    By default the seed draws a typical case. With `varied` it draws from every rhythm and level of noise.
    """
    kind_named(kind)
    if samples < 1 or not 0 < sample_rate < np.inf:
        raise InputError(f"Ask for one sample or more at a positive rate, not {samples} at {sample_rate} Hz.")
    simulate = {"ecg": _ecg, "gyro": _gyro, "chirp": _chirp}[kind]
    return simulate(np.random.default_rng(seed), samples, sample_rate, varied)
