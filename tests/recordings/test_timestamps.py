"""The rate and the gaps, from timestamps as devices really write them."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from denoisezoo.recordings.sampling import PART, timing_of

rates, seeds = st.floats(50, 2000), st.integers(0, 1000)
many = settings(max_examples=150)


def even(rate, seconds=30):
    return np.arange(int(rate * seconds)) / rate


@many
@given(rates, st.sampled_from([1e-6, 1e-3, 1e-2, 1 / 64, 0.1, 1]), st.floats(0, 1))
def test_rounded_stamps_give_the_true_rate_and_no_gaps(rate, tick, start):
    timing = timing_of(np.floor((even(rate) + start) / tick) * tick)
    assert timing.rate == pytest.approx(rate, rel=1e-3)
    assert not timing.gaps and not timing.rate_change and timing.lost <= 0.001 * 30 * rate


@many
@given(rates, st.floats(0, 2), seeds)
def test_jitter_does_not_move_the_rate(rate, jitter_in_steps, seed):
    stamps = even(rate)
    timing = timing_of(stamps + np.random.default_rng(seed).normal(0, jitter_in_steps / rate, len(stamps)))
    assert timing.rate == pytest.approx(rate, rel=5e-3)
    assert not timing.gaps and not timing.rate_change


@many
@given(rates, st.integers(2, 73), st.sampled_from([0, 2e-5]), st.floats(0, 0.05), seeds)
def test_packets_stamped_on_arrival_give_the_true_rate(rate, packet, within, delay, seed):
    rows = np.arange(int(60 * rate))
    late = np.random.default_rng(seed).exponential(delay, len(rows))[rows // packet]
    stamps = np.maximum.accumulate((rows // packet + 1) * packet / rate + late + rows % packet * within)
    timing = timing_of(stamps)
    assert timing.rate == pytest.approx(rate, rel=1e-2)
    assert not timing.gaps and not timing.rate_change


@many
@given(st.floats(50, 300), st.floats(0, 0.1), st.sampled_from([1e-6, 1e-3]), seeds)
@example(289.0, 0.0625, 1e-3, 1)
@example(440.0, 0.06, 1e-3, 1)
def test_lost_samples_are_counted_and_do_not_lower_the_rate(rate, share, tick, seed):
    kept = np.flatnonzero(np.random.default_rng(seed).random(int(30 * rate)) >= share)
    timing = timing_of(np.round(kept / rate / tick) * tick)
    assert timing.rate == pytest.approx(rate, rel=5e-3)
    assert timing.lost == pytest.approx(kept[-1] - kept[0] + 1 - len(kept), rel=0.1, abs=1)


@many
@given(
    rates,
    st.dictionaries(st.integers(1, 14), st.floats(0.6, 5000), max_size=6),
    st.sampled_from([1e-6, 1e-3]),
)
def test_long_gaps_are_found_at_their_rows(rate, gaps, tick):
    stamps = even(rate)
    for place, seconds in gaps.items():
        stamps[place * 100 :] += seconds
    timing = timing_of(np.round(stamps / tick) * tick)
    assert timing.rate == pytest.approx(rate, rel=1e-3)
    assert {gap.row / 100: gap.seconds for gap in timing.gaps} == pytest.approx(gaps, abs=3e-3)


def test_a_stall_that_catches_up_is_no_gap():
    stamps = even(250)
    stamps[1000:1750] = stamps[1750] - np.arange(750, 0, -1) * 1e-5
    timing = timing_of(stamps)
    assert (timing.gaps, timing.lost) == ([], 0)
    assert timing.rate == pytest.approx(250, rel=0.02)


@pytest.mark.parametrize("garbled", [0, 1e9, np.nan])
def test_one_garbled_stamp_changes_nothing(garbled):
    stamps = even(250) + 100
    stamps[900] = garbled
    timing = timing_of(stamps)
    assert (timing.rate, timing.gaps, timing.lost) == (250, [], 0)


def test_a_rate_that_changes_is_reported():
    assert "100 Hz in one part and 25" in timing_of(np.r_[even(100), 30 + even(250)]).rate_change


@pytest.mark.parametrize("stamps", [[], [1], [5] * 50, [np.nan] * 5, [1] * 200 + [2] * 50])
def test_too_few_distinct_stamps_give_no_rate(stamps):
    assert timing_of(np.array(stamps, float)).rate is None


@many
@given(st.floats(50, 400), st.sampled_from([1, 4, 10, 73]), st.floats(0.2, 0.7), seeds)
@example(100.0, 1, 0.5, 0)
@example(360.0, 10, 0.5, 0)
def test_exact_stamps_give_the_true_rate_with_most_packets_lost(rate, packet, fraction, seed):
    rows = np.arange(300 * packet + 3000)
    kept = rows[(np.random.default_rng(seed).random(len(rows)) >= fraction)[rows // packet]]
    timing = timing_of(np.round(kept / rate, 6))
    assert timing.rate == pytest.approx(rate, rel=1e-3)
    in_gaps = sum(round(gap.seconds * rate) for gap in timing.gaps)
    assert (timing.lost + in_gaps, timing.rate_change) == (kept[-1] - kept[0] + 1 - len(kept), None)


@pytest.mark.parametrize("rate", [130, 250, 360])
def test_whole_milliseconds_give_the_true_rate_with_half_the_packets_lost(rate):
    rows = np.arange(20_000)
    kept = rows[(np.random.default_rng(0).random(len(rows)) >= 0.5)[rows // 10]]
    assert timing_of(np.round(kept / rate, 3)).rate == pytest.approx(rate, rel=5e-3)


def test_a_long_column_has_each_gap_once_wherever_its_parts_meet():
    stamps, rows = even(250, 4400), [PART - 1, PART, PART + 1, 2 * PART]
    for row in rows:
        stamps[row:] += 2
    stamps[2 * PART + 5 :] += 3 / 250
    timing = timing_of(stamps)
    assert (timing.rate, timing.gaps, timing.lost) == (250, [(row, 2) for row in rows], 3)
