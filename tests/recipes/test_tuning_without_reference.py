"""`finetune` on noisy recordings alone: what counts as interference, and what the model then does."""

import numpy as np
import pytest
from fine_tuning import RATE, interference

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.simulators.ecg import RHYTHMS
from denoisezoo.recipes.tuning.interference import find_interference
from denoisezoo.scoring import snr_db


def ecg(seconds, seed, rhythm="sinus", heart_rate_bpm=None):
    lead = dz.datasets.simulate_ecg(seconds, RATE, seed, rhythm, heart_rate_bpm).signal
    lead = zero_phase_butterworth(lead, RATE, 0.5)
    return lead / lead.std()


def wave(kind, samples, seed=0):
    return interference(kind, samples, np.random.default_rng(seed))


def found_in(*leads):
    """The findings for a preset that removes nothing."""
    return find_interference([lead[:, None] for lead in leads], RATE, lambda block: block)


@pytest.mark.parametrize(
    ("kind", "size", "rhythm"),
    [
        ("railway hum", 1, "sinus"),
        ("railway hum", 0.3, "atrial_fibrillation"),
        ("stimulator", 1, "sinus"),
        ("tremor", 0.3, "sinus"),
    ],
)
def test_interference_is_found_without_the_heart_and_only_where_it_is(kind, size, rhythm):
    heart = ecg(120, 9002, rhythm, 70)
    added = size * wave(kind, 60 * RATE)
    found = found_in(heart + np.r_[added, 0 * added])
    noise, free = np.concatenate(found.interference)[:, 0], np.concatenate(found.ecgs)[:, 0]
    assert 30 * RATE < len(noise) <= 60 * RATE and noise.std() == pytest.approx(size, rel=0.25)
    longest = max(found.interference, key=len)[:, 0]
    start = np.correlate(added, longest).argmax()
    assert snr_db(added[start : start + len(longest)], longest) > 6
    np.testing.assert_array_equal(free, heart[60 * RATE :])


@pytest.mark.parametrize("rhythm", RHYTHMS)
def test_no_rhythm_passes_for_interference(rhythm):
    # The seeds include a fast rhythm between larger ectopic beats, which looks like a train of pulses,
    # and fibrillation whose beats are regular for a while.
    assert not found_in(*(ecg(20, seed, rhythm) for seed in (*range(700, 710), 739))).interference


@pytest.mark.parametrize("rhythm", ["ventricular_fibrillation", "ventricular_tachycardia", "atrial_flutter"])
def test_an_episode_of_arrhythmia_in_half_of_the_time_is_no_interference(rhythm):
    leads = [np.r_[ecg(30, seed, "sinus", 70), ecg(30, seed, rhythm, 90)] for seed in range(9000, 9004)]
    assert not found_in(*leads).interference


def test_flat_short_and_beatless_stretches_give_no_interference():
    noise = np.random.default_rng(0).normal(size=20 * RATE)
    assert not found_in(0 * noise, noise[:100], noise, np.arange(5000.0), 1.0 * (noise > 3.5)).interference


@pytest.mark.parametrize("preset", ["ecg_live", "gyro", "chirp"])
def test_presets_without_error_bars_refuse_noisy_recordings_alone(preset, tmp_path):
    with pytest.raises(dz.InputError, match=r"noisy recordings alone.*error bars, such as ecg.*clean="):
        dz.finetune(preset, tmp_path / "mine", noisy=ecg(40, 9000), sample_rate=RATE)
    assert not list(tmp_path.iterdir())


def test_ecg_learns_railway_hum_from_noisy_files_and_forgets_nothing(cli, tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(6)]
    for number, file in enumerate(files):
        lead = ecg(30, 9010 + number, "sinus", 75)
        dz.write(
            file, lead + number % 2 * wave("railway hum", len(lead), number), sample_rate=RATE, unit="mV"
        )
    mine = tmp_path / "mine"
    run = cli("finetune", "ecg", "--noisy", *files, "--steps", 100, "-o", mine)
    assert run.code == 0 and "no better" not in run.out, run.out + run.err
    card = dz.Card.read(mine / "card.json")
    assert all(
        "not how close the result is to the true ECG" in text for text in (run.out, card.training_data)
    )

    others = np.stack([ecg(20, 9100 + n, rhythm) for n, rhythm in enumerate(RHYTHMS)], axis=1)
    hum, white = (
        wave("railway hum", len(others), 9)[:, None],
        np.random.default_rng(0).normal(size=others.shape),
    )

    def gain_db(noisy):
        before, after = (snr_db(others, dz.denoise(noisy, p, RATE), axis=0).mean() for p in ("ecg", mine))
        return after - before

    assert gain_db(others + hum) > 3 and gain_db(others + 0.5 * white) > -0.5
    noisy = others + 0.2 * white + hum * (np.arange(len(others)) < len(others) / 2)[:, None]
    clean, std = dz.denoise(noisy, mine, RATE, return_std=True)
    assert 0.85 < np.mean(np.abs(clean - others) <= 1.645 * std) < 0.95
