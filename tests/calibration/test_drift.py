"""`remove_drift` on simulated sensors, and on BROAD."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

import denoisezoo as dz
from denoisezoo.calibration.drift import removal
from denoisezoo.calibration.drift.smoother import Equations, solve
from denoisezoo.calibration.kinematics import integrate
from denoisezoo.datasets.example_signals import example_signal

HZ = 100
BIAS = np.array([0.008, -0.005, 0.006])
GAIN = np.array([[1.03, 0.01, 0], [0.01, 0.98, -0.005], [0, -0.005, 1.01]])


def waves(seconds, size, hz=HZ, fastest=3.0, seed=0):
    rng, time_s = np.random.default_rng(seed), np.arange(round(seconds * hz))[:, None, None] / hz
    phases = time_s * rng.uniform(fastest / 10, fastest, (3, 6)) + rng.uniform(0, 7, (3, 6))
    return size * np.sin(phases).sum(axis=2) / np.sqrt(3)


def steady(seconds, rate=(0, 0, 0), hz=HZ):
    return np.tile(np.array(rate, float), (round(seconds * hz), 1))


def sensed(rate, hz=HZ, bias=BIAS, gain=None, acceleration=0):
    """What an IMU reads that starts level. `acceleration` is on its own axes."""
    rng = np.random.default_rng(1)
    gyro = (rate if gain is None else rate @ gain) + bias + rng.normal(0, 0.002, rate.shape)
    force = integrate(rate, hz).inv().apply([0, 0, 9.81]) + acceleration + rng.normal(0, 0.03, rate.shape)
    return np.c_[gyro, force]


def left(corrected, rate):
    """The largest mean error of any axis, in rad/s."""
    return np.abs(np.nanmean(corrected[:, :3] - rate, axis=0)).max()


def assert_untouched(imu, cause, hz=HZ):
    with pytest.warns(dz.DriftWarning, match=cause):
        np.testing.assert_array_equal(dz.remove_drift(imu, hz), imu)


@pytest.fixture(autouse=True)
def no_other_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("error", dz.DriftWarning)
        yield


@pytest.mark.parametrize(("hz", "columns"), [(5, 3), (25, 6), (285.7, 3), (2000, 6)])
def test_a_rest_gives_the_bias_at_any_rate(hz, columns):
    rate = np.r_[waves(6, 1, hz), steady(8, hz=hz), waves(6, 1, hz)]
    assert left(dz.remove_drift(sensed(rate, hz)[:, :columns], hz), rate) < (1e-3 if hz < 50 else 2e-4)


def test_gravity_gives_the_bias_and_the_gains_with_no_rest():
    rate = waves(60, 1)
    imu = sensed(rate, gain=GAIN, acceleration=[0.2, -0.1, 0.1])
    fit = dz.estimate_drift(imu, HZ)
    np.testing.assert_allclose(fit.bias, BIAS, atol=3e-4)
    np.testing.assert_allclose(fit.gain, np.linalg.inv(GAIN), atol=1e-3)
    np.testing.assert_array_equal(fit.corrected[:, 3:], imu[:, 3:])
    assert fit.is_complete and "found from gravity" in str(fit)


def test_units_and_precision_change_nothing():
    imu, scales = sensed(waves(30, 1)), np.repeat([np.degrees(131), -1e-4], 3)
    counts = dz.remove_drift((imu * scales).astype(np.float32), HZ, unit="1/131 deg/s")
    assert counts.dtype == np.float32
    np.testing.assert_allclose(counts / scales, dz.remove_drift(imu, HZ), atol=1e-5)


def test_an_accelerometer_at_a_slight_angle_does_not_rotate_the_gyroscope():
    rate = waves(60, 1)
    imu = sensed(rate)
    imu[:, 3:] = Rotation.from_rotvec([0.03, 0, 0]).apply(imu[:, 3:])
    assert np.std(dz.remove_drift(imu, HZ)[:, :3] - rate) < 0.003


@pytest.mark.parametrize("speed", [0.005, 0.05, 0.5])
def test_a_steady_turn_that_gravity_shows_is_kept(speed):
    rate = steady(60, [speed, 0, 0])
    assert dz.estimate_drift(sensed(rate), HZ).corrected[:, 0].mean() == pytest.approx(speed, abs=2e-4)


@pytest.mark.parametrize(("speed", "cruise"), [(0.05, 0), (0.05, 30), (0.3, 10)])
def test_one_long_turn_about_the_vertical_is_left_alone(speed, cruise):
    assert_untouched(sensed(steady(60, [0, 0, speed]), acceleration=[0, speed * cruise, 0]), "real turn")


@pytest.mark.parametrize("columns", [3, 6])
def test_a_short_rest_outweighs_a_long_slow_turn(columns):
    rate = np.r_[steady(5), steady(60, [0, 0, 0.02])]
    assert left(dz.remove_drift(sensed(rate)[:, :columns], HZ), rate) < 3e-4


def test_with_neither_a_rest_nor_gravity_nothing_changes():
    assert_untouched(sensed(waves(30, 1))[:, :3], "no accelerometer")


def test_a_level_robot_without_a_rest_keeps_its_bias_about_the_vertical():
    rate = waves(60, 0.5) * [0, 0, 1]
    with pytest.warns(dz.DriftWarning, match=r"about \(0.0, 0.0, 1.0\) is left in"):
        errors = (dz.remove_drift(sensed(rate), HZ)[:, :3] - rate).mean(axis=0)
    np.testing.assert_allclose(errors, BIAS * [0, 0, 1], atol=3e-4)


def test_a_car_s_accelerations_are_not_taken_for_drift():
    speed = ndimage.uniform_filter1d(np.clip(10 + waves(200, 12, fastest=0.2)[:, 0], 0, None), HZ)
    rate = waves(200, 0.01, fastest=0.5, seed=2) * [0, 0, 1] * speed[:, None]
    acceleration = np.c_[np.gradient(speed) * HZ, speed * rate[:, 2], 0 * speed]
    acceleration += waves(200, 0.03, fastest=10) * speed[:, None]  # the road
    assert left(dz.remove_drift(sensed(rate, acceleration=acceleration), HZ), rate) < 5e-4


def test_a_drone_that_accelerates_by_tilting_keeps_its_gains():
    tilt = Rotation.from_rotvec(waves(90, 0.15, fastest=2) * [1, 1, 0])
    rate = np.r_[steady(5), (tilt[:-1].inv() * tilt[1:]).as_rotvec() * HZ]
    imu = sensed(rate)
    imu[:, 3:] = np.random.default_rng(0).normal([0, 0, 9.81], 0.03, rate.shape)  # it feels only its thrust
    assert np.abs(dz.estimate_drift(imu, HZ).gain - np.eye(3)).max() < 0.01


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x[:, [0, 1, 2, 4, 3, 5]],
        lambda x: x * [1, 1, 1, 1, 1, -1],
        lambda x: x * [2, 2, 2, 1, 1, 1],
        lambda x: np.c_[x[:, :3], np.random.default_rng(0).normal(0, 0.1, (len(x), 3))],
    ],
    ids=["swapped axes", "mirrored axis", "wrong range", "no gravity"],
)
def test_an_accelerometer_that_disagrees_is_set_aside(spoil):
    assert_untouched(spoil(sensed(waves(60, 1))), "set aside")


def test_a_short_recording_whose_accelerometer_misses_the_tilts_gets_no_false_bias():
    gyro = example_signal("gyro", 5001, 200, seed=7001)[0]
    assert_untouched(
        np.c_[gyro, np.random.default_rng(0).normal([9.2, 0, -3.3], 0.3, gyro.shape)], "No drift", 200
    )


def test_degrees_passed_as_radians_are_named():
    assert_untouched(np.degrees(sensed(waves(30, 1))), "unit='deg/s'")


def test_gaps_and_garbled_samples_stay_where_they_are_and_do_not_bend_the_fit():
    imu = sensed(waves(120, 1), gain=GAIN)
    imu[::37], imu[2000:2500], imu[5000:5600, 3:], imu[7000, 0] = np.nan, np.nan, np.nan, np.inf
    imu[8000, 1], imu[9000, 2] = 30, 1e30
    fit = dz.estimate_drift(imu, HZ)
    np.testing.assert_array_equal(np.isnan(fit.corrected), ~np.isfinite(imu))
    np.testing.assert_allclose(fit.bias, BIAS, atol=5e-4)
    assert np.abs(fit.corrected[9000, :2]).max() < 5


def test_saturation_is_reported_and_not_blamed_on_the_gains():
    imu = sensed(waves(120, 1))
    imu[:, :3] = imu[:, :3].clip(-2.5, 2.5)
    fit = dz.estimate_drift(imu, HZ)
    assert "saturated" in fit.summary and np.abs(fit.gain - np.eye(3)).max() < 2e-3


@pytest.mark.parametrize("columns", [3, 6])
def test_a_bias_that_wanders_as_the_sensor_warms_is_followed(columns):
    rate = waves(1200, 1, 20, fastest=1.5)
    if columns == 3:
        rate[np.arange(len(rate)) % 2400 < 200] = 0
    warming = 1 + np.linspace(0, 1, len(rate))[:, None]
    errors = dz.remove_drift(sensed(rate, 20, BIAS * warming)[:, :columns], 20)[:, :3] - rate
    assert np.abs(errors.reshape(10, -1, 3).mean(axis=1)).max() < 6e-4


def test_the_parts_of_a_long_recording_hand_their_bias_on(monkeypatch):
    monkeypatch.setattr(removal, "LONGEST_PART_S", 1)
    rate = np.r_[steady(10), waves(1400, 1)]
    assert left(dz.remove_drift(sensed(rate)[:, :3], HZ)[-HZ * 100 :], rate[-HZ * 100 :]) < 2e-4


@settings(max_examples=20)
@given(st.integers(1, 900), st.sampled_from([0.5, 12, 100, 1e5]), st.floats(0, 1), st.sampled_from([0, 1]))
def test_any_length_rate_and_gaps_come_back_in_their_shape(samples, hz, missing, size):
    imu = size * sensed(waves(9, 0.1))[:samples]
    imu[np.random.default_rng(samples).random(imu.shape) < missing] = np.nan
    np.testing.assert_array_equal(np.isfinite(dz.estimate_drift(imu, hz).corrected), np.isfinite(imu))


@pytest.mark.parametrize(
    ("shape", "hz", "unit", "cause"),
    [
        ((99,), 9, None, "x, y"),
        ((99, 4), 9, None, "x, y"),
        ((99, 3), 0, None, "rate"),
        ((99, 3), 9, "g", "unit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shape, hz, unit, cause):
    with pytest.raises(dz.InputError, match=cause):
        dz.remove_drift(np.zeros(shape), hz, unit=unit)


def test_it_needs_no_tensorflow():
    code = (
        "import sys, denoisezoo as dz; dz.remove_drift([[0] * 3] * 99, 9); print('tensorflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_smoother_gives_what_dense_least_squares_does():
    rng, dense = np.random.default_rng(0), np.zeros((5, 3, 15))
    equations = Equations(*(rng.normal(size=(5, 3, *size)) for size in [(2,), (2,), (3,), ()]))
    for k in range(5):
        dense[k, :, 2 * k : 2 * k + 4] = np.c_[equations.before[k], equations.after[k]]
    dense[..., 12:] = equations.shared
    dense = dense.reshape(15, 15) / 0.5
    covariance = np.linalg.inv(dense.T @ dense + np.diag([1 / 6] * 12 + [1 / 4] * 3))
    found = solve([(equations, np.full(5, 0.5))], np.ones(2), np.full(3, 2.0))
    expected = covariance @ dense.T @ equations.target.ravel() / 0.5
    np.testing.assert_allclose(np.r_[found.states.ravel(), found.constants], expected)
    means = np.block([[np.tile(np.eye(2), 6) / 6, np.zeros((2, 3))], [np.zeros((3, 12)), np.eye(3)]])
    np.testing.assert_allclose(found.covariance, means @ covariance @ means.T)


def test_broad_gives_the_protocol_s_baselines_and_remove_drift_meets_its_bars(workspace):
    from denoisezoo.recipes.protocols import gyro_drift

    def mean_error(trials, method):
        return np.mean([trial.error_deg(method(trial.imu, trial.sample_rate)) for trial in trials])

    whole = gyro_drift.trials(workspace, "test")
    assert mean_error(whole, gyro_drift.less_first_seconds) == pytest.approx(4.21, abs=0.01)
    for trials, raw, bar in [(whole, 28.9, 3.0), ([trial.without_rests() for trial in whole], 25.6, 8.0)]:
        assert mean_error(trials, lambda imu, hz: imu) == pytest.approx(raw, abs=0.05)
        assert mean_error(trials, lambda imu, hz: dz.estimate_drift(imu, hz).corrected) < bar
