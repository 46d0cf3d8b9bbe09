"""Writes an ONNX file."""

import json
import os

import tensorflow as tf

from denoisezoo.runtime.graph import INPUT, OUTPUT, STD, Tensors
from denoisezoo.system.atomic import staged
from denoisezoo.system.quiet import silenced

from . import check
from .exported_model import Exportable, ExportedModel, free_file, model_to_export, require_float32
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


def _converted(exported: ExportedModel) -> bytes:
    import tf2onnx

    function, specs = exported.endpoint(batch=None)
    model, _ = tf2onnx.convert.from_function(tf.function(function, autograph=False), specs, OPSET)
    for end in (*model.graph.input, *model.graph.output):
        names = ["batch"]
        if end.name in (INPUT, OUTPUT, STD):
            names += ["samples"] if exported.channels else ["samples", "leads"]
        for size, name in zip(end.type.tensor_type.shape.dim, names, strict=False):
            size.dim_param = name
    for key, value in exported.about("float32").items():
        model.metadata_props.add(key=key, value=value if isinstance(value, str) else json.dumps(value))
    return model.SerializeToString()


def onnx(
    preset: Exportable,
    path: str | os.PathLike[str],
    precision: str = "float32",
    *,
    streaming: bool | None = None,
    leads: int | None = None,
    with_std: bool = False,
    overwrite: bool = False,
) -> Report:
    """Writes an ONNX file for any batch and length, after checking that it agrees with Keras.

    Args:
        preset: a preset's name or folder, or a model from `dz.load`.
        path: the file to write.
        precision: only "float32".
        streaming: whether a live preset takes chunks and states. By default it takes a whole signal.
        leads: fixes the number of leads, for a preset that takes them together. It is free by default.
        with_std: whether to add the output `std`, for a preset whose card says `has_std`.
        overwrite: whether to replace an existing file.

    Returns:
        A `Report`.

    Raises:
        InputError: if the path is taken, or the export fails or disagrees with Keras. Nothing is written.

    Example:
        >>> dz.export.onnx("ecg", "ecg.onnx")
    """
    require_float32(precision, "ONNX")
    file = free_file(path, overwrite)
    exported = model_to_export(preset, streaming, streams_by_default=False, leads=leads, with_std=with_std)
    # tf2onnx only logs a layer that it cannot convert, so the failure shows on loading.
    with exported.explaining("does not convert to ONNX"), silenced():
        content = _converted(exported)
        graph = OnnxGraph(content)
    agreement = check.agreement(exported, graph, precision)
    with staged(file, overwrite) as new:
        new.write_bytes(content)
    return Report(file, len(content), agreement, exported.about(precision))
