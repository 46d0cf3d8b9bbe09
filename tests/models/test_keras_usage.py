"""The models behave as Keras users expect."""

import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.models.denoiser import as_denoiser
from denoisezoo.models.ecg_encoder_decoder import with_ecg_front_end
from denoisezoo.models.encoder_decoder import encoder_and_decoder
from denoisezoo.models.layers.frames import Float32Layer
from denoisezoo.models.semantic_denoiser import semantic_denoiser
from denoisezoo.training.adversarial import AdversarialDenoiser
from denoisezoo.training.losses import negative_snr, snr_db
from denoisezoo.training.soap import annealed_soap
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

RNG = np.random.default_rng(0)
CLEAN = np.sin(np.arange(64) / 3 + RNG.uniform(0, 6, (4, 1))).astype("float32")
NOISY = CLEAN + RNG.normal(0, 0.3, CLEAN.shape).astype("float32")
CARD = dz.Card("mine", "ecg", 250, (100, 2000), licence="CC-BY-4.0")
OPEN_ALL = """
import pathlib, sys
import denoisezoo.models, keras, numpy as np
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.keras")):
    model = keras.saving.load_model(path)
    steps = int(model.optimizer.iterations.numpy()) if model.compiled else None
    print(path.stem, getattr(model, "card", None) and model.card.licence, steps, sep="|")
"""


def small(channels=1, card=CARD):
    keras.utils.set_random_seed(0)
    layer = keras.layers.Conv1D(channels, 5, padding="same") if channels else keras.layers.Rescaling(0.5)
    return as_denoiser(keras.Sequential([keras.Input((None, channels)), layer]), card)


def pointwise(inputs, outputs):
    image = keras.Input((128, 128, inputs))
    return keras.Model(image, keras.layers.Conv2D(outputs, 1)(image))


@pytest.fixture
def mixed_precision():
    keras.config.set_dtype_policy("mixed_float16")
    yield
    keras.config.set_dtype_policy("float32")


def test_keras_opens_every_kind_of_saved_model_in_a_fresh_process(tmp_path):
    model = small()
    dz.export.preset(model, tmp_path / "preset")
    model.compile(annealed_soap(1e-3, 100), negative_snr, metrics=[snr_db], jit_compile=False)
    model.fit(NOISY, CLEAN, verbose=0, callbacks=[keras.callbacks.ModelCheckpoint(tmp_path / "tuned.keras")])
    expected = {"model|CC-BY-4.0|None", "tuned|CC-BY-4.0|1"}
    for name in ("ecg", "gyro_live", "gyro_euroc", "adversarial_euroc"):  # one of each class
        dz.load(name).save(tmp_path / f"{name}.keras")
        expected.add(f"{name}|{find_preset(name).card.licence}|0")
    segmenter = pointwise(1, 1)
    denoiser = semantic_denoiser(pointwise(3, 2), "probability", segmenter)
    inputs = {"noisy": RNG.normal(size=(1, 128, 2)), "region": np.ones((1, 128, 128, 1))}
    for build in (lambda: SegmentationStage(segmenter), lambda: DenoisingStage(denoiser, segmenter)):
        stage = build()
        stage.compile("adam")
        stage.fit(inputs, inputs["noisy"] / 2, verbose=0)
        stage.save(tmp_path / f"{stage.name}.keras")
        expected.add(f"{stage.name}|None|1")
    run = subprocess.run([sys.executable, "-c", OPEN_ALL, tmp_path], capture_output=True, text=True)
    assert set(run.stdout.splitlines()) == expected, run.stderr[-3000:]


@pytest.mark.parametrize("loss", [negative_snr, "mse"])
def test_windows_without_a_channel_axis_train_as_those_with_one(loss):
    weights = []
    for noisy, clean in ((NOISY[..., None], CLEAN[..., None]), (NOISY, CLEAN), (NOISY[..., None], CLEAN)):
        model = small()
        model.compile("sgd", loss, metrics=[snr_db], jit_compile=False)
        model.fit(noisy, clean, shuffle=False, verbose=0)
        weights.append(model.get_weights()[0])
    np.testing.assert_array_equal(weights[1:], [weights[0]] * 2)


@pytest.mark.parametrize("preset", ["gyro_live", "adversarial_ecgid"])
def test_presets_of_other_classes_take_such_windows_too(preset):
    model = dz.load(preset)
    with_axis = model.test_on_batch(NOISY[..., None], CLEAN[..., None])
    assert model.test_on_batch(NOISY, CLEAN) == pytest.approx(with_axis, abs=1e-4)


def test_such_windows_are_one_channel_of_any_number_or_i_and_q():
    np.testing.assert_array_equal(small(None).predict(NOISY, verbose=0), NOISY[..., None] / 2)
    model = small(2, replace(CARD, kind="chirp"))
    for windows in (NOISY, NOISY + 1j * CLEAN):
        expected = model(np.stack([windows.real, windows.imag], axis=-1))
        np.testing.assert_allclose(model.predict(windows, verbose=0), expected, atol=1e-6)


def test_targets_that_would_only_match_by_broadcasting_are_refused():
    model = small(3)
    model.compile("sgd", negative_snr, jit_compile=False)
    for clean in (CLEAN, CLEAN[..., None]):
        with pytest.raises(ValueError, match="shape"):
            model.fit(np.dstack([NOISY] * 3), clean, verbose=0)


@pytest.mark.parametrize(("channels", "shape"), [(1, (99,)), (1, (99, 1)), (1, (99, 3)), (None, (99, 12))])
def test_one_recording_is_never_taken_for_many_tiny_windows(channels, shape):
    with pytest.raises(dz.InputError, match=r"dz\.denoise"):
        small(channels).predict(np.ones(shape), verbose=0)


def test_a_preset_computes_the_same_under_mixed_precision(request):
    expected = dz.load("ecg")(NOISY + 50)
    request.getfixturevalue("mixed_precision")
    np.testing.assert_array_equal(dz.load("ecg")(NOISY + 50), expected)


def test_both_trainers_learn_under_mixed_precision(mixed_precision):
    keras.utils.set_random_seed(0)
    inputs = {"noisy": RNG.normal(size=(1, 128, 2))}
    halves = with_ecg_front_end(*encoder_and_decoder(dilations=(1,), width=8), sample_rate=250)
    for model, data in (
        (AdversarialDenoiser(*halves), (NOISY + 1e5, CLEAN)),  # an offset beyond float16's range
        (DenoisingStage(semantic_denoiser(pointwise(2, 2), "none")), (inputs, inputs["noisy"] / 2)),
    ):
        model.compile(keras.optimizers.Adam(1e-2), jit_compile=False)
        losses = model.fit(*data, epochs=12, verbose=0).history["loss"]
        assert losses[-1] < losses[0]


def test_fitting_on_a_pipeline_gives_no_warning_about_shuffling(recwarn):
    model = small()
    model.compile("sgd", negative_snr, jit_compile=False)
    model.fit(dz.datasets.pairs(NOISY.ravel(), CLEAN.ravel(), "ecg", 250), verbose=0)
    assert not [warning for warning in recwarn if "shuffle" in str(warning.message)]


def test_all_our_layers_stay_in_float32():
    ours = [c for name, c in keras.saving.get_custom_objects().items() if name.startswith("denoisezoo>")]
    layers = [c for c in ours if isinstance(c, type) and issubclass(c, keras.Layer)]
    assert layers and not [c for c in layers if not issubclass(c, Float32Layer | keras.Model)]


def test_a_model_in_half_precision_is_not_exported(mixed_precision, tmp_path):
    for export in (dz.export.preset, dz.export.tflite):
        with pytest.raises(dz.InputError, match="mixed precision"):
            export(small(), tmp_path / "out")


def test_exporting_under_another_backend_names_the_one_it_needs(monkeypatch, tmp_path):
    model = small()
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    for export in (dz.export.preset, dz.export.onnx):
        with pytest.raises(dz.InputError, match="KERAS_BACKEND=tensorflow"):
            export(model, tmp_path / "out")
