"""The Drift protocol: the error of integrating BROAD's corrected gyroscope alone, from the true attitude."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from denoisezoo.calibration.kinematics import running_product
from denoisezoo.datasets import broad

from ..recipe import Workspace

MARGIN_S = 2  # that "without rests" leaves out at each end of the motion


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    imu: NDArray[np.float64]  # (samples, 6) in rad/s and m/s². A method sees this and the rate, and no more
    sample_rate: float
    attitude: NDArray[np.float64]  # (samples, 4) as w, x, y, z, and NaN where it is unknown
    is_moving: NDArray[np.bool_]

    def without_rests(self) -> "Trial":
        """Cuts out the longest stretch of motion."""
        edges = np.flatnonzero(np.diff(np.r_[False, self.is_moving, False])).reshape(-1, 2)
        start, stop = max(edges, key=lambda pair: pair[1] - pair[0])
        rows = slice(start + round(MARGIN_S * self.sample_rate), stop - round(MARGIN_S * self.sample_rate))
        return replace(self, imu=self.imu[rows], attitude=self.attitude[rows], is_moving=self.is_moving[rows])

    def error_deg(self, rate: NDArray[Any]) -> float:
        """Returns the RMS angle error over the motion. Each sample of `rate`, in rad/s, is one step."""
        rows = np.flatnonzero(self.is_moving & np.isfinite(self.attitude[:, 0]))
        path = running_product(Rotation.from_rotvec(rate[:, :3] / self.sample_rate))[rows]
        drift = Rotation.from_quat(self.attitude[rows], scalar_first=True) * path.inv()
        return float(np.degrees(np.sqrt(np.mean((drift[0].inv() * drift).magnitude() ** 2))))


def trials(space: Workspace, split: str) -> list[Trial]:
    """Reads a split of BROAD, or several joined by "+", in order of name."""
    count = sum(len(broad.TRIALS[name]) for name in split.split("+"))
    return [
        Trial(
            example["trial"].decode(),
            np.c_[example["gyro"], example["accelerometer"]].astype(np.float64),
            float(example["sample_rate"]),
            example["attitude"],
            example["moving"],
        )
        for example in sorted(space.examples(broad.Broad, split, count), key=lambda one: one["trial"])
    ]


def less_first_seconds(imu: NDArray[Any], sample_rate: float) -> NDArray[np.float64]:
    """The usual remedy: subtracts the mean of the first 5 s, during which the sensor is assumed to rest."""
    return imu[:, :3] - imu[: round(5 * sample_rate), :3].mean(axis=0)
