import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.catalogue import find_preset


def smoother(shape=(None, 1), layer=None):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input(shape), layer or keras.layers.Conv1D(shape[1], 9, padding="same")])


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    model = smoother((None, 3))
    return model, dz.export.preset(
        model, tmp_path_factory.mktemp("own") / "mine", kind="gyro", sample_rate=200
    )


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(find_preset("ecg").folder, tmp_path / "copy")


def test_a_model_of_ones_own_becomes_a_preset_with_a_measured_card(own):
    model, folder = own
    signal = np.random.default_rng(0).normal(size=(40_001, 3))
    np.testing.assert_allclose(dz.denoise(signal, folder, 200), model(signal[None])[0], atol=1e-5)
    card = dz.load(str(folder)).card
    assert (card.channels, card.unit, card.parameters, card.multiply_adds_per_sample) == (3, "rad/s", 84, 81)
    assert 4 <= card.context <= 8


@pytest.mark.parametrize(
    ("unit", "scale"), [("deg/s", np.pi / 180), ("1/131 deg/s", np.pi / 180 / 131), (0.01, 0.01)]
)
def test_a_gyroscopes_unit_is_converted_and_given_back(own, unit, scale):
    signal = np.random.default_rng(0).normal(size=(500, 3))
    result = dz.denoise(signal / scale, own[1], 100, unit=unit)
    np.testing.assert_allclose(result * scale, dz.denoise(signal, own[1], 100), atol=1e-5)


def test_a_wrong_unit_or_column_count_is_refused(own):
    with pytest.raises(dz.InputError, match="deg/s"):
        dz.denoise(np.ones((9, 3)), own[1], 200, unit="mV")
    with pytest.raises(dz.InputError, match="takes 3 columns"):
        dz.denoise(np.ones((9, 2)), own[1], 200)


def test_a_folder_saved_in_format_1_opens_whole():
    folder = Path(__file__).parents[1] / "fixtures" / "format_1"
    signal = np.sin(np.arange(50.0))
    expected = np.convolve(signal, [0.25, 0.5, 0.25], "same")
    np.testing.assert_allclose(dz.denoise(signal, folder, 250), expected, atol=1e-6)
    np.testing.assert_allclose(dz.load(folder)(signal[None, :, None])[0, :, 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (smoother, {"kind": None}, "no card"),
        (smoother, {"kind": "eeg"}, "no signal kind"),
        (smoother, {"sample_rate": -1}, "positive"),
        (smoother, {"scores": {}}, "no field 'scores'"),
        (lambda: "ecg", {}, "Keras model"),
        (lambda: smoother((512, 1)), {}, "any length"),
        (lambda: smoother(layer=keras.layers.Lambda(lambda x: x)), {}, "Lambda"),
        (lambda: smoother(layer=keras.layers.Conv1D(2, 1)), {}, "keep the shape"),
        (lambda: smoother(layer=keras.layers.GroupNormalization(1)), {}, "cannot run in windows"),
    ],
)
def test_a_model_that_cannot_be_a_preset_is_refused_and_leaves_nothing(tmp_path, model, options, message):
    with pytest.raises(dz.InputError, match=message):
        dz.export.preset(model(), tmp_path / "new", **{"kind": "ecg", "sample_rate": 250} | options)
    assert not list(tmp_path.iterdir())


def test_only_a_preset_is_replaced_and_only_on_request(copy):
    options = {"kind": "ecg", "sample_rate": 500}
    with pytest.raises(dz.InputError, match="overwrite"):
        dz.export.preset(smoother(), copy, **options)
    assert find_preset(dz.export.preset(smoother(), copy, overwrite=True, **options)).card.sample_rate == 500
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(dz.InputError, match="something other than a preset"):
        dz.export.preset(smoother(), copy, overwrite=True, **options)
    assert (copy / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["card.json", "model.tflite", "model.keras"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_a_damaged_folder_is_named_as_such(copy, name, damage):
    damage(copy / name)
    with pytest.raises(dz.InputError, match=f"damaged: {name}"):
        dz.load(copy) if name == "model.keras" else dz.denoise(np.ones(9), copy, 250)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"kind": "eeg"}, "damaged"),
        ({"context": "far"}, "damaged"),
        ({"file_sha256": None}, "damaged"),
        ({"channels": 2}, "damaged"),
        ({"channels": 7}, "differ in channels"),
        ({"kind": "chirp"}, "two channels"),
        ({"colour": "red"}, "unknown field, 'colour'"),
        ({"rate_range": ["low", "high"]}, "impossible rate_range"),
        ({"sample_rate": 1e12}, "impossible rate_range"),
        ({"alignment": 10**12}, "impossible alignment"),
        ({"scores": {"mine": 3}}, "impossible scores"),
        ({"frame": 7}, "frame"),
        ({"frame": 7, "lookahead": 7}, "differ in their frame"),
    ],
)
def test_a_card_that_cannot_be_right_is_refused(copy, change, message):
    (copy / "card.json").write_text(json.dumps(json.loads((copy / "card.json").read_text()) | change))
    with pytest.raises(dz.InputError, match=message):
        dz.denoise(np.ones((9, 2)), copy, 250)


@pytest.mark.parametrize(
    ("name", "hint"), [("ECG", "Did you mean ecg"), ("ecg-live", "ecg_live"), ("", "are")]
)
def test_an_unknown_name_is_offered_the_near_ones(name, hint):
    with pytest.raises(dz.InputError, match=hint):
        dz.denoise(np.ones(9), name, 250)
