"""Fits one polynomial-phase chirp, and reports it in physical units with standard errors."""

import math
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import Card
from ..errors import InputError
from ..runtime.checks import checked_rate, checked_signal, result_type
from .model_selection import HIGHEST_ORDER, Hypothesis, best_hypothesis, fewest_samples
from .phase_tracks import basis, chunks, coarse_frequency, frequency, to_powers, without_aliases
from .track_noise import spikes

MOST_SAMPLES = 20_000_000
_CARD = Card("estimate_chirp", "chirp", 1)


@dataclass(frozen=True, eq=False)
class ChirpFit:
    """A fitted chirp: `offset + amplitude * exp(1j * phase)`, or with `cos(phase)` for a real signal.

    The phase in radians is `sum(coefficients[m] * t**m)`, with t in seconds from the first sample.
    Each error is one standard deviation, in its value's unit. Arrays are (samples,) unless noted below.
    """

    found: bool  # False: noise alone could give this fit, which is still the best one
    order: int
    coefficients: NDArray[np.float64]  # (order + 1,), in rad/s**m
    coefficient_errors: NDArray[np.float64]
    amplitude: float  # in the signal's unit
    amplitude_error: float
    offset: float | complex
    snr_db: float  # the chirp's power over the residual's
    frequency: NDArray[np.float64] = field(repr=False)  # (samples,), in Hz
    frequency_error: NDArray[np.float64] = field(repr=False)
    signal: NDArray[Any] = field(repr=False)  # the fit at every sample, missing ones too
    covariance: NDArray[np.float64] = field(repr=False)  # of the coefficients, (order + 1, order + 1)


def _checked_options(order: Any, near_hz: Any) -> int | None:
    if near_hz is not None and not (isinstance(near_hz, Real) and math.isfinite(near_hz)):
        raise InputError(f"The frequency to report near must be a number of Hz, not {near_hz!r}.")
    if order is None:
        return None
    if isinstance(order, bool) or not isinstance(order, Integral) or not 1 <= int(order) <= HIGHEST_ORDER:
        raise InputError(
            f"The order must be a whole number from 1 (a tone) to {HIGHEST_ORDER}, not {order!r}. "
            "Leave it out to have it chosen."
        )
    return int(order)


def _checked_samples(signal: ArrayLike) -> NDArray[Any]:
    array = checked_signal(signal, _CARD)
    if array.size > len(array):
        raise InputError(
            f"The signal has {array.shape[1]} columns, and a fit takes one. "
            "Pass one of them, or for I and Q, signal[:, 0] + 1j * signal[:, 1]."
        )
    if len(array) > MOST_SAMPLES:
        raise InputError(
            f"The signal has {len(array):,} samples, and a fit takes at most {MOST_SAMPLES:,}. "
            "Cut it to the chirp, or decimate it."
        )
    return array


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


def _chosen_alias(
    track: NDArray[np.float64], samples: int, is_complex: bool, near: float | None
) -> NDArray[np.float64]:
    """Picks an alias: samples fix a frequency only up to whole cycles each, and real ones up to its sign."""
    track = without_aliases(track, samples)
    cycles = coarse_frequency(track, samples)
    mean = cycles.mean()

    def outside(centre: float) -> float:
        return np.maximum(np.abs(cycles + round(centre - mean) - centre) - 0.5, 0).mean()

    if near is None:
        near = 0.25 if not is_complex else 0.5 if outside(0.5) < outside(0.0) else 0.0
    if not is_complex and abs(math.remainder(near + mean, 1)) < abs(math.remainder(near - mean, 1)):
        track, mean = -track, -mean
    track[1] += np.pi * (samples - 1) * round(near - mean)
    # The record's middle may lie between two samples, so the phase there moves too.
    track[0] += np.pi * (samples - 1) * round(near - mean)
    return track


def _flat_fit(array: NDArray[Any], level: complex, order: int) -> ChirpFit:
    """Returns the fit to a constant signal, whose phase is unknown."""
    return ChirpFit(
        found=False,
        order=order,
        coefficients=np.zeros(order + 1),
        coefficient_errors=np.full(order + 1, np.inf),
        amplitude=0.0,
        amplitude_error=0.0,
        offset=level,
        snr_db=-math.inf,
        frequency=np.zeros(len(array)),
        frequency_error=np.full(len(array), np.inf),
        signal=np.full(array.shape, level, result_type(array)),
        covariance=np.diag(np.full(order + 1, np.inf)),
    )


def _rival_covariance(hypothesis: Hypothesis, track: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the second moment, about this track, of the likelihood's other peaks of the same order."""
    samples, is_complex = len(hypothesis.problem.signal), hypothesis.problem.parts == 2
    peaks, weights = [track], [1.0]
    for rival in hypothesis.solutions[1:]:
        if rival.order == hypothesis.best.order:
            near = coarse_frequency(track, samples).mean()
            peak = _chosen_alias(rival.track, samples, is_complex, near)
            peak[0] = track[0] + math.remainder(peak[0] - track[0], 2 * np.pi)
            if np.abs(np.array(peaks) - peak).max(axis=1).min() > 0.5:
                peaks.append(peak)
                weights.append(math.exp(hypothesis.best.cost - rival.cost))
    differences = np.array(peaks) - track
    return differences.T * weights @ differences / sum(weights)


def _reported(
    hypothesis: Hypothesis, array: NDArray[Any], first: int, unit: float, rate: float, near: float | None
) -> ChirpFit:
    """Converts a fit to physical units over the whole record. The fitted span starts at sample `first`."""
    best, samples, is_complex = hypothesis.best, len(hypothesis.problem.signal), np.iscomplexobj(array)
    track = _chosen_alias(best.track, samples, is_complex, near)
    covariance, scale = hypothesis.covariance(), hypothesis.scale * unit
    track_covariance = covariance[1:, 1:] + _rival_covariance(hypothesis, track)
    variances, axes = np.linalg.eigh(track_covariance)
    tracks = np.r_[track[None], (axes * np.sqrt(np.abs(variances))).T]
    offset = hypothesis.mean * unit + best.offset * scale
    signal, hertz, hertz_error = (
        np.empty(len(array), result_type(array)),
        np.empty(len(array)),
        np.empty(len(array)),
    )
    for part in chunks(0, len(array)):
        shifted = slice(part.start - first, part.stop - first)
        model = offset + best.amplitude * scale * np.exp(1j * (track @ basis(samples, best.order, shifted)))
        signal[part] = model if is_complex else model.real
        cycles = frequency(tracks, samples, shifted)
        hertz[part], hertz_error[part] = rate * cycles[0], rate * np.linalg.norm(cycles[1:], axis=0)
    matrix = to_powers(best.order, first / rate, (samples - 1) / rate)
    coefficients, deviations = matrix @ track, matrix @ tracks[1:].T
    coefficients[0] = math.remainder(coefficients[0], 2 * np.pi)
    return ChirpFit(
        found=hypothesis.is_found,
        order=best.order,
        coefficients=coefficients,
        coefficient_errors=np.linalg.norm(deviations, axis=1),
        amplitude=best.amplitude * scale,
        amplitude_error=math.sqrt(abs(covariance[0, 0])) * scale,
        offset=complex(offset) if is_complex else float(offset.real),
        snr_db=10 * math.log10(best.amplitude**2 / (2 * hypothesis.variance) + 1e-300),
        frequency=hertz,
        frequency_error=hertz_error,
        signal=signal.reshape(array.shape),
        covariance=deviations @ deviations.T,
    )


def estimate_chirp(
    signal: ArrayLike, sample_rate: float, order: int | None = None, *, near_hz: float | None = None
) -> ChirpFit:
    """Fits a polynomial-phase signal of constant amplitude to a record, with standard errors.

    Args:
        signal: (samples,), real or complex, in any unit. NaN, inf and lone spikes are left out of the fit.
        sample_rate: in Hz.
        order: of the phase, from 1 (a tone) to 8; 2 is a linear chirp. Chosen from the data unless given.
        near_hz: reports the alias whose mean frequency is nearest to this. Without it, a real signal's lies
            from 0 to half the rate. A complex signal's lies within half the rate of 0, unless the track
            crosses half the rate: then it runs from 0 to the rate.

    Returns:
        The best fit, as a `ChirpFit`. Its `found` is False if noise alone could have given it.

    Raises:
        InputError: if the signal has several columns, too few samples for the order, or over 20 million.

    Example:
        >>> t = np.arange(1000) / 1000
        >>> dz.estimate_chirp(np.cos(2 * np.pi * (50 * t + 100 * t**2)), 1000).order
        2
    """
    array, rate = _checked_samples(signal), checked_rate(sample_rate, _CARD)
    order = _checked_options(order, near_hz)
    values, is_usable, unit = _usable_samples(array, order or 1)
    first, stop = int(is_usable.argmax()), len(values) - int(is_usable[::-1].argmax())
    values, is_usable = values[first:stop], is_usable[first:stop]
    if np.max(np.abs(values - values[0]), where=is_usable, initial=0) < 1e-15:
        return _flat_fit(array, (values[0] * unit).item(), order or 1)
    hypothesis = best_hypothesis(values, None if is_usable.all() else np.flatnonzero(is_usable), order)
    return _reported(hypothesis, array, first, unit, rate, None if near_hz is None else near_hz / rate)
