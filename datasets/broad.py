"""BROAD: a hand-held IMU with an optical attitude reference."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from denoisezoo.errors import InputError

from .archive_builder import ArchiveBuilder, Example
from .offline_builder import series

SAMPLE_RATE = 2000 / 7
# By the number that opens a trial's name. The official archive's other 23 trials are in no split.
TRIALS = {
    "train": ("02", "05", "07", "10", "24", "26"),
    "validation": ("01", "15"),
    "test": ("03", "06", "09", "12", "16", "25", "27", "30"),
}


class Broad(ArchiveBuilder):
    """Sixteen trials of one IMU at 285.7 Hz with an optical attitude: 6 train, 2 validation and 8 test.

    Each lasts about three minutes, and starts and ends at rest. An example has `trial`, `sample_rate`,
    `gyro` (samples, 3) in rad/s, `accelerometer` in m/s², `attitude` (samples, 4) as quaternions w, x, y, z,
    which are NaN where the cameras lost the sensor, and `moving`, which is true for the samples to score.

    Args:
        source: the repository's zip, its unpacked folder named broad, or a folder that holds broad.zip or
            that folder. Without it, TFDS's manual folder is tried, and then the zip is downloaded.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> trials = dz.datasets.Broad(source="ARCHIVES").examples("train")
    """

    ARCHIVE, RECORD_FILES = "broad", "**/data_mat/*.mat"
    HOMEPAGE, LICENCE = "https://github.com/dlaidig/broad", "CC BY 4.0"
    DESCRIPTION = "An IMU that is rotated, moved, tapped and vibrated, with its attitude by motion capture."
    CITATION = (
        "Laidig, Caruso, Cereatti and Seel. BROAD: a benchmark for robust inertial orientation estimation. "
        "Data, 2021."
    )

    @classmethod
    def url(cls) -> str:
        """Returns the address of the repository's zip."""
        return f"{cls.HOMEPAGE}/archive/HEAD.zip"

    def _features(self) -> dict[str, Any]:
        return {
            "trial": tfds.features.Text(),
            "sample_rate": tfds.features.Tensor(shape=(), dtype=np.float64, encoding="bytes"),
            "gyro": series(np.float32, "rad/s", 3),
            "accelerometer": series(np.float32, "m/s²", 3),
            "attitude": series(np.float64, "body to world, as a quaternion w, x, y, z; NaN if unknown", 4),
            "moving": series(np.bool_, "false during the rests"),
        }

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        return {
            split: [record for record in records if Path(record).name[:2] in numbers]
            for split, numbers in TRIALS.items()
        }

    def _example(self, folder: Path, name: str, split: str) -> Example:
        try:
            file = loadmat(folder / f"{name}.mat", squeeze_me=True)
            return {
                "trial": Path(name).name,
                "sample_rate": float(file["sampling_rate"]),
                "gyro": file["imu_gyr"].astype(np.float32),
                "accelerometer": file["imu_acc"].astype(np.float32),
                "attitude": file["opt_quat"].astype(np.float64),
                "moving": file["movement"] > 0,
            }
        except (KeyError, MatReadError, OSError, ValueError) as error:
            raise InputError(f"{name}.mat is damaged. Get it again from {self.HOMEPAGE}.") from error
