import keras
import numpy as np
import pytest
from adversarial_study import NETWORKS

from denoisezoo.classical.least_squares import LeastSquaresFilter
from denoisezoo.classical.wavelets import wavelet_denoise
from denoisezoo.models.encoder_decoder import CONTEXT, encoder_and_decoder, joined
from denoisezoo.recipes.adversarial import random_windows
from denoisezoo.scoring import snr_db
from denoisezoo.training.linear_start import start_linear

PAPER_SIZES = {"autoencoder": 102_855, "lstm": 62_155, "wavenet": 463_747, "adversarial": 468_141}


def test_the_encoder_decoder_has_the_papers_size_and_sees_57_samples():
    keras.utils.set_random_seed(0)
    model = joined(*encoder_and_decoder())
    assert model.count_params() == 444_161
    # Without biases, silence gives exact zeros.
    reached = np.flatnonzero(model(np.eye(101, 1, -50, dtype="float32")[None]))
    assert (reached[0], reached[-1]) == (50 - CONTEXT, 50 + CONTEXT) == (22, 78)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("row", PAPER_SIZES)
def test_each_network_is_within_5_percent_of_the_papers_size(row, channels):
    assert NETWORKS[row].build(channels).count_params() == pytest.approx(PAPER_SIZES[row], rel=0.05)


@pytest.mark.parametrize("row", [*PAPER_SIZES, "two_levels", "three_levels", "dilated", "encoder_decoder"])
def test_each_network_keeps_any_length(row):
    model = NETWORKS[row].build(3)
    for samples in (1, 37):
        assert model(np.ones((2, samples, 3), "float32")).shape == (2, samples, 3)


def test_a_linear_start_makes_the_relu_network_additive():
    model = joined(*encoder_and_decoder(3, width=8))
    start_linear(model)
    one, other = np.random.default_rng(0).normal(size=(2, 1, 80, 3)).astype("float32")
    assert snr_db(np.asarray(model(one) + model(other)), np.asarray(model(one + other))) > 100


def test_training_windows_stay_paired_and_inside_one_recording():
    ramps = [np.arange(start, start + 12.0)[:, None] for start in (0, 100)]
    (noisy,), (clean,) = random_windows([(r, -r) for r in ramps], (1, 51, 10), np.random.default_rng(0))
    np.testing.assert_array_equal(clean, -noisy)
    assert (np.diff(noisy, axis=1) == 1).all()
    assert set(noisy[:, 0, 0]) == {0, 1, 2, 100, 101, 102}


def test_wavelets_remove_each_channels_own_noise_and_keep_a_step():
    clean = np.c_[np.sin(np.arange(2001) / 100), np.arange(2001) > 1000]
    noisy = clean + np.random.default_rng(0).normal(size=clean.shape) * [0.2, 0.01]
    gain_db = snr_db(clean, wavelet_denoise(noisy), axis=0) - snr_db(clean, noisy, axis=0)
    assert (gain_db > [12, 4]).all()


@pytest.mark.parametrize("shape", [(1,), (33,), (64, 3)])
def test_wavelets_keep_a_constant_of_any_shape(shape):
    np.testing.assert_allclose(wavelet_denoise(np.full(shape, 2.0)), np.full(shape, 2.0), strict=True)


@pytest.mark.parametrize("taps", [7, 8])
def test_least_squares_finds_a_delay_a_mixture_and_an_offset(taps):
    def system(x):
        return np.c_[np.roll(x[:, 1], 2), x[:, 0] - 0.5 * np.roll(x[:, 1], -1)] + [3, -1]

    train, test = np.random.default_rng(0).normal(1, 1, (2, 4000, 2))
    found = LeastSquaresFilter.fit([(train, system(train))], taps)
    np.testing.assert_allclose(found(test)[4:-4], system(test)[4:-4], atol=0.02)
