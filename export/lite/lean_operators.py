"""Rewrites a fixed-length TFLite graph as an equal one that takes less arena on TFLite Micro.

In a small model most of the arena is bookkeeping: some 230 bytes an operator, and 56 a constant.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .flatbuffer import Flatbuffer
from .quantisation import is_layer


def _shape(file: Flatbuffer, index: int) -> list[int]:
    return [int(length) for length in file.tensors[index].shape]


def _bypass(file: Flatbuffer, index: int, source: int) -> None:
    """Makes every reader of tensor `index` read tensor `source` instead."""
    for operator in file.graph.operators:
        operator.inputs = [source if i == index else i for i in operator.inputs]
    file.outputs = {name: source if i == index else i for name, i in file.outputs.items()}


def _last_joined(file: Flatbuffer, index: int) -> int | None:
    """Returns the last part of a concatenated tensor, unless that part is an input or an output."""
    for operator in file.graph.operators:
        if index in operator.outputs and file.name_of(operator) == "CONCATENATION":
            last = int(operator.inputs[-1])
            return None if last in (file.inputs | file.outputs).values() else last
    return None


def _convolution(file: Flatbuffer, operator: schema.OperatorT) -> None:
    """Replaces a 1x1 convolution with a dense layer, which saves 8 bytes for each output channel."""
    signal, kernel, *bias = operator.inputs
    weights, options = file.constant(kernel), operator.builtinOptions
    if weights is None or weights.shape[1:] != (1, 1, _shape(file, signal)[-1]):
        return
    if (options.strideH, options.strideW) == (1, 1):
        bias = [i for i in bias if (values := file.constant(i)) is None or values.any()]
        operator.inputs = [signal, file.add_constant(weights[:, 0, 0]), *(bias or [-1])]
        operator.opcodeIndex = file.operator_code("FULLY_CONNECTED", 5)
        operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
        operator.builtinOptions = schema.FullyConnectedOptionsT(
            options.fusedActivationFunction, keepNumDims=True
        )


def _strided_slice(file: Flatbuffer, operator: schema.OperatorT) -> None:
    """Replaces a strided slice with a plain one, which keeps no parameters and can share constants."""
    (source, *_), (result,), options = operator.inputs, operator.outputs, operator.builtinOptions
    begin, strides = (file.constant(operator.inputs[i], np.int32) for i in (1, 3))
    shape, kept = np.array(_shape(file, source)), np.array(_shape(file, result))
    if begin is None or strides is None or (strides != 1).any() or not len(begin) == len(shape) == len(kept):
        return
    if options.ellipsisMask or options.newAxisMask or options.shrinkAxisMask:
        return
    if (kept == shape).all() and result not in file.outputs.values():
        return _bypass(file, result, source)
    starts = np.clip(np.where(begin < 0, begin + shape, begin), 0, shape)
    starts[options.beginMask >> np.arange(len(shape)) & 1 == 1] = 0
    sizes, last = np.where(starts + kept == shape, -1, kept), _last_joined(file, source)
    if last is not None and (sizes == -1).all() and _shape(file, last) == kept.tolist():
        return _bypass(file, result, last)  # a state as long as the chunk is the chunk
    operator.inputs = [source, *(file.add_constant(values.astype(np.int32)) for values in (starts, sizes))]
    operator.opcodeIndex = file.operator_code("SLICE", 1)
    operator.builtinOptionsType, operator.builtinOptions = schema.BuiltinOptions.NONE, None


def _reshape(file: Flatbuffer, operator: schema.OperatorT) -> None:
    """Moves a reshape's shape from a constant to its options, or bypasses it before a broadcasting sum."""
    source, result = operator.inputs[0], operator.outputs[0]
    shape, new_shape = _shape(file, source), _shape(file, result)
    readers = [reader for reader in file.graph.operators if result in reader.inputs]
    only_drops_ones = shape == [1] * (len(shape) - len(new_shape)) + new_shape
    if (
        only_drops_ones
        and result not in file.outputs.values()
        and all(
            file.name_of(reader) == "ADD" and _shape(file, reader.outputs[0]) == shape for reader in readers
        )
    ):
        _bypass(file, result, source)
    if new_shape:
        operator.inputs, operator.builtinOptionsType = [source], schema.BuiltinOptions.ReshapeOptions
        operator.builtinOptions = schema.ReshapeOptionsT(np.array(new_shape, np.int32))


def use_lean_operators(file: Flatbuffer, precision: str) -> None:
    """Layers that will be int8 stay convolutions, for which every TFLite Micro takes a scale per channel."""
    rewrites = {"CONV_2D": _convolution, "STRIDED_SLICE": _strided_slice, "RESHAPE": _reshape}
    for operator in file.graph.operators:
        if precision == "int8" and is_layer(file, operator):
            continue
        if rewrite := rewrites.get(file.name_of(operator)):
            rewrite(file, operator)
