"""The linear estimates across leads, against NumPy's own least squares."""

import numpy as np
import pytest

from denoisezoo.datasets.pipelines.ecg.electrodes import TWELVE_LEADS
from denoisezoo.models.layers import lead_algebra as algebra
from denoisezoo.scoring import snr_db

RNG = np.random.default_rng(0)


def blocks(leads):
    """(leads, 1024) as two blocks, which every boundary's covariance then covers whole."""
    return leads.reshape(1, len(leads), 2, -1).swapaxes(1, 2).astype(np.float32)


def joined(result):
    return np.asarray(result)[0].swapaxes(0, 1).reshape(result.shape[2], -1)


@pytest.mark.parametrize("count", [2, 5, 16])
def test_each_lead_is_predicted_as_ridge_regression_on_the_others_would(count):
    leads = RNG.normal(size=(count, 3)) @ RNG.normal(size=(3, 1024)) + 0.3 * RNG.normal(size=(count, 1024))
    leads *= RNG.lognormal(0, 2, (count, 1))
    steps = joined(blocks(leads)[..., 4:] - blocks(leads)[..., :-4])
    predicted = joined(algebra.predicted_from_other_leads(blocks(leads)))
    for lead in range(count):
        others = np.arange(count) != lead
        covariance = steps[others] @ steps[others].T
        weights = np.linalg.solve(
            covariance + 0.01 * np.diag(covariance.diagonal()), steps[others] @ steps[lead]
        )
        assert snr_db(weights @ leads[others], predicted[lead]) > 50


def test_the_wiener_estimate_cancels_one_electrodes_noise():
    heart = RNG.normal(size=(12, 3)) @ RNG.normal(size=(3, 1024))
    noise = np.outer(TWELVE_LEADS[:, 0], 3 * RNG.normal(size=1024))
    estimate = algebra.wiener_estimate(blocks(heart + noise), blocks(heart + 0.2 * noise))
    assert snr_db(heart, joined(estimate)) > snr_db(heart, heart + 0.2 * noise) + 6


def test_only_what_breaks_a_relation_is_taken_out_of_a_change():
    leads, change = TWELVE_LEADS @ RNG.normal(size=(9, 1024)), RNG.normal(size=(12, 1024))
    kept = change - joined(algebra.breach_of_relations(blocks(change), blocks(leads)))
    assert np.abs(kept[1] - kept[0] - kept[2]).max() < 1e-3
    np.testing.assert_allclose(kept[6:], change[6:], atol=1e-3)


def test_a_loose_limb_electrode_is_cancelled_however_the_leads_were_cleaned():
    heart = TWELVE_LEADS @ RNG.normal(size=(9, 3)) @ RNG.normal(size=(3, 1024))
    noisy = heart + np.outer(TWELVE_LEADS[:, 1], 10 * RNG.normal(size=1024))
    cleaned = blocks(heart + 0.3 * RNG.normal(size=heart.shape))
    guessed, removed = algebra.along_noisy_blends(blocks(noisy), cleaned)
    assert snr_db(heart, joined(cleaned - guessed + removed)) > snr_db(heart, joined(cleaned)) + 6
