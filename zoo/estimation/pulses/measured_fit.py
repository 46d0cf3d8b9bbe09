"""Measures a pulse's amplitude and phase as they are, for a phase that may be no polynomial."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..phase_tracks import phase_at
from .baseband import (
    TERM_PENALTY,
    bandwidth_along,
    cosine_terms,
    demodulated,
    floor_variance,
    from_cosine_terms,
    significant,
    variance_along,
)
from .envelopes import (
    Values,
    between_gaps,
    ends,
)
from .phase_regression import PhaseRegression
from .pulse import Orders, Pulse
from .ridges import Ridge

MISFIT_TERMS = 6  # a misfit is taken for noise that lies in so many terms, next to those that are fitted
DIFFUSE = 0.6  # the RMS width of a ridge, in bins of the window that followed it
FAINT, RIDGE_END = 0.15, 0.04  # of the peak amplitude


def _complex_envelope(
    signal: NDArray[Any], phase: Values, most_terms: int
) -> tuple[NDArray[np.complex128], NDArray[np.complex128], int, float]:
    """Returns the smoothed complex amplitude along `phase`, the same unsmoothed, its terms and the noise."""
    count = int(np.clip(2 * bandwidth_along(signal, phase) * len(signal), 1, most_terms))
    smooth: Any = 0.0
    for _ in range(2):
        values = demodulated(signal, phase, smooth)
        variance = variance_along(values, floor_variance(signal), beyond=count // 2)
        terms = significant(cosine_terms(values, count), variance)
        smooth = from_cosine_terms(terms, len(signal))
    return smooth, values, len(terms), variance


def as_measured(signal: NDArray[Any], start: int, phase: Values, most_terms: int, orders: Orders) -> Pulse:
    """Measures amplitude and phase along a rough `phase`, and gives the nearest polynomial as the track."""
    samples = signal[start : start + len(phase)]
    smooth, values, terms, variance = _complex_envelope(samples, phase, most_terms)
    envelope = np.abs(smooth)
    # Where the amplitude is low, as when an echo cancels the pulse, its phase says little of the frequency.
    turning = (np.gradient(smooth) * smooth.conj()).imag / (
        envelope**2 + (FAINT * envelope.max()) ** 2 + 1e-300
    )
    slopes, phase = np.gradient(phase) + turning, phase + np.unwrap(np.angle(smooth))
    # The faint parts count for more than they would in noise, so that the track stays near them too.
    regression = PhaseRegression(np.maximum(envelope, FAINT * envelope.max()) ** 2, orders)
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
        energy=float(np.sum(2 * (smooth.conj() * values).real - envelope**2, where=np.isfinite(samples))),
        penalty=regression.penalty(track) + 1.5 * TERM_PENALTY * terms,
        deviation=phase - fitted,
        frequency_deviation=(slopes - np.gradient(fitted)) / (2 * np.pi),
    )


def along_ridge(signal: NDArray[Any], ridge: Ridge, orders: Orders) -> Pulse:
    def most_terms(samples: int) -> int:
        return 6 * samples // ridge.window + 2

    samples = signal[ridge.start : ridge.start + len(ridge.phase)]
    smooth, values, terms, variance = _complex_envelope(samples, ridge.phase, most_terms(len(samples)))
    sizes = np.abs(smooth)
    noise, peak = (2 * variance * terms / len(sizes)) ** 0.5, int(sizes.argmax())
    level, part = max(RIDGE_END * sizes[peak], min(1.5 * noise, sizes[peak] / 2)), between_gaps(sizes, noise)
    along = (values * np.exp(-1j * np.angle(smooth))).real
    shape = np.maximum(sizes[part], 2 * level)
    start, stop = (part.start + end for end in ends(along[part], shape, peak - part.start, variance))
    pulse = as_measured(
        signal, ridge.start + start, ridge.phase[start:stop], most_terms(stop - start), orders
    )
    spread = np.linalg.norm(np.diff(smooth[start:stop])) * ridge.window / (2 * np.pi)
    is_diffuse = bool(spread > DIFFUSE * np.linalg.norm(smooth[start:stop]))
    # The ridge's own bends were fitted too.
    return replace(pulse, penalty=pulse.penalty + TERM_PENALTY * terms, is_diffuse=is_diffuse)
