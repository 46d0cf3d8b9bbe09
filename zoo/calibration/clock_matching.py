"""Finds where an attitude reference lies on a gyroscope's clock, from the motion that both saw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation

from ..classical.linear_calibration import LinearCalibration

Array = NDArray[np.float64]
SEARCH_HZ, PIECE_S, MOST_PIECES = 20, 4, 48
LARGEST_DRIFT = 0.03  # a sensor's own oscillator can be this far from its nominal rate
KNOT_S = 30  # and it wanders with temperature, so the clock may bend this often
SPAN_S, MOST_SPANS, FEWEST_SPANS = 0.25, 20_000, 20


@dataclass(frozen=True)
class Clock:
    """Maps the reference's times to the log's, piecewise linearly. Each counts from its own first sample."""

    reference_s: Array
    log_s: Array

    def __call__(self, reference_s: Array) -> Array:
        return np.interp(reference_s, self.reference_s, self.log_s)

    @property
    def offset_s(self) -> float:
        return float(self.log_s[0] - self.reference_s[0])

    @property
    def drift(self) -> float:
        """The fraction by which the log's clock runs fast."""
        return float(np.ptp(self.log_s) / np.ptp(self.reference_s) - 1)

    def corrected(self, time_s: Array, weights: Array, weighted_lags_s: Array) -> "Clock":
        """Returns the clock shifted by the smooth curve that best fits lags at these reference times."""
        knots = self.reference_s
        hats = BSpline.design_matrix(time_s, np.r_[knots[0], knots, knots[-1]], 1)
        normal, bends = (hats.T @ hats.multiply(weights[:, None])).toarray(), np.diff(np.eye(len(knots)), 2)
        # Where nothing moves, or the two do not overlap, the clock goes straight on.
        stiffness = 1e-2 * normal.max() * bends @ bends.T
        pull = hats.T @ weighted_lags_s - stiffness @ self.log_s
        damping = (1e-12 * normal.max() + 1e-30) * np.eye(len(knots))
        return Clock(knots, self.log_s + np.linalg.solve(normal + stiffness + damping, pull))


@dataclass(frozen=True)
class Match:
    """How a gyroscope fits a reference. A misfit is near 0 for the same motion, and near 1 for another."""

    clock: Clock
    rotation: Rotation  # from the gyroscope's axes to the reference's
    gain: float  # rad/s for one unit of the gyroscope
    misfit: float  # after that rotation and gain
    linear_misfit: float  # after any matrix
    calibration: LinearCalibration  # a rough one, into rad/s about the gyroscope's own axes


def usual_peak(size: Array, per_s: float) -> float:
    """Returns the size that is exceeded for a few seconds in all, which is longer than glitches last."""
    return float(np.quantile(size, max(0.9, 1 - PIECE_S * per_s / len(size))))


class Integral:
    """The running integral of a body-frame rate. Its increments compare between sensors without coning."""

    def __init__(self, time_s: Array, steps: Array) -> None:
        self.time_s, self.angles = time_s, np.vstack([np.zeros(3), np.cumsum(steps, axis=0)])

    def __call__(self, time_s: Array) -> Array:
        return np.stack([np.interp(time_s, self.time_s, angle) for angle in self.angles.T], axis=-1)

    def coarse_rate(self) -> Array:
        time_s = np.arange(0, self.time_s[-1], 1 / SEARCH_HZ)
        rate = self(time_s + 2 / SEARCH_HZ) - self(time_s - 2 / SEARCH_HZ)
        # A glitch must not outweigh the motion around it.
        rate = ndimage.median_filter(rate, (3, 1))
        size = np.linalg.norm(rate, axis=1, keepdims=True) + 1e-30
        return rate * np.minimum(1, 3 * usual_peak(size, SEARCH_HZ) / size)


def _similarity(pieces: Array, whole: Array) -> NDArray[np.float32]:
    """Returns each piece's RV coefficient at each place: 1 for a match, whatever rotation, gain or bias."""
    length, places = pieces.shape[1], len(whole) - pieces.shape[1] + 1
    size = fft.next_fast_len(len(whole), real=True)

    def sums(x: Array) -> Array:
        running = np.cumsum(np.insert(x, 0, 0, axis=0), axis=0)
        return running[length:] - running[:-length]

    total = sums(whole)
    scatter = sums(whole[:, :, None] * whole[:, None]) - total[:, :, None] * total[:, None] / length
    norms, spectrum = np.linalg.norm(scatter, axis=(1, 2)), fft.rfft(whole.T, size)
    norms += 1e-6 * norms.max() + 1e-30
    rows = []
    for piece in pieces - pieces.mean(axis=1, keepdims=True):
        products = fft.irfft(fft.rfft(piece.T, size).conj()[:, None] * spectrum, size)[..., :places]
        own = np.linalg.norm(piece.T @ piece) + 1e-30
        rows.append((np.square(products).sum(axis=(0, 1)) / norms / own).astype(np.float32))
    return np.stack(rows)


def _row_mapping(short: Array, long: Array) -> tuple[float, float]:
    """Finds (a, b) such that row i of `short` is row a + b i of `long`, by a vote of its active pieces."""
    length = PIECE_S * SEARCH_HZ
    activity = ndimage.uniform_filter1d(np.abs(np.diff(short, axis=0)).sum(axis=1), length - 1)
    places = np.arange(len(short) - length + 1)
    groups = np.array_split(places, min(MOST_PIECES, 1 + len(places) // SEARCH_HZ))
    starts = np.array([group[activity[group + length // 2].argmax()] for group in groups])
    similarity = _similarity(short[starts[:, None] + np.arange(length)], long)
    best, (one, other) = similarity.argmax(axis=1), np.triu_indices(len(starts))
    # A line through each two best places, and one without drift through each alone.
    slopes = np.where(one == other, 1, (best[other] - best[one]) / np.maximum(starts[other] - starts[one], 1))
    lines = np.c_[best[one] - slopes * starts[one], slopes][np.abs(slopes - 1) <= 1.2 * LARGEST_DRIFT]
    found = np.round(lines[:, :1] + lines[:, 1:] * starts).astype(int)
    inside = np.clip(found, 0, similarity.shape[1] - 1)
    votes = similarity[np.arange(len(starts)), inside] ** 8 * (found == inside)
    return tuple(lines[votes.sum(axis=1).argmax()])


def _rough_clock(log: Integral, reference: Integral) -> Clock:
    own, other = log.coarse_rate(), reference.coarse_rate()
    knots = np.linspace(0, reference.time_s[-1], 2 + int(reference.time_s[-1] / KNOT_S))
    if len(other) <= len(own):
        start, slope = _row_mapping(other, own)
        return Clock(knots, start / SEARCH_HZ + slope * knots)
    start, slope = _row_mapping(own, other)
    return Clock(knots, (knots - start / SEARCH_HZ) / slope)


def _relative_error(error: Array, motion: Array) -> float:
    """Returns the median size of an error over that of the motion. It is 1 where there is neither."""
    sizes = np.linalg.norm([error, motion], axis=2) + 1e-12
    return float(np.median(sizes[0] / sizes[1]))


def _moving_spans(log: Integral, clock: Clock, time_s: Array) -> NDArray[np.intp]:
    """Returns the first and last frames, (2, spans), of short spans in which the log is not at rest."""
    last = np.minimum(np.searchsorted(time_s, time_s + SPAN_S), len(time_s) - 1)
    spans, seconds = np.stack([np.arange(len(last)), last]), time_s[last] - time_s
    ends = clock(time_s[spans])
    is_usable = (seconds >= SPAN_S) & (seconds < 2 * SPAN_S) & (ends[0] >= 0) & (ends[1] <= log.time_s[-1])
    if not is_usable.any():
        return spans[:, :0]
    rate = np.diff(log(ends[:, is_usable]), axis=0)[0] / seconds[is_usable, None]
    size = np.linalg.norm(rate - np.median(rate, axis=0), axis=1)
    spans = spans[:, is_usable][:, size > usual_peak(size, 1 / np.median(np.diff(time_s))) / 10]
    return spans[:, :: spans.shape[1] // MOST_SPANS + 1]


def _cauchy_weights(sizes: Array, power: int) -> Array:
    """Returns weights that are near 1 for usual sizes, (..., spans, 1), and fall off for outliers."""
    return 1 / (1 + (sizes / (3 * np.quantile(sizes, 0.75, axis=-2, keepdims=True) + 1e-9)) ** power)


def _refined_clock(
    log: Integral, clock: Clock, times: Array, truth: Array
) -> tuple[Clock, Array, Array, Array]:
    """Refines a clock by Gauss-Newton steps, refitting a matrix and an offset to the gyroscope at each.

    `times` are the ends of spans, (2, spans), and `truth` is the reference's mean rate in each.
    Returns the clock, and for each span the gyroscope's mean rate, its error, and its weight.
    """

    def gyro_rate(delay_s: float = 0) -> Array:
        return np.diff(log(clock(times) + delay_s), axis=0)[0] / np.diff(times, axis=0).T

    weights = _cauchy_weights(np.linalg.norm([truth, gyro_rate()], axis=2, keepdims=True), 4).min(axis=0)
    for _ in range(25):
        terms = np.c_[gyro_rate(), np.ones(len(truth))]
        linear = np.linalg.lstsq(weights * terms, weights * truth, rcond=1e-6)[0]
        error = truth - terms @ linear
        slope = (gyro_rate(1e-3) - gyro_rate(-1e-3)) / 2e-3 @ linear[:3]  # of the fitted rate against delay
        curvature, gradient = (np.sum(weights**2 * slope * x, axis=1) for x in (slope, error))
        clock = clock.corrected(times[0], curvature, gradient)
        weights = _cauchy_weights(np.linalg.norm(error, axis=1, keepdims=True), 2)
    return clock, terms[:, :3], error, weights


def match(gyro: Array, sample_rate: float, time_s: Array, attitude: Rotation) -> Match | None:
    """Matches a gyroscope in any unit with an attitude. Returns None if the best match leaves no overlap.

    `time_s` starts at 0. Both must last longer than `PIECE_S`.
    """
    # Vibration would give the search for the offset a false minimum at each of its periods.
    gyro = ndimage.gaussian_filter1d(gyro, 0.015 * sample_rate, axis=0)
    log = Integral(np.arange(len(gyro)) / sample_rate, (gyro[:-1] + gyro[1:]) / (2 * sample_rate))
    reference = Integral(time_s, (attitude[:-1].inv() * attitude[1:]).as_rotvec())
    clock = _rough_clock(log, reference)
    spans = _moving_spans(log, clock, time_s)
    if spans.shape[1] < FEWEST_SPANS:
        return None
    truth = np.diff(reference.angles[spans], axis=0)[0] / np.diff(time_s[spans], axis=0).T
    clock, rate, error, weights = _refined_clock(log, clock, time_s[spans], truth)
    if (np.abs(np.diff(clock.log_s) / np.diff(clock.reference_s) - 1) > 2 * LARGEST_DRIFT).any():
        return None

    # Orthogonal Procrustes: the one rotation and gain that bring the gyroscope nearest to the reference.
    own, motion = (x - np.average(x, axis=0, weights=weights[:, 0] ** 2) for x in (rate, truth))
    rotation = nearest_rotation((weights * motion).T @ (weights * own))
    gain = float(np.sqrt(np.sum((weights * motion) ** 2) / (np.sum((weights * own) ** 2) + 1e-30)))
    misfits = _relative_error(motion - gain * rotation.apply(own), motion), _relative_error(error, motion)
    is_inlier = weights[:, 0] > 0.5
    rough = LinearCalibration.fit(gain * rate[is_inlier], rotation.inv().apply(truth[is_inlier]))
    return Match(clock, rotation, gain, *misfits, LinearCalibration(gain * rough.matrix, rough.offset))


def nearest_rotation(matrix: Array) -> Rotation:
    left, _, right = np.linalg.svd(matrix)
    return Rotation.from_matrix(left * [1, 1, np.linalg.det(left @ right)] @ right)
