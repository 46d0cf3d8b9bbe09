"""The IMU and ground truth of the EuRoC MAV dataset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_datasets as tfds
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from denoisezoo.calibration.kinematics import angular_rate
from denoisezoo.errors import InputError

from .asl_tables import read_tables
from .offline_builder import OfflineBuilder, series

SAMPLE_RATE = 200
HOMEPAGE = "https://doi.org/10.3929/ethz-b-000690084"
SEQUENCES = (
    *("MH_01_easy", "MH_02_easy", "MH_03_medium", "MH_04_difficult", "MH_05_difficult"),
    *("V1_01_easy", "V1_02_medium", "V1_03_difficult", "V2_01_easy", "V2_02_medium", "V2_03_difficult"),
)
# The split of Brossard et al. No shipped preset trains on these.
TEST = ("MH_02_easy", "MH_04_difficult", "V1_01_easy", "V1_03_difficult", "V2_02_medium")
IMU, TRUTH = "imu0", "state_groundtruth_estimate0"


def fold(*test: str) -> dict[str, str]:
    """TFDS splits that test on these sequences and train on the rest. One name leaves one out."""
    if not test or not set(test) < set(SEQUENCES):
        raise InputError(f"A fold tests on some of {', '.join(SEQUENCES)}, not on {list(test)}.")
    return {"train": "+".join(name for name in SEQUENCES if name not in test), "test": "+".join(test)}


class Euroc(OfflineBuilder):
    """The EuRoC flights' IMU at 200 Hz. Each sequence is a split of one example; `fold` combines them.

    An example has `sequence`, `time_ns`, `gyro` and the true `angular_rate` (samples, 3) in rad/s,
    `accelerometer` (samples, 3) in m/s², and `attitude` (samples, 4) as quaternions w, x, y, z.

    Args:
        source: a zip, or a folder of zips or of `<sequence>/mav0`. The default is TFDS's manual folder.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> (flight,) = dz.datasets.Euroc(source="ARCHIVES").examples("MH_01_easy")
    """

    DESCRIPTION = "11 flights of a hexacopter: its IMU at 200 Hz, and its true attitude."
    CITATION = (
        "Burri, Nikolic, Gohl, Schneider, Rehder, Omari, Achtelik and Siegwart. The EuRoC micro "
        "aerial vehicle datasets. The International Journal of Robotics Research, 2016."
    )
    HOMEPAGE, LICENCE = HOMEPAGE, "Non-commercial use only"
    SUPERVISED_KEYS = ("gyro", "angular_rate")
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"Put the archives from {HOMEPAGE} here, zipped or unpacked."

    def _features(self) -> dict[str, Any]:
        return {
            "sequence": tfds.features.Text(),
            "time_ns": series(np.int64, "the IMU's time stamps"),
            "gyro": series(np.float32, "rad/s", 3),
            "accelerometer": series(np.float32, "m/s²", 3),
            "angular_rate": series(np.float32, "rad/s in the body frame, from the ground truth", 3),
            "attitude": series(np.float64, "body to world, as a quaternion w, x, y, z", 4),
        }

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        tables = read_tables(self._place(dl_manager), "EuRoC", HOMEPAGE, SEQUENCES, {IMU: 6, TRUTH: 7})
        return {s: self._generate_examples(s, tables[s, IMU], tables[s, TRUTH]) for s in SEQUENCES}

    def _generate_examples(
        self, sequence: str, imu: pd.DataFrame, truth: pd.DataFrame
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        # The IMU starts before the ground truth and stops after it.
        imu = imu.loc[truth.index[1] : truth.index[-2]]
        imu_s, truth_s = ((table.index.to_numpy() - truth.index[0]) / 1e9 for table in (imu, truth))
        attitude = Rotation.from_quat(truth.to_numpy(copy=True)[:, 3:], scalar_first=True)
        rate = make_interp_spline(truth_s[1:-1], angular_rate(attitude, truth_s), k=1)(imu_s)
        gyro, accelerometer = np.hsplit(imu.to_numpy(np.float32), 2)
        example = {
            "sequence": sequence,
            "time_ns": imu.index.to_numpy(np.int64),
            "gyro": gyro,
            "accelerometer": accelerometer,
            "angular_rate": rate.astype(np.float32),
            "attitude": Slerp(truth_s, attitude)(imu_s).as_quat(scalar_first=True),
        }
        yield sequence, example
