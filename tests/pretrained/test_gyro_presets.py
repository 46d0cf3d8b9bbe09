"""What the general gyroscope presets do to motions and errors that they have not seen."""

import zipfile

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.simulators.gyro import add_gyro_errors, resonance, simulate_gyro
from denoisezoo.scoring import snr_db

both = pytest.mark.parametrize("preset", ["gyro", "gyro_live"])


def sway(rate=200, seconds=20, speed=1.0):
    time_s = speed * np.arange(round(seconds * rate)) / rate
    return sum(size * np.sin(2 * np.pi * hz * time_s + hz) for hz, size in [(0.3, 1), (1.1, 0.5), (2.7, 0.2)])


@both
@pytest.mark.parametrize("rate", [50, 52, 64, 80, 104, 128, 199.4, 416, 1000, 8000])
def test_white_noise_falls_at_any_rate(preset, rate):
    clean = sway(rate)
    noisy = add_gyro_errors(clean, rate, vibration=0)
    assert snr_db(clean, dz.denoise(noisy, preset, rate)) > snr_db(clean, noisy) + min(
        10 * np.log10(rate / 30), 23
    )


@both
@pytest.mark.parametrize("rate", [20, 25, 32])
def test_a_sensor_too_slow_to_clean_is_not_harmed(preset, rate):
    clean = sway(rate, seconds=120)
    noisy = add_gyro_errors(clean, rate, white=0.01, vibration=0)
    assert snr_db(clean, dz.denoise(noisy, preset, rate)) > snr_db(clean, noisy) - 0.2


@both
@pytest.mark.parametrize(("rate", "hz"), [(50, 20), (100, 70), (200, 18), (200, 99), (1000, 60), (1000, 310)])
def test_vibration_goes_whether_in_band_aliased_or_above_it(preset, rate, hz):
    clean = sway(rate)
    tone = 0.2 * np.sin(2 * np.pi * hz * np.arange(len(clean)) / rate)
    noisy = add_gyro_errors(clean + tone, rate, white=0.01, vibration=0)
    assert snr_db(clean, dz.denoise(noisy, preset, rate)) > snr_db(clean, noisy) + 18


@pytest.mark.parametrize("rate", [50, 200, 333.3, 1000])
@pytest.mark.parametrize("samples", [1, 7, 150, 5000])
def test_the_mean_stays_at_any_length_and_rate(rate, samples):
    noisy = simulate_gyro(100, rate, 5, "smooth+impacts", white=0.1).noisy[:samples] + np.array([0.08, -3, 0])
    assert np.abs((dz.denoise(noisy, "gyro", rate) - noisy).mean(axis=0)).max() < 1e-5


def test_the_architecture_keeps_the_sum_whatever_its_weights():
    model, rng = dz.load("gyro"), np.random.default_rng(0)
    model.set_weights([rng.normal(0, 0.2, weights.shape) for weights in model.get_weights()])
    noisy = rng.normal(size=(1, 777, 1)).astype(np.float32)
    change = np.asarray(model(noisy)) - noisy
    assert change.std() > 0.1 and abs(change.mean()) < 1e-6


@both
@pytest.mark.parametrize("rate", [200, 500])
def test_the_angle_does_not_drift(preset, rate):
    noisy = simulate_gyro(300, rate, 6, "periodic+impacts", axes=1, white=0.1).noisy + 0.08
    angle = np.cumsum(dz.denoise(noisy, preset, rate) - noisy) / rate
    assert np.abs(angle).max() < np.radians(2) and abs(angle[-1]) / 300 < 1e-4


@both
@pytest.mark.parametrize("spin", [0.08, -30])
def test_a_bias_or_steady_spin_only_shifts_the_result(preset, spin):
    noisy = add_gyro_errors(sway(), 200)
    np.testing.assert_allclose(
        dz.denoise(noisy + spin, preset, 200) - spin, dz.denoise(noisy, preset, 200), atol=2e-4
    )
    np.testing.assert_allclose(dz.denoise(np.full(500, spin), preset, 200), spin, atol=1e-4)


@pytest.mark.parametrize(("preset", "share"), [("gyro", 0.15), ("gyro_live", 0.3)])
@pytest.mark.parametrize("white", [0.001, 0.05])
def test_a_still_sensor_comes_back_still(preset, share, white):
    noisy = simulate_gyro(20, 200, 1, "still", white=white, vibration=0, count=white).noisy
    assert dz.denoise(noisy, preset, 200).std() < share * noisy.std()


@pytest.mark.parametrize(("preset", "least_db"), [("gyro", 50), ("gyro_live", 40)])
@pytest.mark.parametrize(("speed", "size"), [(0.1, 0.05), (1, 1), (3.5, 20)])
def test_clean_motion_comes_back_unharmed(preset, least_db, speed, size):
    clean = size * sway(speed=speed)
    assert snr_db(clean, dz.denoise(clean, preset, 200)) > least_db


@both
@pytest.mark.parametrize("rate", [200, 1000])
def test_an_impact_keeps_the_height_that_a_low_pass_takes(preset, rate):
    clean, knock = sway(rate), 4 * np.hanning(rate // 25 + 1)
    clean[10 * rate : 10 * rate + len(knock)] += knock
    noisy, peak = add_gyro_errors(clean, rate, 2, vibration=0.05), 10 * rate + len(knock) // 2
    assert dz.denoise(noisy, preset, rate)[peak] == pytest.approx(clean[peak], abs=0.4)
    assert zero_phase_butterworth(noisy, rate, high_hz=12)[peak] < clean[peak] - 2


@both
def test_a_step_stays_sharp_and_does_not_ring(preset):
    clean = np.repeat([0.0, 3.0], 1000)
    assert np.abs(dz.denoise(add_gyro_errors(clean, 200, vibration=0), preset, 200) - clean).max() < 0.3


@both
@pytest.mark.parametrize("rate", [104, 204.8, 400, 2000])
def test_strikes_come_back_without_ringing_at_any_rate(preset, rate):
    strides = simulate_gyro(10, rate, 4, "strides", white=0.005, vibration=0)
    assert np.abs(dz.denoise(strides.noisy, preset, rate) - strides.clean).max() < 0.05 * np.ptp(
        strides.clean
    )


@both
def test_no_sample_of_a_real_walk_moves_by_more_than_45_degrees_a_second(preset, shared_data):
    with zipfile.ZipFile(shared_data / "field-recordings.zip") as archive:
        feet = np.loadtxt(archive.open("field-recordings/foot_imu_204.8hz.csv"), delimiter=",", skiprows=2)[
            :, 7:
        ]
    assert np.abs(dz.denoise(feet, preset, 204.8, unit="deg/s") - feet).max() <= 45


@both
def test_an_airframes_shudder_stays_and_its_rotors_go(preset):
    shudder = simulate_gyro(20, 200, 2, "shudder").clean
    rotors = shudder.std() * resonance(np.random.default_rng(0), len(shudder), 200, 85, 0.06)
    clean = 0.3 * sway()[:, None] + shudder
    noisy = add_gyro_errors(clean + rotors[:, None], 200, white=0.002, vibration=0)
    assert (dz.denoise(noisy, preset, 200) - clean).std() < 0.3 * shudder.std()


@pytest.mark.parametrize("hz", [16, 21, 27])
def test_a_second_of_rocking_is_motion_and_not_a_tone(hz):
    since_s = np.maximum(np.arange(4000) / 200 - 10, 0)
    swelling = np.minimum(20 * since_s, 1) * np.exp(-np.maximum(since_s - 0.8, 0) / 0.3)
    clean = 0.08 * swelling * (1 + 0.4 * np.sin(20 * since_s)) * np.sin(2 * np.pi * hz * since_s)
    assert snr_db(clean, dz.denoise(add_gyro_errors(clean, 200, white=0.002, vibration=0), "gyro", 200)) > 10


@pytest.mark.parametrize(("preset", "least_db"), [("gyro", 31.6), ("gyro_live", 28)])
def test_a_real_drones_flights_meet_their_bar(preset, least_db, workspace):
    from gyro_elsewhere import flights

    cases = flights(workspace, "all")
    assert np.mean([snr_db(truth, dz.denoise(gyro, preset, rate)) for gyro, truth, rate in cases]) >= least_db


@pytest.mark.parametrize("rate", [200, 1000])
def test_a_stream_forgets_an_absurd_sample_within_seconds(rate):
    noisy = add_gyro_errors(sway(rate), rate)
    expected = dz.denoise(noisy, "gyro_live", rate)
    noisy[5 * rate] = 1e30
    assert np.abs(dz.denoise(noisy, "gyro_live", rate) - expected)[10 * rate :].max() < 0.05


@both
def test_noise_stays_down_beside_a_long_gap(preset):
    clean = sway()
    noisy, beside = add_gyro_errors(clean, 200, vibration=0), np.r_[1500:1950, 2500:2950]
    whole = dz.denoise(noisy, preset, 200)
    noisy[2000:2400] = np.nan
    assert (
        snr_db(clean[beside], dz.denoise(noisy, preset, 200)[beside])
        > snr_db(clean[beside], whole[beside]) - 2
    )


@both
def test_any_number_of_axes_in_any_unit(preset):
    noisy = simulate_gyro(5, 200, axes=4).noisy
    in_counts = dz.denoise(np.degrees(noisy) * 131, preset, 200, unit="1/131 deg/s")
    np.testing.assert_allclose(
        np.radians(in_counts[:, 3] / 131), dz.denoise(noisy[:, 3], preset, 200), atol=1e-5
    )


@pytest.mark.parametrize(("preset", "least_db"), [("gyro", 36.3), ("gyro_live", 35.0)])
def test_shaken_scores_what_the_card_says(preset, least_db, workspace):
    from denoisezoo.recipes.protocols import gyro_shaken

    (room,) = gyro_shaken.motion(gyro_shaken.TEST, workspace)
    figure = gyro_shaken.snr_table(room, [lambda x: dz.denoise(x, preset, 200)], gyro_shaken.TEST_SEED).mean()
    assert figure == pytest.approx(dz.presets()[preset].scores[preset]["shaken_snr_db"], abs=0.01)
    assert figure >= least_db


def test_gyro_is_2_db_above_any_one_cut_off_over_three_speeds(workspace):
    from denoisezoo.recipes.protocols import gyro_shaken as shaken

    (room,) = shaken.motion(shaken.TEST, workspace)
    methods = [lambda x: dz.denoise(x, "gyro", 200), *map(shaken._zero_phase, shaken.CUTOFFS_HZ[8:])]
    motions = [shaken.at_speed(room[8000:14_000], speed) for speed in shaken.SPEEDS]
    tables = [shaken.snr_table(motion, methods, shaken.TEST_SEED, draws=2) for motion in motions]
    own, *low_passes = np.mean(tables, axis=(0, 1, 2))
    assert own >= max(low_passes) + 2
