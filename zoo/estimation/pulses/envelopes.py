"""Chooses a pulse's start, stop and envelope: flat, Gaussian, or a free cosine series."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .baseband import MOST_TERMS, TERM_PENALTY, block_means, cosine_terms, from_cosine_terms, significant

Values = NDArray[np.float64]
INTRICATE = 20  # an envelope that has needed so many terms is no Gaussian
SHORTEST = 12  # samples in a pulse
END_PENALTY, FADING_END_PENALTY = 2.5, 5.0  # in nats: what an abrupt end must gain over running on
# A fading pulse has ended at this fraction of its peak. A Gaussian is cut sooner, as its tails are assumed.
GAUSSIAN_END, FREE_END = 0.04, 0.005
# A gap is this far below the peak, for this fraction of the pulse's length. Echoes make shorter notches.
GAP_DEPTH, GAP_LENGTH = 0.12, 0.15


class Envelope(NamedTuple):
    start: int
    values: Values
    terms: int  # how many numbers describe it
    gain: float  # the log likelihood ratio against no pulse in nats, less the terms' penalty

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    def cut_to(self, part: slice) -> "Envelope":
        return self._replace(start=self.start + part.start, values=self.values[part])


def samples_within(gains: Values, penalty: float = END_PENALTY) -> int:
    """Returns how many samples belong to the pulse, given each one's log likelihood ratio going outwards."""
    totals = np.concatenate([[0], np.cumsum(gains)])
    if totals[-1] > totals.max() - penalty:
        return len(gains)
    # The mean of the likelihood misses the true end by less than its peak does.
    weights = np.exp(np.maximum(totals - totals.max(), -50))
    return round(weights @ np.arange(len(totals)) / weights.sum())


def ends(along: Values, shape: Values | float, middle: int, variance: float) -> tuple[int, int]:
    """Returns the start and stop, around `middle`, of a pulse that has this shape while it lasts."""
    gains = shape * (along - shape / 2) / variance
    penalty = END_PENALTY if np.ptp(shape) == 0 else FADING_END_PENALTY
    start = middle - samples_within(gains[:middle][::-1], penalty)
    stop = middle + samples_within(gains[middle:], penalty)
    if stop - start < SHORTEST:
        start = max(min(middle - SHORTEST // 2, len(along) - SHORTEST), 0)
    return start, max(stop, min(start + SHORTEST, len(along)))


def _without_tails(
    shape: Values, start: int, stop: int, fraction: float, noise: float = 0
) -> tuple[int, int]:
    """Cuts where the shape falls below a fraction of its peak, or stops falling within its noise."""
    inside = shape[start:stop]
    peak = inside.max()

    def tail(values: Values) -> int:
        clear = int(np.argmax(values >= max(min(3 * noise, peak / 2), fraction * peak)))
        is_over = (values[:clear] < fraction * peak) | (values[:clear] > values[1 : clear + 1])
        return int(np.flatnonzero(is_over)[-1]) + 1 if is_over.any() else 0

    first, last = start + tail(inside), stop - tail(inside[::-1])
    return (first, last) if last - first >= SHORTEST else (start, stop)


def between_gaps(shape: Values, noise: float = 0) -> slice:
    """Returns the part around the peak that no gap interrupts. Beyond a gap lies another pulse."""
    peak = int(shape.argmax())
    is_high = shape >= max(GAP_DEPTH * shape[peak], min(2 * noise, shape[peak] / 3))
    starts, stops = np.flatnonzero(np.diff(is_high, prepend=False, append=False)).reshape(-1, 2).T
    first = last = int(np.searchsorted(starts, peak, "right")) - 1
    while True:
        longest = GAP_LENGTH * (stops[last] - starts[first])
        if first and starts[first] - stops[first - 1] < longest:
            first -= 1
        elif last + 1 < len(starts) and starts[last + 1] - stops[last] < longest:
            last += 1
        else:
            break
    start = (stops[first - 1] + starts[first]) // 2 if first else 0
    stop = (stops[last] + starts[last + 1]) // 2 if last + 1 < len(starts) else len(shape)
    return slice(int(start), int(stop)) if stop - start >= SHORTEST else slice(0, len(shape))


def _flat(along: Values, start: int, stop: int) -> Values:
    return np.full(len(along), abs(along[start:stop].mean()))


def _gaussian(along: Values, start: int, stop: int) -> Values:
    """Fits the exponential of a parabola by Gauss-Newton steps, and continues it beyond the span."""
    means, centres = block_means(along[start:stop], 48)
    scale = np.abs(means).max() + 1e-300
    powers = np.vander(2 * centres / (stop - start) - 1, 3)
    parabola = np.array([-1.5, 0, -0.2])
    for _ in range(5):
        shape = np.exp(powers @ parabola)
        slopes = powers.T * shape
        step = np.linalg.solve(slopes @ slopes.T + 1e-9 * np.eye(3), slopes @ (means / scale - shape))
        parabola += step / max((longest := np.abs(step).max()) / 2, 1)
        if longest < 0.01:
            break
    logs = np.polyval(parabola, 2 * (np.arange(len(along)) - start) / (stop - start) - 1)
    return scale * np.exp(np.clip(logs, -30, logs[start:stop].max()))


def _free(along: Values, start: int, stop: int, variance: float, bandwidth: float) -> tuple[Values, int]:
    """Fits a cosine series, and holds its last values beyond the span. Also returns its count of terms."""
    most = int(np.clip(2 * bandwidth * (stop - start), 1, MOST_TERMS))
    terms = significant(cosine_terms(along[start:stop], most), variance)
    inside = np.maximum(from_cosine_terms(terms, stop - start), 0)
    return inside.take(np.arange(-start, len(along) - start), mode="clip"), len(terms)


def best_envelope(along: Values, last: Envelope, variance: float, bandwidth: float) -> Envelope:
    """Improves on the `last` envelope.

    `along` is the demodulated signal in phase with the pulse, and runs on beyond it if the record does.
    The envelope changes at up to `bandwidth` cycles per sample.
    """
    energy = np.cumsum(last.values**2)
    middle = last.start + int(np.searchsorted(energy, energy[-1] / 2))

    def scored(shape: Values, span: tuple[int, int], terms: int) -> Envelope:
        values = shape[slice(*span)]
        gain = values @ (along[slice(*span)] - values / 2) / variance
        return Envelope(span[0], values, terms, float(gain) - TERM_PENALTY * (terms - 1))

    span = last.start, last.stop
    for _ in range(3):
        span = ends(along, _flat(along, *span), middle, variance)
    found = [scored(_flat(along, *span), span, 1)]
    peak = found[0].values[0]
    if last.terms < INTRICATE:
        for _ in range(2):
            shape = _gaussian(along, *span)
            span = _without_tails(shape, *ends(along, shape, middle, variance), GAUSSIAN_END)
        found.append(scored(shape, span, 3))
    # A flat pulse that is too low reaches as far as anything of the true one is left.
    for span in {ends(along, level * peak, middle, variance) for level in (0.3, 2 * FREE_END)}:
        shape, terms = _free(along, *span, variance, bandwidth)
        noise = (variance * terms / (span[1] - span[0])) ** 0.5
        span = _without_tails(shape, *ends(along, shape, middle, variance), FREE_END, noise)
        shape, terms = _free(along, *span, variance, bandwidth)
        found.append(scored(shape, span, terms + 2))
    return max(found, key=lambda envelope: envelope.gain)
