"""The fixed calibration of a gyroscope: a matrix and an offset."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An axis that rotates at less than about this rate keeps its gain, since the data cannot show it.
RIDGE_RAD_PER_S = 0.01


@dataclass(frozen=True)
class LinearCalibration:
    matrix: NDArray[np.float64]
    offset: NDArray[np.float64]

    @classmethod
    def fit(cls, gyro: NDArray[Any], truth: NDArray[Any]) -> "LinearCalibration":
        """Fits by least squares. Both arrays are (samples, 3) in rad/s."""
        x, error = np.asarray(gyro, np.float64), np.subtract(truth, gyro, dtype=np.float64)
        centred = x - x.mean(axis=0)
        covariance = centred.T @ centred / len(x) + RIDGE_RAD_PER_S**2 * np.eye(3)
        change = np.linalg.solve(covariance, centred.T @ error / len(x))
        return cls(np.eye(3) + change, error.mean(axis=0) - x.mean(axis=0) @ change)

    def __call__(self, gyro: NDArray[Any]) -> NDArray[np.float64]:
        return gyro @ self.matrix + self.offset
