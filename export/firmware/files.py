"""Writes a live model as plain C: one source file and its header, with a sketch and a CMake file."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from denoisezoo.card import Card
from denoisezoo.catalogue import find_preset, presets
from denoisezoo.errors import InputError
from denoisezoo.runtime.levels import LARGEST_VALUE
from denoisezoo.system.atomic import staged

from .. import check
from ..c_names import c_paths, string_literal
from ..exported_model import Exportable, ExportedModel, FailedExport, free_file, model_to_export
from ..lite.flatbuffer import Flatbuffer
from ..lite.quantisation import has_layers
from ..report import Report
from ..tflite_file import float32_file
from .host import HostProgram, find_compiler
from .literals import literal
from .program import Program
from .templating import filled, functions_for
from .tracing import Trace

PRECISIONS = ("float32", "int8")
# In a model's own unit. No gyroscope measures this, and a filter with a long memory would ring after it.
LARGEST_PLAUSIBLE = {"rad/s": 1000.0}
OFFSET_WATCH_S = 2  # longer than the gap between two heartbeats
_CHECKED_SAMPLES = 1024  # in each run of the compiled program
_WITHOUT_COMPILER = "The code was not compiled or run, since no C compiler was found. Set CC to one."
_SKETCHES = {"ecg": "ad8232.ino", "gyro": "mpu6050.ino"}


def _require_live(card: Card) -> None:
    if not card.is_live or card.channels != 1:
        live = " and ".join(name for name, other in presets().items() if other.is_live)
        raise InputError(
            f"Plain C is for the live presets, {live}, and folders fine-tuned from them. {card.name} "
            "does not clean one channel as a stream. Use one of those, or export it as C for TFLite Micro."
        )


def _about(exported: ExportedModel, precision: str) -> dict[str, Any]:
    """Returns the metadata, without the limit on an offset: the step function takes any offset off."""
    about = exported.about(precision)
    return {key: value for key, value in about.items() if key != "largest_offset_in_spreads"}


def _sources(exported: ExportedModel, precision: str, name: str, header: str) -> tuple[str, str, int]:
    """Returns the source, the header, and the size of the constants in bytes."""
    card, file = exported.card, Flatbuffer(float32_file(exported))
    if precision == "int8" and not has_layers(file):
        raise FailedExport(f"{card.name} has no convolution or dense layer to store in int8.", "Use float32.")
    with exported.explaining("cannot be written as plain C"):
        program = Program(Trace(file), int8=precision == "int8")
    body, about = program.body(), _about(exported, precision)
    fields = {
        "name": name,
        "NAME": name.upper(),
        "header": header,
        "about": string_literal(json.dumps(about)),
        "rate": literal(card.sample_rate),
        "unit": string_literal(about["unit"]),
        "chunk": exported.frame,
        "lookahead": exported.lookahead,
        "largest": literal(LARGEST_PLAUSIBLE.get(about["unit"], LARGEST_VALUE)),
        "states": "\n".join(f"  float {state}[{size}];" for state, size in program.states.items()),
        "watched_chunks": round(OFFSET_WATCH_S * card.sample_rate / exported.frame),
    }
    step = filled("step_without_offset.c" if card.traits.zero_baseline else "step.c", **fields)
    source = filled(
        "model.c",
        **fields,
        functions=functions_for(body + step),
        kernels="\n".join(program.products.kernels.values()),
        tables="\n".join(program.tables.definitions),
        body=body,
        step=step.strip(),
    )
    return source, filled("model.h", **fields), program.tables.size_bytes


def _starter_files(folder: Path, card: Card, name: str, header: str) -> Iterator[tuple[str, str]]:
    """Yields the name and text of each file that the folder lacks. Users edit these, so none is replaced."""
    if card.kind in _SKETCHES and not any(folder.glob("*.ino")):
        sketch = filled(_SKETCHES[card.kind], name=name, NAME=name.upper(), header=header)
        yield f"{folder.resolve().name}.ino", sketch  # Arduino opens only a sketch named after its folder
    if not (folder / "CMakeLists.txt").exists():
        yield "CMakeLists.txt", filled("CMakeLists.txt")


def _agreement_db(exported: ExportedModel, precision: str, name: str, texts: dict[str, str]) -> float | None:
    """Compiles the source and header, given by file name, and compares them with Keras."""
    if not (compiler := find_compiler()):
        return None
    with tempfile.TemporaryDirectory() as folder:
        source, header = (Path(folder, file) for file in texts)
        for file in (source, header):
            file.write_text(texts[file.name], encoding="utf-8")
        with exported.explaining("does not compile as plain C"):
            program = HostProgram([*compiler, "-x", "c"], source, name, Path(folder, "build"))
        samples = max(_CHECKED_SAMPLES // exported.frame, 1) * exported.frame
        return check.agreement(replace(exported, samples=samples), program, precision)


def plain_c(
    preset: Exportable, path: str | os.PathLike[str], precision: str = "float32", *, overwrite: bool = False
) -> Report:
    """Writes a live preset as NAME.c and NAME.h, in C99 that needs no library and allocates nothing.

    Where a C compiler is installed, the code is first compiled, run, and compared with Keras. An Arduino
    sketch and a CMakeLists.txt are written beside it, unless the folder already has its own.

    Args:
        preset: "ecg_live", "gyro_live", a folder fine-tuned from one, or such a model from `dz.load`.
        path: a folder, in which NAME is the preset's; or NAME.c, NAME.cc or NAME.cpp.
        precision: of the network's weights: "float32" or "int8". Neither needs calibration.
        overwrite: whether to replace an existing NAME.c and NAME.h.

    Returns:
        A `Report`. Its `agreement_db` is None if there was no compiler to check with.

    Raises:
        InputError: if the preset is not live, the path is taken, or the code disagrees with Keras.
            Nothing is written.

    Example:
        >>> print(dz.export.plain_c("ecg_live", "firmware/", precision="int8"))
    """
    if precision not in PRECISIONS:
        raise InputError(f"Plain C is written in {' or '.join(PRECISIONS)}, not {precision}.")
    if isinstance(preset, str | os.PathLike):
        _require_live(find_preset(preset).card)  # before the seconds that loading takes
    exported = model_to_export(preset, None, streams_by_default=True)
    _require_live(exported.card)
    exported = replace(exported, samples=exported.frame)
    name, *paths = c_paths(path, exported.card.name)
    source, header = (free_file(file, overwrite) for file in paths)
    source_text, header_text, size = _sources(exported, precision, name, header.name)
    texts = {source.name: source_text, header.name: header_text}
    agreement = _agreement_db(exported, precision, name, texts)
    texts.update(_starter_files(source.parent, exported.card, name, header.name))
    with staged(source, overwrite) as new:
        for file, text in texts.items():
            new.with_name(file).write_text(text, encoding="utf-8")
    return Report(
        source,
        size,
        agreement,
        _about(exported, precision),
        exported.frame,
        batch=1,
        companions=tuple(source.with_name(file) for file in texts)[1:],
        note=_WITHOUT_COMPILER if agreement is None else None,
        state_advice=f"Keep one {name}_state for each channel, and pass it to {name}_init and {name}_step.",
    )
