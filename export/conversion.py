"""Traces a Keras model into a SavedModel, and converts that to TFLite."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from denoisezoo.runtime.graph import INPUT, OUTPUT, SIGNATURE, STD
from denoisezoo.system.quiet import silenced

Endpoint = tuple[Callable[..., dict[str, Any]], list[tf.TensorSpec]]


def offline_endpoint(
    model: keras.Model,
    channels: int | None,
    samples: int | None = None,
    batch: int | None = None,
    with_std: bool = False,
) -> Endpoint:
    """Returns a function from (batch, samples, channels) to the same, and its specs. None is a free size."""
    spec = tf.TensorSpec((batch, samples, channels), tf.float32, INPUT)
    if with_std:
        return lambda noisy: dict(zip((OUTPUT, STD), model.with_std(noisy), strict=True)), [spec]
    return lambda noisy: {OUTPUT: model(noisy, training=False)}, [spec]


def streaming_endpoint(
    model: keras.Model, channels: int, samples: int | None = None, batch: int | None = 1
) -> Endpoint:
    """Returns a function from whole frames and `state_NN` to delayed samples and `next_state_NN`.

    A live model has `frame`, `lookahead`, `state_shapes` (without the batch) and `step(chunk, states)`.
    """
    specs = [tf.TensorSpec((batch, samples, channels), tf.float32, INPUT)]
    specs += [
        tf.TensorSpec((batch, *shape), tf.float32, f"state_{i:02}")
        for i, shape in enumerate(model.state_shapes)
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
    """Yields a converter that is limited to built-in operators, and silences it inside the block."""
    with tempfile.TemporaryDirectory() as folder, silenced():
        write_saved_model(model, endpoint, Path(folder))
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=[SIGNATURE])
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        yield converter


def with_default_shape(content: bytes, samples: int, channels: int) -> bytes:
    """Sets the length and the channels that a TFLite file of free size has until it is resized.

    The converter's are 1, at which a graph that takes whole frames fails in `allocate_tensors()`.
    """
    editable = bytearray(content)
    model = schema.Model.GetRootAs(editable)
    signature = model.SignatureDefs(0)
    for entry in map(signature.Inputs, range(signature.InputsLength())):
        if entry.Name().decode() == INPUT:
            model.Subgraphs(0).Tensors(entry.TensorIndex()).ShapeAsNumpy()[1:] = samples, channels
    return bytes(editable)
