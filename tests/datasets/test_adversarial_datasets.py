import io
import zipfile

import numpy as np
import pytest
from adversarial_results import ECG_ID, Run
from adversarial_study import measure
from scipy.spatial.transform import Rotation

import denoisezoo as dz
from denoisezoo.datasets.euroc import IMU, SEQUENCES, TEST, TRUTH, fold

RATE, START_NS = np.array([0.3, -0.2, 0.5]), 1403636580843555584
TILT = Rotation.from_euler("x", 1.0)


def flight():
    """A steady turn about a body axis, in the ASL layout. The IMU has its own, longer clock."""

    def table(time_ns, values):
        rows = (f"{START_NS + t},{','.join(map(str, row))}" for t, row in zip(time_ns, values, strict=True))
        return "\r\n".join(["#timestamp" + "".join(f",c{i}" for i in range(values.shape[1])), *rows])

    truth_ns, imu_ns = np.arange(20) * 5_000_000, np.arange(-3, 25) * 5_000_000 + 1_000_001
    attitude = (TILT * Rotation.from_rotvec(np.outer(truth_ns / 1e9, RATE))).as_quat(scalar_first=True)
    attitude[::2] *= -1  # the same rotations
    return {
        f"mav0/{TRUTH}/data.csv": table(
            truth_ns, np.c_[np.zeros((20, 3)), attitude, np.full((20, 9), np.nan)]
        ),
        f"mav0/{IMU}/data.csv": table(imu_ns, np.tile([*RATE + 0.1, 0, 0, 9.8], (28, 1))),
        "mav0/cam0/data.csv": "#timestamp [ns],filename",
    }


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def unpacked():
    return {f"{s}/{name}": text.encode() for s in SEQUENCES for name, text in flight().items()}


def official():
    rooms = {"MH": "machine_hall", "V1": "vicon_room1", "V2": "vicon_room2"}
    return {
        f"{room}.zip": zipped({f"{room}/{s}/{s}.zip": zipped(flight()) for s in SEQUENCES if s[:2] == key})
        for key, room in rooms.items()
    }


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("layout", [unpacked, official])
def test_euroc_reads_the_manual_folder_and_derives_the_body_rate(layout, tmp_path):
    write(tmp_path / "downloads" / "manual", layout() | {"another.zip": b"broken"})
    (example,) = dz.datasets.Euroc(data_dir=tmp_path).examples("V2_01_easy")
    np.testing.assert_array_equal(example["time_ns"], START_NS + np.arange(1, 18) * 5_000_000 + 1_000_001)
    np.testing.assert_allclose(example["angular_rate"], np.tile(RATE, (17, 1)), atol=1e-6)
    np.testing.assert_allclose(example["gyro"][0], RATE + 0.1, atol=1e-6)
    np.testing.assert_allclose(example["accelerometer"][0], [0, 0, 9.8], atol=1e-6)
    first = Rotation.from_quat(example["attitude"][0].copy(), scalar_first=True)
    assert first.approx_equal(TILT * Rotation.from_rotvec(RATE * 0.006000001), atol=1e-9)


def test_euroc_names_the_sequences_that_are_missing(tmp_path):
    files = official()
    files["vicon_room2.zip"] = files["vicon_room2.zip"][:-100]
    with pytest.raises(dz.InputError, match=r"EuRoC's V2_01_easy, V2_02_medium, V2_03_difficult\. Get"):
        dz.datasets.Euroc(source=write(tmp_path / "in", files), data_dir=tmp_path / "out").examples("all")


def test_euroc_names_a_table_that_is_cut_short(tmp_path):
    files, name = unpacked(), f"MH_03_medium/mav0/{IMU}/data.csv"
    files[name] = files[name][:-9]
    with pytest.raises(dz.InputError, match=f"{name} is damaged"):
        dz.datasets.Euroc(source=write(tmp_path / "in", files), data_dir=tmp_path / "out").examples("all")


def test_a_fold_never_trains_on_what_it_tests():
    for test in [TEST, *([name] for name in SEQUENCES)]:
        splits = fold(*test)
        assert splits["test"].split("+") == list(test)
        assert sorted([*splits["train"].split("+"), *test]) == list(SEQUENCES)
    with pytest.raises(dz.InputError, match="MH_01_easy"):
        fold("MH_01")


def test_ecg_id_is_split_by_person(workspace):
    builder = dz.datasets.EcgId(source=workspace.data, data_dir=workspace.prepared)
    splits = [builder.examples(split) for split in ("train", "validation", "test")]
    train, validation, test = ({int(e["record"][7:9]) for e in split} for split in splits)
    assert sum(map(len, splits)) == 310
    assert test == set(range(9, 91, 9))
    assert sorted([*train, *validation, *test]) == list(range(1, 91))


@pytest.mark.parametrize(("row", "euroc", "ecg_id"), [("input", 12.55, -7.24), ("butterworth", 30.04, 14.40)])
def test_the_protocols_give_the_independently_measured_figures(workspace, row, euroc, ecg_id):
    folds = [measure(workspace, Run(row, name))["snr_db"] for name in SEQUENCES]
    assert np.mean(folds) == pytest.approx(euroc, abs=0.01)
    assert measure(workspace, Run(row, ECG_ID))["snr_db"] == pytest.approx(ecg_id, abs=0.01)
