import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from denoisezoo.runtime.lead_relations import restore_lead_relations

LIMBS = np.array([[1, 0, -1, -0.5, 1, -0.5], [0, 1, 1, -0.5, -0.5, 1]])  # from I and II


def twelve_leads(samples=5000, step=0.005):
    """The input, rounded and on offsets, and a cleaned copy with an error of its own in each lead. In mV."""
    rng = np.random.default_rng(samples)
    sources = rng.normal(0, 0.2, (samples, 8))
    leads = np.c_[sources[:, :2] @ LIMBS, sources[:, 2:]]
    noisy = leads + rng.normal(0, 50, 12)
    return np.round(noisy / step) * step, leads + rng.normal(0, 0.05, leads.shape)


def restored(noisy, clean):
    result = np.where(np.isfinite(noisy), clean, np.nan)
    restore_lead_relations(noisy, result)
    return result


def einthoven(leads):
    return np.nanmax(np.abs(leads[:, 1] - leads[:, 0] - leads[:, 2]))


@given(st.integers(500, 30_000), st.sampled_from([1e-9, 0.001, 0.005, 0.01]), st.permutations(range(12)))
def test_limb_leads_get_their_relations_back_and_chest_leads_stay(samples, step, order):
    noisy, clean = twelve_leads(samples, step)
    result = restored(noisy[:, order], clean[:, order])[:, np.argsort(order)]
    assert einthoven(result) < 0.01
    np.testing.assert_array_equal(result[:, 6:], clean[:, 6:])


@pytest.mark.parametrize("level", [np.nan, 3.0])
def test_a_missing_or_flat_lead_is_not_made_up_and_hides_no_relation(level):
    noisy, clean = twelve_leads()
    noisy[:, 3], clean[:, 3] = level, 0
    noisy[1000:1200, 4] = noisy[1100:1500, 7] = noisy[3000:3100, 0] = np.nan
    result = restored(noisy, clean)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(noisy))
    assert einthoven(result) < 0.01 and not np.nan_to_num(result[:, 3]).any()


def test_leads_that_only_share_a_loud_hum_are_unrelated():
    noisy, clean = (x[:, 6:] for x in twelve_leads())
    hum = 100 * np.sin(np.arange(len(noisy)))[:, None]
    np.testing.assert_array_equal(restored(noisy + hum, clean), clean)
