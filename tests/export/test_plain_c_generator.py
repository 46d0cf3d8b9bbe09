"""The generator follows a model's graph, and not only those of the presets."""

import shutil

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras import layers, ops

import denoisezoo as dz
from denoisezoo.export.memory_plan import Lifetime, planned_offsets
from denoisezoo.models.denoiser import as_denoiser
from denoisezoo.models.live import LiveModel, rows, with_history

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def live_model(step, state_shapes, frame=6):
    """`step` maps a chunk, (batch, 1, time, 1), and the states to the same."""

    class Step(layers.Layer):
        def call(self, chunk, states):
            clean, *following = step(rows(chunk, 1), *states)
            return [ops.reshape(clean, (ops.shape(chunk)[0], -1, 1)), *following]

        def compute_output_shape(self, chunk_shape, states_shape):
            return [chunk_shape, *states_shape]

    inputs = [keras.Input((None, 1)), *map(keras.Input, state_shapes)]
    model = LiveModel(keras.Model(inputs, Step()(inputs[0], inputs[1:])), frame, 0)
    name = 'a "name" */ ??/\n'
    return as_denoiser(model, dz.Card(name, "gyro", 200, (50, 1000), "rad/s", frame=frame, lookahead=0))


def weights(*shape):
    return np.random.default_rng(shape).normal(0, 0.3, shape).astype("float32")


@needs_compiler
@pytest.mark.parametrize(("precision", "least_db"), [("float32", 100), ("int8", 30)])
def test_odd_sizes_strides_dilations_and_other_operators_agree_with_keras(precision, least_db, tmp_path):
    def step(x, first, second):
        joined, first = with_history(x, first)
        hidden = ops.tanh(ops.conv(joined, weights(1, 3, 1, 7), dilation_rate=(1, 2)) + weights(7))
        joined, second = with_history(ops.relu6(9 * hidden) / 6, second)
        hidden = ops.sigmoid(ops.conv(joined, weights(1, 3, 7, 13), strides=(1, 2))) * weights(13)
        hidden = ops.rsqrt(1 + hidden**2) + ops.exp(-ops.abs(hidden)) - ops.max(hidden, 3, keepdims=True)
        return x / 100 + rows(ops.matmul(hidden, weights(13, 2)), 1), first, second

    model = live_model(step, [(1, 4, 1), (1, 1, 7)])
    assert dz.export.plain_c(model, tmp_path, precision).agreement_db >= least_db


@needs_compiler
def test_states_that_feed_each_other_are_updated_together(tmp_path):
    def step(x, first, second):
        joined, following = with_history(x, ops.concatenate([first, second], 2))
        return joined[:, :, :-16], following[:, :, :8], following[:, :, 8:]

    assert dz.export.plain_c(live_model(step, [(1, 8, 1)] * 2), tmp_path).agreement_db >= 100


@pytest.mark.parametrize(
    ("function", "cause"), [(ops.sin, "operator SIN"), (lambda x: x * np.nan, "diverged")]
)
def test_what_has_no_c_is_named(function, cause, tmp_path):
    model = live_model(lambda x, state: (function(x), state + 1), [(1, 1, 1)])
    with pytest.raises(dz.InputError, match=cause):
        dz.export.plain_c(model, tmp_path)
    assert not list(tmp_path.iterdir())


@given(st.lists(st.tuples(st.integers(1, 20), st.integers(0, 9), st.integers(0, 4)), max_size=15))
def test_arrays_in_use_together_never_share_memory(draws):
    arrays = [Lifetime(size, first, first + steps) for size, first, steps in draws]
    offsets, end = planned_offsets(arrays)
    users = np.zeros((15, end), int)
    for (size, first, last), offset in zip(arrays, offsets, strict=True):
        assert offset + size <= end
        users[first : last + 1, offset : offset + size] += 1
    assert users.max(initial=0) <= 1


def test_arrays_in_use_one_after_another_share_memory():
    assert planned_offsets([Lifetime(10, step, step + 1) for step in range(8)])[1] == 20
