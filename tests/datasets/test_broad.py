import numpy as np
import pytest
from scipy.io import savemat

import denoisezoo as dz


def write_trials(folder, numbers):
    (folder / "broad/data_mat").mkdir(parents=True)
    trial = {"imu_gyr": [[1, 2, 3]] * 3, "imu_acc": [[4, 5, 6]] * 3, "movement": [0, 1, 1]}
    trial |= {"opt_quat": [[1, 0, 0, 0], [np.nan] * 4, [1, 0, 0, 0]], "sampling_rate": 2000 / 7}
    for number in numbers:
        savemat(folder / f"broad/data_mat/{number}_trial.mat", trial)
    return folder


def test_broad_splits_by_number_and_leaves_out_the_other_trials(tmp_path):
    builder = dz.datasets.Broad(source=write_trials(tmp_path, ["01", "02", "03", "04"]), data_dir=tmp_path)
    (train,), (validation,), (test,) = map(builder.examples, ("train", "validation", "test"))
    assert [one["trial"] for one in (train, validation, test)] == [b"02_trial", b"01_trial", b"03_trial"]
    assert test["sample_rate"] == 2000 / 7 and test["moving"].tolist() == [False, True, True]
    assert np.c_[test["gyro"], test["accelerometer"]][0].tolist() == [1, 2, 3, 4, 5, 6]
    assert np.isnan(test["attitude"][1]).all()


def test_a_damaged_trial_is_named(tmp_path):
    (write_trials(tmp_path, ["01", "02", "03"]) / "broad/data_mat/02_trial.mat").write_bytes(b"MATLAB")
    with pytest.raises(dz.InputError, match=r"02_trial\.mat is damaged"):
        dz.datasets.Broad(source=tmp_path, data_dir=tmp_path).examples("train")
