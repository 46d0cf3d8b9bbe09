"""The simulator, the chirplet bank and the baseline behind the `chirp` preset."""

import numpy as np
import pytest
from scipy.signal import welch

from denoisezoo.classical.thresholding import garrote
from denoisezoo.datasets.pipelines.chirp_batches import SHAPES, chirp_batch
from denoisezoo.datasets.simulators.chirp import NOISES, simulate_chirps
from denoisezoo.errors import InputError
from denoisezoo.models.layers.chirp_passes import AlongSweeps, MatchChirplets, MeasurePatches
from denoisezoo.models.layers.chirplets import FRAME, HOP, PHASES, ChirpletBank, Scale, windowed_chirps
from denoisezoo.models.layers.gabor import as_channels
from denoisezoo.scoring import snr_db


@pytest.mark.parametrize("is_real", [True, False])
@pytest.mark.parametrize("samples", [16, 50, 3000])
def test_the_simulator_gives_the_stated_snr_at_any_length(is_real, samples):
    for seed in range(40):
        chirps = simulate_chirps(samples, seed, is_real=is_real)
        assert chirps.clean.shape == (samples,) and np.isrealobj(chirps.clean) == is_real
        assert snr_db(chirps.clean, chirps.noisy(-7)) == pytest.approx(-7)


def test_the_three_noises_differ_in_how_far_their_spectra_fall():
    def fall_db(noise, seed):
        power = welch(simulate_chirps(8000, seed, is_real=True, noise=noise).noise)[1][1:-1]
        return 10 * np.log10(power.max() / power.min())

    white, coloured, limited = (np.median([fall_db(noise, seed) for seed in range(9)]) for noise in NOISES)
    assert white < 5 < coloured < 30 < limited


@pytest.mark.parametrize(
    "options", [{"samples": 0}, {"samples": 10**9}, {"components": 0}, {"noise": "pink"}]
)
def test_the_simulator_refuses_what_it_cannot_make(options):
    with pytest.raises(InputError):
        simulate_chirps(**{"samples": 100} | options)


def test_a_batch_depends_on_its_seed_and_step_alone():
    for step in range(len(SHAPES)):
        batch = chirp_batch(1, step, 0.5)
        assert np.isfinite(batch).all() and np.array_equal(batch, chirp_batch(1, step, 0.5))
        assert not np.array_equal(batch, chirp_batch(2, step, 0.5))


def test_a_bank_without_sweeps_gives_a_signal_back_from_it_and_its_conjugate():
    bank, signal = ChirpletBank(windowed_chirps(Scale(128, 4, 4)), 16), np.zeros((6 * HOP, 2), np.float32)
    signal[HOP:-HOP] = np.random.default_rng(0).normal(size=(4 * HOP, 2))
    rows, to_cells = np.stack([signal, signal * [1, -1]], dtype=np.float32), np.c_[bank.real, bank.imaginary]
    patches = np.asarray(bank.analyse(rows)) @ to_cells @ to_cells.T / 4
    np.testing.assert_allclose(bank.synthesise(patches.astype(np.float32), np.array([1, 0])), rows, atol=1e-5)


def test_a_chirp_lands_on_the_atom_of_its_own_frequency_and_rate():
    lag = np.arange(FRAME) - (FRAME - 1) / 2
    chirp = np.exp(2j * np.pi * lag * (7.5 / PHASES + 2e-4 * lag / 2))
    bank = ChirpletBank(windowed_chirps(Scale(FRAME, 1, 1, 5, 1e-4)), 5)
    patches = np.asarray(bank.analyse(as_channels(chirp[None])))[0, 1]
    power = (patches @ bank.real) ** 2 + (patches @ bank.imaginary) ** 2
    assert np.unravel_index(power.argmax(), power.shape) == (7, 4)
    assert power.max() == pytest.approx(FRAME * 2 / 3, rel=1e-3)  # a Hann window's coherent gain


@pytest.mark.parametrize("rate", [-3e-4, 0, 1e-4])
def test_a_long_sweep_keeps_its_height_along_its_line_and_a_short_one_does_not(rate):
    lag = np.arange(9 * HOP) - (9 * HOP - 1) / 2
    sweep = np.exp(2j * np.pi * lag * (0.2515 + rate * lag / 2))
    signals = np.stack([sweep, sweep * (abs(lag) < HOP)]) + np.random.default_rng(0).normal(size=len(lag))
    patches = MeasurePatches()(as_channels(signals), np.ones((2, 9, 1, 3), np.float32))[0]
    heights = MatchChirplets()(patches)[2]
    along = np.asarray(AlongSweeps()(heights))[:, 4]
    best = np.asarray(heights)[0, 4, :, : along.shape[-1]].argmax()
    long, short = along.reshape(2, -1)[:, best]
    assert long > -0.6 and short < -1


@pytest.mark.parametrize("is_real", [True, False])
def test_the_garrote_gains_on_a_chirp_and_with_no_threshold_changes_nothing(is_real):
    chirps = simulate_chirps(1024, 5, is_real=is_real, components=1, noise="white")
    assert snr_db(chirps.clean, garrote(chirps.noisy(0))) > 7
    for samples in (1, 5, 1024):
        np.testing.assert_allclose(garrote(chirps.noise[:samples], 0), chirps.noise[:samples], atol=1e-9)
    with pytest.raises(InputError, match="finite"):
        garrote([1.0, np.nan])
