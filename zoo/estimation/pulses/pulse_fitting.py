"""Fits the pulse that a chirplet lies on in several ways, and chooses among them."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .baseband import (
    bandwidth_along,
    demodulated,
    floor_variance,
    misfit_energy,
    variance_along,
)
from .chirplet_search import Chirplet
from .envelopes import (
    Envelope,
    samples_within,
)
from .measured_fit import along_ridge
from .polynomial_fit import MISFIT_FRACTION, fit_polynomial, with_new_track
from .pulse import Orders, Pulse
from .ridges import follow_ridge

HOPELESS = 25.0  # in nats
NEAR = 0.2  # in radians RMS
PLAIN_SWEEP = 300.0  # in nats: so clear a linear sweep with a flat envelope is whole, whatever adjoins it


def _plain_sweep(signal: NDArray[Any], linear: Pulse, orders: Orders) -> Pulse | None:
    """Returns the pulse with sharp ends, if its middle is a clean linear sweep of constant amplitude.

    In LoRa and FMCW radar the next sweep follows at once, and is at first so alike that a fit runs into it.
    """
    edge, floor = len(linear.envelope) // 10, floor_variance(signal)
    start, stop, orders = linear.start + edge, linear.stop - edge, orders.up_to(2)
    flat = Envelope(start, np.full(stop - start, np.median(linear.envelope)), 1, 0)
    middle = with_new_track(signal, flat, linear.track_phase(start, stop), orders, floor)
    values = demodulated(signal[start:stop], middle.phase, middle.envelope)
    amplitude, first = values.real.mean(), max(start - 2 * edge, 0)
    phase = middle.track_phase(first, min(stop + 2 * edge, len(signal)))
    errors = np.abs(demodulated(signal[first : first + len(phase)], phase, amplitude) - amplitude) ** 2
    noise = errors[start - first : stop - first].mean() + MISFIT_FRACTION * amplitude**2 + 1e-300
    energy, bandwidth = amplitude**2 * len(values), bandwidth_along(signal, middle.phase)
    # Measured beyond the slow terms, which hold any misfit.
    variance = min(variance_along(values, floor, beyond=16), noise / 2)
    misfit = max(misfit_energy(x, variance, bandwidth) for x in (values.imag, values.real - amplitude))
    if len(middle.track) != 3 or energy / noise < PLAIN_SWEEP or misfit > MISFIT_FRACTION * energy:
        return None
    # Each sample is either this sweep and noise, or something else that is as strong.
    gains = np.log1p(amplitude**2 / noise) + errors / (noise + amplitude**2) - errors / noise
    centre = (start + stop) // 2 - first
    start, stop = centre - samples_within(gains[:centre][::-1]), centre + samples_within(gains[centre:])
    if stop - start < len(values):
        return None
    flat = Envelope(first + start, np.full(stop - start, amplitude), 1, 0)
    return with_new_track(signal, flat, phase[start:stop], orders, floor)


def _is_near_polynomial(followed: Pulse) -> bool:
    """Tells whether noise, or a little interference, could explain a measured phase's deviation."""
    assert followed.deviation is not None
    powers = followed.envelope**2 + 1e-300
    from_noise = followed.variance * followed.terms / powers.sum()
    return bool(np.average(followed.deviation**2, weights=powers) < min(NEAR**2 + 5 * from_noise, 1))


def fit_pulse(signal: NDArray[Any], seed: Chirplet, orders: Orders, is_in_wake: bool = False) -> Pulse:
    """Fits the pulse that a chirplet lies on. Less is tried in a louder pulse's wake."""
    best = followed = along_ridge(signal, follow_ridge(signal, seed), orders)
    merit = partial(Pulse.merit, variance=followed.variance)
    # In a crowded stretch, most chirplets stand above the floor but not above what lies around them.
    clutter = followed.variance / floor_variance(signal)
    is_lost = clutter > 1.5 and max(seed.score / clutter, followed.gain(followed.variance)) < HOPELESS
    if is_lost or (followed.is_diffuse and (is_in_wake or clutter > 1.5)):
        return followed
    if _is_near_polynomial(followed):
        phase = followed.track_phase(followed.start, followed.stop)
        best = max(best, fit_polynomial(signal, followed.start, followed.envelope, phase, orders), key=merit)
    # Noise may have led a weak ridge astray, and a flat one may have run into the next sweep.
    is_weak = best.gain(followed.variance) < PLAIN_SWEEP and (clutter < 3 or best.deviation is not None)
    is_flat = np.median(best.envelope) > 0.6 * best.envelope.max() and seed.rate != 0
    if is_in_wake or (best.deviation is None and len(best.track) < 5) or not (is_weak or is_flat):
        return best
    span = seed.span(len(signal))
    positions = np.arange(span.start, span.stop)
    amplitude = np.full(len(positions), (2 * floor_variance(signal) * seed.score / seed.length) ** 0.5)
    linear = fit_polynomial(signal, span.start, amplitude, seed.phase(positions), orders.up_to(2))
    return _plain_sweep(signal, linear, orders) or max(best, linear, key=merit)
