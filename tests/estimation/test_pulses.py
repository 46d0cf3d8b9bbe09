"""`estimate_chirp` on chirps that start, stop, fade, or follow no polynomial."""

import numpy as np
import pytest
from chirp_pulses import ENVELOPES, SHAPES, pink, sweep, white
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.scoring import snr_db

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KINDS = pytest.mark.parametrize("is_complex", [True, False], ids=["complex", "real"])
TIME = np.arange(1024) / 1024


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@KINDS
@pytest.mark.parametrize("name", ENVELOPES)
def test_errors_match_the_scatter_under_an_envelope(rng, name, is_complex):
    cycles, misses = 0.1 + 0.3 * TIME**2, []
    for _ in range(8):
        clean = ENVELOPES[name](TIME) * sweep(rng, cycles, is_complex)
        fit = dz.estimate_chirp(clean + white(rng, 1024, is_complex), 1)
        assert fit.found and fit.fits_well and fit.order == 3
        misses.append(((fit.frequency - cycles) / fit.frequency_error)[350:700])
    assert 0.4 < np.sqrt(np.mean(np.square(misses))) < 1.5


@KINDS
@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize(
    "shape", [np.ones(1024), np.hanning(1024), np.exp(-2 * TIME)], ids=["flat", "Hann", "decay"]
)
def test_a_pulse_gets_its_envelope_and_no_frequency_outside_it(rng, is_complex, noise, shape):
    clean = np.pad(shape * sweep(rng, 0.1 + 0.3 * TIME, is_complex), (700, 300))
    fit = dz.estimate_chirp(5 + clean + noise * white(rng, len(clean), is_complex), 1)
    assert fit.fits_well and fit.order == 2 and abs(fit.start - 700) < 50 and abs(fit.stop - 1724) < 50
    assert np.flatnonzero(np.isfinite(fit.frequency)).tolist() == list(range(fit.start, fit.stop))
    assert snr_db(np.pad(shape, (700, 300)), fit.envelope / (1 if is_complex else 2**0.5)) > 30
    assert snr_db(clean, fit.signal - 5) > 30
    # The coefficients count time from the record's first sample.
    phase = np.polynomial.polynomial.polyval(np.arange(len(clean)), fit.coefficients)
    model = fit.offset + fit.envelope * (np.exp(1j * phase) if is_complex else np.cos(phase))
    np.testing.assert_allclose(model, fit.signal, atol=1e-6)


@pytest.mark.parametrize(("samples", "level_db"), [(16_384, -15), (200_000, -10), (200_000, 10)])
def test_a_radar_pulse_is_found_in_a_long_record(rng, samples, level_db):
    signal, rate = white(rng, samples, True), 0.6 / 4096
    signal[9000:13_096] += 10 ** (level_db / 20) * sweep(rng, -0.3 + rate * np.arange(4096), True)
    fit = dz.estimate_chirp(signal, 1)
    assert fit.found and fit.fits_well and fit.coefficients[2] / np.pi == pytest.approx(rate, rel=0.002)
    assert abs(fit.start - 9000) < 205 and abs(fit.stop - 13_096) < 205
    assert fit.snr_db == pytest.approx(level_db, abs=1.5)


@KINDS
@pytest.mark.parametrize("name", ["hyperbolic", "trill", "tone with swept ends"])
def test_less_noise_never_hides_a_chirp_and_errors_cover_a_misfit(rng, is_complex, name):
    cycles = SHAPES[name](TIME)
    clean, noise = (1 - TIME / 2) * sweep(rng, cycles, is_complex), white(rng, 1024, is_complex)
    for level in (0.1, 0.003, 0):
        fit = dz.estimate_chirp(clean + level * noise, 1)
        assert fit.found and fit.stop - fit.start > 850 and fit.fits_well == (name == "hyperbolic")
        assert np.nanquantile(np.abs(fit.frequency - cycles) / fit.frequency_error, 0.8) < 3


def test_errors_cover_a_hyperbola_that_passes_for_a_polynomial_near_the_noise(rng):
    cycles = SHAPES["hyperbolic"](TIME)
    fits = [dz.estimate_chirp(sweep(rng, cycles, False) + white(rng, 1024, False), 1) for _ in range(4)]
    assert np.mean([np.abs(fit.frequency - cycles) < 1.96 * fit.frequency_error for fit in fits]) > 0.85


@pytest.mark.parametrize("noise", [1, 0.03, 0])
def test_eight_lora_symbols_do_not_pass_for_one_chirp(rng, noise):
    cycles = ((np.arange(128) + rng.integers(128, size=(8, 1))) % 128 / 128 - 0.5).ravel()
    fit = dz.estimate_chirp(sweep(rng, cycles, True) + noise * white(rng, 1024, True), 1)
    assert fit.found and not fit.fits_well


def test_a_second_chirp_leaves_the_record_unexplained(rng):
    both = sweep(rng, 0.1 + 0.3 * TIME, True) + 0.6 * sweep(rng, -0.2 - 0.1 * TIME, True)
    fit = dz.estimate_chirp(both + 0.1 * white(rng, 1024, True), 1)
    assert fit.found and not fit.fits_well and fit.frequency[512] == pytest.approx(0.25, abs=0.001)


def test_a_real_track_folds_at_half_the_rate_unless_an_alias_is_asked_for(rng):
    cycles = 0.2 + 0.5 * TIME
    signal = sweep(rng, cycles, False)
    np.testing.assert_allclose(
        dz.estimate_chirp(signal, 1).frequency, np.minimum(cycles, 1 - cycles), atol=1e-5
    )
    np.testing.assert_allclose(dz.estimate_chirp(signal, 1, near_hz=0.45).frequency, cycles, atol=1e-5)


@pytest.mark.parametrize("order", [1, 2, 6])
def test_a_pulse_keeps_a_given_order_and_alias_across_missing_samples(rng, order):
    cycles = 2.7 + 0.1 * TIME * (order > 1)
    signal = np.pad(np.hanning(1024) * sweep(rng, cycles, False), 500) + 0.05 * pink(rng, 2024)
    signal[:20] = signal[800:830] = signal[::50] = np.nan
    fit = dz.estimate_chirp(signal, 1, order, near_hz=2.75)
    assert fit.found and fit.order == order
    np.testing.assert_allclose(fit.frequency[700:1300], cycles[200:800], atol=1e-4)


@given(st.integers(0, 2**32), st.integers(1, 1500), st.booleans(), st.sampled_from([1e-150, 1, 1e150]))
def test_any_record_gives_consistent_fits(seed, samples, is_complex, scale):
    rng = np.random.default_rng(seed)
    signal = white(rng, samples + 5, is_complex) * rng.choice([0, 1e-3, 1])
    for _ in range(rng.integers(3)):
        start, stop = np.sort(rng.integers(len(signal) + 1, size=2))
        cycles = np.polyval(rng.normal(0, 0.2, 3), np.linspace(-1, 1, stop - start)) * rng.integers(2)
        signal[start:stop] += sweep(rng, cycles, is_complex)
    signal[5:][rng.random(samples) < rng.choice([0, 0, 0.3])] = np.nan
    for fit in [dz.estimate_chirp(scale * signal, 2), *dz.find_chirps(scale * signal, 2)]:
        assert 0 <= fit.start < fit.stop <= len(signal) and np.isfinite(fit.signal).all()
        track = fit.frequency[~np.isnan(fit.frequency)]
        assert len(track) == fit.stop - fit.start and (is_complex or 0 <= track.min() <= track.max() <= 1)
