import sys

import keras
import numpy as np
import polynomial_phase as command
import polynomial_phase_study as study
import pytest
from polynomial_phase_results import read_results, record_results

import denoisezoo as dz
from denoisezoo.recipes.recipe import Workspace

SIGNALS = dz.datasets.simulate_polynomial_phase(10, snr_db=np.arange(-10, 10, 2))


def pointwise(inputs, outputs, name=None):
    return keras.Sequential([keras.Input((128, 128, inputs)), keras.layers.Dense(outputs)], name=name)


@pytest.fixture
def runs(monkeypatch):
    """Stands in for the networks and their training, which adds 1 to each weight, and lists the runs."""
    started = []

    def fit(stage, steps):
        started.append((stage.name, stage.form, steps))
        for weight in stage.trainable_variables:
            weight.assign_add(np.ones(weight.shape))
        return 0.0

    def fit_as_the_paper(stage, batches_from, steps, folder):
        assert isinstance(stage.optimizer, keras.optimizers.RMSprop)
        assert batches_from(0).element_spec[1].shape[0] == 32
        return fit(stage, steps)

    monkeypatch.setattr(study, "fit_stage", lambda stage, source, seed, steps, space: fit(stage, steps))
    monkeypatch.setattr(study, "fit_resumably", fit_as_the_paper)
    for module in (study, command):
        monkeypatch.setattr(module, "split_of", lambda *arguments: SIGNALS)
    for name in ("narrow_vgg", "vgg_encoder_decoder"):
        monkeypatch.setattr(study, name, pointwise)
    return started


def test_a_higher_order_starts_from_the_weights_of_order_2(runs, tmp_path):
    trained = study.Study(Workspace(work=tmp_path), study.Setup("mask", 30, 60))
    assert trained.tested("strategy 2", order=3).samples.shape == (10, 128)
    expected = [("segmentation", 60), ("segmentation", 6), ("denoising", 30), ("denoising", 3)]
    assert runs == [(name, "mask", steps) for name, steps in expected]
    for name in ("segmenter", "strategy 2"):
        assert [trained.network(name, order).get_weights()[1][0] for order in (2, 3)] == [1, 2]


def test_as_published_trains_the_papers_form_on_its_schedule_and_writes_under_work(
    runs, tmp_path, monkeypatch
):
    arguments = ["figure1", "figure5", "optimiser", "--as-published", "--work", str(tmp_path / "new")]
    monkeypatch.setattr(sys, "argv", ["polynomial_phase.py", *arguments])
    command.main()
    assert runs == [("segmentation", "paper", 140 * 312), *[("denoising", "paper", 200 * 312)] * 2]
    assert (tmp_path / "new/polynomial_phase_figure5.png").exists()
    assert list(read_results(tmp_path / "new/polynomial_phase_results.csv")) == ["optimiser"]


def test_the_complexity_is_equation_9():
    layers = [
        keras.layers.Conv2D(4, 3, padding="same"),
        keras.layers.MaxPooling2D(),
        keras.layers.Conv2D(5, 1),
    ]
    network = keras.Sequential([keras.Input((8, 8, 2)), *layers])
    assert command.multiply_adds(network) == 2 * 3**2 * 4 * 8**2 + 4 * 1**2 * 5 * 4**2


def test_recording_one_table_keeps_the_others(tmp_path):
    path = tmp_path / "results.csv"
    record_results({"a": {("", "Cramér, Rao"): [1.5]}, "b": {("mask", "old"): [2]}}, path)
    record_results({"b": {("paper", "new"): [3, 4]}}, path)
    assert read_results(path) == {"a": {("", "Cramér, Rao"): [1.5]}, "b": {("paper", "new"): [3, 4]}}


def test_the_recorded_gains_of_the_preset_are_those_of_its_card():
    gains = read_results()["preset_gain"]["", "order 2"]
    card = dz.presets()["semantic_pps"].scores["semantic_pps"]
    assert np.mean(gains[2:]) == pytest.approx(card["mean gain, -6 to 8 dB"], abs=1e-3)
    assert gains[0] == pytest.approx(card["gain at -10 dB"], abs=1e-3)


def test_what_the_page_says_of_the_paper_holds_for_the_recorded_figures():
    results = {
        table: {key: np.array(row) for key, row in rows.items()} for table, rows in read_results().items()
    }
    gain, rmse, f1, snrs = results["gain"], results["rmse"], results["segmentation"], command.SNRS
    assert snrs[f1["paper", "F1"] > 0.98].min() == -2
    assert f1["mask", "F1 at 0.5"][0] > f1["", "F1, maximum likelihood"][0]
    assert (np.diff([row[2:].mean() for row in results["orders_gain"].values()]) < 0).all()
    assert gain["paper", "strategy 1"][0] > gain["paper", "strategy 2"][0] > gain["paper", "no semantics"][0]
    assert (gain["paper", "true region"] - gain["paper", "strategy 1"])[snrs >= -4].max() < 0.6
    assert snrs[rmse["", "DnCNN"] < rmse["", "no semantics"]].min() == 0
    for form in ("paper", "mask"):
        assert 0 < results["forms"][form, "strategy 2"][1] < results["forms"][form, "strategy 1"][1] < 1
        assert (results["thresholds"][form, "strategy 2"] > results["thresholds"][form, "strategy 3"]).all()
    assert round((gain["mask", "strategy 1"] - gain["paper", "strategy 1"])[2:].mean()) == 4
