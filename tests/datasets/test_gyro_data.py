"""TUM-VI's builder, the gyroscope simulator, and the "Shaken" protocol."""

import shutil

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets import tum_vi
from denoisezoo.datasets.pipelines.gyro_mixing import GyroMixer, at_speed
from denoisezoo.datasets.simulators.gyro import FULL_SCALE, MOTIONS, add_gyro_errors, simulate_gyro
from denoisezoo.recipes.protocols import gyro_shaken


def write_rooms(folder, rooms):
    """As the official archives lay them out."""
    for room in rooms:
        for sensor, values in {"imu0": "1,2,3,4,5,6", "mocap0": "7,8,9,1,0,0,0"}.items():
            path = folder / f"dataset-{room}_512_16/mav0/{sensor}/data.csv"
            path.parent.mkdir(parents=True)
            rows = [f"{1520530308181901469 + 5_000_000 * i},{values}" for i in range(5)]
            path.write_text("\n".join([f"#timestamp [ns],{values}", *rows]))
    return folder


def test_tum_vi_reads_the_official_tar_and_keeps_every_nanosecond(tmp_path):
    archive = shutil.make_archive(tmp_path / "rooms", "tar", write_rooms(tmp_path / "in", tum_vi.ROOMS))
    builder = tum_vi.TumVi(source=archive, data_dir=tmp_path / "out")
    (room,) = builder.examples(tum_vi.TEST)
    assert room["time_ns"][0] == room["mocap_time_ns"][0] == 1520530308181901469
    rows = [room[name][0].tolist() for name in ("gyro", "accelerometer", "mocap_position", "mocap_attitude")]
    assert rows == [[1, 2, 3], [4, 5, 6], [7, 8, 9], [1, 0, 0, 0]]
    assert [one["sequence"] for one in builder.examples(tum_vi.TRAIN)] == [b"room1", b"room2", b"room3"]
    assert room["sequence"] == b"room4"


def test_a_missing_room_is_named(tmp_path):
    source = write_rooms(tmp_path / "in", ["room1", "room2", "room4"])
    with pytest.raises(dz.InputError, match="has no whole copy of TUM-VI's room3"):
        tum_vi.TumVi(source=source, data_dir=tmp_path / "out").examples("all")


@pytest.mark.parametrize("motion", [*MOTIONS, "smooth+impacts"])
def test_simulated_motion_is_seeded_and_within_full_scale(motion):
    for seconds, rate in [(20, 200), (0.02, 50), (1, 1000)]:
        one, again = (simulate_gyro(seconds, rate, 3, motion) for _ in range(2))
        assert one.noisy.shape == one.clean.shape == (seconds * rate, 3)
        assert np.abs(one.clean).max() <= FULL_SCALE + 1e-9
        np.testing.assert_array_equal(one.noisy, again.noisy)
    assert simulate_gyro(20, 200, 3, motion).clean.any() == (motion != "still")


def test_errors_have_the_stated_size_band_and_count():
    still = np.zeros((40_000, 3))
    assert add_gyro_errors(still, 200, white=0.1, vibration=0).std() == pytest.approx(0.1, rel=0.02)
    tones = add_gyro_errors(still, 200, white=0)
    assert tones.var() == pytest.approx(3 * 0.2**2 / 2, rel=0.05)
    power, hz = np.abs(np.fft.rfft(tones[:, 0])) ** 2, np.fft.rfftfreq(len(still), 1 / 200)
    assert power[(hz > 13) & (hz < 89)].sum() > 0.999 * power.sum()
    counts = add_gyro_errors(still[:, 0], 200, count=0.05) / 0.05
    np.testing.assert_allclose(counts, counts.round(), atol=1e-9)


@pytest.mark.parametrize(
    "wrong", [{"motion": "waltz"}, {"seconds": 0}, {"seconds": 1e9}, {"sample_rate": np.nan}, {"white": -1}]
)
def test_the_simulator_refuses_what_it_cannot_make(wrong):
    with pytest.raises(dz.InputError):
        simulate_gyro(**{"seconds": 1, "sample_rate": 200} | wrong)


@pytest.mark.parametrize("speed", [0.25, 2])
def test_another_speed_turns_through_the_same_angle(speed):
    motion = simulate_gyro(20, 200).clean + 1
    played = at_speed(motion, speed)
    assert len(played) == len(motion) / speed
    np.testing.assert_allclose(played.sum(axis=0), motion.sum(axis=0), rtol=2e-3)


# Between the samples of a slower sensor at full scale, resampling may overshoot.
@pytest.mark.parametrize(("slower", "largest"), [(0, 1.001), (0.3, 1.2)])
def test_a_training_batch_depends_only_on_its_seed_and_step(slower, largest):
    recordings = [simulate_gyro(20, 200).clean.astype(np.float32)]
    mixer = GyroMixer([recordings], 200, everyday=0.1, airframes=0.2, slower=slower)
    batch = mixer.batch((200, 300), seed=1, step=5)
    assert batch.shape == (2, 200, 300, 1) and np.abs(batch).max() <= FULL_SCALE * largest
    np.testing.assert_array_equal(batch, mixer.batch((200, 300), seed=1, step=5))
    assert not np.array_equal(batch, mixer.batch((200, 300), seed=1, step=6))


def test_shaken_gives_its_known_baselines(workspace):
    (room,) = gyro_shaken.motion(tum_vi.TEST, workspace)
    methods = [lambda x: x, lambda x: zero_phase_butterworth(x, 200, high_hz=12)]
    untouched, low_pass = gyro_shaken.snr_table(room, methods, gyro_shaken.TEST_SEED).mean(axis=(0, 1))
    assert untouched == pytest.approx(18.6, abs=0.05)
    assert 34.2 < low_pass < 35.2
