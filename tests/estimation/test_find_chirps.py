import csv
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
import soundfile
from chirp_calls import found_calls
from chirp_pulses import SHAPES, pink, sweep, white

import denoisezoo as dz
from denoisezoo.estimation.pulses import long_records

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TIME = np.arange(3000) / 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spans(fits):
    return [(fit.start, fit.stop) for fit in fits]


def test_crossing_pulses_are_parted_beside_loud_rumble(rng):
    signal = white(rng, 20_000, False) + np.cumsum(np.cumsum(white(rng, 20_000, False))) / 30
    tracks = {5000: 0.1 + 0.3 * TIME, 5500: 0.4 - 0.25 * TIME}
    for start, cycles in tracks.items():
        signal[start : start + 3000] += 3 * sweep(rng, cycles, False)
    fits = dz.find_chirps(signal, 1000)
    np.testing.assert_allclose(spans(fits), [(5000, 8000), (5500, 8500)], atol=5)
    for fit, cycles in zip(fits, tracks.values(), strict=True):
        assert fit.fits_well and len(fit.signal) == len(fit.envelope) == fit.stop - fit.start
        assert fit.coefficients[1] / (2 * np.pi) == pytest.approx(1000 * cycles[0], abs=1)


def test_each_harmonic_is_a_pulse(rng):
    signal = white(rng, 9000, False)
    for harmonic in range(1, 5):
        cycles = harmonic * (0.05 + 0.03 * TIME**2)
        signal[3000:6000] += 10 / harmonic * np.hanning(3000) * sweep(rng, cycles, False)
    middles = sorted(fit.frequency[4500 - fit.start] for fit in dz.find_chirps(signal, 1))
    np.testing.assert_allclose(middles, 0.0575 * np.arange(1, 5), atol=1e-4)


@pytest.mark.parametrize("name", SHAPES)
def test_a_train_of_calls_gives_one_fit_each(rng, name):
    cycles = SHAPES[name](TIME)
    signal = np.concatenate([np.pad(5 * sweep(rng, cycles, False), 1000) for _ in range(3)])
    fits = dz.find_chirps(signal + pink(rng, len(signal)), 1)
    np.testing.assert_allclose(spans(fits), [(1000, 4000), (6000, 9000), (11_000, 14_000)], atol=40)
    for fit in fits:
        assert fit.frequency[1500] == pytest.approx(cycles[1500], abs=0.003)


def test_lora_symbols_are_parted(rng):
    cycles = ((np.arange(256) + np.c_[[10, 200, 90, 150, 30, 240, 120, 60]]) % 256 / 256 - 0.5).ravel()
    fits = dz.find_chirps(sweep(rng, cycles, True) + 0.2 * white(rng, 2048, True), 1)
    np.testing.assert_allclose(spans(fits), 256 * np.c_[0:8, 1:9], atol=5)


def test_noise_clicks_and_silence_hold_no_pulse(rng):
    clicks = white(rng, 30_000, False)
    clicks[5000:5030] *= 100
    clicks[9000:12_000] *= 5
    clicks[20_000:25_000] = 0
    for signal in (pink(rng, 150_000), white(rng, 50_000, True), clicks, np.ones(999), [np.nan] * 99, [1, 2]):
        assert dz.find_chirps(signal, 1) == []


def test_a_bump_at_zero_or_at_half_the_rate_is_no_pulse(rng):
    signal = white(rng, 20_000, False)
    signal[5000:5040] += 30 * np.hanning(40)
    signal[12_000:12_040] += 30 * np.hanning(40) * (-1) ** np.arange(40)
    assert dz.find_chirps(signal, 1) == []


def test_pulses_at_the_joins_of_blocks_come_once_and_memory_does_not_grow(rng, monkeypatch):
    monkeypatch.setattr(long_records, "BLOCK", 1 << 16)
    signal, starts, peaks = white(rng, 260_000, False).astype(np.float32), range(15_000, 250_000, 16_300), []
    for start in starts:
        signal[start : start + 3000] += sweep(rng, 0.1 + 0.3 * TIME, False)
    for part in (signal[: 1 << 16], signal):
        tracemalloc.start()
        fits = dz.find_chirps(part, 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    np.testing.assert_allclose([fit.start for fit in fits], starts, atol=30)
    assert peaks[1] < 1.6 * peaks[0] and fits[0].signal.dtype == np.float32


def test_the_calls_of_a_real_bat_recording_are_found(shared_data):
    with zipfile.ZipFile(shared_data / "field-recordings.zip") as archive:
        signal, rate = soundfile.read(archive.open("field-recordings/bat.wav"))
        calls = json.loads(archive.read("field-recordings/bat.json"))["annotation"]
    assert np.mean(found_calls(dz.find_chirps(signal, rate), calls, rate)) >= 0.9


@pytest.fixture
def wav_file(rng, tmp_path):
    signal = white(rng, 12_000, False)
    signal[1000:4000] += 3 * sweep(rng, 0.1 + 0.3 * TIME, False)
    signal[7000:10_000] += sweep(rng, 0.2 + 0 * TIME, False)
    soundfile.write(tmp_path / "calls.wav", signal / 20, 10_000)
    return tmp_path / "calls.wav"


def test_the_command_prints_and_writes_the_same_pulses(cli, wav_file, tmp_path):
    rows = json.loads(cli("find-chirps", wav_file, "--json").out)
    measures = [[row[name] for name in ("start_s", "stop_s", "start_hz", "sweep_hz_per_s")] for row in rows]
    np.testing.assert_allclose(
        measures, [[0.1, 0.4, 1000, 10_000], [0.7, 1.0, 2000, 0]], rtol=0.01, atol=1e-3
    )
    assert [row["snr_db"] for row in rows] == pytest.approx([9.5, 0], abs=1)
    assert "sweep (Hz/s)" in cli("find-chirps", wav_file).out
    arguments = "find-chirps", wav_file, "-o", tmp_path / "calls.csv", "--plot", tmp_path / "calls.png"
    assert "Found 2 pulses" in cli(*arguments).out
    written = list(csv.DictReader((tmp_path / "calls.csv").read_text().splitlines()))
    assert written == [{name: str(value) for name, value in row.items()} for row in rows]
    assert (tmp_path / "calls.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in cli(*arguments).err


def test_the_command_counts_gaps_in_its_times_and_never_replaces_the_recording(cli, rng, tmp_path):
    signal, path = white(rng, 9000, False), tmp_path / "log.csv"
    signal[5000:8000] += 3 * sweep(rng, 0.1 + 0.3 * TIME, False)
    time_s = np.arange(9000) / 1000 + 100 * (np.arange(9000) >= 4000)
    np.savetxt(path, np.c_[time_s, signal], "%.4f", ",", header="time,signal", comments="")
    (row,) = json.loads(cli("find-chirps", path, "--json", "--plot", tmp_path / "log.png").out)
    assert row["start_s"] == pytest.approx(105, abs=0.01)
    assert "the recording itself" in cli("find-chirps", path, "-o", path, "--overwrite").err


def test_the_command_takes_silence(cli, tmp_path):
    np.save(tmp_path / "silence.npy", np.zeros(500))
    printed = cli("find-chirps", tmp_path / "silence.npy", "--rate", 10, "--plot", tmp_path / "none.png").out
    assert "Found 0 pulses" in printed
