"""The way to a gyroscope model's rate and back, with stand-ins for the model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.runtime.gyro_rates import RoundTrip, at_model_rate, at_own_rate
from denoisezoo.scoring import snr_db

CARD = dz.presets()["gyro_live"]
both = pytest.mark.parametrize("is_live", [False, True])


def cleaned(signal, rate, is_live, model=lambda seen: seen):
    noisy, ratio = signal.astype(np.float32)[:, None], CARD.rate_ratio(rate)
    seen = np.concatenate(list(at_model_rate([noisy], len(noisy), ratio, is_live)))
    return np.concatenate(list(at_own_rate([noisy], [model(seen)], len(noisy), ratio, is_live)))[:, 0]


def sine(rate, hz, seconds=4):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


@both
@pytest.mark.parametrize("rate", [20, 33.3, 104, 170, 230, 416, 8000])
def test_a_spike_and_a_step_that_the_model_keeps_come_back_without_ringing(rate, is_live):
    signal = sine(rate, 0.7)
    signal[round(rate)] += 8
    signal[round(3 * rate) :] -= 5
    assert np.abs(cleaned(signal, rate, is_live) - signal).max() < 0.03


@both
@pytest.mark.parametrize("rate", [50, 104, 230, 416, 8000])
def test_the_models_answer_comes_back_at_the_sensors_own_times(rate, is_live):
    motion = sine(rate, 3)
    halved = cleaned(motion, rate, is_live, lambda seen: seen / 2)
    inner = slice(round(rate / 4), round(-rate / 4))
    assert snr_db(motion[inner] / 2, halved[inner]) > 55


@both
@pytest.mark.parametrize(("rate", "hz"), [(416, 195), (1000, 200.5), (1000, 410), (8000, 1234)])
def test_vibration_above_the_models_band_goes_and_a_knock_there_stays(rate, hz, is_live):
    clean, knock = sine(rate, 1), slice(2 * rate, 2 * rate + 3)
    clean[knock] += [4, -6, 2]
    result = cleaned(clean + 0.2 * sine(rate, hz), rate, is_live)
    assert np.abs(result - clean)[rate // 2 : round(1.9 * rate)].max() < 0.01
    np.testing.assert_allclose(result[knock], clean[knock], atol=0.7)


def test_a_motor_that_starts_and_stops_is_no_impact():
    motor = 0.3 * sine(2000, 390) * np.repeat([0, 1, 1, 0], 2000)
    assert cleaned(motor, 2000, is_live=False).std() < 0.03 * motor.std()


@given(rate=st.floats(20, 8000) | st.floats(20, 300), samples=st.integers(1, 300), is_live=st.booleans())
def test_any_length_comes_back_whole(rate, samples, is_live):
    np.testing.assert_allclose(cleaned(np.full(samples, 3.0), rate, is_live), np.full(samples, 3), atol=1e-5)


@given(rate=st.floats(20, 50) | st.floats(20, 1000), chunk=st.integers(1, 9), is_live=st.booleans())
def test_the_length_of_the_blocks_changes_nothing(rate, chunk, is_live):
    noisy = np.random.default_rng(0).normal(size=(60, 1)).astype(np.float32)

    def halved(blocks):
        trip = RoundTrip(CARD.rate_ratio(rate), 0 if is_live else None)
        return np.concatenate([trip.back(trip.there(block) / 2) for block in blocks])

    np.testing.assert_allclose(halved(np.split(noisy, range(chunk, 60, chunk))), halved([noisy]), atol=1e-4)


@given(rate=st.floats(100, 8000) | st.floats(100, 300))
def test_the_delay_is_at_most_40_ms_from_100_hz_up(rate):
    assert RoundTrip(CARD.rate_ratio(rate), CARD.lookahead + CARD.frame - 1).delay <= 0.04 * rate
