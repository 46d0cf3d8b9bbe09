"""Fits one pulse in white noise of unit power, with a polynomial phase or else the phase as measured."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from ..phase_tracks import phase_at, scaled_time
from ..track_fitting import order_penalty
from .baseband import (
    TERM_PENALTY,
    block_means,
    cosine_terms,
    demodulated,
    floor_variance,
    from_cosine_terms,
    significant,
    variance_along,
)
from .chirplet_search import Chirplet
from .envelopes import (
    MOST_TERMS,
    SHORTEST,
    Envelope,
    Values,
    best_envelope,
    between_gaps,
    ends,
    samples_within,
)
from .ridges import Ridge, follow_ridge

BLOCKS = 256  # the phase is fitted to so many sums
MOST_ROUNDS = 12
# A phase misfits if what it leaves is both this far above noise, in nats, and this fraction of the energy.
MISFIT_NATS, MISFIT_FRACTION = 7.0, 0.003
MISFIT_TERMS = 6  # a misfit is taken for noise that lies in so many terms, next to those that are fitted
INCOHERENT = 1.0  # radians RMS from the nearest polynomial, beyond which it is no use as a start
WEAK = 1000.0  # in nats
PLAIN_SWEEP = 300.0  # in nats: so clear a linear sweep with a flat envelope is whole, whatever adjoins it
DIFFUSE = 0.6  # the RMS width of a ridge, in bins of the window that followed it
FAINT, RIDGE_END = 0.15, 0.04  # of the peak amplitude


class Orders(NamedTuple):
    lowest: int
    highest: int

    def up_to(self, highest: int) -> "Orders":
        return Orders(self.lowest, max(min(self.highest, highest), self.lowest))


@dataclass(frozen=True, eq=False)
class Pulse:
    """One pulse. Its arrays, and the time of its track, cover its own span."""

    start: int
    envelope: Values
    track: Values
    covariance: NDArray[np.float64]  # of the track
    terms: int  # that describe the envelope and the deviation
    variance: float  # of the demodulated noise close to the pulse
    energy: float  # that the pulse explains, demodulated. Whitened, whatever the envelope's unit.
    penalty: float  # in nats, for its order and terms
    deviation: Values | None = None  # the measured phase less the track's, if the track misfits
    frequency_deviation: Values | float = 0.0  # the same of the frequency, in cycles per sample
    noise: Values | float = 1.0  # the noise floor's RMS along the track, in the envelope's unit
    is_diffuse: bool = False  # it fluctuates as a band of noise does
    is_cut: bool = False  # it runs on beyond the samples that were searched

    @property
    def stop(self) -> int:
        return self.start + len(self.envelope)

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)

    def gain(self, variance: float) -> float:
        """Returns the penalised log likelihood ratio in nats, in noise of this variance."""
        return self.energy / (2 * variance) - self.penalty

    def merit(self, variance: float) -> float:
        """Returns the gain, with a bonus for a polynomial that fits, for choosing among fits of one pulse."""
        return self.gain(variance) + (self.deviation is None) * (0.005 * self.energy / variance + MISFIT_NATS)

    def track_phase(self, start: int, stop: int) -> Values:
        return phase_at(self.track, len(self.envelope), start - self.start, stop - self.start)

    @cached_property
    def phase(self) -> Values:
        return self.track_phase(self.start, self.stop) + (0 if self.deviation is None else self.deviation)

    @cached_property
    def frequency(self) -> Values:
        """In cycles per sample."""
        slopes = np.gradient(self.track_phase(self.start, self.stop), edge_order=2)
        return slopes / (2 * np.pi) + self.frequency_deviation

    def waveform(self, is_complex: bool) -> NDArray[Any]:
        return self.envelope * (np.exp(1j * self.phase) if is_complex else np.cos(self.phase))


class _Regression:
    """Weighted least squares of a phase on Legendre polynomials, at the centres of blocks."""

    def __init__(self, weights: Values, orders: Orders) -> None:
        self.samples = len(weights)
        means, self.centres = block_means(weights, BLOCKS)
        self.width = self.samples / len(means)
        self.weights = self.width * (means + 1e-9 * means.max()) + 1e-300
        highest = orders.up_to(self.samples // 8).highest
        self.orders = np.arange(orders.lowest, highest + 1)
        self.basis = legvander(scaled_time(self.centres, self.samples), highest)
        self.axes, root = np.linalg.qr(np.sqrt(self.weights)[:, None] * self.basis)
        self.inverse = np.linalg.inv(root)
        self.penalties = order_penalty(self.orders, self.samples, orders.lowest)

    def at_centres(self, phase: Values) -> Values:
        """Interpolates by parabolas, which a fast sweep needs."""
        nearest = np.clip(np.rint(self.centres).astype(np.intp), 1, self.samples - 2)
        before, at, after, lag = (
            phase[nearest - 1],
            phase[nearest],
            phase[nearest + 1],
            self.centres - nearest,
        )
        return at + lag * (after - before) / 2 + lag**2 * (after + before - 2 * at) / 2

    def misfit(self, phase: Values) -> float:
        """Returns the weighted energy that the highest order leaves."""
        scaled = np.sqrt(self.weights) * phase
        return float(np.sum((scaled - self.axes @ (scaled @ self.axes)) ** 2))

    def track(self, phase: Values, variance: float) -> Values:
        """Fits the order whose penalised likelihood is highest."""
        terms = (np.sqrt(self.weights) * phase) @ self.axes
        left_out = np.r_[np.cumsum(terms[:0:-1] ** 2)[::-1], 0][self.orders]
        count = 1 + self.orders[np.argmin(left_out / (2 * variance) + self.penalties)]
        return self.inverse[:count, :count] @ terms[:count]

    def penalty(self, track: Values) -> float:
        return float(self.penalties[len(track) - 1 - self.orders[0]])

    def covariance(self, count: int, variance: float, measured: Values) -> NDArray[np.float64]:
        """Returns the sandwich covariance. `measured` are the weights that the data bear out."""
        axes = self.axes[:, :count]
        fractions, directions = np.linalg.eigh(axes.T * (measured / self.weights) @ axes)
        root = self.inverse[:count, :count] @ directions / np.clip(fractions, 0.4, 1)
        # That takes the phase to be nearly known. Where it is least so, in faint ends, coherence is lost.
        phase_variances = variance * np.sum((self.basis[:, :count] @ root) ** 2, axis=1)
        return variance * root @ root.T * np.exp(min(4 * axes[:, -1] ** 2 @ phase_variances, 1))


def envelope_bandwidth(cycles: Values, is_complex: bool) -> float:
    """Returns how fast an envelope may change: too slowly to take in a mirror image or a harmonic."""
    typical = float(np.abs(cycles - np.rint(cycles)).mean())
    return 1 / 12 if is_complex else min(1 / 12, typical / 2, (0.5 - typical) / 2)


def _bandwidth(signal: NDArray[Any], phase: Values) -> float:
    return envelope_bandwidth(np.diff(phase) / (2 * np.pi), np.iscomplexobj(signal))


def misfit_energy(across: Values, variance: float, bandwidth: float) -> float:
    """Returns the slow energy in quadrature with a demodulated pulse, or 0 if noise could have given it."""
    terms = cosine_terms(across, int(np.clip(2 * bandwidth * len(across), 1, MOST_TERMS)))
    # A misfit is spread over many terms, so each is penalised less than when it must be estimated.
    excess = float(np.cumsum(terms**2 - 2 * variance).max())
    return excess if excess > 2 * variance * MISFIT_NATS else 0.0


def _with_new_track(
    signal: NDArray[Any], envelope: Envelope, phase: Values, orders: Orders, expected: float
) -> Pulse:
    """Takes Gauss-Newton steps from `phase`, which covers the envelope's span."""
    samples = signal[envelope.start : envelope.stop]
    values, is_observed = demodulated(samples, phase, envelope.values), np.isfinite(samples)
    coverage = max(float(is_observed.mean()), 0.01)
    variance = variance_along(values, expected * coverage) / coverage
    weights = envelope.values * is_observed
    regression = _Regression(weights**2, orders)
    sums = block_means(values * weights, BLOCKS)[0] * regression.width
    first = regression.at_centres(phase)
    fitted = first + np.angle(sums.sum())
    for _ in range(4):
        errors = (sums * np.exp(1j * (first - fitted))).imag / regression.weights
        track = regression.track(fitted + errors, variance)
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


def _with_new_envelope(signal: NDArray[Any], pulse: Pulse, orders: Orders) -> Pulse:
    """Looks along the track and a little beyond the pulse for a better envelope, and refits the track."""
    reach = len(pulse.envelope) // 3 + SHORTEST
    first, last = max(pulse.start - reach, 0), min(pulse.stop + reach, len(signal))
    phase, guess = pulse.track_phase(first, last), np.zeros(last - first)
    old = Envelope(pulse.start - first, pulse.envelope, pulse.terms, 0)
    guess[old.start : old.stop] = old.values
    along = demodulated(signal[first:last], phase, guess).real
    new = best_envelope(along, old, pulse.variance, _bandwidth(signal, phase[old.start : old.stop]))
    new = new.cut_to(between_gaps(new.values))
    new = _without_wild_ends(new, phase[new.start : new.stop])
    placed = new._replace(start=first + new.start)
    return _with_new_track(signal, placed, phase[new.start : new.stop], orders, floor_variance(signal))


def _complex_envelope(
    signal: NDArray[Any], phase: Values, most_terms: int
) -> tuple[NDArray[np.complex128], NDArray[np.complex128], int, float]:
    """Returns the smoothed complex amplitude along `phase`, the same unsmoothed, its terms and the noise."""
    count = int(np.clip(2 * _bandwidth(signal, phase) * len(signal), 1, most_terms))
    smooth: Any = 0.0
    for _ in range(2):
        values = demodulated(signal, phase, smooth)
        variance = variance_along(values, floor_variance(signal), beyond=count // 2)
        terms = significant(cosine_terms(values, count), variance)
        smooth = from_cosine_terms(terms, len(signal))
    return smooth, values, len(terms), variance


def _as_measured(signal: NDArray[Any], start: int, phase: Values, most_terms: int, orders: Orders) -> Pulse:
    """Measures amplitude and phase along a rough `phase`, and gives the nearest polynomial as the track."""
    smooth, values, terms, variance = _complex_envelope(signal[start : start + len(phase)], phase, most_terms)
    envelope = np.abs(smooth)
    # Where the amplitude is low, as when an echo cancels the pulse, its phase says little of the frequency.
    turning = (np.gradient(smooth) * smooth.conj()).imag / (
        envelope**2 + (FAINT * envelope.max()) ** 2 + 1e-300
    )
    slopes, phase = np.gradient(phase) + turning, phase + np.unwrap(np.angle(smooth))
    # The faint parts count for more than they would in noise, so that the track stays near them too.
    regression = _Regression(np.maximum(envelope, FAINT * envelope.max()) ** 2, orders)
    measured = regression.at_centres(phase)
    misfit = max(regression.misfit(measured) / MISFIT_TERMS, variance)
    track = regression.track(measured, misfit)
    fitted = phase_at(track, len(phase), 0, len(phase))
    return Pulse(
        start,
        envelope,
        track,
        regression.covariance(len(track), misfit, regression.weights),
        2 * terms,
        variance,
        energy=float(2 * np.vdot(smooth, values).real - envelope @ envelope),
        penalty=regression.penalty(track) + 1.5 * TERM_PENALTY * terms,
        deviation=phase - fitted,
        frequency_deviation=(slopes - np.gradient(fitted)) / (2 * np.pi),
    )


def _along_ridge(signal: NDArray[Any], ridge: Ridge, orders: Orders) -> Pulse:
    def most_terms(samples: int) -> int:
        return 6 * samples // ridge.window + 2

    samples = signal[ridge.start : ridge.start + len(ridge.phase)]
    smooth, values, terms, variance = _complex_envelope(samples, ridge.phase, most_terms(len(samples)))
    sizes = np.abs(smooth)
    noise, peak = (2 * variance * terms / len(sizes)) ** 0.5, int(sizes.argmax())
    level, part = max(RIDGE_END * sizes[peak], min(1.5 * noise, sizes[peak] / 2)), between_gaps(sizes, noise)
    along = (values * np.exp(-1j * np.angle(smooth))).real
    start, stop = (part.start + end for end in ends(along[part], 2 * level, peak - part.start, variance))
    pulse = _as_measured(
        signal, ridge.start + start, ridge.phase[start:stop], most_terms(stop - start), orders
    )
    spread = np.linalg.norm(np.diff(smooth[start:stop])) * ridge.window / (2 * np.pi)
    is_diffuse = bool(spread > DIFFUSE * np.linalg.norm(smooth[start:stop]))
    # The ridge's own bends were fitted too.
    return replace(pulse, penalty=pulse.penalty + TERM_PENALTY * terms, is_diffuse=is_diffuse)


def fit_polynomial(
    signal: NDArray[Any], start: int, envelope: Values, phase: Values, orders: Orders
) -> Pulse:
    """Fits track and envelope in turn, from a first guess of both. The pulse may grow or shrink."""
    pulse = _with_new_track(signal, Envelope(start, envelope, 1, 0), phase, orders, floor_variance(signal))
    for index in range(MOST_ROUNDS):
        last, pulse = pulse, _with_new_envelope(signal, pulse, orders)
        progress = pulse.gain(pulse.variance) - last.gain(pulse.variance)
        if index and progress < 0.5:
            pulse = pulse if progress > -2 else last
            break
    across = demodulated(signal[pulse.span], pulse.phase, pulse.envelope).imag
    misfit = misfit_energy(across, pulse.variance, _bandwidth(signal, pulse.phase))
    if misfit > MISFIT_FRACTION * pulse.energy:
        return _as_measured(signal, pulse.start, pulse.phase, MOST_TERMS, orders)
    return replace(pulse, covariance=pulse.covariance * (1 + misfit / pulse.variance))


def with_faint_ends(signal: NDArray[Any], pulse: Pulse, orders: Orders) -> Pulse:
    """Tries a longer pulse of a higher order. With too low an order, a weak pulse seems to stop early."""
    if pulse.deviation is not None or pulse.gain(pulse.variance) > WEAK or len(pulse.track) > orders.highest:
        return pulse
    positions, powers = np.arange(pulse.start, pulse.stop), pulse.envelope**2 + 1e-300
    centre = np.average(positions, weights=powers)
    width = 1.7 * np.average((positions - centre) ** 2, weights=powers) ** 0.5 + SHORTEST / 2
    start, stop = max(int(centre - 2.5 * width), 0), min(int(centre + 2.5 * width), len(signal))
    bell = Envelope(
        start, pulse.envelope.max() * np.exp(-(((np.arange(start, stop) - centre) / width) ** 2) / 2), 3, 0
    )
    higher = Orders(len(pulse.track), len(pulse.track))
    trial = _with_new_track(signal, bell, pulse.track_phase(start, stop), higher, floor_variance(signal))
    trial = _with_new_envelope(signal, trial, higher)
    if trial.gain(pulse.variance) < pulse.gain(pulse.variance) - 8:
        return pulse
    trial = fit_polynomial(signal, trial.start, trial.envelope, trial.phase, orders)
    return max(pulse, trial, key=partial(Pulse.merit, variance=pulse.variance))


def _plain_sweep(signal: NDArray[Any], linear: Pulse, orders: Orders) -> Pulse | None:
    """Returns the pulse with sharp ends, if its middle is a clean linear sweep of constant amplitude.

    In LoRa and FMCW radar the next sweep follows at once, and is at first so alike that a fit runs on into it.
    """
    edge, floor = len(linear.envelope) // 10, floor_variance(signal)
    start, stop, orders = linear.start + edge, linear.stop - edge, orders.up_to(2)
    flat = Envelope(start, np.full(stop - start, np.median(linear.envelope)), 1, 0)
    middle = _with_new_track(signal, flat, linear.track_phase(start, stop), orders, floor)
    values = demodulated(signal[start:stop], middle.phase, middle.envelope)
    amplitude, first = values.real.mean(), max(start - 2 * edge, 0)
    phase = middle.track_phase(first, min(stop + 2 * edge, len(signal)))
    errors = np.abs(demodulated(signal[first : first + len(phase)], phase, amplitude) - amplitude) ** 2
    noise = errors[start - first : stop - first].mean() + MISFIT_FRACTION * amplitude**2 + 1e-300
    energy, bandwidth = amplitude**2 * len(values), _bandwidth(signal, middle.phase)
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
    return _with_new_track(signal, flat, phase[start:stop], orders, floor)


def fit_pulse(signal: NDArray[Any], seed: Chirplet, orders: Orders) -> Pulse:
    """Fits the pulse that a chirplet lies on."""
    followed = _along_ridge(signal, follow_ridge(signal, seed), orders)
    variance, fits = followed.variance, [followed]

    merit = partial(Pulse.merit, variance=variance)
    assert followed.deviation is not None
    if np.average(followed.deviation**2, weights=followed.envelope**2 + 1e-300) < INCOHERENT**2:
        phase = followed.track_phase(followed.start, followed.stop)
        fits.append(fit_polynomial(signal, followed.start, followed.envelope, phase, orders))
    best = max(fits, key=merit)
    if best.deviation is None and len(best.track) < 5:
        return best
    # Noise may have led the ridge astray, or into a pulse that crosses or follows this one.
    span = seed.span(len(signal))
    positions = np.arange(span.start, span.stop)
    amplitude = np.full(len(positions), (2 * floor_variance(signal) * seed.score / seed.length) ** 0.5)
    linear = fit_polynomial(signal, span.start, amplitude, seed.phase(positions), orders.up_to(2))
    return _plain_sweep(signal, linear, orders) or max(best, linear, key=merit)
