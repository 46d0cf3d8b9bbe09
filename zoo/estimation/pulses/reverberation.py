"""Tells a pulse from what a louder one leaves: its reverberation, and the remains of its own fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .baseband import floor_variance
from .chirplet_search import Chirplet
from .pulse import Pulse

# What a removed pulse leaves behind, as fractions of its power: close to its track, and anywhere in the band.
LEFT_NEARBY, LEFT_ANYWHERE = 0.1, 1e-4
ABOVE_REVERBERATION = 25  # in a loud pulse's wake, a chirplet needs this many times the power close beside it
MUCH_WEAKER = 0.05  # in energy


def in_band_of(pulse: Pulse, seeds: NDArray[np.float64], before: int, after: int) -> NDArray[np.bool_]:
    """Marks the chirplets, given as rows, in a pulse's band and within so many samples of its span."""
    centres, lengths, cycles = seeds.T[:3]
    low, high = pulse.frequency.min(), pulse.frequency.max()
    apart = cycles - (low + high) / 2
    is_in_band = np.abs(apart - np.rint(apart)) < (high - low) / 2 + 2 / lengths
    return is_in_band & (centres > pulse.start - before) & (centres < pulse.stop + after)


def is_new(seed: Chirplet, left: NDArray[Any], removed: NDArray[Any], is_in_wake: bool) -> bool:
    """Tells whether a chirplet still matches something, once the pulses found so far are `removed`."""
    is_overlapped = removed[seed.span(len(left))].any()
    if not is_overlapped and not is_in_wake:
        return True
    powers = seed.powers(left)
    if powers[0] < seed.score / 2:
        return False
    if is_in_wake and powers[0] < ABOVE_REVERBERATION * max(powers[2:8].mean(), powers[-7:-1].mean()):
        return False
    known = seed.powers(removed)
    return bool(powers[0] > max(LEFT_NEARBY * known[np.arange(-4, 5)].max(), LEFT_ANYWHERE * known.sum()))


def _clutter(pulse: Pulse, left: NDArray[Any], is_in_left: bool = False) -> tuple[float, float]:
    """Returns the power that a pulse's matched filter finds just before it and just after, over the floor."""
    reach = max(len(pulse.envelope), 256)
    first = max(pulse.start - reach, 0)
    around = left[first : pulse.stop + reach].copy()
    if is_in_left:
        around[pulse.start - first : pulse.stop - first] -= pulse.waveform(np.iscomplexobj(left))
    around = np.nan_to_num(around)
    size = fft.next_fast_len(len(around))
    matched = fft.fft(pulse.waveform(is_complex=True), size).conj() / np.linalg.norm(pulse.envelope)
    powers = np.abs(fft.ifft(fft.fft(around, size) * matched)[: len(around) - len(pulse.envelope) + 1]) ** 2
    return powers[: pulse.start - first + 1].mean(), powers[pulse.start - first :].mean()


def is_reverberation(pulse: Pulse, left: NDArray[Any], threshold: float) -> bool:
    """Tells whether a pulse in another's wake is diffuse, or hardly stronger than what lies around it."""
    return (
        pulse.is_diffuse
        or pulse.gain(2 * max(*_clutter(pulse, left, is_in_left=True), 0.5) * floor_variance(left))
        < threshold
    )


def _continues(piece: Pulse, pulse: Pulse) -> bool:
    """Tells whether a piece lies on a pulse's track, or joins on to one of its ends."""
    samples = len(piece.envelope)
    for position in (
        pulse.start,
        pulse.stop - 1,
        min(max(piece.start + samples // 2, pulse.start), pulse.stop - 1),
    ):
        at = min(max(position - piece.start, 0), samples - 1)
        apart = abs(piece.frequency[at] - pulse.frequency[position - pulse.start])
        if abs(position - piece.start - at) < samples / 2 and apart < 3 / samples:
            return True
    return False


def without_fragments(pulses: list[Pulse], left: NDArray[Any], threshold: float) -> list[Pulse]:
    """Drops the peaks of a patch of noise, and the faint ends that a pulse's own fit has missed."""
    starts, stops, energies = np.reshape([(p.start, p.stop, p.energy) for p in pulses], (-1, 3)).T

    def is_fragment(piece: Pulse) -> bool:
        samples, clutter = len(piece.envelope), float(np.mean(_clutter(piece, left)))
        if clutter > 2 and piece.gain(clutter * floor_variance(left)) < threshold:
            return True
        is_near = (starts < piece.stop + samples) & (stops > piece.start - samples)
        is_greater = (MUCH_WEAKER * energies > piece.energy) & (stops - starts > 2 * samples)
        return any(_continues(piece, pulses[index]) for index in np.flatnonzero(is_near & is_greater))

    return [pulse for pulse in pulses if not is_fragment(pulse)]
