"""Calibration against an attitude reference, on a simulated sensor, and the `gyro_euroc` preset."""

import json
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import denoisezoo as dz
from denoisezoo import calibration
from denoisezoo.calibration.kinematics import integrate
from denoisezoo.calibration.motion_capture import read_attitude
from denoisezoo.calibration.reference_logs import linear_calibration
from denoisezoo.catalogue import find_preset
from denoisezoo.recipes.protocols import gyro_attitude
from denoisezoo.recipes.tuning.calibration import _split
from denoisezoo.training.increment_loss import SPANS, increment_loss

FINE_HZ = 600
GAIN = np.array([[1.04, 0.01, 0], [0.01, 0.97, -0.01], [0, -0.01, 1.02]])
BIAS = np.array([0.03, -0.05, 0.02])
EUROC_BIAS = np.array([-0.002, 0.022, 0.078])
MARKERS = Rotation.from_rotvec([0.4, -1.1, 0.7])


def session(seed=0, seconds=40, log_hz=200, reference_hz=60, axes=(1, 1, 1)):
    rng = np.random.default_rng(seed)
    rate = ndimage.gaussian_filter1d(rng.normal(0, 15, (seconds * FINE_HZ, 3)), 60, axis=0) * axes
    truth, logged = integrate(rate, FINE_HZ), slice(None, None, FINE_HZ // log_hz)
    gyro = rate[logged] @ GAIN + BIAS + rng.normal(0, 0.003, rate[logged].shape)
    frames = np.arange(7, len(rate), FINE_HZ // reference_hz)
    seen = truth[frames] * Rotation.from_rotvec(rng.normal(0, 3e-4, (len(frames), 3))) * MARKERS
    return SimpleNamespace(
        imu=np.c_[gyro, truth[logged].inv().apply([0, 0, 9.81])],
        rate=rate[logged],
        hz=log_hz,
        quaternions=seen.as_quat(scalar_first=True),
        time_s=frames / FINE_HZ,
    )


def aligned(one, **changed):
    given = dict(imu=one.imu, sample_rate=one.hz, attitude=one.quaternions, attitude_time_s=one.time_s)
    return calibration.align(**given | changed)


def assert_recovers_the_motion(log, one, within_deg=0.5):
    assert log.error_deg(one.rate) < within_deg


def save(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.15g", ",", header=header, comments="")
    return path


def save_session(one, folder, columns=6):
    names = ",".join(["time", "gyro_x", "gyro_y", "gyro_z", "acc_x", "acc_y", "acc_z"][: columns + 1])
    log = save(folder / "imu.csv", names, np.arange(len(one.imu)) / one.hz, one.imu[:, :columns])
    return log, save(folder / "mocap.csv", "time,qw,qx,qy,qz", 1.7e9 + one.time_s, one.quaternions)


@pytest.fixture(scope="module")
def plain():
    return session()


def test_integration_is_the_product_of_the_steps(plain):
    expected, rate = Rotation.identity(), plain.rate[:38]
    for step, got in zip((rate[:-1] + rate[1:]) / 400, integrate(rate, 200)[1:], strict=True):
        expected *= Rotation.from_rotvec(step)
        assert (expected.inv() * got).magnitude() < 1e-12


@pytest.mark.parametrize(("origin_s", "speed"), [(0, 1), (1.7e9, 1.0002), (-500, 0.98)])
def test_a_reference_on_any_clock_and_axes_is_matched(plain, origin_s, speed):
    log = aligned(
        plain, attitude=plain.quaternions[300:], attitude_time_s=origin_s + speed * plain.time_s[300:]
    )
    assert log.offset_s == pytest.approx(plain.time_s[300], abs=5e-4)
    assert log.drift == pytest.approx(1 / speed - 1, abs=3e-5)
    assert log.marker_rotation_deg == pytest.approx(np.degrees(MARKERS.magnitude()), abs=0.2)
    assert_recovers_the_motion(log, plain)


def test_a_clock_that_wanders_is_followed():
    one = session(seconds=150, reference_hz=30)
    assert_recovers_the_motion(aligned(one, attitude_time_s=one.time_s + 4e-6 * one.time_s**2), one)


def test_a_short_log_is_found_in_a_long_reference(plain):
    log = aligned(plain, imu=plain.imu[3000:6000])
    assert log.offset_s == pytest.approx(plain.time_s[0] - 15, abs=2e-3)


def test_dropouts_glitches_and_sign_flips_leave_no_trace(plain):
    quaternions, rng = plain.quaternions.copy(), np.random.default_rng(1)
    swapped = Rotation.from_quat(quaternions, scalar_first=True) * Rotation.from_rotvec([0, 2, 0])
    glitches = np.r_[0, 1500:1560, rng.choice(len(quaternions), 30)]
    quaternions[glitches] = swapped.as_quat(scalar_first=True)[glitches]
    quaternions[200:380], quaternions[700:760], quaternions[1000:1090] = np.nan, 0, quaternions[1000]
    log = aligned(plain, attitude=quaternions * rng.choice([-1, 1], (len(quaternions), 1)))
    assert_recovers_the_motion(log, plain)
    assert not log.stretch[700:1250].any() and log.stretch.max() == 1 and 30 < log.seconds < 34


def test_nothing_is_integrated_across_a_hole_in_the_log_or_a_jump_of_the_reference(plain):
    imu, quaternions = plain.imu.copy(), plain.quaternions.copy()
    imu[2000:2080] = np.nan
    moved = Rotation.from_rotvec([0, 0, 1]) * Rotation.from_quat(quaternions[1600:], scalar_first=True)
    quaternions[1600:] = moved.as_quat(scalar_first=True)
    log = aligned(plain, imu=imu, attitude=quaternions)
    assert len({0, *log.stretch[[1000, 4000, 7000]]}) == 4 and not log.stretch[2000:2080].any()
    assert_recovers_the_motion(log, plain)


def test_spikes_and_saturation_do_not_bend_the_calibration(plain):
    clipped, spiked = np.clip(plain.imu[:, :3], -2, 2), plain.imu[:, :3].copy()
    spiked[3000, 1] = 1e9
    for gyro in (clipped, spiked):
        linear = linear_calibration([aligned(plain, imu=gyro)])
        np.testing.assert_allclose(linear(plain.imu[:, :3]), plain.rate, atol=0.02)


@pytest.mark.parametrize("convention", [[1, 2, 3, 0], "inverse"])
def test_an_unstated_convention_of_the_quaternion_is_found(plain, convention):
    quaternions = (
        plain.quaternions * [1, -1, -1, -1] if convention == "inverse" else plain.quaternions[:, convention]
    )
    assert_recovers_the_motion(aligned(plain, attitude=quaternions), plain)


def test_a_small_misalignment_is_calibrated_and_not_blamed_on_the_markers(plain):
    tilt = Rotation.from_rotvec([0.02, 0, 0])
    seen = Rotation.from_quat(plain.quaternions, scalar_first=True) * MARKERS.inv() * tilt
    log = aligned(plain, attitude=seen.as_quat(), scalar_first=False)
    assert log.marker_rotation_deg == 0 and log.error_deg(tilt.inv().apply(plain.rate)) < 0.3


def test_the_reference_tells_degrees_from_radians_at_any_rate():
    one = session(log_hz=100, reference_hz=20)
    log = aligned(one, imu=np.degrees(one.imu[:, :3]))
    assert log.unit == "deg/s"
    np.testing.assert_allclose(log.imu[::2], one.imu[:, :3], atol=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: dict(attitude=session(seed=1).quaternions), "does not overlap"),
        (
            lambda s: dict(imu=s.imu[:3500], attitude=s.quaternions[1200:], attitude_time_s=s.time_s[1200:]),
            "overlap",
        ),
        (lambda s: dict(imu=0 * s.imu), "does not overlap"),
        (lambda s: dict(attitude=np.tile([1.0, 0, 0, 0], (len(s.time_s), 1))), "does not overlap"),
        (lambda s: dict(imu=s.imu[:1000]), "too short"),
        (lambda s: dict(imu=s.imu[:, [1, 0, 2]]), "mirrored"),
        (lambda s: dict(imu=s.imu[:, :2]), "x, y and z"),
        (lambda s: dict(unit="deg/s"), "not in deg/s"),
        (lambda s: dict(imu=np.degrees(s.imu) * 16.4), r"about 1/16\.\d+ deg/s"),
        (lambda s: dict(attitude_time_s=s.time_s * 1e9), "in seconds"),
        (lambda s: dict(attitude=s.quaternions[:, :3]), "quaternions"),
        (lambda s: dict(attitude=3 * s.quaternions), "unit length"),
    ],
)
def test_data_that_cannot_calibrate_is_refused_with_its_cause(plain, change, cause):
    with pytest.raises(dz.InputError, match=cause):
        aligned(plain, **change(plain))


@pytest.mark.parametrize(
    ("header", "order"),
    [
        (
            "#timestamp [s],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []",
            [0, 1, 2, 3],
        ),
        ("time,x,y,z,qx,qy,qz,qw", [1, 2, 3, 0]),
        ("time,pos.x,pos.y,pos.z,orientation.z,orientation.y,orientation.x,orientation.w", [3, 2, 1, 0]),
        ("time,X,Y,Z,X,Y,Z,W", [1, 2, 3, 0]),
        ("time,a,b,c,q0,q1,q2,q3", [0, 1, 2, 3]),
        ("", [0, 1, 2, 3]),
    ],
)
def test_a_quaternion_is_found_by_its_names_or_its_length(plain, tmp_path, header, order):
    time_s, quaternions = plain.time_s[:200], plain.quaternions[:200]
    path = save(tmp_path / "a.csv", header, time_s, plain.imu[:200, :3], quaternions[:, order])
    got, got_s = read_attitude(path)
    np.testing.assert_allclose(np.c_[got, got_s], np.c_[quaternions, time_s - time_s[0]], atol=1e-9)


def test_of_two_bodies_one_must_be_named(plain, tmp_path):
    header = "time," + ",".join(f"{body}_{part}" for body in ("head", "hand") for part in "wxyz")
    path = save(tmp_path / "a.csv", header, plain.time_s, plain.quaternions, -plain.quaternions)
    with pytest.raises(dz.InputError, match=r"more than one .* attitude_columns="):
        read_attitude(path)
    np.testing.assert_allclose(read_attitude(path, "hand_w,hand_x,hand_y,hand_z")[0], -plain.quaternions)


def test_each_part_of_a_log_with_a_long_gap_is_matched(plain, tmp_path):
    log, attitude = save_session(plain, tmp_path)
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:3001] + lines[4001:]))
    first, second = calibration.read(log, attitude)
    assert first.error_deg(plain.rate[:3000]) < 0.5 and second.error_deg(plain.rate[4000:]) < 0.5


def test_the_loss_measures_the_angle_between_increments(plain):
    log = aligned(plain)
    log = calibration.AlignedLog(log.imu, integrate(plain.rate, 200), np.ones(len(log), int))
    target = np.c_[plain.rate, log.attitude.as_quat(scalar_first=True), log.stretch].astype(np.float32)
    estimate = plain.rate + np.array([1e-3, -2e-3, 0])
    drift = integrate(estimate, 200) * log.attitude.inv()
    logs = [np.log(np.mean(((drift[:-n].inv() * drift[n:]).magnitude() * 200 / n) ** 2)) for n in SPANS]
    expected = np.average(logs, weights=[min((len(log) - n) / (2 * n), 1) for n in SPANS])
    assert float(increment_loss(target[None], estimate[None].astype(np.float32))[0]) == pytest.approx(
        expected, abs=0.02
    )


def test_plain_fit_calibrates_a_robot_that_only_yaws_and_leaves_its_other_axes_alive(plain):
    log, other = aligned(session(axes=(0, 0, 1))), aligned(session(seed=2, axes=(0, 0, 1)))
    model = calibration.start(log)
    losses = model.fit(dz.datasets.attitudes(log), epochs=3, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert calibration.attitude_error(other, model) < calibration.attitude_error(other) / 30
    tumbling = np.asarray(model(plain.imu[None].astype(np.float32)))[0, :, :3]
    np.testing.assert_allclose(tumbling, plain.rate, atol=0.2)


def test_the_command_calibrates_a_lone_gyroscope_and_inherits_nothing(plain, cli, tmp_path):
    log, attitude = save_session(plain, tmp_path, columns=3)
    files, folder = ("--log", log, "--attitude", attitude), tmp_path / "mine"
    result = cli("finetune", "gyro_euroc", *files, "--steps", 40, "-o", folder)
    assert result.code == 0 and "Held-out attitude error" in result.out, result.err
    card, other = json.loads((folder / "card.json").read_text()), session(seed=3)
    assert card["channels"] == 3 and "euroc" not in json.dumps(card).lower()
    assert "less the mean at rest" in result.out
    with pytest.warns(dz.DriftWarning):
        error = dz.denoise(other.imu[:, :3], folder, 200) - other.rate
    assert np.abs(error.mean(axis=0)).max() < 3e-4 and error.std() < 0.004
    another_day = np.r_[np.random.default_rng(0).normal(BIAS, 0.003, (2000, 3)), other.imu[:, :3]] + 0.01
    assert np.abs((dz.denoise(another_day, folder, 200)[2000:] - other.rate).mean(axis=0)).max() < 4e-4
    result = cli("denoise", log, "--preset", folder, "--unit", "rad/s", "-o", tmp_path / "out.csv")
    assert "may leave drift in" in result.out + result.err
    assert "attitude_deg" in cli("evaluate", folder, *files).out
    assert "needs an accelerometer" in cli("evaluate", "gyro_euroc", *files).err


@pytest.mark.parametrize(
    ("preset", "seconds", "cause"),
    [("gyro_euroc", 20, "too little data"), ("ecg_live", 40, "fine-tune gyro_euroc")],
)
def test_the_command_refuses_before_training(cli, tmp_path, preset, seconds, cause):
    log, attitude = save_session(session(seconds=seconds), tmp_path)
    result = cli("finetune", preset, "--log", log, "--attitude", attitude, "-o", tmp_path / "mine")
    assert result.code and cause in result.err and not (tmp_path / "mine").exists()


@pytest.mark.parametrize("rate", [200, 250])
def test_gyro_euroc_gives_the_accelerometer_back_and_takes_it_in_any_unit(plain, rate):
    clean = dz.denoise(plain.imu, "gyro_euroc", rate)
    given = np.c_[np.degrees(plain.imu[:, :3]), plain.imu[:, 3:] / 9.81]
    other = dz.denoise(given, "gyro_euroc", rate, unit="deg/s")
    np.testing.assert_array_equal(other[:, 3:], given[:, 3:])
    np.testing.assert_allclose(np.radians(other[:, :3]), clean[:, :3], atol=1e-5)


def resting_then_turning(plain, bias):
    rate = np.r_[np.zeros((1000, 3)), plain.rate]
    gyro = rate + bias + np.random.default_rng(0).normal(0, 0.002, rate.shape)
    return np.c_[gyro, np.tile([9.2, 0, -3.3], (len(rate), 1))]


def test_gyro_euroc_takes_the_bias_of_the_day_from_a_rest_but_keeps_a_steady_turn(plain):
    def late_mean(extra):
        return dz.denoise(resting_then_turning(plain, EUROC_BIAS + extra), "gyro_euroc", 200)[
            -2000:, 0
        ].mean()

    assert abs(late_mean([0.005, 0, 0]) - late_mean(0)) < 3e-4
    assert late_mean([0.05, 0, 0]) - late_mean(0) == pytest.approx(0.05, abs=2e-3)


@pytest.mark.parametrize("seconds_of_motion", [0, 40])
def test_gyro_euroc_adds_nothing_to_a_log_whose_rests_contradict_its_bias(plain, seconds_of_motion):
    rate = np.r_[np.zeros((2000, 3)), plain.rate[: 200 * seconds_of_motion]]
    gyro = rate + np.random.default_rng(0).normal([0.004, -0.002, 0.003], 0.002, rate.shape)
    imu = np.c_[gyro, integrate(rate, 200).inv().apply([0, 0, 9.81])]
    assert np.abs(dz.denoise(imu, "gyro_euroc", 200)[:1800, :3].mean(axis=0)).max() < 5e-4


def test_logs_of_different_days_get_one_bias_and_keep_their_mean(plain):
    log = aligned(plain)
    change = np.float32([0.01, -0.02, 0.01, 0, 0, 0])
    for one in calibration.with_one_bias([log, replace(log, imu=log.imu + change)]):
        np.testing.assert_allclose(one.imu, log.imu + change / 2, atol=1e-3)


def test_what_is_held_out_is_motion_though_the_log_ends_in_a_long_rest(plain):
    rate = np.r_[plain.rate, np.zeros((6000, 3))]
    log = calibration.AlignedLog(rate.astype(np.float32), integrate(rate, 200), np.ones(len(rate), int))
    (training,), (rows,) = _split([log])
    assert (len(training), rows.start, rows.stop) == pytest.approx((6400, 6400, 8000), abs=50)


def test_a_line_across_missing_samples_is_not_taken_for_a_rest(plain):
    imu = resting_then_turning(plain, EUROC_BIAS)
    imu[[5000, 7000], :3] = EUROC_BIAS + 0.008
    holed = imu.copy()
    holed[5001:7000] = np.nan
    whole, result = (dz.denoise(x, "gyro_euroc", 200)[2000:4000] for x in (imu, holed))
    np.testing.assert_allclose(result, whole, atol=1e-5)


def test_gyro_euroc_meets_its_bars_and_the_protocol_its_baselines(workspace):
    scores = gyro_attitude.score(find_preset("gyro_euroc"), workspace)
    errors = {method: row["attitude_deg"] for method, row in scores.items()}
    assert errors["gyro_euroc"] <= 2.9 and scores["gyro_euroc"]["snr_db"] >= 34.2
    assert [errors[m] for m in ("input", "least_squares", "true_mean_bias")] == pytest.approx(
        [121, 5.77, 1.41], 3e-3
    )


def test_the_command_cleans_a_real_euroc_file(shared_data, cli, tmp_path):
    path = zipfile.ZipFile(shared_data / "euroc-imu.zip").extract("V1_02_medium/mav0/imu0/data.csv", tmp_path)
    assert cli("denoise", path, "--preset", "gyro_euroc", "-o", tmp_path / "clean.csv").code == 0
    before, after = (np.loadtxt(p, delimiter=",") for p in (path, tmp_path / "clean.csv"))
    np.testing.assert_array_equal(after[:, [0, 4, 5, 6]], before[:, [0, 4, 5, 6]])
    assert np.abs(after[:600, 1:4].mean(axis=0)).max() < 0.002  # it stands on the floor
