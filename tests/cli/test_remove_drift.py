import numpy as np
import pytest

import denoisezoo as dz

BIAS = np.array([0.8, -0.5, 0.3])  # deg/s
GYRO, ACCELEROMETER = "gx (deg/s),gy (deg/s),gz (deg/s)", "acc_x,acc_y,acc_z"


@pytest.fixture
def imu():
    """Twenty seconds at rest, with an accelerometer in counts."""
    noise = np.random.default_rng(0).normal(size=(4000, 6))
    return np.c_[BIAS + 0.1 * noise[:, :3], np.round([0, 0, 16384] + 20 * noise[:, 3:])]


def logged(path, values, header):
    np.savetxt(
        path, np.c_[np.arange(len(values)) / 200, values], "%.7g", ",", header=f"t,{header}", comments=""
    )
    return path


@pytest.mark.parametrize(
    ("header", "options"),
    [
        (f"{GYRO},{ACCELEROMETER}", []),
        ("a,b,c,d,e,f", ["--columns", "a,b,c,d,e,f", "--unit", "deg/s"]),
        (GYRO, []),
    ],
)
def test_the_bias_goes_and_the_accelerometer_stays(cli, tmp_path, imu, header, options):
    imu = imu[:, : header.count(",") + 1]
    source = logged(tmp_path / "in.csv", imu, header)
    result = cli("denoise", source, "-o", tmp_path / "out.csv", "--remove-drift", *options)
    assert (result.code, result.err) == (0, "") and "Cleaned with gyro." in result.out
    assert ("Read the accelerometer" if imu.shape[1] == 6 else "Found no accelerometer") in result.out
    fit = dz.estimate_drift(imu, 200, unit="deg/s")
    assert fit.summary in result.out
    written = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1:]
    np.testing.assert_allclose(written[:, :3].mean(axis=0), 0, atol=0.02)
    np.testing.assert_array_equal(written[:, 3:], imu[:, 3:])


def test_an_accelerometer_on_lines_of_its_own_is_read_too(cli, tmp_path, imu):
    line = "{} {}: x={:.3f} y={:.3f} z={:.3f}\n".format
    lines = [line(5 * n, "ACC", *row[3:]) + line(5 * n, "GYR", *row[:3]) for n, row in enumerate(imu)]
    (tmp_path / "in.txt").write_text("".join(lines))
    options = ["--remove-drift", "--unit", "deg/s", "--rate", 200]
    assert (
        "Read the accelerometer"
        in cli("denoise", tmp_path / "in.txt", "-o", tmp_path / "out.txt", *options).out
    )
    assert (tmp_path / "out.txt").read_text().splitlines()[::2] == "".join(lines).splitlines()[::2]
    np.testing.assert_allclose(dz.read(tmp_path / "out.txt", "gyro").signal.mean(axis=0), 0, atol=0.02)


def test_a_recording_that_cannot_show_its_bias_keeps_it_and_says_why(cli, tmp_path, imu):
    moving = imu[:, :3] + 90 * np.sin(np.arange(4000)[:, None] / [30, 41, 53])
    result = cli(
        "denoise", logged(tmp_path / "in.csv", moving, GYRO), "-o", tmp_path / "out.csv", "--remove-drift"
    )
    assert result.code == 0 and dz.estimate_drift(moving, 200, unit="deg/s").summary in result.out
    written = dz.read(tmp_path / "out.csv", "gyro").signal
    np.testing.assert_allclose(written.mean(axis=0), moving.mean(axis=0), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"), [(["--preset", "ecg"], "is for gyroscopes"), (["--columns", "2"], "x, y and z")]
)
def test_drift_needs_a_whole_gyroscope(cli, tmp_path, imu, options, message):
    source = logged(tmp_path / "in.csv", imu[:, :3], GYRO)
    result = cli("denoise", source, "-o", tmp_path / "out.csv", "--remove-drift", *options)
    assert result.code == 1 and message in result.err and not (tmp_path / "out.csv").exists()
