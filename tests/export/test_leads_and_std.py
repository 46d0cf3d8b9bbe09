"""Presets that take simultaneous leads and predict their own error, on a model small enough to be quick."""

import json
import tracemalloc

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from keras import ops

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_leads
from denoisezoo.models.error_bars import DenoiserWithStd
from denoisezoo.scoring import snr_db


@keras.saving.register_keras_serializable("tests")
class AcrossLeads(keras.layers.Layer):
    """Smooths each lead and adds a little of the leads' mean. Its deviation is what the smoothing took."""

    def build(self, shape):
        self.kernel = self.add_weight((5, 1, 1, 1), keras.initializers.Constant(0.2))

    def call(self, leads):
        smooth = ops.conv(ops.expand_dims(leads, 3), self.kernel, padding="same")[..., 0]
        return smooth + 0.1 * ops.mean(leads, axis=2, keepdims=True), ops.abs(leads - smooth)

    def compute_output_shape(self, shape):
        return shape, shape


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    leads = keras.Input((None, None))
    model = DenoiserWithStd(keras.Model(leads, AcrossLeads()(leads)))
    path = tmp_path_factory.mktemp("toy") / "toy"
    return dz.export.preset(model, path, kind="ecg", sample_rate=500, keeps_pacing_spikes=False)


@pytest.fixture(scope="module")
def model(folder):
    return dz.load(folder)


def noisy_leads(count, samples=1501, rate=500):
    return example_leads(count, samples, rate, seed=count)[0]


def test_the_card_states_the_leads_and_the_error_bars(model):
    card = model.card
    assert (card.lead_range, card.has_std, card.multiply_adds_per_sample) == ((2, 16), True, 5)


@pytest.mark.parametrize("count", [2, 16])
def test_denoise_gives_both_of_the_models_outputs(folder, model, count):
    noisy = noisy_leads(count, 9001)
    clean, std = dz.denoise(noisy, folder, 500, return_std=True)
    np.testing.assert_array_equal(clean, dz.denoise(noisy, folder, 500))
    np.testing.assert_allclose([clean, std], np.array(model.with_std(noisy[None]))[:, 0], atol=1e-5)


@pytest.mark.parametrize("rate", [50, 360, 500, 1000.3, 8000])
@pytest.mark.parametrize("samples", [1, 150_001])
def test_std_is_positive_in_place_and_in_the_signals_unit(folder, rate, samples):
    noisy = np.zeros((samples, 2), np.float32)
    burst = np.arange(samples)[samples // 2 : samples // 2 + round(rate)]
    noisy[burst] = np.random.default_rng(0).normal(size=(len(burst), 2))
    noisy[0, 1] = np.nan
    clean, std = dz.denoise(noisy, folder, rate, return_std=True)
    assert (std.shape, std.dtype) == (clean.shape, clean.dtype)
    np.testing.assert_array_equal(std > 0, np.isfinite(noisy))
    assert np.isnan(std[0, 1])
    if samples > 1:
        assert burst[0] < np.average(np.arange(samples), weights=std[:, 0] ** 2) < burst[-1]
        scaled = dz.denoise(noisy * 1e9, folder, rate, return_std=True)[1] / 1e9
        np.testing.assert_allclose(scaled[burst], std[burst], atol=1e-4)


def test_a_preset_without_error_bars_refuses_them(tmp_path):
    with pytest.raises(dz.InputError, match="gyro does not predict the standard deviation"):
        dz.denoise(np.ones(9), "gyro", 200, return_std=True)
    with pytest.raises(dz.InputError, match="does not predict the standard deviation"):
        dz.export.onnx("gyro_live", tmp_path / "a.onnx", with_std=True)


@pytest.mark.parametrize("shape", [(500,), (500, 1), (500, 17)])
def test_too_few_or_too_many_leads_are_sent_to_ecg(folder, shape):
    with pytest.raises(dz.InputError, match=r"2 to 16 simultaneous leads.* Use the preset ecg,"):
        dz.denoise(np.ones(shape), folder, 500)


def test_leads_share_a_gain_and_each_loses_its_own_offset(folder):
    noisy = noisy_leads(3) * [1, 0.1, 3]
    noisy -= np.median(noisy, axis=0)
    moved = dz.denoise((noisy + np.array([1e7, 0, -3e8])) * 1e-12, folder, 500) * 1e12
    assert snr_db(dz.denoise(noisy, folder, 500), moved) > 80


@pytest.mark.parametrize("level", [np.nan, 8388607])
def test_a_missing_or_saturated_lead_reaches_the_model_as_a_flat_one(folder, level):
    flat = noisy_leads(3, rate=360) * [1, 0, 1]
    result = dz.denoise(flat + np.array([0, level, 0]), folder, 360)
    np.testing.assert_allclose(result[:, ::2], dz.denoise(flat, folder, 360)[:, ::2], atol=1e-6)
    assert np.isnan(result[:, 1]).all() == np.isnan(level)


def test_leads_keep_their_relation_beside_a_gap_in_one(folder):
    noisy = noisy_leads(2) @ [[1, 0, -1], [0, 1, 1]]
    noisy[500:600, 0] = np.nan
    assert np.nanmax(np.abs(dz.denoise(noisy, folder, 500) @ [-1, 1, -1])) < 1e-6


def test_memory_beyond_sixteen_leads_and_their_results_does_not_grow_with_length(folder):
    extra = []
    for repeats in (100, 300):
        noisy = np.tile(noisy_leads(16).astype(np.float32), (repeats, 1))
        tracemalloc.start()
        dz.denoise(noisy, folder, 360, threads=1, return_std=True)
        extra.append(tracemalloc.get_traced_memory()[1] - 2 * noisy.nbytes)
        tracemalloc.stop()
    assert extra[1] < extra[0] + 5e6


def test_recordings_with_different_leads_train_together(folder):
    noisy = [noisy_leads(2, 5000), noisy_leads(5, 5000)]
    noisy[1][:, 3] = np.nan
    x, y = next(iter(dz.datasets.pairs(noisy, [0.9 * one for one in noisy], folder, 500)))
    assert x.shape[2] == 5 and np.isfinite([x, y]).all()


def exported_outputs(target, source, path, noisy, **options):
    report = getattr(dz.export, target)(source, path, **options)
    if target == "tflite":
        return Interpreter(str(report.path)).get_signature_runner()(noisy=noisy)
    if target == "onnx":
        session = onnxruntime.InferenceSession(report.path)
        return {end.name: session.run([end.name], {"noisy": noisy})[0] for end in session.get_outputs()}
    return tf.saved_model.load(report.path).signatures["serving_default"](noisy=noisy)


@pytest.mark.parametrize("target", ["tflite", "onnx", "saved_model"])
@pytest.mark.parametrize("options", [{}, {"with_std": True}, {"with_std": True, "leads": 3}])
def test_an_export_has_std_only_on_request(folder, model, target, options, tmp_path):
    noisy = noisy_leads(3)[None].astype(np.float32)
    outputs = exported_outputs(target, folder, tmp_path / "out", noisy, **options)
    assert sorted(outputs) == (["clean", "std"] if options else ["clean"])
    for name, expected in zip(sorted(outputs), model.with_std(noisy), strict=False):
        np.testing.assert_allclose(outputs[name], expected, atol=1e-5)


@pytest.mark.parametrize("precision", ["float16", "int8"])
def test_lower_precisions_keep_the_leads_free(folder, model, precision, tmp_path):
    noisy = noisy_leads(5)[None].astype(np.float32)
    options = {"calibration": noisy[0], "sample_rate": 500} if precision == "int8" else {}
    outputs = exported_outputs("tflite", folder, tmp_path / "out", noisy, precision=precision, **options)
    assert snr_db(np.asarray(model(noisy)), outputs["clean"]) > 20


def test_the_command_fixes_the_leads_and_adds_std(cli, folder, tmp_path):
    result = cli("export", folder, "--to", "tflite", "-o", tmp_path / "a", "--leads", 12, "--with-std")
    assert "any length, 12)" in result.out and "std" in result.out


@pytest.mark.parametrize(("leads", "message"), [(1, "2 to 16 leads"), (2.5, "2 to 16 leads")])
def test_an_impossible_number_of_leads_is_refused(folder, leads, message, tmp_path):
    with pytest.raises(dz.InputError, match=message):
        dz.export.onnx(folder, tmp_path / "a.onnx", leads=leads)


def test_a_card_of_format_1_is_read_as_one_of_the_present_format(model):
    fields = json.loads(model.card.to_json()) | {"format_version": 1}
    for name in ("has_std", "lead_range", "keeps_pacing_spikes"):
        del fields[name]
    card = dz.Card.from_json(json.dumps(fields))
    assert (card.has_std, card.lead_range, card.keeps_pacing_spikes) == (False, None, False)
    assert card.format_version == model.card.format_version > 1
