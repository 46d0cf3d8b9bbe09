import subprocess
import sys
import textwrap

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets.polynomial_phase_batches import batches, varied_signals, with_fresh_noise
from denoisezoo.export.conversion import offline_endpoint, tflite_converter
from denoisezoo.models.dncnn import dncnn
from denoisezoo.models.ffdnet import ffdnet
from denoisezoo.models.layers.gabor import GaborTransform, InverseGaborTransform, as_channels, as_complex
from denoisezoo.models.layers.overlapping_blocks import CutBlocks, JoinBlocks
from denoisezoo.models.semantic_denoiser import Connect, semantic_denoiser
from denoisezoo.models.vgg_encoder_decoder import vgg_encoder_decoder
from denoisezoo.recipes.checkpoints import fit_resumably
from denoisezoo.recipes.protocols import polynomial_phase as scoring
from denoisezoo.runtime.graph import Graph
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

SIGNALS = dz.datasets.simulate_polynomial_phase(10, snr_db=np.arange(-10, 10, 2))
SOURCE = with_fresh_noise(SIGNALS)


def pointwise(inputs=1, outputs=1):
    return keras.Sequential([keras.Input((128, 128, inputs)), keras.layers.Dense(outputs)])


def same_weights(one, other):
    return all(map(np.array_equal, one, other))


def test_the_transform_is_a_dft_under_a_gaussian_window_of_41():
    signal = SIGNALS.noisy[0]
    window = np.exp(-0.5 * (np.arange(-20, 21) / (41 / 6)) ** 2)
    frames = (
        np.lib.stride_tricks.sliding_window_view(np.pad(signal, 20), 41) * window / np.linalg.norm(window)
    )
    expected = np.fft.fft(np.roll(np.pad(frames, ((0, 0), (0, 87))), -20, axis=1))
    np.testing.assert_allclose(
        as_complex(GaborTransform()(as_channels(signal[None])))[0], expected, atol=2e-5
    )


def test_the_round_trip_is_exact_in_keras_and_in_tflite_at_any_length():
    model = keras.Sequential([keras.Input((None, 2)), GaborTransform(), InverseGaborTransform()])
    with tflite_converter(model, offline_endpoint(model, 2)) as converter:
        graph = Graph(converter.convert())
    for samples in (1, 128, 301):
        signal = np.random.default_rng(samples).normal(size=(samples, 2)).astype(np.float32)
        np.testing.assert_allclose(model(signal[None])[0], signal, atol=3e-6)
        np.testing.assert_allclose(graph(signal), signal, atol=3e-6)


@pytest.mark.parametrize(("samples", "blocks"), [(1, 1), (128, 1), (129, 2), (1000, 15)])
def test_joined_blocks_are_the_signal_that_was_cut(samples, blocks):
    signal = np.random.default_rng(0).normal(size=(3, samples, 2)).astype(np.float32)
    cut = CutBlocks()(signal)
    assert cut.shape == (3 * blocks, 128, 2)
    np.testing.assert_allclose(JoinBlocks()(cut, signal), signal, atol=1e-6)


def test_each_strategy_connects_as_in_the_paper():
    coefficients = np.asarray(GaborTransform()(as_channels(SIGNALS.noisy[:1])))
    magnitude = np.linalg.norm(coefficients, axis=-1, keepdims=True)
    probability = np.random.default_rng(0).random(magnitude.shape, np.float32)
    region = probability >= 0.8
    plain, _ = Connect("none")(coefficients, magnitude)
    np.testing.assert_allclose(np.linalg.norm(plain, axis=-1, keepdims=True), magnitude, atol=1e-3)
    for connection, image, kept in [
        ("probability", np.concatenate([plain, probability], -1), coefficients),
        ("binary", np.concatenate([plain, region], -1), coefficients),
        ("product", np.asarray(plain) * region, coefficients * region),
    ]:
        assert same_weights(Connect(connection)(coefficients, magnitude, probability), (image, kept))


def test_the_full_width_network_has_vgg16s_encoder_and_takes_a_training_step():
    segmenter = vgg_encoder_decoder(1, 1)
    widths = [layer.filters for layer in segmenter.layers if getattr(layer, "kernel_size", 0) == (3, 3)]
    assert widths[:13] == widths[:12:-1] == [64] * 2 + [128] * 2 + [256] * 3 + [512] * 6
    stage, batch = SegmentationStage(segmenter), next(iter(batches(SOURCE, 1, seed=0)))
    stage.compile(keras.optimizers.SGD(1e-4), run_eagerly=True)
    assert stage.train_on_batch(*batch) > stage.test_on_batch(*batch)


@pytest.mark.parametrize(("build", "connection"), [(dncnn, "none"), (ffdnet, "noise_level")])
def test_the_image_denoisers_learn(build, connection):
    keras.utils.set_random_seed(0)
    network = build(width=0.25, depth=3, cell=(8, 4))
    stage = DenoisingStage(semantic_denoiser(network, connection, form="paper"))
    stage.compile(keras.optimizers.Adam(3e-3))
    losses = stage.fit(batches(SOURCE, 2, seed=0).take(1), epochs=10, shuffle=False, verbose=0).history[
        "loss"
    ]
    assert np.log(losses[-1]) < np.log(losses[0]) - 0.1


def test_the_second_stage_trains_the_denoiser_and_leaves_the_segmenter_as_it_was():
    segmenter, network, data = pointwise(), pointwise(3, 2), batches(SOURCE, 2, seed=0).take(2)
    untrained = segmenter.get_weights(), network.get_weights()
    first = SegmentationStage(segmenter)
    first.compile("adam")
    first.fit(data, shuffle=False, verbose=0)
    trained = segmenter.get_weights()
    second = DenoisingStage(semantic_denoiser(network, "probability", segmenter), segmenter)
    second.compile("adam")
    second.fit(data, shuffle=False, verbose=0)
    assert not same_weights(untrained[0], trained) and not same_weights(untrained[1], network.get_weights())
    assert same_weights(trained, segmenter.get_weights())


def test_a_stopped_stage_resumes_to_the_weights_of_a_whole_run(tmp_path):
    def run(folder, validate=lambda model: {}):
        keras.utils.set_random_seed(0)
        stage = DenoisingStage(semantic_denoiser(pointwise(3, 2), "true_region"))
        stage.compile("adam")
        fit_resumably(
            stage, lambda step: batches(varied_signals, 2, 0, step), 4, tmp_path / folder, 2, validate
        )
        return stage.get_weights()

    with pytest.raises(ZeroDivisionError):
        run("stopped", lambda model: 1 / 0)
    assert same_weights(run("stopped"), run("whole")) and len(list((tmp_path / "stopped").iterdir())) == 1


def test_two_replicas_train_to_the_weights_of_one():
    # Devices can be split only before TensorFlow first uses them.
    script = """
        import keras, numpy as np, tensorflow as tf
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        from denoisezoo.datasets.polynomial_phase_batches import batches, varied_signals
        from denoisezoo.models.semantic_denoiser import semantic_denoiser
        from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

        def trained(strategy):
            keras.utils.set_random_seed(0)
            with strategy.scope():
                segmenter, network = (
                    keras.Sequential([keras.Input((128, 128, i)), keras.layers.Dense(o)])
                    for i, o in ((1, 1), (3, 2))
                )
                for build in (
                    lambda: SegmentationStage(segmenter),
                    lambda: DenoisingStage(semantic_denoiser(network, "probability", segmenter), segmenter),
                ):
                    stage = build()
                    stage.compile(keras.optimizers.SGD(0.1))
                    stage.fit(batches(varied_signals, 4, seed=0).take(2), shuffle=False, verbose=0)
            return np.concatenate([w.ravel() for w in stage.get_weights()])

        mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        np.testing.assert_allclose(trained(mirrored), trained(tf.distribute.get_strategy()), atol=1e-5)
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_scores_are_what_they_are_named():
    np.testing.assert_allclose(scoring.gains_db(SIGNALS, SIGNALS.clean * 0.9), 20 - SIGNALS.snr_db, atol=1e-3)
    errors = as_complex(GaborTransform()(as_channels(SIGNALS.noisy - SIGNALS.clean)))
    rmse = np.sqrt(np.mean(np.abs(errors) ** 2, axis=(1, 2)))
    np.testing.assert_allclose(scoring.gabor_rmse(SIGNALS, SIGNALS.noisy), rmse, rtol=1e-4)
    first_half = scoring.region_of(SIGNALS.clean) & (np.arange(128) < 64)[:, None]
    scores = {name: row.mean() for name, row in scoring.region_scores(SIGNALS, first_half).items()}
    assert scores == pytest.approx({"IoU": 0.5, "precision": 1, "recall": 0.5, "F1": 2 / 3}, abs=0.01)
