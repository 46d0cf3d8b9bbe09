"""Fits a record's strongest chirp: a steady one that fills the record if that will do, or else a pulse."""

import math
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from .chirp_fit import ChirpFit, Record, flat_fit, pulse_fit, steady_fit
from .model_selection import HIGHEST_ORDER, Hypothesis, best_hypothesis, fewest_samples
from .phase_tracks import coarse_frequency, phase_at
from .pulses.baseband import ROUNDING, block_means, envelope_bandwidth, misfit_energy, variance_along
from .pulses.chirplet_search import matching_chirplets
from .pulses.envelopes import Envelope, best_envelope
from .pulses.long_records import BLOCK, Placed, pulses_in
from .pulses.noise_floor import offset_of
from .pulses.polynomial_fit import fit_polynomial, with_faint_ends
from .pulses.pulse import Orders, Pulse
from .pulses.pursuit import Pursuit, is_significant
from .pulses.unknown_noise import FEWEST_SAMPLES, in_any_noise
from .track_noise import spikes

MOST_SAMPLES = 20_000_000
UNSTEADY = 7.0  # in nats: what an envelope must gain over a constant amplitude
PULSE_MARGIN = 9.0  # in nats, beyond the logarithm of the record's length
RIVAL = 0.1  # another chirp with this fraction of the strongest one's energy leaves the record unexplained
MOST_PULSES = 4  # to look at in each block
# A pulse of so many nats, in under an eighth of a long record, is surely no part of a chirp that fills it.
CLEAR_PULSE, LONG = 120.0, 1 << 13
SHORT = 512  # in fewer samples, a piece of a weak steady chirp can pass for a pulse


def _checked_order(order: Any) -> int | None:
    if order is None:
        return None
    if isinstance(order, bool) or not isinstance(order, Integral) or not 1 <= int(order) <= HIGHEST_ORDER:
        raise InputError(
            f"The order must be a whole number from 1 (a tone) to {HIGHEST_ORDER}, not {order!r}. "
            "Leave it out to have it chosen."
        )
    return int(order)


def _usable_samples(array: NDArray[Any], order: int) -> tuple[NDArray[Any], NDArray[np.bool_], float]:
    """Returns the samples in double precision and scaled to at most 1, which to fit, and the scale."""
    values = array.ravel().astype(complex if np.iscomplexobj(array) else float)
    is_usable, needed = np.isfinite(values), fewest_samples(order, np.iscomplexobj(array))
    if (count := int(is_usable.sum())) < needed:
        raise InputError(
            f"A fit of order {order} needs at least {needed} samples that are not missing, "
            f"and the signal has {count}. Pass a longer one{' or a lower order' if order > 1 else ''}."
        )
    is_spike = np.zeros(count, bool)
    is_spike[spikes(values[is_usable])] = True
    is_usable[is_usable.copy()] = ~is_spike
    values[~is_usable] = 0
    parts = values.view(float)
    unit = float(np.abs(parts).max()) or 1.0
    parts /= unit
    return values, is_usable, unit


def _is_steady(hypothesis: Hypothesis) -> bool:
    """Tells whether what a steady chirp leaves along its track is only noise."""
    problem, best = hypothesis.problem, hypothesis.best
    left, _ = block_means(hypothesis.residuals[1].astype(complex), 4096)
    width, amplitude = len(problem.signal) / len(left), best.amplitude * (problem.parts / 2) ** 0.5
    variance = variance_along(left, hypothesis.variance * problem.colour / width) + ROUNDING * amplitude**2
    bandwidth = envelope_bandwidth(coarse_frequency(best.track, len(problem.signal)), problem.parts == 2)
    bandwidth = min(bandwidth * width, 1 / 12)
    if misfit_energy(left.imag, variance, bandwidth):
        return False
    # Fitting envelopes takes as long as the chirp did, so it waits for a sign of one.
    losses = -amplitude * (amplitude / 2 + left.real) / variance
    is_short = max(np.cumsum(losses).max(), np.cumsum(losses[::-1]).max()) > UNSTEADY / 2
    if not is_short and not misfit_energy(left.real, 0.6 * variance, bandwidth):
        return True
    steady = Envelope(0, np.full(len(left), amplitude), 1, -losses.sum())
    return best_envelope(amplitude + left.real, steady, variance, bandwidth).gain < steady.gain + UNSTEADY


def _energy_of_rival(hypothesis: Hypothesis, pursuit: Pursuit) -> float:
    """Returns the energy of the strongest other chirp, over the steady one's."""
    problem, left = hypothesis.problem, hypothesis.residuals[0]
    energy = hypothesis.best.amplitude**2 * problem.observed
    if hypothesis.best.squares * 2 / problem.parts < RIVAL * energy:
        return 0.0
    # In a long record, only the block with the most left in it is searched.
    starts = range(0, max(len(left) - BLOCK // 2, 1), BLOCK)
    start = max(starts, key=lambda start: np.linalg.norm(left[start : start + BLOCK]))
    part = slice(start, min(start + BLOCK, len(left)))
    block = np.where(problem.is_observed(part), left[part], np.nan)
    noise = (hypothesis.variance * problem.parts) ** 0.5
    if hypothesis.density is None and not matching_chirplets(
        block / noise, np.isfinite(block), is_thorough=False
    ):
        return 0.0
    rivals = pulses_in(block, replace(pursuit, most=1, is_thorough=False))
    return max((np.sum((unit * pulse.envelope) ** 2) / energy for pulse, _, unit in rivals), default=0.0)


def _along_track(values: NDArray[Any], hypothesis: Hypothesis, pursuit: Pursuit) -> list[Placed]:
    """Fits a pulse from the steady chirp's track, whose search finds weaker and more curved ones."""
    phase, offset = (
        phase_at(hypothesis.best.track, len(values), 0, len(values)),
        offset_of(values[np.isfinite(values)]),
    )

    def find(white: NDArray[Any]) -> list[Pulse]:
        amplitude = abs(np.nanmean(white * np.exp(-1j * phase))) * 2 / hypothesis.problem.parts
        pulse = fit_polynomial(white, 0, np.full(len(white), amplitude), phase, pursuit.orders)
        pulse = with_faint_ends(white, pulse, pursuit.orders)
        return [pulse] if is_significant(pulse, white, pursuit.threshold) else []

    return [Placed(pulse, offset, 1) for pulse in in_any_noise(values - offset, find, is_white_at_first=True)]


def _energy(placed: Placed) -> float:
    return float(np.sum((placed.unit * placed.pulse.envelope) ** 2))


def _strongest(pulses: list[Placed]) -> Placed:
    """Picks the pulse that stands highest above the noise floor."""
    return max(pulses, key=lambda placed: placed.pulse.energy)


def _better(one: Placed, other: Placed) -> Placed:
    """Picks between two fits that may have taken the noise floor differently."""
    # Far above the noise, their energies compare only to about a thousandth.
    if math.isclose(_energy(one), _energy(other), rel_tol=1e-3):
        return min(one, other, key=lambda p: (p.pulse.deviation is not None, len(p.pulse.track)))
    noise = min(p.pulse.variance * np.mean((p.unit * p.pulse.noise) ** 2) for p in (one, other))

    def merit(placed: Placed) -> float:
        pulse = placed.pulse
        scale = _energy(placed) / np.sum((pulse.envelope / pulse.noise) ** 2)
        return replace(pulse, energy=pulse.energy * scale).merit(noise)

    return max(one, other, key=merit)


def _beats_steady(
    placed: Placed, steady: Hypothesis, values: NDArray[Any], is_usable: NDArray[np.bool_]
) -> bool:
    """Tells whether a pulse is likelier than a weak steady chirp in white noise. Any other one it beats."""
    if -steady.best.cost > 2 * CLEAR_PULSE or (len(values) >= SHORT and not steady.is_found):
        return True
    if steady.density is not None and steady.density.max() > 10 * steady.density.min():
        return True
    pulse, problem, left = placed.pulse, steady.problem, values.copy()
    left[pulse.span] -= placed.unit * pulse.waveform(problem.parts == 2)
    ratio = steady.best.squares * steady.scale**2 / (np.var(left[is_usable]) * problem.observed + 1e-300)
    gain = problem.observed * problem.parts / 2 * math.log(ratio + 1e-300)
    return bool(gain - pulse.penalty + problem.penalty(steady.best.order) > UNSTEADY / 2)


def _is_alone(best: Placed, pulses: list[Placed], is_complex: bool) -> bool:
    """Tells whether every other pulse is much weaker than the best, or is a part of it."""
    for other in pulses:
        start, stop = max(best.pulse.start, other.pulse.start), min(best.pulse.stop, other.pulse.stop)
        waves = [
            p.unit * p.pulse.waveform(is_complex)[start - p.pulse.start : max(stop, start) - p.pulse.start]
            for p in (best, other)
        ]
        shared = np.vdot(*waves).real * (1 if is_complex else 2) if stop > start else 0
        if shared < _energy(other) / 2 and _energy(other) > RIVAL * _energy(best):
            return False
    return True


def _best_fit(record: Record, order: int | None) -> ChirpFit:
    values, is_usable, unit = _usable_samples(record.array[:], order or 1)
    first, stop = int(is_usable.argmax()), len(values) - int(is_usable[::-1].argmax())
    values, is_usable = values[first:stop], is_usable[first:stop]
    if np.max(np.abs(values - values[0]), where=is_usable, initial=0) < 1e-15:
        return flat_fit(record, (values[0] * unit).item(), order or 1)
    # The noise of a short record is known less well.
    threshold = (math.log(len(values)) + PULSE_MARGIN) * (1 + FEWEST_SAMPLES / len(values))
    pursuit = Pursuit(Orders(order or 1, order or HIGHEST_ORDER), threshold, MOST_PULSES)

    @cache
    def pulses() -> list[Placed]:
        return list(pulses_in(np.where(is_usable, values, np.nan), pursuit))

    def reported(best: Placed) -> ChirpFit:
        # The record's mean holds a little of the pulse.
        part = (best.pulse.waveform(record.is_complex) * is_usable[best.pulse.span]).sum() * best.unit
        offset = (values.sum() - part) / is_usable.sum()
        placed = Placed(replace(best.pulse, start=first + best.pulse.start), offset * unit, best.unit * unit)
        is_alone = _is_alone(best, pulses(), record.is_complex)
        return pulse_fit(record, placed, slice(0, len(record.array)), is_alone)

    if LONG < len(values) <= 2 * BLOCK and pulses():
        pulse = _strongest(pulses()).pulse
        if pulse.gain(pulse.variance) > CLEAR_PULSE and len(pulse.envelope) < len(values) / 8:
            return reported(_strongest(pulses()))
    steady = best_hypothesis(values, None if is_usable.all() else np.flatnonzero(is_usable), order)
    if steady.problem.observed < FEWEST_SAMPLES:
        return steady_fit(record, steady, first, unit, fits_well=bool(steady.is_found))
    is_steady = steady.is_found and _is_steady(steady)
    # A weak track can pass for steady while it only runs through a pulse.
    if is_steady and len(values) >= SHORT and -steady.best.cost < 2 * CLEAR_PULSE and pulses():
        pulse = _strongest(pulses()).pulse
        is_steady = (
            len(pulse.envelope) > 0.75 * len(values)
            or pulse.gain(pulse.variance) < UNSTEADY - steady.best.cost
        )
    if is_steady and (rival := _energy_of_rival(steady, pursuit)) < 1:
        return steady_fit(record, steady, first, unit, fits_well=bool(rival < RIVAL))
    fits = [_strongest(pulses())] if pulses() else []
    if not steady.is_found and steady.density is not None:
        # A short record shows its noise's colour only roughly, and a loud band can pass for a pulse.
        needed = threshold * (1 + SHORT / len(values))
        fits = [placed for placed in fits if is_significant(placed.pulse, values, needed)]
    if steady.is_found:
        fits += _along_track(np.where(is_usable, values, np.nan), steady, pursuit)
    if fits and _beats_steady(best := _better(fits[0], fits[-1]), steady, values, is_usable):
        return reported(best)
    return steady_fit(record, steady, first, unit, fits_well=False)


def estimate_chirp(
    signal: ArrayLike, sample_rate: float, order: int | None = None, *, near_hz: float | None = None
) -> ChirpFit:
    """Fits the strongest chirp in a record: its start, stop, envelope and polynomial phase, with errors.

    Args:
        signal: (samples,), real or complex, in any unit. NaN, inf and lone spikes are left out of the fit.
        sample_rate: in Hz.
        order: of the phase, from 1 (a tone) to 8; 2 is a linear chirp. Chosen from the data unless given.
        near_hz: reports the alias whose mean frequency is nearest to this. Without it, a real signal's track
            lies from 0 to half the rate. A complex signal's lies within half the rate of 0, unless it
            crosses half the rate: then it runs from 0 to the rate.

    Returns:
        The best fit, as a `ChirpFit`. Its `found` is False if noise alone could have given it. Its
        `fits_well` is False if the phase is no polynomial, or another chirp has a tenth of its energy.

    Raises:
        InputError: if the signal has several columns, too few samples for the order, or over 20 million.

    Example:
        >>> t = np.arange(1000) / 1000
        >>> dz.estimate_chirp(np.cos(2 * np.pi * (50 * t + 100 * t**2)), 1000).order
        2
    """
    record = Record.checked(signal, sample_rate, near_hz)
    if len(record.array) > MOST_SAMPLES:
        raise InputError(
            f"The signal has {len(record.array):,} samples, and a fit takes at most {MOST_SAMPLES:,}. "
            "Cut it to the chirp, or list its pulses with find_chirps."
        )
    return _best_fit(record, _checked_order(order))
