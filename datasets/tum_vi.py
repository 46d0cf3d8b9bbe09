"""The IMU and motion capture of four rooms of the TUM visual-inertial dataset."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_datasets as tfds

from .asl_tables import read_tables
from .offline_builder import OfflineBuilder

SAMPLE_RATE = 200  # nominal: the time stamps give 199.4 Hz
HOMEPAGE = "https://cvg.cit.tum.de/data/datasets/visual-inertial-dataset"
ROOMS = ("room1", "room2", "room3", "room4")
TRAIN, TEST = "room1+room2+room3", "room4"  # as TFDS splits. No shipped preset trains on room 4
IMU, MOCAP = "imu0", "mocap0"


class TumVi(OfflineBuilder):
    """One split for each room, holding it as one example. IMU and motion capture keep their own times.

    `source` is a zip or tar, or a folder of them or of `dataset-room1/mav0` and so on. The default is TFDS's
    manual folder.
    """

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"Put the archives of rooms 1 to 4 from {HOMEPAGE} here, packed or not."

    def __init__(self, *, source: str | os.PathLike[str] | None = None, **kwargs: Any) -> None:
        self._source = None if source is None else Path(source).expanduser()
        super().__init__(**kwargs)

    def _info(self) -> tfds.core.DatasetInfo:
        def series(dtype: type, doc: str, *shape: int) -> tfds.features.Tensor:
            return tfds.features.Tensor(shape=(None, *shape), dtype=dtype, encoding="bytes", doc=doc)

        features = {
            "sequence": tfds.features.Text(),
            "time_ns": series(np.int64, "the IMU's time stamps"),
            "gyro": series(np.float32, "rad/s", 3),
            "accelerometer": series(np.float32, "m/s²", 3),
            "mocap_time_ns": series(np.int64, "at 120 Hz, with dropouts of up to 3 s"),
            "mocap_position": series(np.float64, "m", 3),
            "mocap_attitude": series(np.float64, "body to world, as a quaternion w, x, y, z", 4),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description="A hand-held rig in a room: its IMU at 200 Hz, and its pose by motion capture.",
            features=tfds.features.FeaturesDict(features),
            homepage=HOMEPAGE,
            citation=(
                "Schubert, Goll, Demmel, Usenko, Stückler and Cremers. The TUM VI benchmark for evaluating "
                "visual-inertial odometry. IROS, 2018."
            ),
            license="CC BY 4.0",
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        place = self._source or Path(dl_manager._manual_dir or self.data_dir)
        tables = read_tables(place, "TUM-VI", HOMEPAGE, ROOMS, {IMU: 6, MOCAP: 7})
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
