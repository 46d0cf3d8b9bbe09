"""What holds for every preset, present and future."""

import json
import shutil

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.example_signals import example_leads, example_signal
from denoisezoo.recipes.recipe import find_recipe
from denoisezoo.runtime.graph import preset_graph
from denoisezoo.scoring import snr_db

CARDS = dz.presets()
every_preset = pytest.mark.parametrize("preset", CARDS)
unitless_presets = pytest.mark.parametrize(
    "preset", [name for name, card in CARDS.items() if card.traits.is_scale_free]
)


def example(preset, samples=5001, rate=None):
    card = CARDS[preset]
    if card.lead_range:
        return example_leads(3, samples, rate or card.sample_rate, seed=7001)
    pair = example_signal(card.kind, samples, rate or card.sample_rate, seed=7001)
    if card.kind == "gyro" and card.channels == 1:
        return tuple(axes[:, 0] for axes in pair)
    if card.channels != 6:
        return pair
    accelerometer = np.random.default_rng(0).normal([9.2, 0, -3.3], 0.3, (samples, 3))
    return tuple(np.c_[gyro, accelerometer] for gyro in pair)


def clean(signal, preset, rate=None, **options):
    return dz.denoise(signal, preset, rate or CARDS[preset].sample_rate, **options)


def as_tensor(signal):
    columns = signal.reshape(len(signal), -1)
    return (columns.view(float) if np.iscomplexobj(signal) else columns).astype(np.float32)


@every_preset
def test_the_card_is_complete_and_from_the_committed_recipe(preset):
    card, recipe = CARDS[preset], find_recipe(preset)
    assert (card.name, card.recipe["seed"], card.recipe["steps"]) == (preset, recipe.seed, recipe.steps)
    assert card.description and card.scores[preset] and card.parameters and card.multiply_adds_per_sample
    assert "not stated" not in (card.licence, card.training_data)


@every_preset
@pytest.mark.parametrize("samples", [1, 2, 31, 129, 1025])
def test_any_length_comes_back_in_its_shape(preset, samples):
    noisy = example(preset)[0][:samples]
    for rate in (CARDS[preset].sample_rate, *(CARDS[preset].rate_range or ())):
        result = clean(noisy, preset, rate)
        assert result.shape == noisy.shape and np.isfinite(result).all()


@every_preset
def test_std_comes_with_the_same_result_or_is_refused_with_the_presets_that_have_it(preset):
    noisy = example(preset)[0]
    noisy[100] = np.nan
    if not CARDS[preset].has_std:
        with pytest.raises(dz.InputError, match="does not predict") as refusal:
            clean(noisy, preset, return_std=True)
        assert all(name in str(refusal.value) for name, card in CARDS.items() if card.has_std)
        return
    for rate in (CARDS[preset].sample_rate, 128, 360):
        result, std = clean(noisy, preset, rate, return_std=True)
        np.testing.assert_array_equal(result, clean(noisy, preset, rate))
        np.testing.assert_array_equal(std > 0, np.isfinite(noisy))


@every_preset
def test_the_input_is_left_alone_and_single_precision_stays_single(preset):
    noisy = example(preset)[0]
    single = noisy.astype(np.complex64 if np.iscomplexobj(noisy) else np.float32)
    single.flags.writeable = False
    assert clean(single, preset).dtype == single.dtype
    assert clean(noisy, preset).dtype == noisy.dtype


@unitless_presets
@pytest.mark.parametrize("scale", [1e-19, 1e-6, 1e-3, 1000, 1e12])
def test_scaling_the_input_scales_the_output(preset, scale):
    noisy = example(preset)[0]
    assert snr_db(clean(noisy, preset), clean(noisy * scale, preset) / scale) > 55


@unitless_presets
def test_silence_stays_silent(preset):
    assert np.abs(clean(0 * example(preset)[0], preset)).max() < 1e-9


@every_preset
def test_missing_samples_come_back_as_nan_and_spoil_no_others(preset):
    noisy = example(preset, 8000)[0]
    holed = noisy.copy()
    holed[[0, 1500, -1]], holed[4000:4040], holed[6000] = np.nan, np.nan, np.inf
    result, known = clean(holed, preset), np.isfinite(holed)
    np.testing.assert_array_equal(np.isnan(result), ~known)
    assert snr_db(clean(noisy, preset)[known], result[known]) > 15
    assert np.isnan(clean(noisy * np.nan, preset)).all()


@every_preset
@pytest.mark.parametrize("height", [1e3, 1e30])
def test_a_spike_spoils_only_its_neighbourhood(preset, height):
    noisy = example(preset, 30_000)[0]
    spiked = noisy.copy()
    spiked[5000] = height
    result, far = clean(spiked, preset), slice(5000 + CARDS[preset].context + 1024, None)
    assert np.isfinite(result).all()
    assert snr_db(clean(noisy, preset)[far], result[far]) > 50


@pytest.mark.parametrize("preset", [name for name, card in CARDS.items() if not card.is_live])
def test_window_joins_leave_no_trace(preset, monkeypatch):
    # The example has spikes, which `denoise` would take around the model.
    monkeypatch.setattr("denoisezoo.runtime.offline.pacing_spikes", lambda card, rate: None)
    noisy = example(preset, 25 * CARDS[preset].context + 40_000)[0]
    whole = preset_graph(find_preset(preset))(as_tensor(noisy))
    for threads in (1, 2):
        np.testing.assert_allclose(
            as_tensor(clean(noisy, preset, threads=threads)), whole, atol=2e-4 * np.abs(whole).max()
        )


@every_preset
def test_load_gives_the_same_model_and_fit_improves_it(preset, tmp_path):
    card, model = CARDS[preset], dz.load(preset)
    noisy, truth = example(preset)
    assert model.card == card
    before = clean(noisy, preset)
    assert snr_db(as_tensor(before), np.asarray(model(as_tensor(noisy)[None]))[0]) > 60

    target = 0.8 * truth  # something that no preset was trained to give
    if card.kind == "gyro" and card.channels == 1:  # these pass slow motion whatever their weights
        target = (noisy + truth) / 2
    model.fit(dz.datasets.pairs(noisy, target, preset, card.sample_rate), epochs=8, shuffle=False, verbose=0)
    folder = dz.export.preset(model, tmp_path / "mine")
    after = dz.denoise(noisy, folder, card.sample_rate)
    # An accelerometer's columns only pass through.
    target, before, after = (x.reshape(len(x), -1)[:, :3] for x in (target, before, after))
    assert snr_db(target, after) > snr_db(target, before) + 0.1
    saved = json.loads((folder / "card.json").read_text())
    assert (saved["name"], saved["scores"], saved["licence"]) == ("mine", {}, card.licence)


@every_preset
def test_a_copied_folder_works_wherever_the_name_does(preset, tmp_path):
    noisy, folder = example(preset, 600)[0], shutil.copytree(find_preset(preset).folder, tmp_path / "a copy")
    np.testing.assert_array_equal(dz.denoise(noisy, folder, CARDS[preset].sample_rate), clean(noisy, preset))
