"""Fine-tuning presets that have error bars or take leads together, on models of one short filter."""

import keras
import numpy as np
import pytest
from keras import ops

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_leads
from denoisezoo.models.error_bars import DenoiserWithStd, std_from, std_head
from denoisezoo.scoring import snr_db

RATE, TAPS = 250, 15


@keras.saving.register_keras_serializable("tests")
class LeadsAsWindows(keras.layers.Layer):
    def call(self, leads):
        return ops.reshape(ops.transpose(leads, (0, 2, 1)), (-1, ops.shape(leads)[1], 1))

    def compute_output_shape(self, shape):
        return None, None, 1


@keras.saving.register_keras_serializable("tests")
class WindowsAsLeads(keras.layers.Layer):
    def call(self, leads, clean, log_std):
        batch, samples, count = ops.shape(leads)
        both = clean, std_from(log_std, 4.0)
        return tuple(ops.transpose(ops.reshape(x, (batch, count, samples)), (0, 2, 1)) for x in both)

    def compute_output_shape(self, leads_shape):
        return leads_shape, leads_shape


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Takes any number of leads, starts as the identity, and has error bars."""
    keras.utils.set_random_seed(0)
    leads, filtering = keras.Input((None, None)), keras.layers.Conv1D(1, TAPS, padding="same", use_bias=False)
    clean = filtering(10 * LeadsAsWindows()(leads))  # so that it learns in few steps
    filtering.set_weights([np.eye(TAPS)[TAPS // 2, :, None, None] / 10])
    model = DenoiserWithStd(keras.Model(leads, WindowsAsLeads()(leads, clean, std_head(clean, 1))))
    return dz.export.preset(model, tmp_path_factory.mktemp("own") / "toy", kind="ecg", sample_rate=RATE)


def hearts(*counts, seconds=30, rate=RATE, seed=0):
    leads = [example_leads(n, seconds * rate, rate, seed=9000 + seed + i)[1] for i, n in enumerate(counts)]
    return [(one - one.mean(axis=0)) / one.std(axis=0) for one in leads]


def buzz(shape, rate=RATE):
    return np.sin(2 * np.pi * 83.3 * np.arange(shape[0])[:, None] / rate + np.arange(shape[1]))


def with_noise(leads):
    return leads + buzz(leads.shape) + np.random.default_rng(leads.shape).normal(0, 0.1, leads.shape)


@pytest.mark.parametrize("mode", ["pairs", "noise"])
def test_files_with_any_numbers_of_leads_train_and_the_error_bars_stay_calibrated(toy, mode, tmp_path):
    clean = hearts(2, 3, 2, 3)
    noisy = [*map(with_noise, clean)]
    noisy[1][:, 2] = np.nan
    noise = with_noise(np.zeros((5000, 1)))
    data = {"noisy": noisy} if mode == "pairs" else {"noise": noise, "snr_db": (3, 3)}
    outcome = dz.finetune(toy, tmp_path / "mine", clean=clean, **data, sample_rate=RATE, steps=100)
    [other] = hearts(5, seed=10)
    cleaned, std = dz.denoise(with_noise(other), outcome.folder, RATE, return_std=True)
    assert snr_db(other, cleaned) > snr_db(other, with_noise(other)) + 3
    assert 0.85 < np.mean(np.abs(cleaned - other) <= 1.645 * std) < 0.95


def test_noisy_files_with_any_numbers_of_leads_train_alone(toy, tmp_path):
    recordings = [leads + number % 2 * buzz(leads.shape) for number, leads in enumerate(hearts(2, 2, 3, 3))]
    outcome = dz.finetune(toy, tmp_path / "mine", noisy=recordings, sample_rate=RATE, steps=60)
    assert outcome.is_better and "no reference" in str(outcome)
    [other] = hearts(5, seed=10)
    noisy = other + buzz(other.shape)
    assert snr_db(other, dz.denoise(noisy, outcome.folder, RATE)) > snr_db(other, noisy) + 1


def test_recordings_with_nothing_to_learn_leave_the_weights_alone(toy, tmp_path):
    outcome = dz.finetune(toy, tmp_path / "mine", noisy=hearts(2, 3), sample_rate=RATE)
    assert not outcome.is_better and "nothing to learn" in str(outcome)
    cards = [dz.Card.read(folder / "card.json") for folder in (toy, outcome.folder)]
    assert cards[0].weights_sha256 == cards[1].weights_sha256


def test_evaluate_scores_each_of_the_simultaneous_leads(toy):
    clean = hearts(2, 3, seconds=10)
    noisy = [leads + buzz(leads.shape) * 0.1 * 3.0 ** np.arange(leads.shape[1]) for leads in clean]
    each = np.concatenate([snr_db(*pair, axis=0) for pair in zip(clean, noisy, strict=True)])
    noisy[1][:, 0] = np.nan
    scores = dz.evaluate(toy, noisy, clean, RATE)
    assert scores["toy"]["mean_snr_db"] == pytest.approx(np.delete(each, 2).mean(), abs=0.05)
    assert scores["best linear filter"]["mean_snr_db"] > scores["input"]["mean_snr_db"] + 3


def test_noise_reaches_every_lead_at_the_asked_level_and_no_lead_that_is_not_there(toy):
    batches = dz.datasets.mixtures(hearts(2, 5), buzz((5000, 3)), toy, RATE, snr_db=(0, 0))
    noisy, clean = (np.concatenate(part) for part in zip(*batches.as_numpy_iterator(), strict=True))
    added, is_there = (noisy - clean).std(axis=1), clean.any(axis=1)
    assert not is_there.all() and not added[~is_there].any()
    np.testing.assert_allclose(added[is_there], 1, atol=0.05)


@pytest.mark.skipif("ecg_leads" not in dz.presets(), reason="ecg_leads is not installed")
def test_ecg_leads_fits_and_evaluates_on_files_with_different_numbers_of_leads():
    clean = hearts(2, 3, seconds=10, rate=500)
    noisy = [leads + buzz(leads.shape, 2500) for leads in clean]  # at 16.7 Hz
    batches = dz.datasets.pairs(noisy, clean, "ecg_leads", 500)
    losses = dz.load("ecg_leads").fit(batches, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert np.isfinite([*dz.evaluate("ecg_leads", noisy, clean, 500)["ecg_leads"].values()]).all()
