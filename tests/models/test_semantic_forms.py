import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets.polynomial_phase_batches import batches, labelled, with_own_noise
from denoisezoo.models.dncnn import dncnn
from denoisezoo.models.layers.gabor import WINDOW, as_channels, as_complex
from denoisezoo.models.semantic_denoiser import coefficient_model, region_logits, semantic_denoiser
from denoisezoo.models.semantic_pps import semantic_pps
from denoisezoo.recipes.protocols import polynomial_phase as scoring
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

SIGNALS = dz.datasets.simulate_polynomial_phase(10, snr_db=np.arange(-10, 10, 2))
INPUTS, CLEAN = labelled(as_channels(SIGNALS.noisy), as_channels(SIGNALS.clean))


def pointwise(kernel):
    """A network that multiplies each pixel's channels by this matrix."""
    layer = keras.layers.Dense(len(kernel[0]), use_bias=False)
    network = keras.Sequential([keras.Input((128, 128, len(kernel))), layer])
    network.set_weights([np.array(kernel, np.float32)])
    return network


def equation_5(signals):
    """(count, time, frequency): the DFT of the whole block, under a window that is centred at each time."""
    windows = np.stack([np.convolve(impulse, WINDOW, "same") for impulse in np.eye(128)])
    return np.fft.fft(signals[:, None] * windows)


def test_the_papers_network_is_given_equation_5_and_its_output_is_the_coefficients():
    # This network swaps the real and imaginary parts, which no change of the phase's origin would survive.
    denoiser = semantic_denoiser(pointwise([[0, 1], [1, 0]]), "none", form="paper")
    output = as_complex(coefficient_model(denoiser)({"noisy": INPUTS["noisy"]}))
    np.testing.assert_allclose(output, 1j * equation_5(SIGNALS.noisy).conj(), atol=1e-4)


def test_unchanged_coefficients_give_back_the_samples():
    untrained = dncnn(width=1 / 16, depth=3, cell=(8, 4))  # it subtracts no noise yet
    output = semantic_denoiser(untrained, "none", form="paper")({"noisy": INPUTS["noisy"]})
    np.testing.assert_allclose(output, INPUTS["noisy"], atol=1e-4)


def test_the_papers_losses_are_equations_7_and_8_and_survive_saving(tmp_path):
    segmenter = pointwise([[0.7]])
    found, label = np.asarray(keras.ops.sigmoid(region_logits(segmenter)(INPUTS["noisy"]))), INPUTS["region"]
    equation_7 = np.mean(-label * np.log(found) - (1 - label) * np.log(1 - found))
    equation_8 = np.mean(as_channels(equation_5(SIGNALS.noisy / 2 - SIGNALS.clean)) ** 2)
    denoiser = semantic_denoiser(pointwise(np.eye(3, 2) / 2), "binary", segmenter, form="paper")
    for build, expected in (
        (lambda: SegmentationStage(segmenter, form="paper"), equation_7),
        (lambda: DenoisingStage(denoiser, segmenter), equation_8),
    ):
        stage = build()
        stage.compile("rmsprop", run_eagerly=True)
        stage.save(tmp_path / "stage.keras")
        reopened = keras.saving.load_model(tmp_path / "stage.keras")
        assert reopened.train_on_batch(INPUTS, CLEAN) == pytest.approx(expected, rel=1e-4)
        reopened.reset_metrics()
        assert reopened.test_on_batch(INPUTS, CLEAN) < expected * (1 - 1e-4)


def test_the_papers_rmse_is_that_of_the_networks_own_coefficients():
    denoiser = semantic_denoiser(pointwise([[1, 0], [0, 0]]), "none", form="paper")  # keeps the real parts
    errors = equation_5(SIGNALS.noisy).real - equation_5(SIGNALS.clean)
    expected = np.sqrt(np.mean(np.abs(errors) ** 2, axis=(1, 2)))
    np.testing.assert_allclose(scoring.recovered(denoiser, SIGNALS).rmse, expected, rtol=1e-4)


def test_a_denoiser_of_the_papers_form_saves_as_a_preset(tmp_path):
    denoiser = semantic_denoiser(pointwise(np.eye(3, 2) / 2), "binary", pointwise([[0.7]]), form="paper")
    model, noisy = semantic_pps(denoiser), SIGNALS.noisy[-3:].ravel()
    dz.export.preset(model, tmp_path / "mine", kind="chirp", sample_rate=128, alignment=64)
    expected = as_complex(model(as_channels(noisy[None])))[0]
    np.testing.assert_allclose(dz.denoise(noisy, tmp_path / "mine", 128), expected, atol=1e-3)


def test_the_papers_training_set_keeps_each_signals_noise():
    inputs, clean = next(iter(batches(with_own_noise(SIGNALS), 6, seed=0)))
    chosen = [SIGNALS.clean[:, 0].tolist().index(first) for first in as_complex(clean)[:, 0]]
    np.testing.assert_array_equal(as_complex(inputs["noisy"]), SIGNALS.noisy[chosen])


def test_an_unknown_form_is_refused_with_the_choices():
    for build in (
        lambda: semantic_denoiser(pointwise(np.eye(2)), "none", form="Paper"),
        lambda: SegmentationStage(pointwise([[1]]), form="Paper"),
    ):
        with pytest.raises(dz.InputError, match="Choose from paper, mask"):
            build()
