"""Writes a model as C source for TFLite Micro: an array, its header and an example loop."""

import json
import os
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from denoisezoo.errors import InputError, argument
from denoisezoo.system.atomic import staged
from denoisezoo.units import Unit

from .c_names import c_paths, string_literal
from .exported_model import Exportable, ExportedModel, free_file, model_to_export
from .lite.arena import HEADROOM, estimated_arena, with_headroom
from .lite.flatbuffer import ALIGNMENT, Flatbuffer
from .lite_graph import LiteGraph
from .micro_interpreter import MicroProcess
from .report import Report
from .tflite_file import Checked, calibration_windows, checked_tflite

DEFAULT_WINDOW = 1024
PRECISIONS = ("int8", "float32")
_TEMPLATES = Path(__file__).parent / "templates"
_WITHOUT_MICRO = (
    "The arena is an estimate, and the check ran on LiteRT, because TFLite Micro is not installed. "
    "On Linux on x86-64, pip install '.[micro]' in a clone adds it."
)
# Where the resolver's method is not the operator's name in title case.
_SPELLINGS = {"Padv2": "PadV2", "Matmul": "MatMul", "Cumsum": "CumSum", "Lstm": "LSTM"}


def _adder(operator: str) -> str:
    return "Add" + "".join(_SPELLINGS.get(word, word) for word in operator.title().split("_"))


def _tensor_row(tensor: schema.TensorT) -> str:
    if tensor.type == schema.TensorType.INT8:
        size, scale, zero_point = 1, tensor.quantization.scale[0], tensor.quantization.zeroPoint[0]
    else:
        size, scale, zero_point = 4, 0, 0
    return f'    {{"{tensor.name.decode()}", {size * np.prod(tensor.shape)}, {scale:.9e}f, {zero_point}}},'


def _fields(exported: ExportedModel, result: Checked, name: str, header: str) -> dict[str, Any]:
    card, file, content = exported.card, Flatbuffer(result.content), result.content
    inputs = [file.tensors[index] for index in file.graph.inputs]
    operators = file.operator_names()
    window, is_measured = int(inputs[0].shape[1]), isinstance(result.graph, MicroProcess)
    return {
        "name": name,
        "NAME": name.upper(),
        "header": header,
        "about": string_literal(json.dumps(result.about)),
        "rate": float(card.sample_rate if card.resamples else 0),
        "unit": string_literal(result.about["unit"]),
        "channels": exported.channels,
        "samples": window,
        "lookahead": exported.lookahead,
        "margin": 0 if exported.streaming else min(card.context, window // 4),
        "states": len(inputs) - 1,
        "state_bytes": sum(np.prod(t.shape) * (1 if t.quantization else 4) for t in inputs[1:]),
        "inputs": "\n".join(map(_tensor_row, inputs)),
        "arena": with_headroom(result.graph.arena_bytes if is_measured else estimated_arena(file)),
        "arena_origin": "Measured with the reference kernels" if is_measured else "Estimated from the graph",
        "headroom": f"{HEADROOM:.0%}",
        "alignment": ALIGNMENT,
        "operator_count": len(operators),
        "operators": " \\\n".join(f"  X({_adder(operator)}) /* {operator} */" for operator in operators),
        "size": len(content),
        "bytes": "\n".join(
            f"  0x{content[at : at + 16].hex(' ').replace(' ', ', 0x')}," for at in range(0, len(content), 16)
        ),
    }


def c_source(
    preset: Exportable,
    path: str | os.PathLike[str],
    precision: str = "float32",
    *,
    calibration: Any = None,
    sample_rate: float | None = None,
    unit: Unit = None,
    streaming: bool | None = None,
    samples: int | None = None,
    leads: int | None = None,
    overwrite: bool = False,
) -> Report:
    """Writes NAME.c, NAME.h and NAME_example.cc for TFLite Micro, after checking that they agree with Keras.

    Without the `tflite_micro` package, the check runs on LiteRT and the arena is an estimate. For a live
    preset, `plain_c` gives smaller and faster code.

    Args:
        preset: a preset's name or folder, or a model from `dz.load`.
        path: a folder, in which NAME is the preset's; or NAME.c, NAME.cc or NAME.cpp.
        precision: the network's: "float32" or "int8".
        calibration, sample_rate, unit, streaming, overwrite: as for `tflite`.
        samples: the length of a call. By default one frame of a stream, or a window of 1,024.
        leads: their number, which a preset that takes leads together needs.

    Returns:
        A `Report`, with the working memory in `arena_bytes`.

    Raises:
        InputError: if the path is taken, or the export fails or disagrees with Keras. Nothing is written.

    Example:
        >>> dz.export.c_source("ecg_live", "firmware/", "int8")
    """
    if precision == "float16":
        raise InputError("TFLite Micro has no float16. Use int8 or float32.")
    exported = model_to_export(preset, streaming, streams_by_default=True, leads=leads)
    if exported.channels is None:
        raise InputError(f"C needs a fixed number of leads. Pass it, for example {argument('leads', 12)}.")
    default = exported.frame if exported.streaming else DEFAULT_WINDOW
    exported = replace(exported, samples=default if samples is None else samples)
    name, source, header = c_paths(path, exported.card.name)
    files = {
        "model.c": source,
        "model.h": header,
        "example.cc": header.with_name(f"{header.stem}_example.cc"),
    }
    source, *companions = (free_file(file, overwrite) for file in files.values())
    own = calibration_windows(exported, precision, calibration, sample_rate, unit)
    has_micro = find_spec("tflite_micro") is not None
    opened = MicroProcess if has_micro else lambda content: nullcontext(LiteGraph(content))
    result = checked_tflite(exported, precision, own, opened, PRECISIONS)
    fields = _fields(exported, result, name, header.name)
    with staged(source, overwrite) as new:
        for template, file in files.items():
            text = Template((_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")).substitute(fields)
            new.with_name(file.name).write_text(text, encoding="utf-8")
    report = Report(source, len(result.content), result.agreement_db, result.about, exported.samples, 1)
    note = None if has_micro else _WITHOUT_MICRO
    return replace(report, arena_bytes=fields["arena"], companions=tuple(companions), note=note)
