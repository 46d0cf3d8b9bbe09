"""The windows that a track search grows through, and the tracks that it tries on each.

A track that fits a window is known there to within `TOLERANCE`, which leaves it vaguer on a longer one.
The difference between the two ellipsoids is filled with a lattice of corrections. None of this depends on
the samples' values, so the plans for a record without gaps are kept.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import gamma
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legder, legint, legvander
from numpy.typing import NDArray

from .phase_tracks import basis, conjugate_carriers, scaled_time

Matrix = NDArray[np.float64]
TOLERANCE = 0.27  # radians RMS along each axis: the unit of every distance here
SPACING = 2.4  # of the lattice
REACH = 3.0  # in standard deviations: the lattice is sized to cover this much
USUAL_ORDER = 5
CORRECTIONS, MOST_CORRECTIONS = 350, 8000  # a step has the first, unless it must cross a gap
GROWTHS = (2.0, 1.7, 1.5, 1.4, 1.3, 1.22, 1.15)
_GRAM_POINTS, _MOST_BLOCKS, _MOST_KEPT = 128, 256, 50_000


@dataclass(frozen=True)
class Family:
    """Tracks whose frequency has Legendre terms of these standard deviations, in cycles per sample."""

    deviations: tuple[float, ...]  # from the linear term on; none for a tone
    origin: float = 0.5  # where the search starts, as a fraction of the observed samples
    effort: float = 1.0  # on the first window


@dataclass(frozen=True)
class Step:
    window: slice
    observed: int  # samples in the window
    corrections: Matrix  # (count, order), in standard deviations of the family's terms
    metric: Matrix  # `terms @ metric` are coordinates in which distance is in tolerances
    block: int  # so many samples can be summed before a correction's phase changes by much
    carriers: NDArray[np.complex64]  # (blocks, count): each correction's conjugate. Empty if too large.


@dataclass(frozen=True)
class Plan:
    to_tracks: Matrix  # `terms @ to_tracks` are tracks
    steps: list[Step]  # the first tries its corrections at every frequency


def _lattice_size(deviations: Matrix) -> float:
    """Estimates how many lattice points lie within reach."""
    radii = REACH * deviations / SPACING
    radii = radii[radii > 0.6]
    return float(np.pi ** (len(radii) / 2) / gamma(len(radii) / 2 + 1) * np.prod(radii))


def _lattice(deviations: Matrix, count: int, reach: float) -> Matrix:
    """Returns the likeliest `count` lattice points, (count, axes). `deviations` are in falling order."""
    points, distances = np.zeros((1, 0)), np.zeros(1)
    for deviation in deviations[::-1]:
        most = min(int(reach * deviation / SPACING), count // 2)
        ticks = SPACING * np.arange(-most, most + 1)
        totals = (distances[:, None] + (ticks / max(deviation, 1e-9)) ** 2).ravel()
        kept = np.flatnonzero(totals <= reach**2)
        kept = kept[np.argsort(totals[kept], kind="stable")[:count]]
        points, distances = np.c_[ticks[kept % len(ticks)], points[kept // len(ticks)]], totals[kept]
    return points


def _new_axes(before: Matrix, after: Matrix) -> tuple[Matrix, Matrix]:
    """Returns the axes (rows) and standard deviations of what `after` resolves and `before` does not."""
    axes, ratios, _ = np.linalg.svd(after @ np.linalg.inv(before))
    return np.linalg.solve(after, axes).T, np.sqrt(np.maximum(ratios**2 - 1, 0))


class _Planner:
    def __init__(self, samples: int, family: Family, positions: NDArray[np.intp] | None) -> None:
        self.samples, self.family, self.positions = samples, family, positions
        self.observed = samples if positions is None else len(positions)
        self.order = len(family.deviations) + 1
        # With many terms, much of the probability lies far out.
        self.thoroughness, self.reach = (5, 5.0) if self.order > USUAL_ORDER else (1, 3.7)
        self.to_tracks: NDArray[Any] = (
            np.pi * (samples - 1) * legint(np.diag([1.0, *family.deviations]), axis=1)
        )

    def points(self, length: int) -> NDArray[np.intp]:
        """Returns evenly spaced samples, first to last, of the window that holds `length` observed ones."""
        first = min(max(round(self.family.origin * self.observed - length / 2), 0), self.observed - length)
        ranks = np.linspace(first, first + length - 1, min(length, _GRAM_POINTS)).round().astype(np.intp)
        return ranks if self.positions is None else self.positions[ranks]

    def root(self, length: int) -> Matrix:
        """Returns the triangular square root of the terms' precision matrix, once they fit this window."""
        phases = legvander(scaled_time(self.points(length), self.samples), self.order) @ self.to_tracks.T
        phases = (phases - phases.mean(axis=0)) / (TOLERANCE * np.sqrt(len(phases)))
        return np.linalg.qr(np.r_[phases, np.eye(self.order)]).R

    def window(self, length: int) -> slice:
        points = self.points(length)
        return slice(int(points[0]), int(points[-1]) + 1)

    def first_step(self) -> Step:
        """Plans the longest window on which the whole family can be tried. An FFT covers the frequency."""
        budget = self.family.effort * min(100 * max(self.samples, 128), 2e6 + self.samples)
        length = self.observed
        while True:
            root, span = self.root(length), np.ptp(self.points(length)) + 1
            axes, deviations = _new_axes(np.eye(self.order - 1), root[1:, 1:])
            if self.order == 1 or length <= 6 or _lattice_size(deviations) * span <= budget:
                break
            length = int(length * (0.6 if _lattice_size(deviations) * span > 50 * budget else 0.92))
        shapes = _lattice(deviations, max(int(budget / span), 1) * self.thoroughness, self.reach) @ axes
        centred = np.c_[-shapes @ root[0, 1:] / root[0, 0], shapes]
        window, carriers = self.window(length), np.zeros((0, 0), np.complex64)
        if len(centred) * span <= _MOST_KEPT:
            carriers = conjugate_carriers(
                centred @ self.to_tracks @ basis(self.samples, self.order, window)
            ).T
        return Step(window, length, centred, root.T, 1, carriers)

    def next_step(self, last: Step) -> Step:
        for growth in GROWTHS:
            length = min(int(np.ceil(last.observed * growth)), self.observed)
            root = self.root(length)
            axes, deviations = _new_axes(last.metric.T, root)
            if (size := _lattice_size(deviations)) <= CORRECTIONS:
                break
        count = int(min(max(size, CORRECTIONS) * self.thoroughness, MOST_CORRECTIONS))
        corrections, window = _lattice(deviations, count, self.reach) @ axes, self.window(length)
        tracks, times = corrections @ self.to_tracks, scaled_time(self.points(length), self.samples)
        slopes = legvander(times, self.order - 1) @ legder(tracks.T) * (2 / (self.samples - 1))
        block = int(min(0.5 / (np.sqrt(np.mean(slopes**2)) + 1e-12), length / 24))
        block = max(block, (window.stop - window.start) // _MOST_BLOCKS + 1)
        starts = np.arange(window.start, window.stop, block)
        middles = scaled_time((starts + np.minimum(starts + block, window.stop) - 1) / 2, self.samples)
        carriers = conjugate_carriers(legvander(middles, self.order) @ tracks.T)
        return Step(window, length, corrections, root.T, block, carriers)

    def plan(self) -> Plan:
        steps = [self.first_step()]
        while steps[-1].observed < self.observed:
            steps.append(self.next_step(steps[-1]))
        return Plan(self.to_tracks, steps)


@lru_cache(maxsize=64)
def _plan_without_gaps(samples: int, family: Family) -> Plan:
    return _Planner(samples, family, None).plan()


def plan_search(samples: int, family: Family, positions: NDArray[np.intp] | None) -> Plan:
    """Plans the search of a record. `positions` are those of the observed samples, or None if all are."""
    if positions is None:
        return _plan_without_gaps(samples, family)
    return _Planner(samples, family, positions).plan()
