"""Finds the pulses of a record one at a time, the strongest first, and takes each out before the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .baseband import floor_variance
from .chirplet_search import matching_chirplets
from .noise_floor import Density, density_at, least_density, noise_density, whitened
from .pulse_fitting import Orders, Pulse, fit_polynomial, fit_pulse, with_faint_ends
from .reverberation import in_wake_of, is_new, is_reverberation, without_fragments

CLEAN = 0.03  # what the pulses leave, over their own power
FEWEST_SAMPLES, LONGEST_CALL = 48, 1 << 16
FEWEST_CYCLES = 12  # fewer may be drift
MOST_SEARCHES = 3  # loud pulses hide faint ones, so what is left is searched again


def is_significant(pulse: Pulse, signal: NDArray[Any], threshold: float) -> bool:
    """Tells whether a pulse gains `threshold` nats over both the noise floor and the noise close to it."""
    return pulse.gain(max(pulse.variance, floor_variance(signal))) > threshold


def _lie_on(pulse: Pulse, seeds: NDArray[np.float64]) -> NDArray[np.intp]:
    """Returns the indices of the chirplets, given as rows, whose centres lie on a pulse's track."""
    centres, lengths, cycles = seeds.T[:3]
    during = np.flatnonzero((centres >= pulse.start) & (centres < pulse.stop))
    apart = pulse.frequency[centres[during].astype(np.intp) - pulse.start] - cycles[during]
    return during[np.abs(apart - np.rint(apart)) * lengths[during] < 1.5]


@dataclass(frozen=True)
class Pursuit:
    """The settings of a search for pulses."""

    orders: Orders
    threshold: float  # in nats
    most: float = np.inf  # pulses to find
    is_thorough: bool = True

    def __call__(self, white: NDArray[Any]) -> list[Pulse]:
        """Lists the pulses in white noise of unit power."""
        left, removed, is_complex = white.copy(), np.zeros_like(white), np.iscomplexobj(white)
        pulses: list[Pulse] = []
        changed = np.ones(len(white), bool)
        for search in range(MOST_SEARCHES):
            seeds = matching_chirplets(left, changed, self.is_thorough and not search)
            rows, changed = np.reshape(seeds, (-1, 5)), np.zeros_like(changed)
            is_spent, is_in_wake = np.zeros((2, len(seeds)), bool)
            for pulse in pulses:
                is_in_wake |= in_wake_of(pulse, rows)
            for index, seed in enumerate(seeds):
                if (
                    is_spent[index]
                    or len(pulses) >= self.most
                    or not is_new(seed, left, removed, is_in_wake[index])
                ):
                    continue
                pulse = fit_pulse(left, seed, self.orders)
                is_spent[_lie_on(pulse, rows)] = True
                if is_significant(pulse, white, self.threshold):
                    pulse = pulse if is_in_wake[index] else with_faint_ends(left, pulse, self.orders)
                    waveform = pulse.waveform(is_complex)
                    left[pulse.span] -= waveform
                    removed[pulse.span] += waveform
                    changed[pulse.span] = True
                    if not (is_in_wake[index] and is_reverberation(pulse, left, self.threshold)):
                        pulses.append(pulse)
                        is_in_wake |= in_wake_of(pulse, rows)
            if not changed.any() or len(pulses) >= self.most:
                break
        return without_fragments(self._refitted(pulses, left), left, self.threshold)

    def _refitted(self, pulses: list[Pulse], left: NDArray[Any]) -> list[Pulse]:
        """Fits again each pulse that a later one overlaps, now that the later one is out of the way."""
        is_complex, is_later = np.iscomplexobj(left), np.zeros(len(left), bool)
        for index, pulse in reversed(list(enumerate(pulses))):
            is_disturbed = pulse.variance > floor_variance(left) or pulse.deviation is not None
            is_near_track = pulse.deviation is None or pulse.deviation.std() < 0.5
            if is_later[pulse.span].any() and is_disturbed and is_near_track:
                left[pulse.span] += pulse.waveform(is_complex)
                phase = pulse.track_phase(pulse.start, pulse.stop)
                new = fit_polynomial(left, pulse.start, pulse.envelope, phase, self.orders)
                if new.deviation is None and new.energy > 0.8 * pulse.energy:
                    pulses[index] = new
                left[pulses[index].span] -= pulses[index].waveform(is_complex)
            is_later[pulse.span] = True
        return pulses


def _in_signal_units(pulse: Pulse, density: Density) -> Pulse:
    noise = np.sqrt(density_at(density, pulse.frequency))
    return replace(pulse, envelope=pulse.envelope * noise, noise=noise)


def _without(signal: NDArray[Any], pulses: list[Pulse]) -> NDArray[Any]:
    left = signal.copy()
    for pulse in pulses:
        left[pulse.span] -= pulse.waveform(np.iscomplexobj(signal))
    return left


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
            return noise_density(_without(signal, [pulse]), least)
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
    better = noise_density(_without(signal, pulses), least)
    changes = [np.abs(np.log(p.noise**2 / density_at(better, p.frequency))).mean() for p in pulses]
    if np.average(changes, weights=[pulse.energy for pulse in pulses]) < np.log(1.5):
        return pulses
    # A filter smears abrupt ends, and far above the noise it has nothing to gain.
    if better.mean() < CLEAN * np.median([np.mean(pulse.envelope**2) for pulse in pulses[:3]]):
        better = better.mean(keepdims=True)
    return [_in_signal_units(pulse, better) for pulse in find(whitened(signal, better))]
