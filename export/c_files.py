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

from denoisezoo.errors import InputError, argument
from denoisezoo.system.atomic import staged
from denoisezoo.units import Unit

from .exported_model import Exportable, ExportedModel, free_file, model_to_export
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
    """Spells ASCII text as a C string. Question marks are escaped, since ?? could start a trigraph."""
    return json.dumps(text).replace("?", r"\?")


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
    window = int(inputs[0].shape[1])
    return {
        "name": name,
        "NAME": name.upper(),
        "header": header,
        "about": _literal(json.dumps(result.about)),
        "rate": float(card.sample_rate if card.resamples else 0),
        "unit": _literal(result.about["unit"]),
        "channels": exported.channels,
        "samples": window,
        "lookahead": exported.lookahead,
        "margin": 0 if exported.streaming else min(card.context, window // 4),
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
    """Returns the prefix of the C identifiers, and the file that each template becomes."""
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
    leads: int | None = None,
    overwrite: bool = False,
) -> Report:
    """Writes NAME.c, NAME.h and NAME_example.cc, after checking on TFLite Micro that they agree with Keras.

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
    if not find_spec("tflite_micro"):
        raise InputError(
            "C export measures the arena on the TFLite Micro interpreter, which is not installed. "
            "In a clone, run: pip install '.[micro]' (Linux on x86-64)."
        )
    exported = model_to_export(preset, streaming, streams_by_default=True, leads=leads)
    if exported.channels is None:
        raise InputError(f"C needs a fixed number of leads. Pass it, for example {argument('leads', 12)}.")
    default = exported.frame if exported.streaming else DEFAULT_WINDOW
    exported = replace(exported, samples=default if samples is None else samples)
    name, files = _files(Path(path).expanduser(), exported.card.name)
    source, *companions = (free_file(file, overwrite) for file in files.values())
    own = calibration_windows(exported, precision, calibration, sample_rate, unit)
    result = checked_tflite(exported, precision, own, MicroProcess, PRECISIONS)
    fields = _fields(exported, result, name, files["model.h"].name)
    with staged(source, overwrite) as new:
        for template, file in files.items():
            text = Template((_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")).substitute(fields)
            new.with_name(file.name).write_text(text, encoding="utf-8")
    size, arena = len(result.content), fields["arena"]
    return Report(
        source, size, result.agreement_db, result.about, exported.samples, 1, arena, tuple(companions)
    )
