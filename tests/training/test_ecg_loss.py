import numpy as np
import pytest

from denoisezoo.training.ecg_loss import EcgLoss

TIME = np.arange(2048)
BEATS = (TIME % 200 < 10) * np.sqrt(20.0)
P_WAVE = np.exp(-0.5 * ((TIME - 900) / 8) ** 2)
CLEAN = np.stack([BEATS + P_WAVE, BEATS])[..., None].astype(np.float32)


def loss(estimate, twin_weight=0, doubt=0, clarity=0, std=None):
    target = np.concatenate([CLEAN, *(np.full_like(CLEAN, value) for value in (doubt, 1, clarity))], axis=2)
    if std is not None:
        estimate = np.concatenate([estimate, np.full_like(CLEAN, std)], axis=2)
    return float(EcgLoss(250, 1, twin_weight, with_std=std is not None)(target, estimate.astype(np.float32)))


def test_without_its_further_terms_it_is_the_negative_snr():
    assert loss(CLEAN + 0.3) == pytest.approx(10 * np.log10(0.09 + 1e-3), abs=1e-3)


@pytest.mark.parametrize("both_as", [0, 1])
def test_erasing_a_finding_and_making_it_up_are_both_charged(both_as):
    same = CLEAN[[both_as, both_as]]
    assert loss(same, twin_weight=2) - loss(same) == pytest.approx(1, abs=0.05)
    assert loss(CLEAN + 0.3, twin_weight=2) == pytest.approx(loss(CLEAN + 0.3), abs=1e-4)


def test_removing_signal_costs_more_than_leaving_as_much_noise():
    noisy = CLEAN + 0.5 * np.random.default_rng(0).normal(size=CLEAN.shape)
    assert loss(0.5 * CLEAN) == pytest.approx(loss(noisy), abs=0.5)
    assert loss(0.5 * CLEAN, clarity=1) > loss(noisy, clarity=1) + 5


@pytest.mark.parametrize(("doubt", "best"), [(0, 0.14), (0.4, 0.7)])
def test_the_best_error_bar_follows_the_error_and_the_doubt(doubt, best):
    assert min((0.03, 0.14, 0.7, 3), key=lambda std: loss(CLEAN + 0.1, doubt=doubt, std=std)) == best
