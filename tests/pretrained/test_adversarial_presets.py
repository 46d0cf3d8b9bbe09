import adversarial_study
import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.recipes.protocols.adversarial_tasks import ecg_id_task, euroc_task
from denoisezoo.scoring import snr_db

EUROC_BIAS = np.array([-0.002, 0.023, 0.079])  # rad/s


def turning(rate):
    """10 s of a hand-held motion, in rad/s."""
    return 0.5 * np.sin(np.arange(10 * rate)[:, None] / rate * [2.0, 3.1, 4.7] + [0, 1, 2])


@pytest.mark.parametrize(
    ("preset", "task", "least_db"),
    [("adversarial_euroc", euroc_task, 32.08), ("adversarial_ecgid", ecg_id_task, 14.4)],
)
def test_each_preset_reaches_its_figure_and_its_card_says_what_it_is(workspace, preset, task, least_db):
    task = task(workspace)
    figure = np.mean(list(task.snr_db(lambda noisy: dz.denoise(noisy, preset, task.sample_rate)).values()))
    assert figure >= least_db
    assert find_preset(preset).card.scores[preset]["snr_db"] == pytest.approx(figure, abs=0.02)


@pytest.mark.parametrize("rate", [100, 200, 1000])
def test_the_euroc_preset_removes_that_sensors_bias_over_its_range_of_rates(rate):
    clean = turning(rate)
    noisy = clean + EUROC_BIAS + np.random.default_rng(0).normal(0, 0.003, clean.shape)
    assert snr_db(clean, dz.denoise(noisy, "adversarial_euroc", rate)) > snr_db(clean, noisy) + 15


def test_the_euroc_preset_states_its_terms():
    assert "non-commercial" in find_preset("adversarial_euroc").card.licence.lower()


def test_the_ecg_preset_ignores_unit_and_offset_and_invents_no_beats(noisy_ecg):
    millivolts = dz.denoise(noisy_ecg, "adversarial_ecgid", 250)
    counts = dz.denoise(noisy_ecg * 1000 + 32768, "adversarial_ecgid", 250)
    assert snr_db(millivolts, counts / 1000) > 50
    assert np.abs(dz.denoise(np.full(2000, 3.0), "adversarial_ecgid", 250)).max() < 1e-4


def test_fine_tuning_is_adversarial_and_learns_another_sensors_bias():
    clean = turning(200)
    noisy = clean - EUROC_BIAS + np.random.default_rng(0).normal(0, 0.01, clean.shape)
    model = dz.load("adversarial_euroc")
    discriminator = model.discriminator.get_weights()[0]
    before = snr_db(clean, np.asarray(model(noisy[None]))[0])
    history = model.fit(
        dz.datasets.pairs(noisy, clean, "adversarial_euroc", 200, window=256), epochs=3, verbose=0
    )
    assert snr_db(clean, np.asarray(model(noisy[None]))[0]) > before + 3
    assert np.isfinite(history.history["discriminator_loss"]).all()
    assert not np.array_equal(model.discriminator.get_weights()[0], discriminator)


def test_a_table_run_is_trained_once_and_its_weights_come_back(workspace):
    fold = "V2_02_medium"
    result = adversarial_study.measure(workspace, "autoencoder", fold, steps=40)
    model, _ = adversarial_study.trained(workspace, "autoencoder", fold, 0, 40)
    ((noisy, clean),) = euroc_task(workspace, [fold]).test[fold]
    assert keras.ops.convert_to_numpy(model.optimizer.iterations) == 40
    gain = adversarial_study.NETWORKS["autoencoder"].gain(fold)
    estimate = np.asarray(model(gain * noisy[None]))[0] / gain
    assert result["snr_db"] == pytest.approx(snr_db(clean, estimate), abs=0.01)
    assert result["snr_db"] > 10
