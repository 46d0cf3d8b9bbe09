"""What the heart did must stay, and the error bars must say when the model is unsure."""

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.pipelines.ecg.electrodes import TWELVE_LEADS
from denoisezoo.scoring import snr_db

RATE = 500
TIME_S = np.arange(20 * RATE) / RATE
INNER = slice(2 * RATE, -2 * RATE)
# How the P wave, two parts of the QRS and the T wave reach the twelve leads, in mV.
P, R, S, T = (TWELVE_LEADS @ np.random.default_rng(3).normal(0, 0.6, (9, 4))).T
P = P * 0.15 / abs(P[1])


def waves(every_s, at_s, width_s, heights):
    return np.outer(
        np.exp(-0.5 * (((TIME_S - at_s + every_s / 2) % every_s - every_s / 2) / width_s) ** 2), heights
    )


def beats(every_s=0.9):
    return (
        waves(every_s, 0.4, 0.011, R)
        + waves(every_s, 0.43, 0.012, 0.5 * S)
        + waves(every_s, 0.68, 0.045, 0.3 * T)
    )


HEART = zero_phase_butterworth(beats() + waves(0.9, 0.24, 0.022, P), RATE, low_hz=0.5)


def muscle(rms, count=12):
    noise = zero_phase_butterworth(np.random.default_rng(0).normal(size=(len(TIME_S), count)), RATE, 10, 150)
    return rms * noise / noise.std()


def cleaned(leads, preset, **options):
    """All twelve leads for `ecg_leads`, and the first three for the others, so that lead II is column 1."""
    return dz.denoise(leads if preset == "ecg_leads" else leads[:, :3], preset, RATE, **options)


def fraction_kept(preset, without, wave, lead=1):
    expected = zero_phase_butterworth(wave[:, lead], RATE, low_hz=0.5)[INNER]
    return (
        (cleaned(without + wave, preset) - cleaned(without, preset))[INNER, lead]
        @ expected
        / (expected @ expected)
    )


@pytest.mark.parametrize(("preset", "least"), [("ecg", 0.9), ("ecg_leads", 0.9), ("ecg_live", 0.85)])
@pytest.mark.parametrize("noise_mv", [0, 0.02])
def test_the_p_waves_of_complete_heart_block_stay(preset, least, noise_mv):
    kept = fraction_kept(preset, beats(1.5) + muscle(noise_mv), waves(0.7, 0.1, 0.022, P))
    assert kept > least - 5 * noise_mv


@pytest.mark.parametrize("preset", ["ecg", "ecg_leads", "ecg_live"])
@pytest.mark.parametrize("seed", [9000, 9001, 9002])
def test_fibrillation_after_a_normal_rhythm_keeps_its_height(preset, seed):
    axes = [dz.datasets.simulate_ecg(20, RATE, seed + i, "ventricular_fibrillation").signal for i in (0, 10)]
    leads = np.where(TIME_S[:, None] < 8, HEART, np.column_stack(axes) @ np.stack([R, S]))
    late = slice(10 * RATE, 18 * RATE)
    result = cleaned(leads + muscle(0.01), preset)[late, 1]
    assert result @ leads[late, 1] / np.sum(leads[late, 1] ** 2) > 0.85


@pytest.mark.parametrize("noise_mv", [0, 0.05])
@pytest.mark.parametrize(("lead", "at_s", "width_s", "height"), [(7, 0.55, 0.05, 0.2), (2, 0.37, 0.01, -0.2)])
def test_st_elevation_or_a_q_wave_in_one_lead_alone_stays(noise_mv, lead, at_s, width_s, height):
    change = waves(0.9, at_s, width_s, height * np.eye(12)[lead])
    least = 0.75 if noise_mv and lead == 2 else 0.9  # muscle noise shares the band of a Q wave
    assert fraction_kept("ecg_leads", HEART + muscle(noise_mv), change, lead) > least


def test_leads_keep_the_diagnostic_band():
    notches = waves(0.9, 0.4, 0.01, 0.1 * R) * np.sin(2 * np.pi * 145 * TIME_S)[:, None]
    assert fraction_kept("ecg_leads", HEART, notches) > 0.9


@pytest.mark.parametrize("electrode", [0, 4])
def test_cleaning_a_loose_electrode_breaks_no_relation_between_the_leads(electrode):
    motion = zero_phase_butterworth(np.random.default_rng(1).normal(size=len(TIME_S)), RATE, 0.3, 5)
    noisy = HEART + np.outer(0.4 * motion / motion.std() + muscle(0.3, 1)[:, 0], TWELVE_LEADS[:, electrode])
    together = dz.denoise(noisy, "ecg_leads", RATE)
    assert snr_db(HEART[INNER], together[INNER]) > snr_db(HEART[INNER], noisy[INNER]) + 3
    assert np.abs(together[:, 1] - together[:, 0] - together[:, 2]).max() < 0.01
    assert np.abs(together[:, 3:6].sum(axis=1)).max() < 0.01


def test_the_order_of_the_leads_does_not_matter():
    noisy, order = HEART + muscle(0.1), np.random.default_rng(0).permutation(12)
    assert snr_db(cleaned(noisy, "ecg_leads")[:, order], cleaned(noisy[:, order], "ecg_leads")) > 60


@pytest.mark.parametrize("value", [0, 5, np.nan])
@pytest.mark.parametrize("span", [slice(None), slice(6 * RATE, 14 * RATE)])
def test_a_dead_lead_harms_no_other_and_is_not_made_up(value, span):
    noisy = HEART + muscle(0.1)
    broken = noisy.copy()
    broken[span, 8] = value
    result, others = cleaned(broken, "ecg_leads"), np.arange(12) != 8
    without = snr_db(HEART[INNER, others], cleaned(noisy[:, others], "ecg_leads")[INNER])
    assert snr_db(HEART[INNER, others], result[INNER, others]) > without - 0.5
    dead = result[8 * RATE : 12 * RATE, 8]
    assert np.isnan(dead).all() if np.isnan(value) else np.ptp(dead) < 0.1 * np.ptp(HEART[:, 8])


@pytest.mark.parametrize("preset", ["ecg", "ecg_leads"])
def test_the_error_bars_cover_the_error_and_widen_where_the_noise_is(preset):
    burst = (TIME_S > 8) & (TIME_S < 12)
    clean, std = cleaned(HEART + muscle(0.03) * np.where(burst, 10, 1)[:, None], preset, return_std=True)
    assert 0.8 < np.mean((np.abs(clean - HEART[:, : clean.shape[1]]) <= 1.645 * std)[INNER]) < 0.995
    assert np.median(std[burst]) > 2 * np.median(std[~burst])


@pytest.mark.parametrize("preset", ["ecg", "ecg_leads"])
@pytest.mark.parametrize("kind", ["noise", "tone", "square wave"])
def test_the_error_bars_are_wide_on_what_is_no_ecg(preset, kind):
    phases = 2 * np.pi * TIME_S[:, None] + np.arange(12)
    signal = {"noise": muscle(1), "tone": np.sin(13 * phases), "square wave": np.sign(np.sin(phases))}[kind]
    on_heart = np.median(cleaned(HEART + muscle(0.01), preset, return_std=True)[1]) / HEART.std()
    assert np.median(cleaned(signal, preset, return_std=True)[1]) / signal.std() > max(0.15, 5 * on_heart)
