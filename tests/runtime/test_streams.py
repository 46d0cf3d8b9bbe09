import pickle
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_leads

LIVE = ["denoise", "-", "--preset", "ecg_live", "--rate", "250"]


@pytest.mark.parametrize(("preset", "slower"), [("ecg_live", 1), ("gyro_live", 2)])
@given(
    rate=st.sampled_from([100, 128, 250, 360, 400, 2000]) | st.floats(100, 2000),
    chunks=st.lists(st.integers(0, 3) | st.integers(0, 900), min_size=1, max_size=12).filter(sum),
    gaps=st.lists(st.tuples(st.integers(0, 2000), st.integers(1, 300)), max_size=3),
)
def test_any_chunking_gives_what_denoise_gives_after_a_fixed_delay(
    preset, slower, noisy_ecg, rate, chunks, gaps
):
    rate /= slower
    signal = np.interp(np.arange(sum(chunks)) * 250 / rate, range(7500), noisy_ecg, period=7500) + 100
    for start, length in gaps:
        signal[start : start + length] = np.nan
    live, parts = dz.stream(preset, sample_rate=rate, channels=1), []
    for chunk, pushed in zip(np.split(signal, np.cumsum(chunks)[:-1]), np.cumsum(chunks), strict=True):
        parts.append(live.push(chunk))
        assert sum(map(len, parts)) == max(pushed - live.delay, 0)
    result = np.concatenate([*parts, live.flush()])
    np.testing.assert_array_equal(np.isnan(result), np.isnan(signal))
    np.testing.assert_allclose(result, dz.denoise(signal, preset, rate), rtol=3e-6, atol=1e-4)


@pytest.mark.parametrize("rate", [50, 128, 200, 500, 2000])
@pytest.mark.parametrize("preset", ["ecg_live", "gyro_live"])
def test_a_gap_spike_or_offset_in_one_channel_does_not_reach_the_others(preset, rate):
    signal = example_leads(4, 4 * rate, rate, seed=0)[0].astype(float)
    signal[rate : rate + 20, 0], signal[rate // 2 :: rate, 1], signal[:, 2] = np.nan, 30, signal[:, 2] + 9
    given, live = signal.copy(), dz.stream(preset, rate)
    together = np.concatenate([*map(live.push, np.array_split(given, 23)), live.flush()])
    alone = np.transpose([dz.denoise(channel, preset, rate) for channel in signal.T])
    np.testing.assert_allclose(together, alone, atol=1e-4)
    np.testing.assert_array_equal(given, signal)


def test_a_long_chunk_of_many_channels_takes_little_memory_beyond_its_result():
    signal, live = np.random.default_rng(0).normal(size=(17_000, 64)), dz.stream("ecg_live", 360)
    tracemalloc.start()
    clean = live.push(signal)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < clean.nbytes + 30e6
    np.testing.assert_allclose(
        clean[:, 9], dz.denoise(signal[:, 9], "ecg_live", 360)[: len(clean)], atol=1e-4
    )


@pytest.mark.parametrize(("preset", "rate"), [("ecg_live", 360), ("gyro_live", 100)])
@pytest.mark.parametrize("cut", [0, 7, 1003])
def test_a_stream_pickled_mid_run_goes_on_identically(preset, rate, cut, noisy_ecg):
    signal = np.c_[noisy_ecg[:2000], noisy_ecg[2000:4000]] + 100
    signal[1000:1010, 0] = np.nan
    live = dz.stream(preset, rate)
    live.push(signal[:cut])
    copy = pickle.loads(pickle.dumps(live))
    expected, found = (np.concatenate([one.push(signal[cut:]), one.flush()]) for one in (live, copy))
    np.testing.assert_array_equal(found, expected)


def test_the_delay_is_under_half_a_second_at_the_models_rate():
    assert dz.stream("ecg_live", 250).delay <= 125


@pytest.mark.parametrize(("rate", "ms"), [(200, 25), (199.4, 25.1), (208, 25), (100, 30), (8000, 40)])
def test_the_gyroscope_stream_is_no_later_than_stated(rate, ms):
    assert 1000 * dz.stream("gyro_live", rate).delay / rate <= ms


def test_a_flushed_stream_starts_afresh(noisy_ecg):
    live, leads = dz.stream("ecg_live", 360), np.stack([noisy_ecg, -noisy_ecg], axis=1)
    assert live.flush().shape == live.push([]).shape == (0,)
    live.push(noisy_ecg * 1000)
    live.flush()
    np.testing.assert_allclose(
        np.r_[live.push(leads), live.flush()], dz.denoise(leads, "ecg_live", 360), atol=1e-4
    )


def test_a_refused_chunk_leaves_the_stream_as_it_was(noisy_ecg):
    live = dz.stream("ecg_live", 250)
    first = live.push(noisy_ecg[:1000])
    with pytest.raises(dz.InputError, match="Keep the columns the same"):
        live.push(np.ones((50, 2)))
    result = np.r_[first, live.push(noisy_ecg[1000:]), live.flush()]
    np.testing.assert_allclose(result, dz.denoise(noisy_ecg, "ecg_live", 250), atol=1e-4)


@pytest.mark.parametrize("first", [[], np.zeros((0, 3)), np.zeros((1, 3))])
def test_one_sample_of_three_axes_a_push_is_cleaned_axis_by_axis(first):
    rates = np.random.default_rng(0).normal([1, -2, 0], 0.1, (50, 3))
    live = dz.stream("gyro_live", 200, channels=None if np.ndim(first) == 2 else 3)
    buffer, parts = np.empty(3), [live.push(first)]
    for buffer[:] in rates:  # a live loop often reuses its buffer
        parts.append(live.push(buffer))
    expected = dz.denoise(np.r_[np.reshape(first, (-1, 3)), rates], "gyro_live", 200)
    np.testing.assert_allclose(np.concatenate([*parts, live.flush()]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("channels", "chunk", "message"),
    [
        (None, [1, 2, 3], r"channels=3\) or channels=1"),
        (None, [1, 2, 3, 4, 5, 6], "channels=6"),
        (3, [1, 2], "has 3 channels"),
        (3, 1.0, "has 3 channels"),
        (1, [[1, 2, 3]], "has 1 channels"),
        (0, [], "whole number"),
    ],
)
def test_a_chunk_that_may_be_read_two_ways_or_does_not_fit_is_refused(channels, chunk, message):
    with pytest.raises(dz.InputError, match=message):
        dz.stream("gyro_live", 200, channels=channels).push(chunk)


@pytest.mark.parametrize("count", [2, 3, 6, 12])
def test_flat_chunks_are_refused_if_they_are_leads_and_taken_if_they_are_samples(count, noisy_ecg):
    live = dz.stream("ecg_live", 500)
    with pytest.raises(dz.InputError, match=f"channels={count}"):
        for sample in example_leads(count, 1100, 500, seed=count)[0]:
            live.push(sample)
    signal, live = noisy_ecg[:2400] + np.sin(0.2 * np.pi * np.arange(2400)), dz.stream("ecg_live", 500)
    assert sum(len(live.push(chunk)) for chunk in signal.reshape(-1, count)) == 2400 - live.delay


def test_a_streams_memory_is_constant(noisy_ecg):
    live, held = dz.stream("ecg_live", 360), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(200):
            live.push(noisy_ecg[:1000])
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < held[0] + 100_000


@pytest.mark.parametrize("preset", ["ecg", "gyro"])
def test_an_offline_preset_names_the_live_one(preset):
    with pytest.raises(dz.InputError, match=f"Use {preset}_live"):
        dz.stream(preset, 250)


def test_standard_input_keeps_its_header_and_marks_lost_samples(cli, noisy_ecg):
    signal, lines = noisy_ecg[:600].copy(), [repr(float(value)) for value in noisy_ecg[:600]]
    signal[300], lines[300] = np.nan, "!"
    header, *samples = cli(*LIVE, stdin="\ufeffECG (mV)\r\n\r\n" + "\r\n".join(lines)).out.splitlines()
    assert header == "ECG (mV)"
    np.testing.assert_allclose(np.array(samples, float), dz.denoise(signal, "ecg_live", 250), atol=1e-4)


@pytest.mark.parametrize(("text", "message"), [("1\n2\n0,25\n", "Sample 3 .* 2 fields"), ("", "no samples")])
def test_standard_input_refuses_what_it_cannot_be_sure_of(cli, text, message):
    result = cli(*LIVE, stdin=text)
    assert result.code == 1 and re.search(message, result.err)
    assert len(result.out.split()) == max(text.count("\n") - 1, 0)


def test_standard_input_is_filtered_before_it_ends():
    command = [sys.executable, "-c", "from denoisezoo.cli.main import main; main()", *LIVE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("512\n" * 200)
        process.stdin.flush()
        assert float(process.stdout.readline()) == pytest.approx(0)
        process.stdin.close()
        assert len(process.stdout.readlines()) == 199


def test_each_lead_of_a_stream_keeps_its_own_pacing_spikes():
    lead = dz.datasets.simulate_ecg(4, 500, seed=1).signal
    leads = np.c_[lead, -lead, lead]
    leads[300::410, 0] += 3
    leads[303::820, 2] += 2
    live = dz.stream("ecg_live", 500)
    together = np.concatenate([*map(live.push, np.split(leads, 50)), live.flush()])
    np.testing.assert_allclose(together, dz.denoise(leads, "ecg_live", 500), atol=1e-4)
    assert together[300, 0] - together[295, 0] > 2.5
