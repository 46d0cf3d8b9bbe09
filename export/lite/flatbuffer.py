"""Reads and writes TFLite files as editable objects."""

from collections.abc import Callable, Hashable
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import DTypeLike, NDArray

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
ALIGNMENT = 16  # of constants, which microcontroller kernels read in place


def _tensor_type(dtype: DTypeLike) -> int:
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


class _SharingBuilder(flatbuffers.Builder):
    """Writes equal vectors once. Shapes and zero points repeat all over a graph."""

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[Hashable, int] = {}

    def _once(self, key: Hashable, write: Callable[[], int]) -> int:
        if key not in self._written:
            self._written[key] = write()
        return self._written[key]

    def CreateNumpyVector(self, x: NDArray[Any]) -> int:
        def write() -> int:
            if x.dtype == np.uint8:
                self.Prep(ALIGNMENT if x.size >= ALIGNMENT else 8, x.size)
            return flatbuffers.Builder.CreateNumpyVector(self, x)

        return self._once((x.dtype, x.tobytes()), write)


class Flatbuffer:
    """A TFLite file's model, with edits to its main graph."""

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.graph = self.model.subgraphs[0]
        self.tensors = self.graph.tensors
        signature = self.model.signatureDefs[0]
        self.inputs = {entry.name.decode(): entry.tensorIndex for entry in signature.inputs}
        self.outputs = {entry.name.decode(): entry.tensorIndex for entry in signature.outputs}
        self._constants: dict[Hashable, int] = {}

    def name_of(self, operator: schema.OperatorT) -> str:
        return OPERATOR_NAMES[self.model.operatorCodes[operator.opcodeIndex].builtinCode]

    def operator_names(self) -> list[str]:
        return sorted({self.name_of(op) for graph in self.model.subgraphs for op in graph.operators or ()})

    def constant(self, index: int, dtype: type = np.float32) -> NDArray[Any] | None:
        """Returns the tensor's values if it is a constant of that type, or else None."""
        tensor = self.tensors[index]
        data = self.model.buffers[tensor.buffer].data
        if data is None or tensor.type != _tensor_type(dtype):
            return None
        return np.frombuffer(data, dtype).reshape(tensor.shape)

    def add_like(self, index: int, dtype: type, quantisation: Any = None) -> int:
        """Adds a tensor with the shape of another, and returns its index."""
        shapes = {"shape": self.tensors[index].shape, "shapeSignature": self.tensors[index].shapeSignature}
        self.tensors.append(schema.TensorT(type=_tensor_type(dtype), quantization=quantisation, **shapes))
        return len(self.tensors) - 1

    def add_constant(self, values: NDArray[Any], quantisation: Any = None) -> int:
        """Returns the index of a constant tensor. Equal constants get one tensor, to save arena."""
        key = (values.dtype, values.shape, values.tobytes(), quantisation)
        if key not in self._constants:
            self._constants[key], buffers = len(self.tensors), self.model.buffers
            shape, kind = np.array(values.shape, np.int32), _tensor_type(values.dtype)
            self.tensors.append(schema.TensorT(shape, kind, len(buffers), quantization=quantisation))
            buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return self._constants[key]

    def operator_code(self, name: str, version: int) -> int:
        """Returns an operator's index in the file's list of codes, and adds it if it is new."""
        code, codes = getattr(schema.BuiltinOperator, name), self.model.operatorCodes
        if (code, version) not in [(c.builtinCode, c.version) for c in codes]:
            codes.append(schema.OperatorCodeT(min(code, 127), version=version, builtinCode=code))
        return [(c.builtinCode, c.version) for c in codes].index((code, version))

    def cast(self, name: str, version: int, source: int, target: int) -> schema.OperatorT:
        return schema.OperatorT(self.operator_code(name, version), [source], [target])

    def drop_output(self, name: str) -> None:
        """Takes an output off the file, if it has that. Packing drops what only that output needed."""
        signature = self.model.signatureDefs[0]
        signature.outputs = [entry for entry in signature.outputs if entry.name.decode() != name]
        self.outputs.pop(name, None)
        self.graph.outputs = list(self.outputs.values())

    def _drop_unused(self) -> None:
        """Drops operators that feed no output, and then the tensors and buffers that nothing refers to."""
        graph, needed, kept = self.graph, set(self.graph.outputs), []
        for operator in reversed(graph.operators):
            if needed.intersection(operator.outputs) or not len(operator.outputs):
                kept.append(operator)
                needed.update(operator.inputs, operator.outputs)
                needed.update([] if operator.intermediates is None else operator.intermediates)
        graph.operators = kept[::-1]
        order = sorted(needed.union(graph.inputs) - {-1})
        place = {old: new for new, old in enumerate(order)} | {-1: -1}
        self.tensors = graph.tensors = [self.tensors[i] for i in order]
        for holder in [graph, *graph.operators]:
            for field in ("inputs", "outputs", "intermediates"):
                if (indices := getattr(holder, field, None)) is not None:
                    setattr(holder, field, np.array([place[i] for i in indices], np.int32))
        for entry in self.model.signatureDefs[0].inputs + self.model.signatureDefs[0].outputs:
            entry.tensorIndex = place[(self.inputs | self.outputs)[entry.name.decode()]]
        old, self.model.buffers, self.model.metadata = self.model.buffers, [schema.BufferT()], None
        for tensor in (tensor for subgraph in self.model.subgraphs for tensor in subgraph.tensors):
            buffer, tensor.buffer = old[tensor.buffer], 0
            if buffer.data is not None:
                tensor.buffer = len(self.model.buffers)
                self.model.buffers.append(buffer)

    def packed(self, description: str) -> bytes:
        """Returns the file with a description, and without tensor names but for inputs and outputs."""
        for tensor in self.tensors:
            tensor.name = None
            if tensor.quantization and tensor.quantization.scale is None:
                tensor.quantization = None
        for name, index in (self.inputs | self.outputs).items():
            self.tensors[index].name = name
        # Interpreters without signatures go by position: the signal first, then the states in order.
        self.graph.inputs = [self.inputs[name] for name in sorted(self.inputs)]
        self.graph.outputs = [self.outputs[name] for name in sorted(self.outputs)]
        self.model.description = description
        return self.content()

    def content(self) -> bytes:
        """Returns the edited file, without what it no longer needs. This ends the editing."""
        self._drop_unused()
        builder = _SharingBuilder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
