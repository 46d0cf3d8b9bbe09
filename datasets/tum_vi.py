"""The IMU and motion capture of four rooms of the TUM visual-inertial dataset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_datasets as tfds

from .asl_tables import read_tables
from .offline_builder import OfflineBuilder, series

SAMPLE_RATE = 200  # nominal: the time stamps give 199.4 Hz
HOMEPAGE = "https://cvg.cit.tum.de/data/datasets/visual-inertial-dataset"
ROOMS = ("room1", "room2", "room3", "room4")
TRAIN, TEST = "room1+room2+room3", "room4"  # as TFDS splits. No shipped preset trains on room 4
IMU, MOCAP = "imu0", "mocap0"


class TumVi(OfflineBuilder):
    """Four TUM-VI rooms' IMU and motion capture. Each room is a split of one example.

    An example has `sequence`, `time_ns`, `gyro` (samples, 3) in rad/s and `accelerometer` in m/s², and on
    their own clock `mocap_time_ns`, `mocap_position` in m and `mocap_attitude` as quaternions w, x, y, z.

    Args:
        source: a zip or tar, or a folder of them or of `dataset-room1/mav0` and so on. The default is
            TFDS's manual folder.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> (room,) = dz.datasets.TumVi(source="ARCHIVES").examples("room1")
    """

    DESCRIPTION = "A hand-held rig in a room: its IMU at 200 Hz, and its pose by motion capture."
    CITATION = (
        "Schubert, Goll, Demmel, Usenko, Stückler and Cremers. The TUM VI benchmark for evaluating "
        "visual-inertial odometry. IROS, 2018."
    )
    HOMEPAGE, LICENCE = HOMEPAGE, "CC BY 4.0"
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"Put the archives of rooms 1 to 4 from {HOMEPAGE} here, packed or not."

    def _features(self) -> dict[str, Any]:
        return {
            "sequence": tfds.features.Text(),
            "time_ns": series(np.int64, "the IMU's time stamps"),
            "gyro": series(np.float32, "rad/s", 3),
            "accelerometer": series(np.float32, "m/s²", 3),
            "mocap_time_ns": series(np.int64, "at 120 Hz, with dropouts of up to 3 s"),
            "mocap_position": series(np.float64, "m", 3),
            "mocap_attitude": series(np.float64, "body to world, as a quaternion w, x, y, z", 4),
        }

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        tables = read_tables(self._place(dl_manager), "TUM-VI", HOMEPAGE, ROOMS, {IMU: 6, MOCAP: 7})
        return {room: self._generate_examples(room, tables[room, IMU], tables[room, MOCAP]) for room in ROOMS}

    def _generate_examples(
        self, room: str, imu: pd.DataFrame, mocap: pd.DataFrame
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        gyro, accelerometer = np.hsplit(imu.to_numpy(np.float32), 2)
        position, attitude = np.hsplit(mocap.to_numpy(), [3])
        example = {
            "sequence": room,
            "time_ns": imu.index.to_numpy(np.int64),
            "gyro": gyro,
            "accelerometer": accelerometer,
            "mocap_time_ns": mocap.index.to_numpy(np.int64),
            "mocap_position": position,
            "mocap_attitude": attitude,
        }
        yield room, example
