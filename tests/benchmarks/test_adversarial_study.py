from dataclasses import replace

import adversarial_study
import keras
import numpy as np
import pytest
import tensorflow as tf
from adversarial_kernels import fast_kernels
from adversarial_results import Run, record, recorded
from adversarial_study import NETWORKS, PARTS, Network, runs_of, without_middles
from adversarial_training import Progress, Settings, Trainer

from denoisezoo.models.encoder_decoder import encoder_and_decoder, joined
from denoisezoo.models.stacked_lstm import stacked_lstm
from denoisezoo.recipes.protocols.adversarial_tasks import Task
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.scoring import snr_db
from denoisezoo.training.adversarial import AdversarialDenoiser

QUICK = Settings(4, 32, "pooled_db", 1e-2, 0.5, steps_per_check=20, patience=2, most_passes=2)


def followed(curve, settings, passes_per_check):
    progress = Progress(settings, passes_per_check)
    for figure in curve:
        progress.add(figure)
        if progress.stopped_by:
            break
    return progress.stopped_by, len(progress.curve_db)


def noisy_tones(seed, samples=4400):
    clean = np.sin(np.arange(samples)[:, None] / [5.0, 7.0, 9.0] + seed)
    noisy = clean + np.random.default_rng(seed).normal(0, 0.2, clean.shape)
    return noisy.astype("float32"), clean.astype("float32")


def small_filter(channels):
    return keras.Sequential([keras.Input((None, channels)), keras.layers.Conv1D(channels, 5, padding="same")])


@pytest.mark.parametrize(
    ("curve", "least_passes", "expected"),
    [
        ([1, 2, 2.05, 1.5, 9], 0, ("rule", 4)),
        ([1, 1.06, 1.12, 1.18, 1.18], 0, ("rule", 5)),  # small gains add up
        ([1] * 9, 1.5, ("rule", 6)),
        (range(20), 0, ("cap", 8)),
    ],
)
def test_a_run_stops_by_the_rule_only_when_it_no_longer_gains(curve, least_passes, expected):
    assert followed(curve, replace(QUICK, least_passes=least_passes), 0.25) == expected


def test_every_committed_result_is_a_listed_run_that_stopped_as_it_says():
    listed = {run for part in PARTS for run in runs_of(part)}
    assert set(recorded()) <= listed
    for run, result in recorded().items():
        if run.row in NETWORKS:
            settings, curve = NETWORKS[run.row].settings(run.fold == "ecg_id"), result["validation_db"]
            assert settings.least_passes <= result["passes"]
            if result["stopped_by"] == "cap":
                assert result["passes"] >= settings.most_passes
            else:  # the file's figures are rounded to 0.01 dB
                assert max(curve[-settings.patience :]) <= max(curve[: -settings.patience]) + 0.11


def test_a_flights_middle_validates_and_never_trains():
    ramp = np.arange(5000.0)[:, None]
    ends, ((noisy, clean),) = without_middles([(ramp, -ramp)])
    np.testing.assert_array_equal(clean, -noisy)
    assert sorted([*noisy.ravel(), *np.concatenate([end[0] for end in ends]).ravel()]) == list(range(5000))
    assert all((np.diff(end[0][:, 0]) == 1).all() for end in ends)


@pytest.mark.parametrize(
    ("build", "least_db"),
    [(lambda: stacked_lstm(3, units=8), 80), (lambda: joined(*encoder_and_decoder(3, (3,), width=16)), 18)],
)
@pytest.mark.parametrize("samples", [10, 40])
def test_the_fast_kernels_give_keras_outputs_and_gradients(build, least_db, samples):
    keras.utils.set_random_seed(0)
    model, signal = build(), tf.random.normal((80 // samples, samples, 3))

    def output_and_gradients():
        with tf.GradientTape() as tape:
            output = model(signal)
            loss = tf.reduce_sum(output**2)
        return [np.asarray(x) for x in (output, *tape.gradient(loss, model.trainable_weights))]

    expected = output_and_gradients()
    with fast_kernels(model):
        fast = output_and_gradients()
    assert min(snr_db(a, b) for a, b in zip(expected, fast, strict=True)) > least_db
    np.testing.assert_array_equal(model(signal), expected[0])


def test_a_trainer_keeps_the_best_check_and_forgets_its_last_run():
    keras.utils.set_random_seed(0)
    model = AdversarialDenoiser(small_filter(3), small_filter(3))
    first, trainer, (noisy, clean) = model.get_weights(), Trainer(model, QUICK), noisy_tones(1, 200)
    # The better the model denoises, the worse it fits this reference, so the first check is not the last.
    validation = [(noisy[None, None], -clean[None, None])]
    weights, progress = trainer.train(first, [noisy_tones(0)], validation, seed=0)
    assert trainer.train(first, [noisy_tones(0)], validation, seed=0)[1].curve_db == progress.curve_db
    model.denoiser.set_weights(weights)
    assert snr_db(-clean, np.asarray(model(noisy[None]))[0]) == pytest.approx(
        max(progress.curve_db), abs=1e-3
    )
    assert max(progress.curve_db) > progress.curve_db[-1] + 0.1


def test_a_run_is_trained_once_unless_its_settings_change(tmp_path, monkeypatch):
    task = Task(200, [noisy_tones(0), noisy_tones(1)], {"test": [noisy_tones(2)]}, np.asarray, 3)
    monkeypatch.setattr(adversarial_study, "task_of", lambda space, fold: task)
    monkeypatch.setitem(NETWORKS, "filter", Network(small_filter, lambda is_ecg: QUICK))
    space, run = Workspace(work=tmp_path), Run("filter", "test")
    result = adversarial_study.measure(space, run)
    monkeypatch.setattr(Trainer, "train", None)
    model, again = adversarial_study.trained(space, run)
    (noisy, clean), gain = noisy_tones(2), NETWORKS["filter"].gain("test")
    assert again == result
    assert (
        10 < result["snr_db"] == pytest.approx(snr_db(clean, model(gain * noisy[None])[0] / gain), abs=0.01)
    )
    record(run, result, tmp_path / "results.jsonl")
    assert recorded(tmp_path / "results.jsonl") == {run: result}
    monkeypatch.setitem(NETWORKS, "filter", Network(small_filter, lambda is_ecg: replace(QUICK, batch=5)))
    with pytest.raises(TypeError, match="not callable"):
        adversarial_study.measure(space, run)
