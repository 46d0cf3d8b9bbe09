"""Fits a polynomial to a phase, and chooses its order."""

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from ..phase_tracks import scaled_time
from ..track_fitting import order_penalty
from .baseband import (
    block_means,
)
from .envelopes import (
    Values,
)
from .pulse import Orders

BLOCKS = 256  # the phase is fitted to so many sums


class PhaseRegression:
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
        left_out = np.append(np.cumsum(terms[:0:-1] ** 2)[::-1], 0)[self.orders]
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
