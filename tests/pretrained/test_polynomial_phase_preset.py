import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets import simulate_polynomial_phase
from denoisezoo.datasets.simulators.polynomial_phase import SNRS_DB, white_noise
from denoisezoo.recipes.protocols import polynomial_phase as scoring
from denoisezoo.scoring import snr_db

PRESET = "semantic_pps"
SNRS = np.array(SNRS_DB)
SIGNALS = simulate_polynomial_phase(120, snr_db=np.resize(SNRS, 120), seed=9001)


def cleaned(rows):
    return dz.denoise(rows.T, PRESET, 128).T


def noise(count, level_db):
    return white_noise(np.random.default_rng(9002), np.full(count, level_db))


def test_the_mean_gain_is_over_11_db_from_minus_6_db_up():
    assert scoring.gains_db(SIGNALS, cleaned(SIGNALS.noisy))[SNRS >= -6].mean() > 11


def test_the_region_has_an_f1_of_98_percent_from_0_db_up_at_any_scale():
    noisy = SIGNALS.noisy.T * 1e-19
    noisy[5, 0] = np.nan
    region = dz.chirp_region(noisy)
    assert region.shape == (128, 120, 128) and np.argwhere(np.isnan(region).any(axis=2)).tolist() == [[5, 0]]
    assert scoring.region_scores(SIGNALS, region.swapaxes(0, 1) >= 0.5)["F1"][SNRS >= 0].min() >= 0.98


def test_a_preset_without_a_region_says_so():
    with pytest.raises(dz.InputError, match="ecg predicts no region"):
        dz.chirp_region(SIGNALS.noisy[0], "ecg")


def test_noise_alone_does_not_come_back_with_a_chirp():
    left = np.mean(np.abs(cleaned(noise(100, 0))) ** 2, axis=1)
    assert left.mean() < 0.01 and left.max() < 0.15


def test_a_long_sweep_through_zero_and_half_the_rate_is_cleaned_all_along():
    time = np.arange(4096)
    clean = np.exp(2j * np.pi * (time - 1000) ** 2 / 8192)
    estimate = cleaned(clean + noise(32, 0).ravel())
    assert snr_db(clean, estimate) > 14
    assert snr_db(clean.reshape(32, -1), estimate.reshape(32, -1), axis=1).min() > 9


@pytest.mark.parametrize("level_db", [20, 40, 80])
def test_a_good_signal_stays_good(level_db):
    clean = SIGNALS.clean[:16]
    assert snr_db(clean, cleaned(clean + noise(16, level_db))) > min(level_db - 1, 50)


@pytest.mark.parametrize("samples", [100, 128])
def test_an_offset_is_kept_and_does_not_pass_for_the_signal(samples):
    clean, offset = SIGNALS.clean[:16, :samples], 127.5 + 127.5j
    assert snr_db(clean, cleaned(clean + noise(16, 0)[:, :samples] + offset) - offset) > 11
