"""Reads a float32 TFLite graph of fixed shapes as formulas, and the matrix products and sums between them."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from ..lite.flatbuffer import Flatbuffer
from ..lite.quantisation import is_layer
from .formulas import (
    ADD,
    CLIP,
    DIVIDE,
    EXP,
    MAXIMUM,
    MINIMUM,
    MULTIPLY,
    RELU,
    SUBTRACT,
    Formula,
    Formulas,
    Number,
    Tensor,
    unknown,
)

_ELEMENTWISE = {
    "ADD": ADD,
    "SUB": SUBTRACT,
    "MUL": MULTIPLY,
    "DIV": DIVIDE,
    "MINIMUM": MINIMUM,
    "MAXIMUM": MAXIMUM,
    "ABS": "fabsf({})",
    "NEG": "(0 - {})",
    "SQUARE": "square({})",
    "SQUARED_DIFFERENCE": "square({} - {})",
    "SQRT": "sqrtf({})",
    "RSQRT": "(1 / sqrtf({}))",
    "EXP": EXP,
    "LOG": "logarithm({})",
    "LOGISTIC": "(1 / (1 + exponential(0 - {})))",
    "TANH": "tanhf({})",
}
_ACTIVATIONS = {code: name for name, code in vars(schema.ActivationFunctionType).items() if name.isupper()}
_LONGEST_WRITTEN_SUM = 4  # a longer one becomes a loop


@dataclass(frozen=True)
class Product:
    """A convolution or dense layer: row `r` of `results` is `weights @ inputs[r * hop :][:taps] + bias`."""

    inputs: list[Number]
    hop: int
    weights: NDArray[np.float32]  # (outputs, taps)
    bias: NDArray[np.float32]
    results: Tensor  # (rows, outputs)
    may_round: bool  # false in a front or back end


@dataclass(frozen=True)
class Reduction:
    """A sum or a maximum: `code` joins the inputs two at a time."""

    inputs: list[Number]
    code: str
    result: Formula


def _strided_slice(x: Tensor, options: Any, *limits: NDArray[np.int32]) -> Tensor:
    """Returns the sliced numbers in the right order, but maybe with other axes of length 1."""
    index: list[Any] = []
    for axis, (begin, end, stride) in enumerate(zip(*limits, strict=True)):
        bit = 1 << axis
        if options.ellipsisMask & bit:
            index.append(...)
        elif options.newAxisMask & bit:
            index.append(None)
        elif options.shrinkAxisMask & bit:
            index.append(begin)
        else:
            ends = (None if options.beginMask & bit else begin, None if options.endMask & bit else end)
            index.append(slice(*ends, stride))
    return np.asarray(x[tuple(index)], object)


def _padded(x: Tensor, widths: Any, value: Any = 0.0) -> Tensor:
    padded = np.full(np.sum(widths, axis=1) + x.shape, float(value), object)
    padded[tuple(slice(before, before + n) for (before, _), n in zip(widths, x.shape, strict=True))] = x
    return padded


class Trace:
    """What a graph computes.

    Attributes:
        inputs, outputs: each tensor's numbers in order, by its name.
        steps: the products and reductions, in an order in which they can run.

    Raises:
        NotImplementedError: for an operator that has no C.
    """

    def __init__(self, file: Flatbuffer) -> None:
        self._file, self._apply = file, Formulas().apply
        self._tensors = {index: unknown(self._shape(index)) for index in file.inputs.values()}
        self.steps: list[Product | Reduction] = []
        for operator in file.graph.operators:
            result = self._result(operator)
            fused = getattr(operator.builtinOptions, "fusedActivationFunction", 0)
            result = self._activated(result, _ACTIVATIONS[fused])
            self._tensors[operator.outputs[0]] = result.reshape(self._shape(operator.outputs[0]))
        self.inputs, self.outputs = (
            {name: list(self._tensor(side[name]).flat) for name in sorted(side)}
            for side in (file.inputs, file.outputs)
        )

    def _shape(self, index: int) -> tuple[int, ...]:
        return tuple(self._file.tensors[index].shape)

    def _tensor(self, index: int) -> Tensor:
        """Returns a tensor's numbers, or the whole numbers of an operator's setting."""
        if index in self._tensors:
            return self._tensors[index]
        if (floats := self._file.constant(index)) is not None:
            return floats.astype(object)
        if (whole_numbers := self._file.constant(index, np.int32)) is None:
            raise NotImplementedError("it has a constant that is neither float32 nor int32")
        return whole_numbers

    def _result(self, operator: schema.OperatorT) -> Tensor:
        name, options = self._file.name_of(operator), operator.builtinOptions
        x, *others = (self._tensor(index) for index in operator.inputs if index >= 0)
        shape = self._shape(operator.outputs[0])
        match name:
            case _ if name in _ELEMENTWISE:
                return self._apply(_ELEMENTWISE[name], x, *others)
            case "RESHAPE" | "SQUEEZE" | "EXPAND_DIMS":
                return x
            case "BROADCAST_TO":
                return np.broadcast_to(x, shape)
            case "TRANSPOSE":
                return x.transpose(others[0])
            case "CONCATENATION":
                return np.concatenate([x, *others], options.axis)
            case "STRIDED_SLICE":
                return _strided_slice(x, options, *others)
            case "PAD" | "PADV2":
                return _padded(x, *others)
            case "SUM":
                return self._reduced(ADD, x, others[0])
            case "MEAN":
                total = self._reduced(ADD, x, others[0])
                return self._apply(MULTIPLY, total, total.size / x.size)
            case "REDUCE_MAX":
                return self._reduced(MAXIMUM, x, others[0])
            case "SOFTMAX" if options.beta == 1:
                powers = self._apply(EXP, self._apply(SUBTRACT, x, self._reduced(MAXIMUM, x, -1)))
                return self._apply(MULTIPLY, powers, self._apply(DIVIDE, 1.0, self._reduced(ADD, powers, -1)))
            case "FULLY_CONNECTED":
                return self._product(operator, x.reshape(-1, others[0].shape[1]))
            case "CONV_2D" if x.shape[:2] == (1, 1) and others[0].shape[1::2] == (1, x.shape[3]):
                return self._convolution(operator, x[0, 0], taps=others[0].shape[2], rows=shape[2])
        return self._activated(x, name)

    def _activated(self, x: Tensor, name: str) -> Tensor:
        match name:
            case "NONE":
                return x
            case "RELU":
                return self._apply(RELU, x)
            case "RELU6" | "RELU_0_TO_1":
                return self._apply(MINIMUM, self._apply(RELU, x), float(name[-1]))
            case "RELU_N1_TO_1":
                return self._apply(CLIP, x, 1.0)
        raise NotImplementedError(f"it uses the operator {name}")

    def _reduced(self, code: str, x: Tensor, axes: Any) -> Tensor:
        """Reduces along some axes, and keeps them with a length of 1."""
        axes = sorted({axis % x.ndim for axis in np.ravel(axes)})
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(np.prod(shape), -1)
        if rows.shape[1] <= _LONGEST_WRITTEN_SUM:
            return reduce(partial(self._apply, code), rows.T).reshape(shape)
        results = unknown((len(rows),))
        self.steps += [Reduction(list(row), code, result) for row, result in zip(rows, results, strict=True)]
        return results.reshape(shape)

    def _convolution(self, operator: schema.OperatorT, x: Tensor, taps: int, rows: int) -> Tensor:
        """Convolves (time, channels) along time."""
        stride, dilation = operator.builtinOptions.strideW, operator.builtinOptions.dilationWFactor
        times = stride * np.arange(rows)[:, None] + dilation * np.arange(taps)
        missing = max(times[-1, -1] + 1 - len(x), 0)  # what "same" padding adds
        x = _padded(x, [(missing // 2, missing - missing // 2), (0, 0)])
        return self._product(operator, x[times].reshape(rows, -1), hop=stride * x.shape[1])

    def _product(self, operator: schema.OperatorT, windows: Tensor, hop: int = 0) -> Tensor:
        """Multiplies each row of `windows` by the operator's weights. Rows may overlap, `hop` apart."""
        weights, *bias = (self._file.constant(index) for index in operator.inputs[1:] if index >= 0)
        if weights is None or any(values is None for values in bias):
            raise NotImplementedError("it computes a layer's weights as it runs")
        if not (0 < hop <= windows.shape[1] and np.array_equal(windows[1:, :-hop], windows[:-1, hop:])):
            hop = windows.shape[1]
        inputs = [*windows[:-1, :hop].flat, *windows[-1]]
        outputs, may_round = len(weights), is_layer(self._file, operator)
        offsets = np.asarray(bias[0] if bias else np.zeros(outputs), np.float32)
        results = unknown((len(windows), outputs))
        self.steps.append(Product(inputs, hop, weights.reshape(outputs, -1), offsets, results, may_round))
        return results
