"""Loads and runs a SavedModel through TensorFlow's C API, which is the loader that TF Serving uses."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from importlib.util import find_spec
from pathlib import Path

import numpy as np

LIBRARY = Path(find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")
FLOAT = 1


class Port(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("deallocator", c_void_p))


class CSession:
    def __init__(self, version):
        from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef

        self._library = ctypes.CDLL(str(LIBRARY))
        self._status, self._graph, meta = self._call("NewStatus"), self._call("NewGraph"), Buffer()
        self._session = self._call(
            "LoadSessionFromSavedModel",
            *(self._call("NewSessionOptions"), None, bytes(version), (c_char_p * 1)(b"serve"), 1),
            *(self._graph, byref(meta), self._status),
        )
        self._check()
        self.meta_graph = MetaGraphDef.FromString(ctypes.string_at(meta.data, meta.length))
        self._signature = self.meta_graph.signature_def["serving_default"]

    def _call(self, name, *arguments, returns=c_void_p):
        function = getattr(self._library, f"TF_{name}")
        function.restype = returns
        result = function(*arguments)
        return c_void_p(result) if returns is c_void_p else result

    def _check(self):
        message = self._call("Message", self._status, returns=c_char_p)
        assert not self._call("GetCode", self._status, returns=c_int), message

    def _ports(self, infos):
        names = [info.name.encode().split(b":") for info in infos]
        ports = [Port(self._call("GraphOperationByName", self._graph, name), int(i)) for name, i in names]
        return (Port * len(ports))(*ports)

    def _tensor(self, array):
        shape = (c_int64 * array.ndim)(*array.shape)
        tensor = self._call("AllocateTensor", FLOAT, shape, array.ndim, c_size_t(array.nbytes))
        ctypes.memmove(self._call("TensorData", tensor), array.tobytes(), array.nbytes)
        return tensor

    def _array(self, tensor):
        axes = range(self._call("NumDims", tensor, returns=c_int))
        shape = [self._call("Dim", tensor, axis, returns=c_int64) for axis in axes]
        values = self._call("TensorData", tensor, returns=POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(values, shape).copy()

    def run(self, inputs):
        names = list(self._signature.outputs)
        given, results = (
            (c_void_p * len(inputs))(*map(self._tensor, inputs.values())),
            (c_void_p * len(names))(),
        )
        self._call(
            "SessionRun",
            *(self._session, None, self._ports(self._signature.inputs[n] for n in inputs), given, len(given)),
            *(self._ports(self._signature.outputs[n] for n in names), results, len(results)),
            *(None, 0, None, self._status),
        )
        self._check()
        return {name: self._array(c_void_p(result)) for name, result in zip(names, results, strict=True)}
