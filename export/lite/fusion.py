"""Rewrites a TFLite graph of free length as an equal one that copies less.

The converter turns each 1-D convolution into a 2-D one between an EXPAND_DIMS and a SQUEEZE. With a free
length it neither cancels these nor fuses a bias across them, and each is one more pass over memory.
"""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .flatbuffer import Flatbuffer


class _Rewrite:
    """Pairs each 3-D tensor with a 4-D copy, its twin, and computes on twins wherever it can."""

    def __init__(self, file: Flatbuffer) -> None:
        self._file, self.operators = file, list[schema.OperatorT]()
        self._twins: dict[int, int] = {}
        self._same: dict[int, int] = {}
        self._makers: dict[int, schema.OperatorT] = {}
        self._readers: dict[int, list[schema.OperatorT]] = {}
        for operator in file.graph.operators:
            for index in operator.inputs:
                self._readers.setdefault(index, []).append(operator)

    def _emit(self, operator: schema.OperatorT) -> None:
        self.operators.append(operator)
        self._makers |= dict.fromkeys(operator.outputs, operator)

    def _whole_numbers(self, index: int) -> list[int]:
        values = self._file.constant(index, np.int32)
        return [] if values is None else values.ravel().tolist()

    def _new_twin(self, index: int) -> int:
        tensor = copy.copy(self._file.tensors[index])
        for field in ("shape", "shapeSignature"):
            if (shape := getattr(tensor, field)) is not None:
                setattr(tensor, field, np.insert(shape, 1, 1))
        self._file.tensors.append(tensor)
        self._twins[index] = len(self._file.tensors) - 1
        return self._twins[index]

    def _squeeze_back(self, result: int) -> None:
        """Gives a tensor its value from its twin. Packing drops this wherever only the twin is read."""
        options = schema.SqueezeOptionsT(np.array([1], np.int32))
        code, kind = self._file.operator_code("SQUEEZE", 1), schema.BuiltinOptions.SqueezeOptions
        self._emit(schema.OperatorT(code, [self._twins[result]], [result], kind, options))

    def _has_one_reader(self, index: int) -> bool:
        return len(self._readers.get(index, ())) == 1 and index not in self._file.outputs.values()

    def _fused_bias(self, add: schema.OperatorT) -> bool:
        file, (source, term) = self._file, add.inputs
        twin, bias = self._twins.get(source, -1), file.constant(term)
        maker = self._makers.get(twin)
        if bias is None or maker is None or file.name_of(maker) != "CONV_2D":
            return False
        own, options = file.constant(maker.inputs[2]), maker.builtinOptions
        if own is None or bias.shape[-1:] != own.shape or bias.size != own.size:
            return False
        if options.fusedActivationFunction or not (
            self._has_one_reader(source) and self._has_one_reader(twin)
        ):
            return False
        maker.inputs = [*maker.inputs[:2], file.add_constant(own + bias.ravel())]
        options.fusedActivationFunction = add.builtinOptions.fusedActivationFunction
        self._twins[add.outputs[0]] = twin
        return True

    def _only_gives_batch(self, shape: schema.OperatorT) -> bool:
        return all(
            self._file.name_of(reader) == "STRIDED_SLICE"
            and [self._whole_numbers(i) for i in reader.inputs[1:3]] == [[0], [1]]
            and not reader.builtinOptions.endMask
            for reader in self._readers.get(shape.outputs[0], ())
        )

    def _reshape_twin(self, reshape: schema.OperatorT) -> None:
        """Where the new shape is packed from three numbers, a 1 among them gives the twin at once."""
        file, pack = self._file, self._makers.get(reshape.inputs[1])
        if pack is None or file.name_of(pack) != "PACK" or len(pack.inputs) != 3:
            return
        pack, reshape = copy.deepcopy((pack, reshape))
        pack.inputs = [pack.inputs[0], file.add_constant(np.array(1, np.int32)), *pack.inputs[1:]]
        pack.builtinOptions.valuesCount, pack.outputs = 4, [file.add_like(pack.outputs[0], np.int32)]
        file.tensors[pack.outputs[0]].shape = np.array([4], np.int32)
        reshape.inputs = [reshape.inputs[0], pack.outputs[0]]
        reshape.outputs = [self._new_twin(reshape.outputs[0])]
        self._emit(pack)
        self._emit(reshape)

    def add(self, operator: schema.OperatorT) -> None:
        file, twins, name = self._file, self._twins, self._file.name_of(operator)
        operator.inputs = [self._same.get(i, i) for i in operator.inputs]
        if not (len(operator.inputs) and len(operator.outputs)):
            return self._emit(operator)
        source, result = operator.inputs[0], operator.outputs[0]
        is_3d = [len(file.tensors[i].shape) == 3 for i in (source, result)]
        if name == "SQUEEZE" and is_3d[1] and list(operator.builtinOptions.squeezeDims) in ([1], [-3]):
            twins[result] = source
        elif name == "EXPAND_DIMS" and is_3d[0] and self._whole_numbers(operator.inputs[1]) in ([1], [-3]):
            if source in twins and result not in file.outputs.values():
                self._same[result] = twins[source]
                return None
            twins[source] = result
        elif name == "ADD" and self._fused_bias(operator):
            return self._squeeze_back(result)
        elif name == "ADD" and all(i in twins for i in operator.inputs):
            operator.inputs, operator.outputs = [twins[i] for i in operator.inputs], [self._new_twin(result)]
            self._emit(operator)
            return self._squeeze_back(result)
        elif name == "SHAPE" and source in twins and self._only_gives_batch(operator):
            operator.inputs, file.tensors[result].shape = [twins[source]], np.array([4], np.int32)
        elif name == "RESHAPE" and len(operator.inputs) == 2:
            operator.inputs[0] = twins.get(source, source)
            if is_3d[1]:
                self._reshape_twin(operator)
        return self._emit(operator)


def fused(content: bytes) -> bytes:
    file = Flatbuffer(content)
    rewrite = _Rewrite(file)
    for operator in file.graph.operators:
        rewrite.add(operator)
    file.graph.operators = rewrite.operators
    return file.content()
