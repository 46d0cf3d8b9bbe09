import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.models.encoder_decoder import encoder_and_decoder
from denoisezoo.training.adversarial import AdversarialDenoiser

RNG = np.random.default_rng(0)
CLEAN = np.sin(np.arange(24) / 3 + RNG.uniform(0, 7, (16, 1)))[..., None].astype("float32")
NOISY = CLEAN + RNG.normal(0.5, 0.3, CLEAN.shape).astype("float32")
PARTS = ("encoder", "decoder", "discriminator")
SGD = keras.optimizers.SGD


def tiny(seed=0, **kwargs):
    keras.utils.set_random_seed(seed)
    return AdversarialDenoiser(*encoder_and_decoder(dilations=(1,), width=8), **kwargs)


def fit(model, epochs=1, **kwargs):
    return model.fit(NOISY, CLEAN, batch_size=8, epochs=epochs, shuffle=False, verbose=0, **kwargs).history


def flat(model):
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


def no_loss(clean, estimate):
    return 0 * estimate


def stepped(model, clean=CLEAN, **compiled):
    """The change that one step makes to each part."""
    before = {part: flat(getattr(model, part)) for part in PARTS}
    model.compile(run_eagerly=True, **compiled)
    model.train_on_batch(NOISY, clean)
    return {part: flat(getattr(model, part)) - before[part] for part in PARTS}


def moved(changes):
    return {part for part, change in changes.items() if change.any()}


def test_the_clean_signal_gives_the_encoder_no_gradient():
    one, other = (
        stepped(tiny(), clean, optimizer=SGD(1.0), loss=no_loss) for clean in (CLEAN, 3 * CLEAN + 1)
    )
    assert one["encoder"].any()
    np.testing.assert_array_equal(one["encoder"], other["encoder"])
    assert not np.allclose(one["discriminator"], other["discriminator"])


@pytest.mark.parametrize(
    ("rates", "expected"), [((0.1, 0.0), {"encoder", "decoder"}), ((0.0, 0.1), {"discriminator"})]
)
def test_each_optimiser_moves_only_its_own_weights(rates, expected):
    assert moved(stepped(tiny(), optimizer=SGD(rates[0]), discriminator_optimizer=SGD(rates[1]))) == expected


@pytest.mark.parametrize(("weight", "expected"), [(1, {"encoder", "discriminator"}), (0, {"discriminator"})])
def test_the_adversarial_term_reaches_the_encoder_alone(weight, expected):
    assert moved(stepped(tiny(adversarial_weight=weight), optimizer=SGD(0.1), loss=no_loss)) == expected


def test_a_frozen_part_stays_as_it_is():
    model = tiny()
    model.encoder.trainable = model.discriminator.trainable = False
    assert moved(stepped(model)) == {"decoder"}


def test_the_discriminator_learns_which_is_clean_and_the_encoder_learns_to_fool_it():
    def verdicts():
        return [np.mean(model.discriminator(model.encoder(x)[0])) for x in (CLEAN, NOISY)]

    model = tiny()
    model.compile(keras.optimizers.Adam(0.0), no_loss, discriminator_optimizer=keras.optimizers.Adam(3e-3))
    fit(model, 30)
    on_clean, on_noisy = verdicts()
    assert on_clean > 0 > on_noisy
    model.optimizer.learning_rate, model.discriminator_optimizer.learning_rate = 1e-2, 0.0
    fit(model, 30)
    assert verdicts()[1] > 0


def test_fit_validates_and_obeys_callbacks():
    model = tiny()
    model.compile(keras.optimizers.Adam(1e-2), "mse", metrics=["mae"])
    stop = keras.callbacks.EarlyStopping("val_loss", min_delta=10, patience=5)
    history = fit(model, 50, validation_data=(NOISY, CLEAN), callbacks=[stop])
    names = {"loss", "mae", "adversarial_loss", "discriminator_loss"}
    assert set(history) == names | {f"val_{name}" for name in names}
    assert len(history["loss"]) == 6
    assert history["val_loss"][-1] < history["val_loss"][0]
    assert history["val_loss"][-1] == pytest.approx(np.mean((model(NOISY) - CLEAN) ** 2), rel=1e-4)
    assert history["val_discriminator_loss"][-1] > 0


def compiled(seed=0):
    model = tiny(seed, adversarial_weight=0.5)
    model.compile(keras.optimizers.Adam(1e-2), discriminator_optimizer=keras.optimizers.RMSprop(3e-3))
    return model


@pytest.fixture(scope="module")
def uninterrupted():
    model = compiled()
    fit(model, 4)
    return flat(model)


def test_an_interrupted_fit_resumes_exactly(uninterrupted, tmp_path):
    def crash(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    crashing = keras.callbacks.LambdaCallback(on_epoch_begin=crash)
    with pytest.raises(KeyboardInterrupt):
        fit(compiled(), 4, callbacks=[keras.callbacks.BackupAndRestore(tmp_path), crashing])
    resumed = compiled(seed=1)
    assert len(fit(resumed, 4, callbacks=[keras.callbacks.BackupAndRestore(tmp_path)])["loss"]) == 2
    np.testing.assert_array_equal(flat(resumed), uninterrupted)


def test_a_saved_model_trains_on_exactly(uninterrupted, tmp_path):
    model = compiled()
    fit(model, 2)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    fit(loaded, 2)
    np.testing.assert_array_equal(flat(loaded), uninterrupted)


def compare_two_devices_with_one():
    import tensorflow as tf

    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    assert strategy.num_replicas_in_sync == 2
    alone = tiny()
    with strategy.scope():
        shared = tiny()
        shared.set_weights(alone.get_weights())
        shared.compile(SGD(0.1, momentum=0.5), "mse")
    alone.compile(SGD(0.1, momentum=0.5), "mse")
    expected, found = (fit(model, 2, validation_data=(NOISY, CLEAN)) for model in (alone, shared))
    np.testing.assert_allclose(flat(shared), flat(alone), atol=1e-5)
    for name, figures in expected.items():
        np.testing.assert_allclose(found[name], figures, rtol=1e-4, err_msg=name)


def test_two_devices_train_as_one_does():
    # Logical devices can only be set before TensorFlow starts.
    script = (
        "import tensorflow as tf\n"
        "tf.config.threading.set_inter_op_parallelism_threads(4)\n"
        "cpu = tf.config.list_physical_devices('CPU')[0]\n"
        "tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)\n"
        f"import {Path(__file__).stem} as tests\n"
        "tests.compare_two_devices_with_one()"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]


def test_an_encoder_and_decoder_of_ones_own_train_and_become_a_preset(tmp_path):
    keras.utils.set_random_seed(0)
    encoder = keras.Sequential([keras.Input((None, 1)), keras.layers.Conv1D(6, 5, padding="same")])
    model = AdversarialDenoiser(encoder, keras.Sequential([keras.layers.Conv1D(1, 5, padding="same")]))
    model.compile(keras.optimizers.Adam(1e-2))
    losses = fit(model, 15)["loss"]
    assert losses[-1] < losses[0] - 5
    folder = dz.export.preset(model, tmp_path / "own", kind="gyro", sample_rate=200)
    np.testing.assert_allclose(dz.denoise(NOISY[0], folder, 200), model(NOISY[:1])[0], atol=1e-5)
    assert isinstance(dz.load(folder), AdversarialDenoiser)


def test_halves_that_cannot_work_are_refused_with_the_way_out():
    unbuilt = keras.Sequential([keras.layers.Dense(4)])
    with pytest.raises(dz.InputError, match="signal_shape="):
        AdversarialDenoiser(unbuilt, unbuilt)
    vector = keras.Sequential([keras.Input((24, 1)), keras.layers.Flatten()])
    with pytest.raises(dz.InputError, match="discriminator="):
        AdversarialDenoiser(vector, unbuilt)


def test_fitting_without_clean_signals_is_refused():
    with pytest.raises(dz.InputError, match="pairs"):
        compiled().fit(NOISY, verbose=0)
