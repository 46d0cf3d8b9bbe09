"""Attitude errors and speed of `dz.remove_drift` beside other methods.

It rewrites the figures of docs/drift.md, and the attitude errors of docs/gyro.md.

python benchmarks/drift.py --data ARCHIVES
"""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import vqf
from arguments import workspace_parser
from numpy.typing import NDArray
from pages import markdown_table, rewrite

import denoisezoo as dz
from denoisezoo.calibration.alignment import SAMPLE_RATE, AlignedLog
from denoisezoo.datasets import euroc, tum_vi
from denoisezoo.recipes.protocols import gyro_attitude, gyro_drift
from denoisezoo.recipes.recipe import Workspace

Method = Callable[[NDArray[Any], float], NDArray[Any]]
Errors = dict[str, dict[str, list[float]]]  # in degrees: by method and dataset, of each recording


def less_vqf_bias(imu: NDArray[Any], sample_rate: float) -> NDArray[Any]:
    gyro, accelerometer = (np.ascontiguousarray(x, np.float64) for x in np.hsplit(imu, 2))
    return gyro - vqf.offlineVQF(gyro, accelerometer, None, 1 / sample_rate)["bias"]


METHODS: dict[str, Method] = {
    "raw": lambda imu, rate: imu,
    "cleaned with `gyro`": lambda imu, rate: dz.denoise(imu[:, :3], "gyro", rate, threads=1),
    "less the mean of the first 5 s": gyro_drift.less_first_seconds,
    "less the bias from VQF's offline filter": less_vqf_bias,
    "`remove_drift`, gyroscope alone": lambda imu, rate: dz.estimate_drift(imu[:, :3], rate).corrected,
    "**`remove_drift`**": lambda imu, rate: dz.estimate_drift(imu, rate).corrected,
}


def room(space: Workspace) -> AlignedLog:
    (one,) = space.examples(tum_vi.TumVi, tum_vi.TEST)
    time_s, mocap_s = ((one[name] - one["time_ns"][0]) / 1e9 for name in ("time_ns", "mocap_time_ns"))
    imu = np.c_[one["gyro"], one["accelerometer"]]
    return dz.calibration.align(imu, (len(imu) - 1) / time_s[-1], one["mocap_attitude"], mocap_s)


def attitude_errors(space: Workspace) -> Errors:
    whole = gyro_drift.trials(space, "test")
    sets: dict[str, list[Any]] = {
        "BROAD": whole,
        "BROAD without rests": [trial.without_rests() for trial in whole],
        "EuRoC": [gyro_attitude.flights(space)[name] for name in euroc.TEST],
        "TUM-VI": [room(space)],
    }
    return {
        name: {
            label: [log.error_deg(method(log.imu, getattr(log, "sample_rate", SAMPLE_RATE))) for log in logs]
            for label, logs in sets.items()
        }
        for name, method in METHODS.items()
    }


def errors_table(errors: Errors) -> str:
    rows = (
        [name, *(f"{np.mean(one):.2f}" + f" ({max(one):.1f})" * (len(one) > 1) for one in row.values())]
        for name, row in errors.items()
    )
    return markdown_table(["attitude error, °", *errors["raw"]], rows, 1)


def cleaning_table(errors: Errors) -> str:
    """Sets cleaning beside `remove_drift`, for the gyroscope presets' page."""
    methods = ("raw", "cleaned with `gyro`", "**`remove_drift`**")
    rows = (
        [f"{data}, {what}", *(f"{np.mean(errors[method][data]):.1f}°" for method in methods)]
        for data, what in (("BROAD", "hand-held"), ("EuRoC", "a drone"))
    )
    return markdown_table(["RMS error of the integrated attitude", *methods], rows, 1)


def speed_sentence(space: Workspace) -> str:
    """Times an hour at 200 Hz, made of one flight over and over."""
    hour = np.resize(gyro_attitude.flights(space)["MH_01_easy"].imu, (3600 * SAMPLE_RATE, 6))
    seconds = []
    for name in ("**`remove_drift`**", "cleaned with `gyro`"):
        started = time.process_time()
        METHODS[name](hour, SAMPLE_RATE)
        seconds.append(time.process_time() - started)
    tracemalloc.start()
    dz.estimate_drift(hour, SAMPLE_RATE)
    megabytes = (tracemalloc.get_traced_memory()[1] - hour.nbytes) / 1e6
    tracemalloc.stop()
    print(
        sentence
        := f"An hour at 200 Hz takes {seconds[0]:.1f} CPU-seconds, {seconds[0] / seconds[1]:.1f} times "
        f"as long as `gyro`, and {megabytes:.0f} MB besides the result."
    )
    return sentence


def main() -> None:
    options = workspace_parser(__doc__).parse_args()
    space = Workspace(options.data, options.work)
    errors = attitude_errors(space)
    rewrite("drift.md", "errors", errors_table(errors))
    rewrite("gyro.md", "attitude", cleaning_table(errors))
    rewrite("drift.md", "speed", speed_sentence(space))


if __name__ == "__main__":
    main()
