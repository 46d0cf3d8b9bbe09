"""Noisy recordings that are passed as clean ones are refused before training, and real references are not."""

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.datasets.simulators.ecg import RHYTHMS
from denoisezoo.evaluation.user_recordings import Reader
from denoisezoo.recipes.tuning.references import check_clean_and_noise, check_pairs

TIME_S = np.arange(10_000) / 250
HEART = dz.datasets.simulate_ecg(40, 250, 9001, "sinus", 70).signal
HEART /= HEART.std()
WHITE, OTHER_WHITE = np.random.default_rng(0).normal(size=(2, len(HEART)))
HUM = 2**0.5 * np.sin(2 * np.pi * 16.7 * TIME_S)


@pytest.mark.parametrize("preset", ["ecg", "ecg_live"])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"clean": HEART + WHITE / 2, "noise": OTHER_WHITE}, "clean= are noisy for 100%.*noisy= alone"),
        ({"clean": HEART + WHITE * (TIME_S < 20), "noise": HUM}, "noisy for [456].% of the time"),
        ({"clean": HEART + HUM, "noise": HUM}, "clean= are noisy"),
        ({"noisy": HEART + WHITE + OTHER_WHITE, "clean": HEART + WHITE}, "clean= are noisy"),
        ({"noisy": HEART, "clean": HEART + WHITE}, "clean= and noisy= look swapped"),
        ({"noisy": HEART, "clean": HEART + HUM}, "clean= and noisy= look swapped"),
        ({"clean": WHITE, "noise": HEART}, "clean= and noise= look swapped"),
    ],
)
def test_noisy_references_are_refused_before_training(preset, data, message, tmp_path, monkeypatch):
    monkeypatch.setattr(keras.Model, "fit", lambda *args, **kwargs: pytest.fail("training started"))
    with pytest.raises(dz.InputError, match=message):
        dz.finetune(preset, tmp_path / "mine", **data, sample_rate=250)
    assert not list(tmp_path.iterdir())


def test_a_gyroscopes_swapped_pairs_are_refused(tmp_path):
    motion = example_signal("gyro", 10_000, 200)[1]
    noisy = motion + np.random.default_rng(0).normal(0, motion.std(axis=0), motion.shape)
    with pytest.raises(dz.InputError, match="look swapped"):
        dz.finetune("gyro", tmp_path / "mine", noisy=motion, clean=noisy, sample_rate=200)


def refusals(references, rate, preset):
    """The messages for `references` as the clean half of pairs, and beside recorded noise."""
    card, messages = dz.presets()[preset], []
    reader, rng = Reader(card, rate), np.random.default_rng(0)
    pairs = reader.pairs([x + rng.normal(0, x.std(), x.shape) for x in references], references)
    for check, data in (
        (check_pairs, [pairs]),
        (check_clean_and_noise, map(reader.singles, [references, HUM])),
    ):
        try:
            check(*data, preset, card)
        except dz.InputError as error:
            messages.append(str(error))
    return messages


@pytest.mark.parametrize("preset", ["ecg", "ecg_live"])
@pytest.mark.parametrize("rhythm", RHYTHMS)
def test_unusual_hearts_with_wander_and_faint_noise_pass_as_references(rhythm, preset):
    lead = dz.datasets.simulate_ecg(40, 250, 9002, rhythm).signal
    reference = lead / lead.std() + 3 * np.sin(2 * np.pi * 0.25 * TIME_S) + 0.05 * WHITE + 1000
    assert not refusals([reference], 250, preset)


def test_real_references_pass_and_their_noisy_partners_do_not(workspace):
    records = [record["signal"] for record in workspace.examples(dz.datasets.EcgId, "validation")]
    assert not refusals([signal[:, 1] for signal in records], 500, "ecg")
    records = workspace.examples(dz.datasets.EcgNext, "validation")
    wrists, collar_bones = ([record["signal"][:, column] for record in records] for column in (0, 1))
    rate = float(records[0]["sample_rate"])
    assert not refusals(collar_bones, rate, "ecg") and len(refusals(wrists, rate, "ecg")) == 2
