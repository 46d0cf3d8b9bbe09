from functools import partial

import numpy as np
import pytest

from denoisezoo.datasets import simulate_ecg
from denoisezoo.datasets.pipelines.ecg.mixing import EcgMixer, HeartGroup
from denoisezoo.datasets.pipelines.ecg.noise import TAPPING, RecordedNoise
from denoisezoo.datasets.pipelines.ecg.recorded import Recorded, looped, qrs_onsets
from denoisezoo.datasets.pipelines.ecg.rhythms import RHYTHMS, Composed, split_into_waves
from denoisezoo.datasets.pipelines.stepwise import stepwise

RATE = 250
TIME_S = np.arange(10 * RATE) / RATE


def bumps(at_s, width_s):
    return np.exp(-0.5 * (((TIME_S - at_s + 0.5) % 1 - 0.5) / width_s) ** 2)


# A beat every second at 0.5 s, in twelve leads: P, R and T.
WAVES = np.c_[0.15 * bumps(0.34, 0.02), bumps(0.5, 0.012), 0.3 * bumps(0.78, 0.04)]
HEART = Recorded((WAVES @ np.random.default_rng(0).normal(1, 0.5, (3, 12))).astype(np.float32), RATE)


@pytest.fixture(scope="module")
def settings():
    noise = Recorded(np.random.default_rng(0).normal(size=(9000, 2)).astype(np.float32), 360)
    waves = [split_into_waves(HEART)]
    hearts = [looped(HEART), *(Composed(waves, rhythm, RATE) for rhythm in RHYTHMS)]
    return {
        "groups": {"twelve_leads": HeartGroup(hearts, 1.0)},
        "waves": waves,
        "noise": RecordedNoise(dict.fromkeys(("bw", "em", "ma"), noise), {TAPPING: [noise], "fist": [noise]}),
        "unreadable": [Recorded(noise.signal[:, :1], 300)],
        "sample_rate": RATE,
    }


def test_a_looped_recording_keeps_its_rhythm_across_the_join():
    excerpt = looped(HEART).excerpt(np.random.default_rng(0), 30 * RATE, np.eye(12, dtype=np.float32))
    np.testing.assert_allclose(np.diff(qrs_onsets(Recorded(excerpt.T, RATE))), RATE, atol=1)


def test_an_irregular_rhythm_gives_no_waves_to_compose_from():
    fibrillation = simulate_ecg(10, RATE, 1, "atrial_fibrillation", 90).signal[:, None]
    assert split_into_waves(Recorded(fibrillation.astype(np.float32), RATE)) is None


@pytest.mark.parametrize("rhythm", ["complete_block", "second_degree_block"])
def test_a_blocks_twin_lacks_p_waves_and_nothing_else(settings, rhythm):
    lead = np.eye(1, 12, dtype=np.float32)
    block, twin = Composed(settings["waves"], rhythm, RATE).excerpt(np.random.default_rng(1), 20 * RATE, lead)
    p_height = np.abs(settings["waves"][0].atrial[0][:, 0]).max()
    assert 0.7 * p_height < np.abs(block - twin).max() < 2.3 * p_height < np.abs(twin).max()


def test_twins_share_their_noise(settings):
    noisy, clean, *_ = EcgMixer(**settings, twins=6).batch(1, 0, [(12, 4096, 1)])
    noise, finding = noisy - clean, clean[::2] - clean[1::2]
    assert np.abs(finding).max(axis=(1, 2)).min() > 0.1
    assert np.std(noise[::2] - noise[1::2]) < 0.5 * np.std(finding) < np.std(noise)


def test_a_resumed_pipeline_gives_the_batches_of_an_unbroken_one(settings):
    batch = partial(EcgMixer(**settings).batch, 1, shapes=[(200, 512, 1), (5, 100, 1)])
    unbroken = list(stepwise(batch, 0, targets=4).take(3).as_numpy_iterator())
    noisy, target = next(stepwise(batch, 2, targets=4).as_numpy_iterator())
    np.testing.assert_array_equal(noisy, unbroken[2][0])
    np.testing.assert_array_equal(target, unbroken[2][1])
    assert unbroken[1][1].shape == (5, 100, 4) and np.isfinite(noisy).all() and np.isfinite(target).all()
    assert not np.array_equal(unbroken[0][0], noisy)
