"""Names a training run by what it computes, so that no recipe has to list its settings."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

# A run is known by this many batches in a row, at each of so many places. A shorter run, by all its batches.
BATCHES, PLACES = 32, 8


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.blake2b(digest_size=4)
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _values(tensors: Any) -> Iterator[bytes]:
    for array in map(np.asarray, tf.nest.flatten(tensors)):
        yield from (str(array.shape).encode(), array.tobytes())


def _operations(nodes: Any, functions: dict[str, Any]) -> Iterator[bytes]:
    """Yields a graph's operations, wiring and constants, without the names, which differ at each build."""
    places = {node.name: place for place, node in enumerate(nodes)}
    for node in nodes:
        inputs = [name.split(":") for name in node.input if not name.startswith("^")]
        yield str([node.op, [(places.get(name), *output) for name, *output in inputs]]).encode()
        for key in sorted(key for key in node.attr if not key.startswith("_")):
            if (value := node.attr[key]).HasField("func"):
                yield from _operations(functions[value.func.name].node_def, functions)
            else:
                yield value.SerializeToString(deterministic=True)


def _traced(function: Callable[..., Any], *specs: Any) -> Iterator[bytes]:
    concrete = tf.function(function).get_concrete_function(*specs)
    graph = concrete.graph.as_graph_def()
    yield from _operations(graph.node, {f.signature.name: f for f in graph.library.function})
    yield from _values([tensor for tensor in concrete.captured_inputs if tensor.dtype != tf.resource])


def fingerprint(model: keras.Model, batches_from: Callable[[int], tf.data.Dataset], steps: int) -> str:
    """Returns a folder name that changes with anything that would change a compiled model's training.

    Its parts are digests of the starting weights, the traced network and loss, the optimiser with its traced
    schedule, and batches from all through the run. Editing code without changing these leaves it as it is.
    """
    optimizer = model.optimizer
    settings = [type(optimizer).__name__, optimizer.get_config() | {"name": None}]
    starts = np.unique(np.linspace(0, max(steps - BATCHES, 0), min(PLACES, -(-steps // BATCHES))).astype(int))
    batches = (batch for start in starts for batch in batches_from(int(start)).take(min(BATCHES, steps)))

    def network_and_loss(batch: Any) -> None:
        model(batch[0], training=True)
        model.test_step(batch)

    parts = {
        "weights": _values(model.get_weights()),
        "model": _traced(network_and_loss, batches_from(0).element_spec),
        "optimizer": [json.dumps(settings, default=str).encode(), *_traced(lambda: optimizer.learning_rate)],
        "data": (part for batch in batches for part in _values(batch)),
    }
    return "-".join([f"{steps}steps", *(f"{name}_{_digest(part)}" for name, part in parts.items())])
