"""Sizes the working memory, or arena, that TFLite Micro needs for a file."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ..memory_plan import Lifetime, planned_offsets
from .flatbuffer import ALIGNMENT, Flatbuffer

HEADROOM = (
    0.25  # for optimised kernels, such as CMSIS-NN's, which take scratch that the reference ones do not
)
# The interpreter's own records, in bytes, rounded up from what it takes on a 64-bit host.
_FIXED, _PER_OPERATOR, _PER_TENSOR, _PER_CHANNEL = 2048, 200, 48, 8
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")


def _aligned_bytes(tensor: schema.TensorT, item_bytes: int | None = None) -> int:
    item_bytes = item_bytes or {schema.TensorType.INT8: 1, schema.TensorType.INT64: 8}.get(tensor.type, 4)
    return math.ceil(item_bytes * np.prod(tensor.shape) / ALIGNMENT) * ALIGNMENT


def estimated_arena(file: Flatbuffer) -> int:
    """Estimates the arena in bytes, for where there is no interpreter to measure it on."""
    first = dict.fromkeys(file.graph.inputs, 0)
    last, scratch, channels = dict(first), [], 0
    for step, operator in enumerate(file.graph.operators):
        first |= dict.fromkeys(operator.outputs, step)
        last |= dict.fromkeys([*operator.inputs, *operator.outputs], step)
        name, result = file.name_of(operator), file.tensors[operator.outputs[0]]
        if name in _CONVOLUTIONS:
            channels += int(result.shape[-1])
        if name in ("TRANSPOSE_CONV", "MEAN", "SUM"):  # sums in int32
            scratch.append(Lifetime(_aligned_bytes(result, 4), step, step))
        if name == "BATCH_MATMUL":  # keeps transposed copies for good
            sizes = (_aligned_bytes(file.tensors[index]) for index in operator.inputs)
            scratch.append(Lifetime(sum(sizes), 0, len(file.graph.operators)))
    last |= dict.fromkeys(file.graph.outputs, len(file.graph.operators))
    tensors = [
        Lifetime(_aligned_bytes(file.tensors[index]), step, last[index]) for index, step in first.items()
    ]
    records = _PER_OPERATOR * len(file.graph.operators) + _PER_TENSOR * len(file.tensors)
    return _FIXED + records + _PER_CHANNEL * channels + planned_offsets(tensors + scratch)[1]


def with_headroom(arena_bytes: int) -> int:
    return math.ceil(arena_bytes * (1 + HEADROOM) / 1024) * 1024
