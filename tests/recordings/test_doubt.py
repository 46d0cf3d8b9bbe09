import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.recordings.doubt import DoubtMeter
from denoisezoo.recordings.source import Gap

WAVE = np.sqrt(2) * np.sin(2 * np.pi * np.arange(6000) / 20)  # a minute at 100 Hz, of size 1


def spans(doubt):
    return [(round(s.start_s, 6), round(s.stop_s, 6), *s.columns) for s in doubt.stretches()]


@pytest.mark.parametrize("unit", [1e-19, 1, 1e6])
def test_large_errors_and_flat_or_missing_seconds_are_doubtful(unit):
    noisy, std = WAVE.copy(), np.full(6000, 0.2)
    std[1000:1300], noisy[2000:2200], noisy[3000:3020], noisy[4000:4005] = 0.3, 7, np.nan, np.nan
    clean, std = (np.where(np.isnan(noisy), np.nan, x) for x in (WAVE, std))
    doubt = dz.find_doubt(*((x * unit).astype(np.float32) for x in (noisy, clean, std)), 100)
    assert spans(doubt) == [(10, 13, "1"), (20, 22, "1"), (30, 31, "1")]
    assert str(doubt) == "Doubtful: 10.0% of it, in 0:10-0:13, 0:20-0:22, 0:30-0:31."
    assert doubt.typical_error == pytest.approx(0.2, rel=0.01)


def test_a_huge_artefact_hides_no_other_and_a_sure_pause_is_not_doubtful():
    clean, std = WAVE.copy(), np.full(6000, 0.05)
    clean[:500] *= 1000
    clean[3000:3600] *= 0.001
    std[:500], std[5000:5100] = 300, 0.5
    assert spans(dz.find_doubt(clean, clean, std, 100)) == [(0, 5, "1"), (50, 51, "1")]


@pytest.mark.parametrize(("noisy", "clean"), [(WAVE, 0 * WAVE), (0 * WAVE,) * 2, (np.nan * WAVE,) * 2])
def test_a_recording_with_no_signal_is_all_doubtful(noisy, clean):
    assert dz.find_doubt(noisy, clean, np.full(6000, 0.01), 100).fraction == 1


def test_times_count_gaps_and_lost_samples_and_name_the_lead():
    slots = np.flatnonzero((np.arange(6000) < 1000) | (np.arange(6000) >= 1040))
    leads, std = np.c_[WAVE, WAVE][slots], np.zeros((5960, 2))
    std[-100:, 1] = 1
    recording = dz.Recording(leads, 100, ["I", "V2"], ["mV"] * 2, [Gap(2960, 3600)], slots=slots)
    doubt = dz.find_doubt(recording, leads, std)
    assert str(doubt) == "Doubtful: 2.5% over the 2 leads, in 0:10-0:11 (all), 1:00:59-1:01:00 (V2)."


@given(st.integers(1, 3000), st.floats(20, 400), st.lists(st.floats(0, 1), max_size=4))
def test_error_bars_add_up_however_they_are_cut(samples, rate, cuts):
    noisy, std = np.random.default_rng(0).random((2, samples, 2))
    recording = dz.Recording(noisy, rate, ["a", "b"], [None] * 2)
    meter, edges = DoubtMeter(recording), sorted({0, samples, *(int(cut * samples) for cut in cuts)})
    for rows in map(slice, edges, edges[1:]):
        meter.add_std(rows, std[rows])
    whole = dz.find_doubt(noisy, noisy, std, rate)
    np.testing.assert_allclose(meter.doubt(recording).relative_error, whole.relative_error)
    assert whole.time_s[-1, 1] == pytest.approx(samples / rate)


@pytest.mark.parametrize(
    ("std", "rate", "message"), [(WAVE, None, "sample_rate"), (WAVE[1:], 100, "one shape")]
)
def test_unmatched_input_is_refused(std, rate, message):
    with pytest.raises(dz.InputError, match=message):
        dz.find_doubt(WAVE, WAVE, std, rate)


def test_a_lead_that_is_off_does_not_hide_where_the_others_are_doubtful():
    leads, std = np.c_[WAVE, 0 * WAVE, WAVE], np.zeros((6000, 3))
    std[1000:1200, 0] = 1
    assert str(dz.find_doubt(leads, leads, std, 100)).endswith(
        "in 0:10-0:12 (1), and in all or nearly all of 2."
    )
