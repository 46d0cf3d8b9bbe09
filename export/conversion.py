"""Traces a Keras model into a SavedModel, and converts that to TFLite."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from denoisezoo.quiet import silenced
from denoisezoo.runtime.graph import INPUT, OUTPUT, SIGNATURE

Endpoint = tuple[Callable[..., dict[str, Any]], list[tf.TensorSpec]]


def offline_endpoint(model: keras.Model, channels: int, batch: int | None = None) -> Endpoint:
    """(batch, any length, channels) to the same."""
    spec = tf.TensorSpec((batch, None, channels), tf.float32, INPUT)
    return lambda noisy: {OUTPUT: model(noisy, training=False)}, [spec]


def streaming_endpoint(model: keras.Model, channels: int, samples: int | None = None) -> Endpoint:
    """Whole frames and `state_NN` in; as many delayed samples and `next_state_NN` out. States start at zero.

    A live model has `frame`, `lookahead`, `state_shapes` (without the batch) and `step(chunk, states)`.
    """
    specs = [tf.TensorSpec((1, samples, channels), tf.float32, INPUT)]
    specs += [
        tf.TensorSpec((1, *shape), tf.float32, f"state_{i:02}") for i, shape in enumerate(model.state_shapes)
    ]

    def step(noisy: tf.Tensor, *states: tf.Tensor) -> dict[str, tf.Tensor]:
        clean, following = model.step(noisy, list(states))
        return {OUTPUT: clean} | {
            f"next_{spec.name}": s for spec, s in zip(specs[1:], following, strict=True)
        }

    return step, specs


def write_saved_model(model: keras.Model, endpoint: Endpoint, folder: Path) -> None:
    with silenced():
        archive = keras.export.ExportArchive()
        archive.track(model)
        archive.add_endpoint(SIGNATURE, *endpoint)
        archive.write_out(str(folder), verbose=False)


@contextmanager
def tflite_converter(model: keras.Model, endpoint: Endpoint) -> Iterator[tf.lite.TFLiteConverter]:
    """A converter limited to built-in operators. All that happens inside the block is silent."""
    with tempfile.TemporaryDirectory() as folder, silenced():
        write_saved_model(model, endpoint, Path(folder))
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=[SIGNATURE])
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        yield converter
