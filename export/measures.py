"""Measures the figures that a card states of a graph, by running it."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.runtime.graph import INPUT

from .lite.flatbuffer import Flatbuffer
from .lite_graph import LiteGraph

LONGEST_CONTEXT = 1 << 14
Model = Callable[[NDArray[np.float32]], NDArray[np.float32]]  # (samples, channels) to the same


def multiply_adds_per_sample(content: bytes, samples: int = 1 << 15, leads: int | None = None) -> int:
    """Counts the multiply-adds of the convolutions and matrix products in a TFLite file of free length.

    A file for any number of leads is run on `leads` of them, and the count is that of one lead.
    """
    graph, file = LiteGraph(content, keeps_tensors=True), Flatbuffer(content)
    shapes = graph.input_shapes | {INPUT: (1, samples, leads or graph.input_shapes[INPUT][2])}
    graph.run({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
    shape_of = {t["index"]: t["shape"].tolist() for t in graph.interpreter.get_tensor_details()}
    total = 0
    for operator in file.graph.operators:
        operands, result = [shape_of.get(i, []) for i in operator.inputs], shape_of[operator.outputs[0]]
        match file.name_of(operator):
            case "CONV_2D" | "FULLY_CONNECTED":
                total += math.prod(result) * math.prod(operands[1][1:])
            case "DEPTHWISE_CONV_2D":
                total += math.prod(result) * math.prod(operands[1][1:3])
            case "TRANSPOSE_CONV":
                total += math.prod(operands[2][:-1]) * math.prod(operands[1])
            case "BATCH_MATMUL":
                total += math.prod(result) * math.prod(operands[0][-2:]) // result[-2]
    return round(total / samples / (leads or 1))


def context(model: Model, channels: int, alignment: int) -> int:
    """Measures how many samples from a window's edges its output differs from that of a longer window."""
    edge = math.ceil(LONGEST_CONTEXT / alignment) * alignment
    rng = np.random.default_rng(0)
    # A level that changes all the time shows up anything that measures it.
    signal = (rng.normal(size=(5 * edge, channels)) * rng.lognormal(size=(5 * edge, 1))).astype(np.float32)
    whole, cut = model(signal)[edge:-edge], model(signal[edge:-edge])
    differing = np.flatnonzero((np.abs(whole - cut) > 2e-5 * np.abs(whole).max()).any(axis=1))
    reach = int(np.minimum(differing + 1, len(cut) - differing).max(initial=0))
    if reach > LONGEST_CONTEXT:
        raise InputError(
            f"The model's output depends on samples over {LONGEST_CONTEXT:,} away, so it cannot run in "
            f"windows. Use local layers only; if its strides do not divide {alignment}, pass their "
            "product as alignment=."
        )
    # The far end of the reach is too faint to see on one signal.
    return math.ceil(reach * 1.25)
