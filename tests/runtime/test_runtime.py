import subprocess
import sys
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.runtime import conversion, windows
from denoisezoo.runtime.checks import checked_signal
from denoisezoo.runtime.levels import Level
from denoisezoo.scoring import snr_db


@given(st.integers(1, 900), st.integers(0, 20), st.integers(1, 16), st.integers(1, 200), st.integers(1, 3))
def test_windows_give_what_the_whole_signal_gives(samples, context, alignment, block, threads):
    signal = np.random.default_rng(samples).normal(size=(samples, 1)).astype(np.float32)

    def model(window):
        smoothed = np.convolve(np.pad(window[:, 0], context), np.ones(2 * context + 1), "valid")
        return (smoothed + np.arange(len(window)) % alignment)[:, None]

    pieces = (signal[at : at + block] for at in range(0, samples, block))
    card = dz.Card("mine", "ecg", 250, alignment=alignment, context=context, contexts_per_window=0.5)
    with mock.patch.object(windows, "SHORTEST_HOP", 7):
        joined = np.concatenate(list(windows.windowed(model, pieces, card, threads)))
    np.testing.assert_allclose(joined, model(signal), atol=1e-4)


@given(st.lists(st.tuples(st.integers(1, 30), st.booleans()), min_size=1, max_size=10), st.integers(1, 20))
def test_gaps_are_bridged_alike_whatever_the_block(runs, block):
    missing = np.repeat([gap for _, gap in runs], [length for length, _ in runs])
    values, index = np.random.default_rng(0).normal(size=len(missing)), np.arange(len(missing))
    with mock.patch.object(conversion, "BLOCK", block):
        result = np.concatenate(list(conversion.bridged(np.where(missing, np.nan, values)[:, None], Level())))
    expected = 0 if missing.all() else np.interp(index, index[~missing], values[~missing])
    np.testing.assert_allclose(result[:, 0], expected, atol=1e-5)


@given(st.floats(100, 2000), st.integers(1, 4000))
def test_a_trip_to_the_models_rate_and_back_keeps_length_timing_and_offset(rate, samples):
    signal = (50 + np.sin(2 * np.pi * 5 * np.arange(samples) / rate)).astype(np.float32)[:, None]
    card = dz.Card("mine", "ecg", 250, (100, 2000))
    there = conversion.model_input(signal, Level(), rate, card)
    assert len(there) == pytest.approx(samples * 250 / rate, abs=1.001)
    back = np.concatenate(list(conversion.from_model([there], signal, Level(), rate, card)))
    assert back.shape == signal.shape
    np.testing.assert_allclose(back, signal, atol=0.1)
    np.testing.assert_allclose(back[300:-300], signal[300:-300], atol=2e-3)


@pytest.mark.parametrize("preset", ["ecg", "ecg_live"])
def test_memory_beyond_input_and_output_does_not_grow_with_length(preset, noisy_ecg):
    extra = []
    for minutes in (30, 120):
        signal = np.tile(noisy_ecg, 2 * minutes)
        tracemalloc.start()
        dz.denoise(signal, preset, 360, threads=1)
        extra.append(tracemalloc.get_traced_memory()[1] - signal.nbytes)
        tracemalloc.stop()
    assert extra[1] < extra[0] + 2e6


def test_denoise_is_silent_and_never_imports_tensorflow():
    code = (
        "import sys, denoisezoo as dz; dz.presets(); dz.denoise([1, 2, 3], 'ecg', sample_rate=360);"
        "dz.stream('ecg_live', 250).push([0.0] * 200); assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_masked_samples_are_missing(noisy_ecg):
    mask = np.arange(len(noisy_ecg)) == 100
    np.testing.assert_array_equal(np.isnan(dz.denoise(np.ma.array(noisy_ecg, mask=mask), "ecg", 250)), mask)


def test_progress_adds_up_to_one(noisy_ecg):
    shares = []
    dz.denoise(np.tile(noisy_ecg[:, None], (30, 2)), "ecg", 360, progress=shares.append)
    assert len(shares) > 2 and sum(shares) == pytest.approx(1)


def test_a_short_signal_in_a_long_flat_one_keeps_its_scale(noisy_ecg):
    padded = np.r_[np.zeros(200_000), noisy_ecg]
    assert snr_db(dz.denoise(padded, "ecg", 250), dz.denoise(padded * 1e-19, "ecg", 250) * 1e19) > 55


@pytest.mark.parametrize(
    ("signal", "rate", "message"),
    [
        (np.ones(100), None, "sample rate is missing"),
        (np.ones(100), "250", "positive number"),
        (np.ones(100), np.nan, "positive number"),
        (np.ones(100), 40, "50 to 8000 Hz"),
        (np.ones(100), 44_100, "50 to 8000 Hz"),
        ([], 250, "empty"),
        (np.ones((100, 0)), 250, "empty"),
        (["1.0", "2.0"], 250, "text"),
        ("recording.csv", 250, "text"),
        (None, 250, "object"),
        ([[1, 2], [3]], 250, "differ in length"),
        (np.ones((2, 5000)), 250, "time must be axis 0"),
        (np.ones((1, 500, 1)), 250, r"\(samples, channels\)"),
        (np.ones(100, complex), 250, "real samples"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(signal, rate, message):
    with pytest.raises(dz.InputError, match=message):
        dz.denoise(signal, "ecg", sample_rate=rate)


@pytest.mark.parametrize(("beats", "samples", "noise"), [(1000, 187, 0), (1000, 187, 0.1), (600, 512, 0.05)])
def test_a_table_with_one_beat_in_each_row_is_refused(beats, samples, noise, tmp_path):
    rate = samples / 1.5
    lead = dz.datasets.simulate_ecg(beats, rate, 1, "sinus", 75)
    table = lead.signal[lead.beats[:beats, None] + np.arange(samples)]
    table += np.random.default_rng(0).normal(0, noise, table.shape)
    with pytest.raises(dz.InputError, match="one beat or segment in each row"):
        dz.denoise(table, "ecg", rate)
    np.save(tmp_path / "beats.npy", table)
    with pytest.raises(dz.InputError, match="one beat or segment in each row"):
        dz.read(tmp_path / "beats.npy", "ecg", sample_rate=rate).denoise("ecg")


@pytest.mark.parametrize("noise", [0, 1])
def test_many_leads_side_by_side_are_taken(noisy_ecg, noise):
    table = noisy_ecg[:2000, None] * np.linspace(-1, 1, 200)
    table += np.random.default_rng(0).normal(0, noise, table.shape) * np.linspace(0, 1, 200)
    assert checked_signal(table, dz.presets()["ecg"]) is table
