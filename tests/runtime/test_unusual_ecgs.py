"""Pacing spikes, glitches and small animals' hearts, all of which are dealt with outside the model."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.runtime.fast_hearts import fast_leads
from denoisezoo.runtime.glitches import MovingOffset
from denoisezoo.runtime.pacing import PacingSpikes
from denoisezoo.scoring import snr_db

RAIL = 8388607
both_presets = pytest.mark.parametrize("preset", ["ecg", "ecg_live"], indirect=True)


@pytest.fixture(scope="module")
def preset(request, tmp_path_factory):
    found = find_preset(request.param)
    folder = shutil.copytree(found.folder, tmp_path_factory.mktemp("preset") / request.param)
    replace(found.card, keeps_pacing_spikes=True).write(folder / "card.json")
    return folder


def paced(rate, shape, seconds=12):
    """A lead with faint noise, and the spikes to add to it, 60 ms before each QRS."""
    lead = dz.datasets.simulate_ecg(seconds, rate, 3, "sinus", 70)
    spikes = np.zeros(len(lead.signal))
    for at in lead.beats[1:-1] - round(0.06 * rate):
        spikes[at : at + len(shape)] = shape
    return lead.signal + np.random.default_rng(0).normal(0, 0.01, len(spikes)), spikes


@both_presets
@pytest.mark.parametrize(
    ("rate", "shape"),
    [(360, [1]), (500, [-0.6, -0.6]), (1000, [2, -2]), (2000, [20, 20, -2, -1, -0.5]), (8000, [0.5] * 16)],
)
def test_pacing_spikes_come_back_whole_and_do_not_ring(preset, rate, shape):
    lead, spikes = paced(rate, shape)
    difference = dz.denoise(lead + spikes, preset, rate) - dz.denoise(lead, preset, rate)
    assert np.abs(difference - spikes).max() < 0.05


@given(st.lists(st.integers(0, 3) | st.integers(0, 900), max_size=12), st.sampled_from([300, 500, 2000]))
def test_spikes_are_bridged_in_all_leads_alike_whatever_the_chunking(chunks, rate):
    lead, spikes = paced(rate, [1], 4)
    leads = np.c_[lead + spikes, lead + 0.01 * spikes, 0.99 * spikes].astype(np.float32)
    finder = PacingSpikes(rate)
    bridged = np.concatenate(list(finder.bridged(np.split(leads, np.cumsum(chunks, dtype=int)))))
    np.testing.assert_array_equal(bridged, np.concatenate(list(PacingSpikes(rate).bridged([leads]))))
    np.testing.assert_allclose(bridged @ [1, -1, -1], 0, atol=1e-5)
    assert not bridged[:, 2].any()
    restored = [finder.restore(part) for part in np.split(bridged, np.cumsum(chunks, dtype=int))]
    np.testing.assert_allclose(np.concatenate(restored), leads, atol=1e-6)


@pytest.mark.parametrize("rate", [360, 2000])
def test_beats_muscle_bursts_and_electrode_pops_are_no_spikes(rate):
    lead, rng = paced(rate, [], 30)[0], np.random.default_rng(1)
    time_s = np.arange(len(lead)) / rate
    noisy = lead + rng.normal(0, 0.5, len(lead)) * np.sin(time_s) ** 20 + np.floor(time_s / 2.1) % 2
    noisy = noisy.astype(np.float32)[:, None]
    assert np.mean(np.concatenate(list(PacingSpikes(rate).bridged([noisy]))) != noisy) < 0.003


@pytest.mark.parametrize(("count", "noise"), [(12, 0.01), (3, 1)])
def test_a_flicker_in_one_lead_does_not_let_the_others_noise_through(count, noise):
    lead, flickers = paced(500, [0.2])
    others = lead[:, None] + np.random.default_rng(1).normal(0, noise, (len(lead), count - 1))
    leads = np.c_[lead + flickers, others].astype(np.float32)
    np.testing.assert_array_equal(np.concatenate(list(PacingSpikes(500).bridged([leads]))), leads)


@pytest.mark.parametrize("preset", ["ecg_live"], indirect=True)
@pytest.mark.parametrize("rate", [360, 500, 8000])
def test_keeping_spikes_leaves_a_stream_as_late_as_stated(preset, rate):
    (lead, spikes), live = paced(rate, [1], 3), dz.stream(preset, rate)
    parts = [live.push(chunk) for chunk in np.array_split(lead + spikes, 300)]
    assert sum(map(len, parts)) == len(lead) - live.delay and live.delay / rate < 0.56
    whole = dz.denoise(lead + spikes, preset, rate)
    np.testing.assert_allclose(np.concatenate([*parts, live.flush()]), whole, atol=1e-4)


@both_presets
@pytest.mark.parametrize("rate", [250, 500])
@pytest.mark.parametrize("places", [[0], [1], [0, 1, 2], [2000], [900, 2000, 2001, 4000], [-1]])
def test_an_absurd_sample_is_bridged_wherever_it_falls(preset, rate, places):
    lead = paced(rate, [], 20)[0]
    glitched = lead.copy()
    glitched[places] = RAIL
    result, others = dz.denoise(glitched, preset, rate), glitched != RAIL
    assert np.abs(result).max() < 2 * np.abs(lead).max()
    as_gaps = dz.denoise(np.where(others, lead, np.nan), preset, rate)
    assert snr_db(as_gaps[others], result[others]) > 40


@both_presets
@pytest.mark.parametrize(("start_s", "stop_s"), [(0, 3), (0, 40), (10, 22)])
def test_seconds_on_the_rail_spoil_only_their_neighbourhood(preset, start_s, stop_s):
    lead = paced(250, [], 60)[0]
    railed, after = lead.copy(), slice(250 * (stop_s + 5), None)
    railed[250 * start_s : 250 * stop_s] = RAIL
    result = dz.denoise(railed, preset, 250)
    assert np.abs(result).max() < 2 * np.abs(lead).max()
    assert snr_db(dz.denoise(lead, preset, 250)[after], result[after]) > 30


@both_presets
def test_a_signal_that_moves_to_a_far_level_is_not_taken_for_a_glitch(preset):
    lead = paced(250, [], 90)[0]
    moved, late = lead + 5000 * (np.arange(len(lead)) > 15_000), slice(-2500, None)
    assert snr_db(dz.denoise(lead, preset, 250)[late], dz.denoise(moved, preset, 250)[late]) > 30


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1, RAIL]), st.sampled_from([0, RAIL, np.nan]), st.integers(1, 30))
    ),
    st.integers(1, 20),
)
def test_a_streams_offset_recovers_from_anything_whatever_the_chunking(runs, chunk):
    rng = np.random.default_rng(0)
    signal = np.concatenate([rng.normal(level, size, n) for size, level, n in [*runs, (1, 7, 200)]])
    whole, parted = (MovingOffset(signal[:5], rate=10) for _ in range(2))
    result = whole.push(signal)
    parts = [parted.push(signal[at : at + chunk]) for at in range(0, len(signal), chunk)]
    np.testing.assert_array_equal(np.concatenate(parts), result)
    assert np.abs(result[-40:]).max() < 1e5
    np.testing.assert_allclose(np.diff(result[-40:]), np.diff(signal[-40:]), atol=1e-6)


@both_presets
@pytest.mark.parametrize(("rate", "speed"), [(1000, 5), (2000, 8), (4000, 10)])
def test_a_mouse_keeps_its_qrs_or_is_refused_with_a_way_out(preset, rate, speed):
    lead = dz.datasets.simulate_ecg(60, rate / speed, speed, "sinus", 65)
    try:
        clean = dz.denoise(lead.signal, preset, rate)
    except dz.InputError as error:
        stated, advised = re.search(r"beats (\d+) times a minute.*sample_rate=(\d+)", str(error)).groups()
        assert int(stated) == pytest.approx(65 * speed, rel=0.1)
        clean = dz.denoise(lead.signal, preset, int(advised))
    around = lead.beats[2:-2, None] + np.arange(-round(0.06 * rate / speed), round(0.06 * rate / speed))
    assert np.mean(np.ptp(clean[around], axis=1) / np.ptp(lead.signal[around], axis=1)) > 0.9


@pytest.mark.parametrize("rhythm", ["ventricular_fibrillation", "atrial_flutter", "paced"])
@pytest.mark.parametrize("rate", [360, 2000])
def test_no_human_rhythm_or_noise_is_taken_for_a_small_animal(rhythm, rate):
    lead, time_s = dz.datasets.simulate_ecg(10, rate, 1, rhythm, 130).signal, np.arange(10 * rate) / rate
    white = np.random.default_rng(0).normal(size=len(lead))
    noises = [
        0 * white,
        white,
        white * np.sin(5 * np.pi * time_s) ** 20,  # a tremor
        np.sin(100 * np.pi * time_s) + np.sin(120 * np.pi * time_s),
        np.sin(50 * np.pi * time_s) ** 40,  # hum in pulses
        3 * (np.arange(len(lead)) % (rate // 8) == 0),  # a stimulator
        np.subtract(*example_signal("ecg", len(lead), rate)),
    ]
    assert not fast_leads(lead[:, None] + np.transpose(noises), rate, dz.presets()["ecg"])
