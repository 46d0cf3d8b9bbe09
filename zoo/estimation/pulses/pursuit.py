"""Finds the pulses of a record one at a time, the strongest first, and takes each out before the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .baseband import floor_variance
from .chirplet_search import Chirplet, matching_chirplets
from .polynomial_fit import WEAK, fit_polynomial, with_faint_ends
from .pulse import Orders, Pulse
from .pulse_fitting import fit_pulse
from .reverberation import MUCH_WEAKER, in_band_of, is_new, is_reverberation, without_fragments

WAKE = 8  # for so many of its lengths after a pulse, a much weaker one in its band may be reverberation
MOST_SEARCHES = 3  # loud pulses hide faint ones, so what is left is searched again


def is_significant(pulse: Pulse, signal: NDArray[Any], threshold: float) -> bool:
    """Tells whether a pulse gains `threshold` nats over both the noise floor and the noise close to it."""
    return pulse.gain(max(pulse.variance, floor_variance(signal))) > threshold


class _Queue:
    """Chirplets in their turn, less those that the fits so far account for."""

    def __init__(self, seeds: list[Chirplet], accepted: list[Pulse], rejected: list[Pulse]) -> None:
        self.seeds, self.rows = seeds, np.reshape(seeds, (-1, len(Chirplet._fields)))
        self.is_spent, self.is_in_wake = np.zeros((2, len(seeds)), bool)
        for pulse in accepted:
            self.accept(pulse)
        for pulse in rejected:
            self.reject(pulse)

    def __iter__(self) -> Iterator[tuple[Chirplet, bool]]:
        for index, seed in enumerate(self.seeds):
            if not self.is_spent[index]:
                yield seed, bool(self.is_in_wake[index])

    def _spend_track(self, pulse: Pulse) -> None:
        centres, lengths, cycles, _, scores = self.rows.T
        during = np.flatnonzero((centres >= pulse.start) & (centres < pulse.stop) & (scores < pulse.energy))
        apart = pulse.frequency[centres[during].astype(np.intp) - pulse.start] - cycles[during]
        self.is_spent[during[np.abs(apart - np.rint(apart)) * lengths[during] < 1.5]] = True

    def accept(self, pulse: Pulse) -> None:
        self._spend_track(pulse)
        self.is_in_wake |= in_band_of(pulse, self.rows, 0, WAKE * len(pulse.envelope)) & (
            self.rows[:, -1] < MUCH_WEAKER * pulse.energy / 2
        )

    def reject(self, pulse: Pulse) -> None:
        """Where one chirplet was only reverberation, its weaker neighbours are too."""
        self._spend_track(pulse)
        reach = max(len(pulse.envelope), 256)
        self.is_spent |= self.is_in_wake & in_band_of(pulse, self.rows, reach, reach)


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
        rejected: list[Pulse] = []
        changed = np.ones(len(white), bool)
        for search in range(MOST_SEARCHES):
            seeds = matching_chirplets(left, changed, self.is_thorough and not search)
            queue, changed = _Queue(seeds, pulses, rejected), np.zeros_like(changed)
            for seed, is_in_wake in queue:
                if not is_new(seed, left, removed, is_in_wake):
                    continue
                pulse = fit_pulse(left, seed, self.orders, is_in_wake)
                if not is_significant(pulse, white, self.threshold) or (
                    is_in_wake and is_reverberation(pulse, left, self.threshold)
                ):
                    rejected.append(pulse)
                    queue.reject(pulse)
                    continue
                pulses.append(pulse := pulse if is_in_wake else with_faint_ends(left, pulse, self.orders))
                queue.accept(pulse)
                waveform = pulse.waveform(is_complex)
                left[pulse.span] -= waveform
                removed[pulse.span] += waveform
                # Faint pulses hide little, so those of a later search do not call for another.
                changed[pulse.span] |= not search or pulse.gain(floor_variance(left)) > WEAK
                if len(pulses) >= self.most:
                    break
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
