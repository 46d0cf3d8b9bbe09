from pathlib import Path

import numpy as np
import pytest
from beat_mixing import BeatMixer, consecutive_chunks
from qt_beats_recipe import beat_scores, held_out_pairs, recipe

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.qt_beats import cut_beats

FOLDERS = {version: Path(__file__).parents[2] / f"benchmarks/qt_beats/noise_{version}" for version in (1, 2)}


@pytest.fixture(scope="module")
def beats():
    """From spans of 200 samples, 400 (too long), 200 with two complexes, and 250."""
    onsets = np.array([50, 250, 650, 850, 1100])
    marks = sorted(
        [(at + step, symbol) for at in onsets for step, symbol in ((0, "("), (10, "p"), (30, "("), (40, "N"))]
        + [(780, "N")]
    )
    lead = 3 + np.exp(-((np.arange(1300)[:, None] - onsets - 40) ** 2) / 20).sum(axis=1)
    return cut_beats(lead, *map(np.array, zip(*marks, strict=True)))


def test_beats_are_cut_resampled_and_placed_as_the_protocol_says(beats):
    assert beats.shape == (2, 512)
    np.testing.assert_allclose(beats.argmax(axis=1), 16 + 1 + 50 * 360 / 250, atol=0.5)
    np.testing.assert_allclose(beats.max(axis=1), 1, atol=0.02)
    assert not beats[:, :16].any() and not beats[0, 16 + 288 :].any() and beats[1, 16 + 359]


def test_chunks_follow_each_other_and_wrap_round():
    assert consecutive_chunks(np.arange(1100), 3)[:, 0].tolist() == [0, 512, 0]


def test_training_noise_is_only_shifted_flipped_and_scaled_as_in_the_test(beats):
    mixer = BeatMixer(beats, np.arange(2), np.arange(2000, dtype="float32"))
    noisy, clean = mixer.batch(1, 5, 32)[..., 0]
    ratios = np.ptp(noisy - clean, axis=1) / np.ptp(clean, axis=1)
    assert ratios.min() > 0.199 and ratios.max() < 2 and not clean[:, :16].any()
    assert np.abs(np.diff(noisy - clean, 2)).max() < 1e-4
    np.testing.assert_array_equal(mixer.batch(1, 5, 32)[0, ..., 0], noisy)


def test_the_recipe_trains_a_model_of_the_committed_ones_size(workspace):
    model, _ = recipe(1).train(workspace, 1, 2)
    assert model.optimizer.iterations == 2 and all(np.isfinite(w).all() for w in model.get_weights())
    assert model.count_params() == find_preset(FOLDERS[1]).card.parameters


def test_keras_takes_a_batch_of_beats_and_denoise_takes_them_in_a_row(beats):
    batch = np.asarray(dz.load(FOLDERS[1])(beats[..., None]))
    np.testing.assert_allclose(dz.denoise(beats.ravel(), FOLDERS[1], 360), batch.ravel(), atol=1e-4)


def test_the_real_splits_have_the_published_sizes_and_a_model_scores_what_its_card_says(workspace):
    train, validation, test = (
        sum(len(record["beats"]) for record in workspace.examples(dz.datasets.QtBeats, split))
        for split in ("train", "validation", "test")
    )
    assert (train + validation, test) == (72_002, 13_316)
    noisy, clean = held_out_pairs(1, workspace)
    row = beat_scores(clean, dz.denoise(noisy.ravel(), FOLDERS[1], 360).reshape(-1, 512))
    assert row == pytest.approx(find_preset(FOLDERS[1]).card.scores["noise_1"], abs=0.002)
