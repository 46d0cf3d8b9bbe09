import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.polynomial import polynomial
from scipy import signal as filters

import denoisezoo as dz
from denoisezoo.classical.polynomial_phase import cramer_rao_error
from denoisezoo.classical.qml import quasi_maximum_likelihood
from denoisezoo.datasets.simulators.polynomial_phase import simulate_polynomial_phase
from denoisezoo.estimation import strongest_chirp as estimation
from denoisezoo.scoring import snr_db

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RATE = 1000.0
KINDS = pytest.mark.parametrize("is_complex", [True, False], ids=["complex", "real"])


def white(samples, is_complex, seed=0):
    """Of unit power."""
    values = np.random.default_rng(seed).normal(size=(samples, 2))
    return values @ [1, 1j] / np.sqrt(2) if is_complex else values[:, 0]


def chirp(knots_hz, samples=256, is_complex=True):
    """The signal of unit amplitude whose frequency runs through the knots, its coefficients and its track."""
    time = np.arange(samples) / RATE
    track = polynomial.polyfit(np.linspace(0, time[-1], len(knots_hz)), knots_hz, len(knots_hz) - 1)
    coefficients = 2 * np.pi * polynomial.polyint(track, k=0.1)
    wave = np.exp(1j * polynomial.polyval(time, coefficients))
    return wave if is_complex else wave.real, coefficients, polynomial.polyval(time, track)


def shortfall_db(signals, estimates, order):
    bound = signals.snr_db[0] - 10 * np.log10(cramer_rao_error(128, order).mean())
    return bound - snr_db(signals.clean, np.array(estimates))


@pytest.mark.parametrize(("level_db", "allowed_db"), [(-2, 1), (-4, 2)])
def test_the_fit_is_near_the_bound_without_being_told_the_order(level_db, allowed_db):
    """Pooled over the orders, since one lost end moves a figure from so few trials by half a dB."""
    shortfalls = []
    for order in (2, 3, 4, 5):
        signals = simulate_polynomial_phase(100, order, level_db, seed=[5, order])
        shortfalls.append(
            shortfall_db(signals, [dz.estimate_chirp(x, 128).signal for x in signals.noisy], order)
        )
    assert np.mean(shortfalls) < allowed_db and max(shortfalls) < 3


def test_qml_meets_the_bound_in_light_noise_and_falls_short_in_heavy():
    for level_db, low, high in ((8, -1, 1), (-4, 5, 10)):
        signals = simulate_polynomial_phase(40, 4, level_db, seed=6)
        assert low < shortfall_db(signals, [quasi_maximum_likelihood(x, 4) for x in signals.noisy], 4) < high


@KINDS
@pytest.mark.parametrize("pole", [0, 0.6])
def test_standard_errors_match_the_scatter(is_complex, pole):
    clean, coefficients, track = chirp([60, 200, 120], 256, is_complex)
    misses = []
    for seed in range(70):
        fit = dz.estimate_chirp(
            clean + 0.3 * filters.lfilter([1], [1, -pole], white(256, is_complex, seed)), RATE, 3
        )
        differences = np.r_[fit.coefficients - coefficients, fit.amplitude - 1, (fit.frequency - track)[::85]]
        misses.append(
            differences / np.r_[fit.coefficient_errors, fit.amplitude_error, fit.frequency_error[::85]]
        )
    np.testing.assert_allclose(np.sqrt(np.mean(np.square(misses), axis=0)), 1, atol=0.3)
    np.testing.assert_allclose(np.diag(fit.covariance), fit.coefficient_errors**2)


@KINDS
@pytest.mark.parametrize(("samples", "trials"), [(12, 30), (128, 60), (3000, 4)])
def test_white_noise_holds_no_chirp_but_still_gets_a_fit(is_complex, samples, trials):
    fits = [dz.estimate_chirp(white(samples, is_complex, seed), RATE) for seed in range(trials)]
    assert sum(fit.found for fit in fits) <= trials // 50
    assert all(fit.amplitude > 0 and np.isfinite(fit.signal).all() for fit in fits)


@KINDS
@pytest.mark.parametrize("colour", [([1], [1, -0.9]), ([1], [1, -1]), filters.butter(4, [0.2, 0.5], "band")])
def test_coloured_noise_holds_no_chirp(is_complex, colour):
    records = (filters.lfilter(*colour, white(400, is_complex, seed))[200:] for seed in range(8))
    assert not any(dz.estimate_chirp(record, RATE).found for record in records)


@KINDS
def test_a_chirp_is_found_beside_louder_rumble(is_complex):
    clean, _, track = chirp([200, 400], 2000, is_complex)
    rumble = filters.lfilter([1], [1, -0.99], white(2000, is_complex))
    fit = dz.estimate_chirp(clean + rumble, RATE)
    assert fit.found and np.abs(fit.frequency - track).max() < 1


@KINDS
@pytest.mark.parametrize("samples", [24, 255, 9000])
@pytest.mark.parametrize("knots", [[130], [50, 400], [100, 400, 200], [100, 400, 200, 300, 100]])
def test_a_noise_free_chirp_comes_back_exactly_and_at_its_own_order(is_complex, samples, knots):
    clean, coefficients, track = chirp(knots, samples, is_complex)
    fit = dz.estimate_chirp(clean, RATE)
    assert fit.found and fit.order == len(knots) and fit.amplitude == pytest.approx(1)
    np.testing.assert_allclose(fit.coefficients, coefficients, rtol=1e-4)
    np.testing.assert_allclose(fit.frequency, track, atol=1e-3)
    np.testing.assert_allclose(fit.signal, clean, atol=1e-5)


@pytest.mark.parametrize("order", [1, 3, 6, 7])
def test_single_precision_rounding_adds_no_order(order):
    for clean in simulate_polynomial_phase(4, order, seed=7).clean:
        fit = dz.estimate_chirp(clean, 128)
        assert fit.order == order and fit.signal.dtype == np.complex64


@pytest.mark.parametrize("order", [1, 2, 4, 8])
def test_a_given_order_is_kept(order):
    fit = dz.estimate_chirp(chirp([100, 110])[0] + 0.1 * white(256, True), RATE, order=order)
    assert fit.order == order and fit.coefficients.shape == (order + 1,)


@pytest.mark.parametrize("knots", [[-400, -100], [-450, 450], [80, 860], [700, 200, 600], [-900, 1200]])
def test_frequencies_are_signed_unless_the_track_crosses_half_the_rate(knots):
    clean, _, track = chirp(knots)
    np.testing.assert_allclose(dz.estimate_chirp(clean, RATE).frequency, track, atol=1e-3)


@KINDS
def test_near_hz_picks_the_alias(is_complex):
    clean, coefficients, _ = chirp([2600, 2900], is_complex=is_complex)
    fit = dz.estimate_chirp(clean, RATE, near_hz=2700)
    np.testing.assert_allclose(fit.coefficients, coefficients, rtol=1e-5)


@KINDS
@pytest.mark.parametrize(("scale", "offset"), [(1e-19, 0), (1e-200, 0), (1e200, 0), (3, 2**23), (1, 0.2)])
def test_scale_and_offset_change_only_amplitude_and_offset(is_complex, scale, offset):
    noisy = chirp([100, 400, 200], is_complex=is_complex)[0] + 0.1 * white(256, is_complex)
    plain, moved = (dz.estimate_chirp(x, RATE) for x in (noisy, noisy * scale + offset))
    assert moved.found and moved.offset / scale == pytest.approx(offset / scale, abs=0.03)
    assert moved.amplitude / scale == pytest.approx(plain.amplitude, rel=0.01)
    assert moved.snr_db == pytest.approx(20 if is_complex else 17, abs=1)
    np.testing.assert_allclose(moved.frequency, plain.frequency, atol=0.05)


@KINDS
@pytest.mark.parametrize("lost", [slice(0, 60), slice(90, 170), slice(1, None, 3), slice(200, None)])
def test_missing_samples_are_left_out_and_filled_in(is_complex, lost):
    clean, coefficients, _ = chirp([100, 400, 200], is_complex=is_complex)
    noisy = clean + 0.05 * white(256, is_complex)
    noisy[lost] = np.nan
    fit = dz.estimate_chirp(noisy, RATE)
    assert fit.found and snr_db(clean, fit.signal) > 20
    assert (np.abs(fit.coefficients - coefficients) < 4 * fit.coefficient_errors).all()


@KINDS
def test_a_spike_is_left_out_and_the_input_is_untouched(is_complex):
    clean, _, _ = chirp([100, 400], is_complex=is_complex)
    noisy = clean + 0.1 * white(256, is_complex)
    noisy[[40, 200]] = 1e6, np.inf
    before = noisy.copy()
    assert snr_db(clean, dz.estimate_chirp(noisy, RATE).signal) > 30
    np.testing.assert_array_equal(noisy, before)


@KINDS
@pytest.mark.parametrize("knots", [[150], [100, 300]])
def test_a_chirp_that_swells_and_fades_is_found(is_complex, knots):
    clean, _, track = chirp(knots, 1000, is_complex)
    fit = dz.estimate_chirp(clean * np.hanning(1000) + 0.05 * white(1000, is_complex), RATE)
    assert fit.found and np.abs(fit.frequency - track)[200:800].max() < 1


@pytest.mark.parametrize(
    ("knots", "level_db"), [([100, 400, 200], -17), ([123], -29), ([200, 203, 201], -23)]
)
def test_a_long_chirp_is_found_far_below_the_noise(knots, level_db):
    clean, _, _ = chirp(knots, 40_000)
    fit = dz.estimate_chirp(clean + 10 ** (-level_db / 20) * white(40_000, True), RATE)
    assert fit.found and fit.order == len(knots) and snr_db(clean, fit.signal) > 10


@pytest.mark.parametrize("flat", [np.zeros(50), np.zeros(50, complex), np.full(50, 7), np.full(50, 2 - 1j)])
def test_a_flat_record_holds_no_chirp(flat):
    fit = dz.estimate_chirp(flat, RATE)
    assert not fit.found and fit.amplitude == 0
    np.testing.assert_array_equal(fit.signal, flat)


@KINDS
def test_every_short_length_gets_a_finite_fit(is_complex):
    for samples in range(2 if is_complex else 5, 26):
        fit = dz.estimate_chirp(white(samples, is_complex, samples) + samples % 2 * 5, RATE)
        assert np.isfinite(np.r_[fit.signal, fit.coefficients, fit.coefficient_errors, fit.snr_db]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], RATE), "empty"),
        (([np.nan] * 20, RATE), "not missing"),
        ((np.arange(6.0), RATE, 5), "at least 9 samples"),
        ((np.ones((50, 2)), RATE), "I and Q"),
        ((np.ones(50), 0), "positive number"),
        ((np.ones(50), RATE, 0), "whole number from 1"),
        ((np.ones(50), RATE, 2.5), "whole number from 1"),
        ((np.broadcast_to(1.0, estimation.MOST_SAMPLES + 1), RATE), "at most 20,000,000"),
    ],
)
def test_bad_input_is_refused_with_the_cause(arguments, message):
    with pytest.raises(dz.InputError, match=message):
        dz.estimate_chirp(*arguments)


@pytest.fixture
def iq_file(tmp_path):
    """Three seconds of I and Q with timestamps, of which a second and a few single rows are lost."""
    clean, coefficients, _ = chirp([-300, 100], 3000)
    noisy = clean + 0.3 * white(3000, True)
    rows = np.delete(
        np.c_[np.arange(3000) / RATE, noisy.real, noisy.imag], np.r_[300, 700, 1000:2000], axis=0
    )
    np.savetxt(tmp_path / "iq.csv", rows, "%.6f", ",", header="time,I,Q", comments="")
    return tmp_path / "iq.csv", coefficients


def test_the_command_follows_the_phase_across_lost_rows(cli, iq_file):
    path, coefficients = iq_file
    facts = json.loads(cli("estimate-chirp", path, "--json").out)
    assert facts["found"] and (facts["order"], facts["samples"], facts["rate_hz"]) == (2, 3000, RATE)
    assert (np.abs(facts["coefficients"] - coefficients) < 4 * np.array(facts["coefficient_errors"])).all()
    np.testing.assert_allclose(
        facts["frequency"], np.interp(facts["time_s"], [0, 2.999], [-300, 100]), atol=0.1
    )


def test_the_command_prints_a_table_and_keeps_an_existing_plot(cli, iq_file, tmp_path):
    arguments = "estimate-chirp", iq_file[0], "--order", 3, "--plot", tmp_path / "fit.png"
    assert "rad/s^3" in cli(*arguments).out
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in cli(*arguments).err


def test_the_command_asks_which_column_and_prints_strict_json_for_silence(cli, tmp_path):
    np.save(tmp_path / "two.npy", white(200, False).reshape(100, 2))
    assert "--columns" in cli("estimate-chirp", tmp_path / "two.npy", "--rate", 100).err
    np.save(tmp_path / "silence.npy", np.zeros(100))
    assert "not found" in cli("estimate-chirp", tmp_path / "silence.npy", "--rate", 100).out
    printed = cli("estimate-chirp", tmp_path / "silence.npy", "--rate", 100, "--json").out
    assert json.loads(printed, parse_constant=pytest.fail)["found"] is False


def test_estimating_imports_neither_tensorflow_nor_slow_libraries():
    code = "import sys, denoisezoo as dz; dz.estimate_chirp([1, 1j, -1, -1j], 4); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "keras", "scipy.signal", "matplotlib"} & set(loaded.split())
