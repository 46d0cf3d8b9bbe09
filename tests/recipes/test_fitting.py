import keras
import numpy as np
import pytest
import tensorflow as tf

from denoisezoo.recipes.checkpoints import fit_resumably
from denoisezoo.training.losses import negative_snr
from denoisezoo.training.soap import Soap

NOISY = np.random.default_rng(0).normal(size=(60, 2, 64, 1)).astype(np.float32)


def batches_from(step):
    return tf.data.Dataset.from_tensor_slices((NOISY, np.roll(NOISY, 1, axis=2))).skip(step)


def new_model(seed):
    keras.utils.set_random_seed(seed)
    model = keras.Sequential([keras.Input((None, 1)), keras.layers.Conv1D(1, 5, padding="same")])
    model.compile(Soap(keras.optimizers.schedules.CosineDecay(0.1, 60)), negative_snr)
    return model


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    unbroken = new_model(0)
    fit_resumably(unbroken, batches_from, 60, tmp_path / "unbroken", every=20)
    assert unbroken.evaluate(batches_from(0), verbose=0) < -12

    def killed_after_40(step):
        if step == 40:
            raise KeyboardInterrupt
        return batches_from(step)

    with pytest.raises(KeyboardInterrupt):
        fit_resumably(new_model(0), killed_after_40, 60, tmp_path / "killed", every=20)
    resumed = new_model(1)
    fit_resumably(resumed, batches_from, 60, tmp_path / "killed", every=20)
    np.testing.assert_allclose(resumed.get_weights()[0], unbroken.get_weights()[0], atol=1e-6)
    assert (tmp_path / "killed" / "log.csv").read_text() == (tmp_path / "unbroken" / "log.csv").read_text()
