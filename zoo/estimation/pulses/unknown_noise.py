"""Runs a search that needs white noise on a record whose noise is unknown."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .chirplet_search import matching_chirplets
from .noise_floor import Density, density_at, least_density, noise_density, whitened
from .pulse import Orders, Pulse
from .pulse_fitting import fit_pulse

CLEAN = 0.03  # what the pulses leave, over their own power
FEWEST_SAMPLES, LONGEST_CALL = 48, 1 << 16
FEWEST_CYCLES = 12  # fewer may be drift


def _in_signal_units(pulse: Pulse, density: Density) -> Pulse:
    noise = np.sqrt(density_at(density, pulse.frequency))
    return replace(pulse, envelope=pulse.envelope * noise, noise=noise)


def _sum_of(pulses: list[Pulse], signal: NDArray[Any]) -> NDArray[Any]:
    total = np.zeros_like(signal)
    for pulse in pulses:
        total[pulse.span] += pulse.waveform(np.iscomplexobj(signal))
    return total


def _first_density(signal: NDArray[Any], least: float) -> Density:
    """Measures the noise. A call that is cut to length and stays in one band would pass for noise there."""
    density = noise_density(signal, least)
    level = np.median(density, keepdims=True)
    if density.max() < 3 * level or len(signal) > LONGEST_CALL:
        return density
    white = whitened(signal, level)
    for seed in matching_chirplets(white, np.ones(len(white), bool), is_thorough=False)[:1]:
        pulse = _in_signal_units(fit_pulse(white, seed, Orders(1, 8)), level)
        # Noise in a narrow band swells and fades again and again.
        is_smooth = np.abs(np.diff(pulse.envelope)).sum() < 4 * pulse.envelope.max() and not pulse.is_diffuse
        if is_smooth and np.abs(pulse.frequency - np.rint(pulse.frequency)).sum() > FEWEST_CYCLES:
            return noise_density(signal - _sum_of([pulse], signal), least)
    return density


def in_any_noise(
    signal: NDArray[Any], find: Callable[[NDArray[Any]], list[Pulse]], is_white_at_first: bool = False
) -> list[Pulse]:
    """Whitens a signal for `find`, and gives that function's pulses in the signal's unit.

    The signal has no offset, and NaN where it is missing. Pulses that fill much of it distort the estimate of
    its noise, so the noise is measured again without them.
    """
    known = signal[np.isfinite(signal)]
    if len(known) < FEWEST_SAMPLES or not known.any():
        return []
    least = least_density(signal)
    if is_white_at_first:
        density = np.median(noise_density(signal, least), keepdims=True)
    else:
        density = _first_density(signal, least)
    pulses = [_in_signal_units(pulse, density) for pulse in find(whitened(signal, density))]
    if not pulses:
        return []
    model = _sum_of(pulses, signal)
    better = noise_density(signal - model, least)
    changes = [np.abs(np.log(p.noise**2 / density_at(better, p.frequency))).mean() for p in pulses]
    is_exact = len(density) == 1 or len(known) == len(signal)
    if is_exact and np.average(changes, weights=[pulse.energy for pulse in pulses]) < np.log(1.5):
        return pulses
    # A filter smears abrupt ends, and far above the noise it has nothing to gain.
    if better.mean() < CLEAN * np.median([np.mean(pulse.envelope**2) for pulse in pulses[:3]]):
        better = better.mean(keepdims=True)
    return [_in_signal_units(pulse, better) for pulse in find(whitened(signal, better, model))]
