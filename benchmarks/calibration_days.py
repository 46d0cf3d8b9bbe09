"""Scores a calibration from one day's BROAD trials on the test trials, for docs/calibration.md.

python benchmarks/calibration_days.py --data ARCHIVES
"""

from pathlib import Path

import numpy as np
from arguments import workspace_parser
from pages import markdown_table, rewrite

import denoisezoo as dz
from denoisezoo.recipes.protocols import gyro_drift
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.recipes.tuning.calibration import calibration_job
from denoisezoo.recipes.tuning.loop import run

CALIBRATING = ("02", "07", "16")


def calibrate(space: Workspace) -> Path:
    """Saves the trials as a user's files, and does what `denoisezoo finetune` does with them."""
    logs, attitudes = [], []
    for trial in gyro_drift.trials(space, "train+test"):
        if (number := trial.name[:2]) in CALIBRATING:
            time_s = np.arange(len(trial.imu)) / trial.sample_rate
            logs.append(space.work / f"broad_{number}_imu.csv")
            attitudes.append(space.work / f"broad_{number}_attitude.csv")
            header = "time,gyro_x,gyro_y,gyro_z,acc_x,acc_y,acc_z"
            np.savetxt(logs[-1], np.c_[time_s, trial.imu], "%.7f", ",", header=header)
            np.savetxt(attitudes[-1], np.c_[time_s, trial.attitude], "%.7f", ",", header="time,qw,qx,qy,qz")
    print(
        outcome := run(calibration_job("gyro_euroc", logs, attitudes), space.work / "broad", overwrite=True)
    )
    return outcome.folder


def table(folder: Path, trials: list[gyro_drift.Trial]) -> str:
    methods = {
        "the calibration": lambda imu, rate: dz.denoise(imu, folder, rate),
        "`remove_drift`": lambda imu, rate: dz.estimate_drift(imu, rate).corrected,
        "less the mean of the first 5 s": gyro_drift.less_first_seconds,
        "raw": lambda imu, rate: imu,
    }
    rows = []
    for name, method in methods.items():
        errors = [trial.error_deg(method(trial.imu, trial.sample_rate)) for trial in trials]
        rows.append([name, f"**{np.mean(errors):.2f}**", *(f"{error:.1f}" for error in errors)])
    return markdown_table(["attitude error, °", "**mean**", *(trial.name[:2] for trial in trials)], rows, 1)


def main() -> None:
    options = workspace_parser(__doc__).parse_args()
    space = Workspace(options.data, options.work)
    rewrite("calibration.md", "other days", table(calibrate(space), gyro_drift.trials(space, "test")))


if __name__ == "__main__":
    main()
