import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.export.lite_graph import LiteGraph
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


def test_the_euroc_presets_keras_file_carries_its_card():
    model = keras.saving.load_model(find_preset("adversarial_euroc").folder / "model.keras")
    assert model.card.name == "adversarial_euroc"


def test_int8_is_as_exact_at_a_signals_ends_as_in_its_middle(tmp_path):
    # This network's hidden layers have their peaks beside the zeros that pad a signal.
    report = dz.export.tflite("adversarial_euroc", tmp_path / "gyro.tflite", "int8")
    noisy = (turning(200) + EUROC_BIAS).astype("float32").reshape(20, 100, 3)
    exact = LiteGraph(find_preset("adversarial_euroc").read("model.tflite"))
    rounded = LiteGraph(report.path.read_bytes())
    error = rounded.run({"noisy": noisy})["clean"] - exact.run({"noisy": noisy})["clean"]
    assert np.mean(error[:, [0, 1, -2, -1]] ** 2) < 4 * np.mean(error[:, 40:60] ** 2)
    assert report.agreement_db > 25
