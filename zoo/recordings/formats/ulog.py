"""The gyroscope and accelerometer in a PX4 flight log. Read only."""

import io
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from pyulog import ULog

from ...errors import InputError
from ..source import Column, SourceFile

NAME = "a PX4 ULog file"
# The topics that hold a gyroscope's rates, best first, with their x, y and z. The last is already filtered.
GYRO_FIELDS = {
    "sensor_combined": [f"gyro_rad[{axis}]" for axis in range(3)],
    "sensor_gyro": ["x", "y", "z"],
    "vehicle_angular_velocity": [f"xyz[{axis}]" for axis in range(3)],
}
ACCELEROMETER_FIELDS = [f"accelerometer_m_s2[{axis}]" for axis in range(3)]
FEWEST_SAMPLES = 0.1  # of the fullest topic's. By default, PX4 logs sensor_gyro only once a second


def load(path: Path) -> SourceFile:
    with path.open("rb") as file, redirect_stdout(io.StringIO()):  # pyulog prints its warnings
        topics = ULog(file, list(GYRO_FIELDS)).data_list
    if not topics:
        raise InputError(f"{path} has no gyroscope samples: none of {', '.join(GYRO_FIELDS)} was logged.")
    enough = FEWEST_SAMPLES * max(len(topic.data["timestamp"]) for topic in topics)
    topic = min(
        (topic for topic in topics if len(topic.data["timestamp"]) >= enough),
        key=lambda topic: (list(GYRO_FIELDS).index(topic.name), topic.multi_id),
    )
    clock = "timestamp_sample" if np.any(topic.data.get("timestamp_sample", 0)) else "timestamp"
    units = {clock: "µs"} | dict.fromkeys(GYRO_FIELDS[topic.name], "rad/s")
    units |= {field: "m/s²" for field in ACCELEROMETER_FIELDS if field in topic.data}
    columns = [
        Column(field, partial(np.asarray, topic.data[field], np.float64), unit)
        for field, unit in units.items()
    ]
    return SourceFile(path, columns, None, may_hold_time=True)
