"""Writes a model as C source for TFLite Micro: an array, its header and an example loop."""

import json
import os
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from denoisezoo.errors import InputError
from denoisezoo.system.atomic import staged
from denoisezoo.units import Unit

from .exported_model import Exportable, Subject, find_subject, free_file
from .lite.flatbuffer import ALIGNMENT, Flatbuffer
from .micro_interpreter import MicroProcess
from .report import Report
from .tflite_file import Checked, calibration_windows, checked_tflite

DEFAULT_WINDOW = 1024
PRECISIONS = ("int8", "float32")
_SOURCE_ENDINGS = (".c", ".cc", ".cpp")
_TEMPLATES = Path(__file__).parent / "templates"
# Where the resolver's method is not the operator's name in title case.
_SPELLINGS = {"Padv2": "PadV2", "Matmul": "MatMul", "Cumsum": "CumSum", "Lstm": "LSTM"}


def _adder(operator: str) -> str:
    return "Add" + "".join(_SPELLINGS.get(word, word) for word in operator.title().split("_"))


def _literal(text: str) -> str:
    """A C string of ASCII text. A bare ?? could start a trigraph."""
    return json.dumps(text).replace("?", r"\?")


def _tensor_row(tensor: schema.TensorT) -> str:
    if tensor.type == schema.TensorType.INT8:
        size, scale, zero_point = 1, tensor.quantization.scale[0], tensor.quantization.zeroPoint[0]
    else:
        size, scale, zero_point = 4, 0, 0
    return f'    {{"{tensor.name.decode()}", {size * np.prod(tensor.shape)}, {scale:.9e}f, {zero_point}}},'


def _fields(subject: Subject, result: Checked, name: str, header: str) -> dict[str, Any]:
    card, file, content = subject.card, Flatbuffer(result.content), result.content
    inputs = [file.tensors[index] for index in file.graph.inputs]
    operators = file.operator_names()
    window = int(inputs[0].shape[1])
    return {
        "name": name,
        "NAME": name.upper(),
        "header": header,
        "about": _literal(json.dumps(result.about)),
        "rate": float(card.sample_rate if card.resamples else 0),
        "unit": _literal(result.about["unit"]),
        "channels": card.channels,
        "samples": window,
        "lookahead": subject.lookahead,
        "margin": 0 if subject.streaming else min(card.context, window // 4),
        "states": len(inputs) - 1,
        "state_bytes": sum(np.prod(t.shape) * (1 if t.quantization else 4) for t in inputs[1:]),
        "inputs": "\n".join(map(_tensor_row, inputs)),
        "arena": result.graph.arena_bytes,
        "alignment": ALIGNMENT,
        "operator_count": len(operators),
        "operators": " \\\n".join(f"  X({_adder(operator)}) /* {operator} */" for operator in operators),
        "size": len(content),
        "bytes": "\n".join(
            f"  0x{content[at : at + 16].hex(' ').replace(' ', ', 0x')}," for at in range(0, len(content), 16)
        ),
    }


def _files(path: Path, default_name: str) -> tuple[str, dict[str, Path]]:
    """The identifiers' prefix, and each template's file."""
    is_file = path.suffix.lower() in (*_SOURCE_ENDINGS, ".h") and not path.is_dir()
    folder, stem = (path.parent, path.stem) if is_file else (path, default_name)
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder, or a file that ends in .c or .cc.")
    name = re.sub(r"^(?=[^a-zA-Z]|$)", "model_", re.sub(r"[^a-zA-Z0-9]+", "_", stem).strip("_"))
    if not is_file:
        stem = name
    elif re.search(r"""["'\\?\x00-\x1f]""", stem):
        raise InputError(f"C cannot include a header named after {path.name!r}. Choose a plainer name.")
    ending = path.suffix if is_file and path.suffix.lower() != ".h" else ".c"
    files = {"model.c": stem + ending, "model.h": f"{stem}.h", "example.cc": f"{stem}_example.cc"}
    return name, {template: folder / file for template, file in files.items()}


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
    overwrite: bool = False,
) -> Report:
    """Writes NAME.c, NAME.h and NAME_example.cc, once the model agrees with Keras on TFLite Micro.

    `path` is a folder, and NAME the preset's; or it is NAME.c, NAME.cc or NAME.cpp. A call takes `samples`:
    by default one frame of a stream, or a window of 1,024. The other options are those of `tflite`.
    """
    if precision == "float16":
        raise InputError("TFLite Micro has no float16. Use int8 or float32.")
    if not find_spec("tflite_micro"):
        raise InputError(
            "C export measures the arena on the TFLite Micro interpreter, which is not installed. "
            "In a clone, run: pip install '.[micro]' (Linux on x86-64)."
        )
    subject = find_subject(preset, streaming, streams_by_default=True)
    default = subject.frame if subject.streaming else DEFAULT_WINDOW
    subject = replace(subject, samples=default if samples is None else samples)
    name, files = _files(Path(path).expanduser(), subject.card.name)
    source, *companions = (free_file(file, overwrite) for file in files.values())
    own = calibration_windows(subject, precision, calibration, sample_rate, unit)
    result = checked_tflite(subject, precision, own, MicroProcess, PRECISIONS)
    fields = _fields(subject, result, name, files["model.h"].name)
    with staged(source, overwrite) as new:
        for template, file in files.items():
            text = Template((_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")).substitute(fields)
            new.with_name(file.name).write_text(text, encoding="utf-8")
    size, arena = len(result.content), fields["arena"]
    return Report(
        source, size, result.agreement_db, result.about, subject.samples, 1, arena, tuple(companions)
    )
