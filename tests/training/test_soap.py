"""`Soap` against Algorithms 3 and 4 of Vyas et al. (2024), written out in NumPy."""

import keras
import numpy as np
import pytest

from denoisezoo.training.soap import Soap, warm_up_and_decay

RATE, BETA_1, BETA_2, DECAY = 0.01, 0.95, 0.99, 0.04
REFRESHES = {2, 10, 18, 22, 42}  # the steps, from 1, after which `Soap(refresh=20)` renews its bases


def power_iteration(covariance, basis):
    """The next basis, and the order that puts the old one's largest eigenvalue estimates first."""
    order = np.argsort(-np.diag(basis.T @ covariance @ basis))
    return np.linalg.qr(covariance @ basis[:, order])[0], order


def reference_soap(weight, gradients):
    momentum, variance = np.zeros((2, *weight.shape))
    left, right = (np.zeros((n, n)) for n in weight.shape)
    q_left, q_right = (np.eye(n) for n in weight.shape)
    for step, gradient in enumerate(gradients, 1):
        momentum = BETA_1 * momentum + (1 - BETA_1) * gradient
        variance = BETA_2 * variance + (1 - BETA_2) * (q_left.T @ gradient @ q_right) ** 2
        direction = (
            q_left.T @ momentum @ q_right / (1 - BETA_1**step) / np.sqrt(variance / (1 - BETA_2**step))
        )
        weight = weight * (1 - RATE * DECAY) - RATE * q_left @ direction @ q_right.T
        left = BETA_2 * left + (1 - BETA_2) * gradient @ gradient.T
        right = BETA_2 * right + (1 - BETA_2) * gradient.T @ gradient
        if step in REFRESHES:
            (q_left, rows), (q_right, columns) = (
                power_iteration(left, q_left),
                power_iteration(right, q_right),
            )
            variance = variance[rows][:, columns]
    return weight


def optimised(optimizer, start, gradients):
    variable = keras.Variable(start, dtype="float32")
    for gradient in gradients:
        optimizer.apply([keras.ops.convert_to_tensor(gradient, "float32")], [variable])
    return variable.numpy()


@pytest.mark.parametrize("shape", [(4, 3), (3, 2, 4)])
def test_a_kernel_moves_as_in_the_reference(shape):
    start, *gradients = np.random.default_rng(0).normal(size=(51, *shape))
    found = optimised(Soap(RATE, BETA_1, BETA_2, refresh=20, weight_decay=DECAY), start, gradients)
    expected = reference_soap(start.reshape(-1, shape[-1]), np.reshape(gradients, (50, -1, shape[-1])))
    np.testing.assert_allclose(found, expected.reshape(shape), atol=1e-4)
    adam = optimised(keras.optimizers.AdamW(RATE, DECAY, BETA_1, BETA_2), start, gradients)
    assert np.abs(found - adam).max() > 1e-2


def test_a_vector_moves_as_under_adam():
    start, *gradients = np.random.default_rng(0).normal(size=(21, 5))
    expected = optimised(keras.optimizers.Adam(RATE, BETA_1, BETA_2, 1e-9), start, gradients)
    np.testing.assert_allclose(optimised(Soap(RATE, BETA_1, BETA_2), start, gradients), expected, atol=1e-5)


@pytest.mark.parametrize(("warm_up", "rates"), [(20, [0, 1, 0]), (0, [1, 0.9045, 0])])
def test_the_rate_reaches_its_peak_however_short_the_warm_up(warm_up, rates):
    schedule = warm_up_and_decay(1.0, 100, warm_up)
    assert [float(schedule(step)) for step in (0, 20, 100)] == pytest.approx(rates, abs=1e-4)
