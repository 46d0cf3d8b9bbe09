import keras
import numpy as np
import pytest
import tensorflow as tf

from denoisezoo.recipes.checkpoints import fit_resumably
from denoisezoo.recipes.fingerprint import fingerprint
from denoisezoo.training.losses import negative_snr
from denoisezoo.training.soap import Soap

NOISY = np.random.default_rng(0).normal(size=(60, 2, 64, 1)).astype(np.float32)


class Rate(keras.optimizers.schedules.LearningRateSchedule):
    """Its config leaves out the rate, as that of a schedule made of a module's constants would."""

    def __init__(self, rate):
        self.rate = rate

    def __call__(self, step):
        return self.rate * (1 - keras.ops.cast(step, "float32") / 60)

    def get_config(self):
        return {}


def batches_of(noisy):
    return tf.data.Dataset.from_tensor_slices((noisy, np.roll(noisy, 1, axis=2))).skip


def new_model(seed=0, rate=0.1, loss=negative_snr, dilation=1, dropout=0.0, beta_1=0.95, name=None):
    keras.utils.set_random_seed(seed)
    convolution = keras.layers.Conv1D(1, 5, padding="same", dilation_rate=dilation, name=name)
    model = keras.Sequential([keras.Input((None, 1)), convolution, keras.layers.Dropout(dropout)])
    model.compile(Soap(Rate(rate), beta_1), loss)
    return model


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    unbroken, batches_from, checks = new_model(), batches_of(NOISY), []
    fit_resumably(unbroken, batches_from, 60, tmp_path / "unbroken", every=20)
    assert unbroken.evaluate(batches_from(0), verbose=0) < -12

    def killed_after_40(model):
        checks.append(int(model.optimizer.iterations))
        if checks[-1] == 40:
            raise KeyboardInterrupt
        return {}

    with pytest.raises(KeyboardInterrupt):
        fit_resumably(new_model(), batches_from, 60, tmp_path / "killed", 20, killed_after_40)
    resumed = new_model(name="renamed")
    fit_resumably(resumed, batches_from, 60, tmp_path / "killed", 20, killed_after_40)
    assert checks == [20, 40, 60]
    np.testing.assert_allclose(resumed.get_weights()[0], unbroken.get_weights()[0], atol=1e-6)


def test_a_higher_learning_rate_trains_anew_and_leaves_the_old_run(tmp_path):
    slow, fast = new_model(rate=0.004), new_model(rate=0.1)
    for model in (slow, fast):
        fit_resumably(model, batches_of(NOISY), 5, tmp_path)
    assert not np.allclose(slow.get_weights()[0], fast.get_weights()[0])
    assert len(list(tmp_path.glob("*/*.weights.h5"))) == 2


def test_any_change_to_a_run_gives_it_another_fingerprint():
    changes = [{}, {"seed": 1}, {"rate": 0.2}, {"dilation": 2}, {"dropout": 0.1}, {"beta_1": 0.9}]
    changes += [{"loss": lambda clean, x, p=p: negative_snr(clean, x, p)} for p in (0.1, 0.2)]
    names = [fingerprint(new_model(**change), batches_of(NOISY), 60) for change in changes]
    other = NOISY.copy()
    other[47, 1, 3] += 1
    names += [fingerprint(new_model(), batches_of(x), steps) for x, steps in ((other, 60), (NOISY, 59))]
    assert len(set(names)) == len(names)
