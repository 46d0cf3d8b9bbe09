"""Writes an ONNX file."""

import json
import os

import tensorflow as tf

from denoisezoo.runtime.graph import INPUT, OUTPUT, Tensors
from denoisezoo.system.atomic import staged
from denoisezoo.system.quiet import silenced

from . import check
from .exported_model import Exportable, Subject, find_subject, free_file, require_float32
from .report import Report

OPSET = 17


class OnnxGraph:
    def __init__(self, content: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.input_shapes = {
            given.name: tuple(size if isinstance(size, int) else 1 for size in given.shape)
            for given in self._session.get_inputs()
        }

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(self._outputs, self._session.run(None, dict(inputs)), strict=True))


def _converted(subject: Subject) -> bytes:
    import tf2onnx

    function, specs = subject.endpoint(batch=None)
    model, _ = tf2onnx.convert.from_function(tf.function(function, autograph=False), specs, OPSET)
    for end in (*model.graph.input, *model.graph.output):
        sizes = end.type.tensor_type.shape.dim
        for size, name in zip(sizes, ["batch", "samples"][: 1 + (end.name in (INPUT, OUTPUT))], strict=False):
            size.dim_param = name
    for key, value in subject.about("float32").items():
        model.metadata_props.add(key=key, value=value if isinstance(value, str) else json.dumps(value))
    return model.SerializeToString()


def onnx(
    preset: Exportable,
    path: str | os.PathLike[str],
    precision: str = "float32",
    *,
    streaming: bool | None = None,
    overwrite: bool = False,
) -> Report:
    """Writes an ONNX file of any batch and length, once it agrees with Keras on ONNX Runtime.

    `preset` is a name, a folder or a model from `load`. With `streaming`, a live one takes chunks and states.
    """
    require_float32(precision, "ONNX")
    file = free_file(path, overwrite)
    subject = find_subject(preset, streaming, streams_by_default=False)
    # tf2onnx only logs a layer that it cannot convert, so the failure shows on loading.
    with subject.explaining("does not convert to ONNX"), silenced():
        content = _converted(subject)
        graph = OnnxGraph(content)
    agreement = check.agreement(subject, graph, precision)
    with staged(file, overwrite) as new:
        new.write_bytes(content)
    return Report(file, len(content), agreement, subject.about(precision))
