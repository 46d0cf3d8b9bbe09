import numpy as np
import pytest
from numpy.polynomial.polynomial import polyder, polyval

import denoisezoo as dz
from denoisezoo.classical.polynomial_phase import cramer_rao_error, maximum_likelihood_chirp
from denoisezoo.datasets import PolynomialPhase, simulate_polynomial_phase
from denoisezoo.datasets.polynomial_phase_batches import batches, varied_signals, with_fresh_noise
from denoisezoo.datasets.simulators.polynomial_phase import SNRS_DB, TIME_S
from denoisezoo.scoring import snr_db


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_signals_follow_their_coefficients_within_the_band_at_their_snr(order):
    signals = simulate_polynomial_phase(200, order, snr_db=-4, seed=order)
    np.testing.assert_allclose(signals.clean, np.exp(1j * polyval(TIME_S, signals.coefficients.T)), atol=1e-6)
    hertz = polyval(TIME_S, polyder(signals.coefficients.T)) / (2 * np.pi)
    assert 10 <= hertz.min() < 15 and 105 < hertz.max() <= 110
    assert snr_db(signals.clean, signals.noisy) == pytest.approx(-4, abs=0.1)


@pytest.mark.parametrize("arguments", [{"order": 0}, {"order": 40}, {"count": 0}, {"snr_db": [0, 2]}])
def test_impossible_signals_are_refused(arguments):
    with pytest.raises(dz.InputError):
        simulate_polynomial_phase(**arguments)


def test_the_dataset_is_seeded_and_exact_and_its_splits_share_no_signal(tmp_path, monkeypatch):
    assert (PolynomialPhase.SIZES["train"], PolynomialPhase.SIZES["test"]) == (10_000, 1_000)
    monkeypatch.setattr(PolynomialPhase, "SIZES", dict.fromkeys(PolynomialPhase.SIZES, 20))
    one, other = (PolynomialPhase(config="order3", data_dir=tmp_path / name) for name in "ab")
    splits = [one.signals(split) for split in PolynomialPhase.SIZES]
    test = other.signals("test")
    np.testing.assert_array_equal(splits[-1].noisy, test.noisy)
    np.testing.assert_allclose(test.clean, np.exp(1j * polyval(TIME_S, test.coefficients.T)), atol=1e-6)
    assert sorted(test.snr_db) == sorted(SNRS_DB * 2)
    assert len({row[1] for split in splits for row in split.coefficients}) == 60


def test_the_pipeline_labels_the_band_round_a_tone_and_nothing_in_silence():
    clean = np.stack([np.exp(2j * np.pi * 40 * TIME_S), np.zeros(128)])
    inputs, _ = next(batches(lambda rng, count: (clean + 0.5, clean), 2, seed=0).as_numpy_iterator())
    # The window's spectrum is 20 dB down at 6.4 bins.
    assert np.flatnonzero(inputs["region"][0, 64]).tolist() == list(range(34, 47))
    assert not inputs["region"][1].any()
    np.testing.assert_allclose(inputs["noise_rms"], 0.5, rtol=1e-5)


@pytest.mark.parametrize("source", [varied_signals, with_fresh_noise(simulate_polynomial_phase(5))])
def test_a_resumed_run_sees_the_batches_of_a_whole_one(source):
    whole = [x["noisy"] for x, _ in batches(source, 2, seed=3).take(3).as_numpy_iterator()]
    resumed, _ = next(batches(source, 2, seed=3, first_step=2).as_numpy_iterator())
    np.testing.assert_array_equal(resumed["noisy"], whole[2])
    assert not np.array_equal(whole[1], whole[2])


@pytest.mark.parametrize(("order", "gain_db"), [(2, 18.1), (3, 17.1), (4, 16.3), (5, 15.6)])
def test_the_bound_is_the_known_one(order, gain_db):
    assert -10 * np.log10(cramer_rao_error(128, order).mean()) == pytest.approx(gain_db, abs=0.05)


@pytest.mark.parametrize("input_db", [-4, 30])
def test_maximum_likelihood_reaches_the_bound(input_db):
    signals = simulate_polynomial_phase(150, snr_db=input_db, seed=1)
    estimate = np.array([maximum_likelihood_chirp(noisy) for noisy in signals.noisy])
    assert snr_db(signals.clean, estimate) == pytest.approx(input_db + 18.1, abs=0.6)
