"""Fits a pulse's polynomial phase and its envelope in turn, by maximum likelihood."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..search_plan import USUAL_ORDER
from ..track_fitting import truncation_factor
from .baseband import (
    MOST_TERMS,
    TERM_PENALTY,
    bandwidth_along,
    block_means,
    demodulated,
    floor_variance,
    misfit_energy,
    variance_along,
)
from .envelopes import (
    SHORTEST,
    Envelope,
    Values,
    best_envelope,
    between_gaps,
)
from .measured_fit import as_measured
from .phase_regression import BLOCKS, PhaseRegression
from .pulse import Orders, Pulse

MOST_ROUNDS = 12
MISFIT_FRACTION = 0.003  # of the energy: a polynomial that leaves more does not fit well
FINEST = 1e-5  # of the power: weaker noise supports no higher order, as no envelope is so exact
FLATTERY = 55.0  # in nats, from the scatter of simulated fits
WEAK = 1000.0  # in nats


def with_new_track(
    signal: NDArray[Any], envelope: Envelope, phase: Values, orders: Orders, expected: float
) -> Pulse:
    """Takes Gauss-Newton steps from `phase`, which covers the envelope's span."""
    samples = signal[envelope.start : envelope.stop]
    values, is_observed = demodulated(samples, phase, envelope.values), np.isfinite(samples)
    coverage = max(float(is_observed.mean()), 0.01)
    variance = variance_along(values, expected * coverage) / coverage
    weights = envelope.values * is_observed
    regression = PhaseRegression(weights**2, orders)
    sums = block_means(values * weights, BLOCKS)[0] * regression.width
    first = regression.at_centres(phase)
    fitted = first + np.angle(sums.sum())
    for _ in range(4):
        errors = (sums * np.exp(1j * (first - fitted))).imag / regression.weights
        track = regression.track(fitted + errors, variance + FINEST * np.mean(weights**2))
        fitted = regression.basis[:, : len(track)] @ track
    matched = (sums * np.exp(1j * (first - fitted))).real
    return Pulse(
        envelope.start,
        envelope.values,
        track,
        regression.covariance(len(track), variance, matched),
        envelope.terms,
        variance,
        energy=float(2 * matched.sum() - weights @ weights),
        penalty=regression.penalty(track) + TERM_PENALTY * (envelope.terms - 1),
    )


def _without_wild_ends(envelope: Envelope, phase: Values) -> Envelope:
    """Cuts faint ends in which the polynomial, with little to hold it, swings far beyond the pulse's band."""
    slopes, energy = np.gradient(phase), np.cumsum(envelope.values**2)
    first, last = np.searchsorted(energy, [0.02 * energy[-1], 0.98 * energy[-1]])
    core = slopes[first : last + 1]
    is_wild = np.abs(slopes - (core.min() + core.max()) / 2) > 1.5 * np.ptp(core) + 20 / len(phase)
    start = int(max(np.flatnonzero(is_wild[:first]), default=-1)) + 1
    stop = int(last + min(np.flatnonzero(is_wild[last:]), default=len(phase) - last))
    return envelope.cut_to(slice(start, stop)) if stop - start >= SHORTEST else envelope


def with_new_envelope(signal: NDArray[Any], pulse: Pulse, orders: Orders) -> Pulse:
    """Looks along the track and a little beyond the pulse for a better envelope, and refits the track."""
    reach = len(pulse.envelope) // 3 + SHORTEST
    first, last = max(pulse.start - reach, 0), min(pulse.stop + reach, len(signal))
    phase, guess = pulse.track_phase(first, last), np.zeros(last - first)
    old = Envelope(pulse.start - first, pulse.envelope, pulse.terms, 0)
    guess[old.start : old.stop] = old.values
    along = demodulated(signal[first:last], phase, guess).real
    new = best_envelope(along, old, pulse.variance, bandwidth_along(signal, phase[old.start : old.stop]))
    new = new.cut_to(between_gaps(new.values))
    new = _without_wild_ends(new, phase[new.start : new.stop])
    placed = new._replace(start=first + new.start)
    return with_new_track(signal, placed, phase[new.start : new.stop], orders, floor_variance(signal))


def fit_polynomial(
    signal: NDArray[Any], start: int, envelope: Values, phase: Values, orders: Orders
) -> Pulse:
    """Fits track and envelope in turn, from a first guess of both. The pulse may grow or shrink."""
    pulse = with_new_track(signal, Envelope(start, envelope, 1, 0), phase, orders, floor_variance(signal))
    for index in range(MOST_ROUNDS):
        last, pulse = pulse, with_new_envelope(signal, pulse, orders)
        progress = pulse.gain(pulse.variance) - last.gain(pulse.variance)
        if index and progress < 0.5 + 1e-3 * pulse.gain(pulse.variance):
            pulse = pulse if progress > -2 else last
            break
    across = demodulated(signal[pulse.span], pulse.phase, pulse.envelope).imag
    misfit = misfit_energy(across, pulse.variance, bandwidth_along(signal, pulse.phase))
    if misfit > MISFIT_FRACTION * pulse.energy:
        return as_measured(signal, pulse.start, pulse.phase, MOST_TERMS, orders)
    # Faint ends hide the next terms, so for a pulse even the highest usual order is in some doubt.
    order = len(pulse.track) - 1
    hidden = truncation_factor(order, orders.lowest) - 1 + (order == USUAL_ORDER > orders.lowest)
    # A weak pulse's envelope and ends were chosen in the same noise, and so flatter its track.
    flattery = min(FLATTERY * 2 * pulse.variance / max(pulse.energy, 1e-300), 1)
    return replace(pulse, covariance=pulse.covariance * (1 + hidden + flattery + misfit / pulse.variance))


def with_faint_ends(signal: NDArray[Any], pulse: Pulse, orders: Orders) -> Pulse:
    """Tries a longer pulse of a higher order. With too low an order, a weak pulse seems to stop early."""
    is_weak = pulse.gain(floor_variance(signal)) < WEAK and pulse.variance < 2 * floor_variance(signal)
    if pulse.deviation is not None or not is_weak or len(pulse.track) > orders.highest:
        return pulse
    positions, powers = np.arange(pulse.start, pulse.stop), pulse.envelope**2 + 1e-300
    centre = np.average(positions, weights=powers)
    width = 1.7 * np.average((positions - centre) ** 2, weights=powers) ** 0.5 + SHORTEST / 2
    start, stop = max(int(centre - 2.5 * width), 0), min(int(centre + 2.5 * width), len(signal))
    bell = Envelope(
        start, pulse.envelope.max() * np.exp(-(((np.arange(start, stop) - centre) / width) ** 2) / 2), 3, 0
    )
    higher = Orders(len(pulse.track), len(pulse.track))
    trial = with_new_track(signal, bell, pulse.track_phase(start, stop), higher, floor_variance(signal))
    trial = with_new_envelope(signal, trial, higher)
    if trial.gain(pulse.variance) < pulse.gain(pulse.variance) - 8:
        return pulse
    trial = fit_polynomial(signal, trial.start, trial.envelope, trial.phase, orders)
    return max(pulse, trial, key=partial(Pulse.merit, variance=pulse.variance))
