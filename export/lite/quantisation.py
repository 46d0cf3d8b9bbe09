"""Lowers the precision of the network in a float32 TFLite file, and of nothing around it.

TensorFlow's converter would round the front end's filters and tiny constants too, and would convert every
state to float and back on each call. So this edits its float32 output instead.
"""

import re
from collections.abc import Mapping

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from denoisezoo.runtime.graph import INPUT, OUTPUT, STD

from .flatbuffer import Flatbuffer

Range = tuple[float, float]

# Operator: the places of its signal, weights and bias, the weights' axis of channels, and its int8 version.
_WEIGHTED = {
    "CONV_2D": (0, 1, 2, 0, 3),
    "DEPTHWISE_CONV_2D": (0, 1, 2, 3, 3),
    "FULLY_CONNECTED": (0, 1, 2, 0, 12),
    "TRANSPOSE_CONV": (2, 1, 3, 0, 3),
}
# These only move values, so their inputs and outputs share a scale. Each has its int8 version.
_MOVING = {"CONCATENATION": 2, "RESHAPE": 1, "EXPAND_DIMS": 1, "SQUEEZE": 1, "SLICE": 2, "STRIDED_SLICE": 2}
_FOLLOWING = _MOVING | {"ADD": 2}
_FLOAT = schema.TensorType.FLOAT32
_FLOAT_LAYERS = re.compile(rb"(^|[/;])(front|back)_end")


def _may_round(file: Flatbuffer, operator: schema.OperatorT) -> bool:
    result = operator.outputs[0]
    is_output = result in (file.outputs[OUTPUT], file.outputs.get(STD))
    return not is_output and not _FLOAT_LAYERS.search(file.tensors[result].name or b"")


def is_layer(file: Flatbuffer, operator: schema.OperatorT) -> bool:
    """Tells whether an operator is a convolution or dense layer of the network."""
    if (name := file.name_of(operator)) not in _WEIGHTED or not _may_round(file, operator):
        return False
    signal, weights, bias = _WEIGHTED[name][:3]
    fixed = [i for i in [operator.inputs[weights], *operator.inputs[bias:]] if i >= 0]
    return all(file.constant(i) is not None for i in fixed) and file.constant(operator.inputs[signal]) is None


def has_layers(file: Flatbuffer) -> bool:
    return any(is_layer(file, operator) for operator in file.graph.operators)


def to_float16(file: Flatbuffer) -> None:
    """Stores the network's weights as float16. The arithmetic stays float32."""
    casts, widened = [], {}
    for operator in file.graph.operators:
        if is_layer(file, operator):
            weights = int(operator.inputs[1])
            if weights not in widened:
                widened[weights] = file.add_like(weights, np.float32)
                stored = file.add_constant(np.asarray(file.constant(weights), np.float16))
                casts.append(file.cast("DEQUANTIZE", 3, stored, widened[weights]))
            operator.inputs = [operator.inputs[0], widened[weights], *operator.inputs[2:]]
    file.graph.operators = casts + file.graph.operators


def _parameters(scale: ArrayLike, zero_point: int = 0, axis: int = 0) -> object:
    scales = np.ravel(scale).astype(np.float32)
    zero_points = np.full(len(scales), zero_point, np.int64)
    return schema.QuantizationParametersT(scale=scales, zeroPoint=zero_points, quantizedDimension=axis)


class Int8Plan:
    """Decides which operators of a file become int8, and which tensors need a range for that.

    Layers become int8. So do the operators that move or add their results, and the states between them.
    """

    def __init__(self, file: Flatbuffer) -> None:
        self._file = file
        self._states = {name: index for name, index in file.inputs.items() if name != INPUT}
        self._signals: dict[schema.OperatorT, list[int]] = {}  # of each chosen operator
        self._group: dict[int, set[int]] = {}  # tensors that share a scale
        results: set[int] = set()
        for operator in file.graph.operators:
            name = file.name_of(operator)
            signals = [int(i) for i in operator.inputs if i >= 0 and file.tensors[i].type == _FLOAT]
            follows = results.intersection(signals) and set(signals) - results <= set(self._states.values())
            if is_layer(file, operator):
                signals = [int(operator.inputs[_WEIGHTED[name][0]])]
            elif not (name in _FOLLOWING and follows and _may_round(file, operator)):
                continue
            self._signals[operator], result = signals, int(operator.outputs[0])
            results.add(result)
            for joined in [[*signals, result]] if name in _MOVING else [[i] for i in (*signals, result)]:
                group = set(joined).union(*(self._group.get(i, ()) for i in joined))
                self._group |= dict.fromkeys(group, group)
        self.tensors = sorted(self._group)

    def _int8_states(self) -> list[str]:
        """Names the states that only int8 operators read, and that come back at the same scale."""
        file = self._file
        read_as_float = {i for op in file.graph.operators if op not in self._signals for i in op.inputs}
        return [
            name
            for name, index in self._states.items()
            if index not in read_as_float and file.outputs[f"next_{name}"] in self._group.get(index, ())
        ]

    def _round_weights(self, operator: schema.OperatorT, input_scale: float) -> None:
        file, name = self._file, self._file.name_of(operator)
        _, weights_at, bias_at, axis, _ = _WEIGHTED[name]
        weights = np.asarray(file.constant(operator.inputs[weights_at]))
        others = tuple(np.delete(range(weights.ndim), axis))
        scale = np.abs(weights).max(others, keepdims=True).astype(float) / 127
        if name == "FULLY_CONNECTED":
            # CMSIS-NN aborts without a scale for each channel, and an old TFLite Micro reads only the first.
            scale[:] = scale.max()
        has_bias = len(operator.inputs) > bias_at and operator.inputs[bias_at] >= 0
        bias = np.asarray(file.constant(operator.inputs[bias_at])) if has_bias else np.zeros(1)
        # A dead channel's tiny scale would push its bias past int32.
        scale = np.maximum(scale, max(np.abs(bias).max() / input_scale / 2**30, 1e-12))
        operator.inputs[weights_at] = file.add_constant(
            np.round(weights / scale).astype(np.int8), _parameters(scale, axis=axis)
        )
        if has_bias:
            scale = scale.ravel() * input_scale
            operator.inputs[bias_at] = file.add_constant(
                np.round(bias / scale).astype(np.int32), _parameters(scale)
            )

    def apply(self, ranges: Mapping[int, Range]) -> None:
        """Converts the file. `ranges` holds the least and greatest value of each of `tensors`."""
        file, states = self._file, self._int8_states()
        rounded: dict[int, int] = {}
        for index, group in self._group.items():
            low, high = min(0, *(ranges[i][0] for i in group)), max(1e-9, *(ranges[i][1] for i in group))
            if any(self._states[name] in group for name in states):
                # With a zero point of 0, a state of any type starts as zero bytes.
                high = max(high, -low)
                low = -high * 128 / 127
            scale = np.float32((high - low) / 255)
            rounded[index] = file.add_like(index, np.int8, _parameters(scale, round(-128 - low / scale)))
        ready, operators = {self._states[name] for name in states}, []
        for operator in file.graph.operators:
            if operator not in self._signals:
                operators.append(operator)
                continue
            name, signals, result = file.name_of(operator), self._signals[operator], int(operator.outputs[0])
            operators += [file.cast("QUANTIZE", 2, i, rounded[i]) for i in sorted(set(signals) - ready)]
            ready.update(signals, [result])
            operator.inputs = [rounded[i] if i in signals else i for i in operator.inputs]
            operator.outputs = [rounded[result]]
            if name in _WEIGHTED:
                self._round_weights(operator, float(file.tensors[rounded[signals[0]]].quantization.scale[0]))
            operator.opcodeIndex = file.operator_code(name, _FOLLOWING.get(name) or _WEIGHTED[name][-1])
            # Packing drops this wherever nothing reads the float.
            operators += [operator, file.cast("DEQUANTIZE", 2, rounded[result], result)]
        file.graph.operators = operators
        for name in states:
            file.inputs[name] = rounded[file.inputs[name]]
            file.outputs[f"next_{name}"] = rounded[file.outputs[f"next_{name}"]]
