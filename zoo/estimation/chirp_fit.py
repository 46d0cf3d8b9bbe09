"""A fitted chirp in physical units with standard errors, and how a fit is converted to one."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import Card
from ..errors import InputError
from ..recordings.samples import Table
from ..runtime.checks import checked_rate, checked_signal, result_type
from .model_selection import Hypothesis
from .phase_tracks import basis, chunks, coarse_frequency, frequency, to_powers, without_aliases
from .pulses.baseband import floor_variance
from .pulses.long_records import Placed
from .track_fitting import truncation_factor

_CARD = Card("estimate_chirp", "chirp", 1)


@dataclass(frozen=True, eq=False)
class ChirpFit:
    """A fitted chirp: `offset + envelope * exp(1j * phase)`, or with `cos(phase)` for a real signal.

    The phase in radians is `sum(coefficients[m] * t**m)`. From `dz.estimate_chirp`, the arrays cover the
    whole record, and t is in seconds from its first sample. From `dz.find_chirps`, they cover `start` to
    `stop`, and t counts from `start`. Each error is one standard deviation, in its value's unit.

    Where no polynomial fits the phase, `frequency` and `signal` follow the pulse as it was measured, and
    `coefficients` are those of the nearest polynomial.
    """

    found: bool  # False: noise alone could give this fit, which is still the best one
    fits_well: bool  # False: there is more to the signal than this model explains
    start: int  # the pulse's first sample
    stop: int  # the sample after its last
    order: int
    coefficients: NDArray[np.float64]  # (order + 1,), in rad/s**m
    coefficient_errors: NDArray[np.float64]
    amplitude: float  # the envelope's peak, in the signal's unit
    amplitude_error: float
    offset: float | complex
    snr_db: float  # the chirp's mean power while it lasts, over the noise's
    envelope: NDArray[np.float64] = field(repr=False)  # (samples,), and 0 outside the pulse
    frequency: NDArray[np.float64] = field(repr=False)  # (samples,), in Hz, and NaN outside the pulse
    frequency_error: NDArray[np.float64] = field(repr=False)
    signal: NDArray[Any] = field(repr=False)  # the fit at every sample, missing ones too
    covariance: NDArray[np.float64] = field(repr=False)  # of the coefficients, (order + 1, order + 1)


def checked_near(near_hz: Any) -> float | None:
    if near_hz is not None and not (isinstance(near_hz, Real) and math.isfinite(near_hz)):
        raise InputError(f"The frequency to report near must be a number of Hz, not {near_hz!r}.")
    return None if near_hz is None else float(near_hz)


@dataclass(frozen=True)
class Record:
    """What a caller passed, once it is checked."""

    array: Table  # (samples,) or (samples, 1)
    rate: float
    near_hz: float | None = None

    @classmethod
    def checked(cls, signal: ArrayLike, sample_rate: float, near_hz: float | None = None) -> "Record":
        array = checked_signal(signal, _CARD)
        if array.size > len(array):
            raise InputError(
                f"The signal has {array.shape[1]} columns, and a fit takes one. "
                "Pass one of them, or for I and Q, signal[:, 0] + 1j * signal[:, 1]."
            )
        return cls(array, checked_rate(sample_rate, _CARD), checked_near(near_hz))

    @property
    def is_complex(self) -> bool:
        return self.array.dtype.kind == "c"

    @property
    def result_type(self) -> np.dtype[Any]:
        return result_type(np.zeros(0, self.array.dtype))

    @property
    def near(self) -> float | None:
        """`near_hz` in cycles per sample."""
        return None if self.near_hz is None else self.near_hz / self.rate

    def hertz(self, cycles: NDArray[np.float64]) -> NDArray[np.float64]:
        """Converts to Hz. A real track that leaves the band folds back into it, as in a spectrogram."""
        is_folded = not self.is_complex and self.near_hz is None
        return self.rate * (np.abs(cycles - np.rint(cycles)) if is_folded else cycles)

    def scalar(self, value: complex) -> float | complex:
        return complex(value) if self.is_complex else float(value.real)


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


def _with_deviations(track: NDArray[np.float64], covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the track, and below it one standard deviation along each axis of its covariance."""
    variances, axes = np.linalg.eigh(covariance)
    return np.r_[track[None], (axes * np.sqrt(np.abs(variances))).T]


def _polynomial(tracks: NDArray[np.float64], start: int, samples: int, rate: float) -> dict[str, Any]:
    """Returns the fields that describe the phase. The tracks' span starts `start` samples after t = 0."""
    order = tracks.shape[1] - 1
    matrix = to_powers(order, start / rate, (samples - 1) / rate)
    coefficients, deviations = matrix @ tracks[0], matrix @ tracks[1:].T
    coefficients[0] = math.remainder(coefficients[0], 2 * np.pi)
    return {
        "order": order,
        "coefficients": coefficients,
        "coefficient_errors": np.linalg.norm(deviations, axis=1),
        "covariance": deviations @ deviations.T,
    }


def flat_fit(record: Record, level: complex, order: int) -> ChirpFit:
    """Returns the fit to a constant signal, whose phase is unknown."""
    samples = len(record.array)
    return ChirpFit(
        found=False,
        fits_well=False,
        start=0,
        stop=samples,
        order=order,
        coefficients=np.zeros(order + 1),
        coefficient_errors=np.full(order + 1, np.inf),
        amplitude=0.0,
        amplitude_error=0.0,
        offset=level,
        snr_db=-math.inf,
        envelope=np.zeros(samples),
        frequency=np.zeros(samples),
        frequency_error=np.full(samples, np.inf),
        signal=np.full(record.array.shape, level, record.result_type),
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


def steady_fit(record: Record, hypothesis: Hypothesis, first: int, unit: float, fits_well: bool) -> ChirpFit:
    """Converts the fit of a chirp that fills the record. The samples that were fitted start at `first`."""
    best, samples, length = hypothesis.best, len(hypothesis.problem.signal), len(record.array)
    track = _chosen_alias(best.track, samples, record.is_complex, record.near)
    covariance, scale = hypothesis.covariance(), hypothesis.scale * unit
    own = covariance[1:, 1:] * truncation_factor(best.order, hypothesis.problem.lowest)
    tracks = _with_deviations(track, own + _rival_covariance(hypothesis, track))
    offset = hypothesis.mean * unit + best.offset * scale
    signal, hertz, hertz_error = (
        np.empty(length, record.result_type),
        np.empty(length),
        np.empty(length),
    )
    for part in chunks(0, length):
        shifted = slice(part.start - first, part.stop - first)
        model = offset + best.amplitude * scale * np.exp(1j * (track @ basis(samples, best.order, shifted)))
        signal[part] = model if record.is_complex else model.real
        cycles = frequency(tracks, samples, shifted)
        hertz[part], hertz_error[part] = (
            record.hertz(cycles[0]),
            record.rate * np.linalg.norm(cycles[1:], axis=0),
        )
    return ChirpFit(
        found=bool(hypothesis.is_found),
        fits_well=fits_well,
        start=0,
        stop=length,
        amplitude=best.amplitude * scale,
        amplitude_error=math.sqrt(abs(covariance[0, 0])) * scale,
        offset=record.scalar(offset),
        snr_db=10 * math.log10(best.amplitude**2 / (2 * hypothesis.variance) + 1e-300),
        envelope=np.full(length, best.amplitude * scale),
        frequency=hertz,
        frequency_error=hertz_error,
        signal=signal.reshape(record.array.shape),
        **_polynomial(tracks, first, samples, record.rate),
    )


def pulse_fit(record: Record, placed: Placed, covered: slice, is_alone: bool = True) -> ChirpFit:
    """Converts a pulse. The arrays, and time, run over the `covered` samples of the record."""
    pulse, offset, unit = placed
    samples, length, start = len(pulse.envelope), covered.stop - covered.start, pulse.start - covered.start
    track = _chosen_alias(pulse.track, samples, record.is_complex, record.near)
    tracks, deviation = (
        _with_deviations(track, pulse.covariance),
        np.broadcast_to(pulse.frequency_deviation, samples),
    )
    # A real signal's alias may be its mirror image.
    own, chosen = (coarse_frequency(t, samples).mean() for t in (pulse.track, track))
    sign = 1 if abs(math.remainder(chosen - own, 1)) <= abs(math.remainder(chosen + own, 1)) else -1
    misfit, envelope = np.mean(deviation**2), np.zeros(length)
    hertz, hertz_error = np.full(length, np.nan), np.full(length, np.nan)
    for part in chunks(0, samples):
        cycles, place = frequency(tracks, samples, part), slice(start + part.start, start + part.stop)
        hertz[place] = record.hertz(cycles[0] + sign * deviation[part])
        hertz_error[place] = record.rate * np.sqrt(
            np.sum(cycles[1:] ** 2, axis=0) + misfit + deviation[part] ** 2
        )
    envelope[start : start + samples] = pulse.envelope * unit
    signal = np.full(length, record.scalar(offset), record.result_type)
    signal[start : start + samples] += pulse.waveform(record.is_complex) * unit
    peak = int(pulse.envelope.argmax())
    noise = np.broadcast_to(pulse.noise, samples)
    # In a clean record the floor is set above the noise, which is then measured beside the pulse.
    variance = min(pulse.variance, floor_variance(signal))
    return ChirpFit(
        found=True,
        fits_well=pulse.deviation is None and is_alone and not pulse.is_cut,
        start=pulse.start,
        stop=pulse.stop,
        amplitude=float(pulse.envelope[peak] * unit),
        amplitude_error=float(math.sqrt(pulse.variance * pulse.terms / samples) * noise[peak] * unit),
        offset=record.scalar(offset),
        snr_db=10
        * math.log10(
            np.mean((pulse.envelope / noise) ** 2) / (2 * variance) * (1 if record.is_complex else 2)
        ),
        envelope=envelope,
        frequency=hertz,
        frequency_error=hertz_error,
        signal=signal.reshape(length, *record.array.shape[1:]),
        **_polynomial(tracks, start, samples, record.rate),
    )
