"""The `export` command."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from denoisezoo.catalogue import find_preset
from denoisezoo.errors import InputError

from .catalogue import PresetArgument
from .denoise import ColumnsOption, RateOption, UnitOption


class Target(StrEnum):
    """Each name is that of a function in `dz.export`."""

    saved_model = "saved-model"
    tflite = "tflite"
    onnx = "onnx"
    plain_c = "plain-c"
    c_source = "c"


class Precision(StrEnum):
    float32 = "float32"
    float16 = "float16"
    int8 = "int8"


def export(
    preset: PresetArgument,
    to: Annotated[
        Target,
        typer.Option(
            case_sensitive=False, help="The format. plain-c needs no library; c is for TFLite Micro."
        ),
    ],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", help="A file for tflite and onnx; a folder for the others."),
    ],
    precision: Annotated[
        Precision, typer.Option(case_sensitive=False, help="Of the network, for tflite, plain-c and c.")
    ] = Precision.float32,
    calibrate: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A noisy recording to calibrate int8 on. Repeat it for several."),
    ] = None,
    rate: RateOption = None,
    unit: UnitOption = None,
    columns: ColumnsOption = None,
    streaming: Annotated[
        bool | None,
        typer.Option(
            "--streaming/--offline",
            help="Whether a live preset takes chunks and states. Default: it does for tflite and c.",
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, help="Fix the length of a call, for tflite and c.")
    ] = None,
    leads: Annotated[
        int | None, typer.Option(help="Fix the number of leads, for a preset that takes them together.")
    ] = None,
    with_std: Annotated[
        bool, typer.Option("--with-std", help="Add the error's standard deviation as the output std.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Write a preset for TF Serving, TFLite, ONNX or a microcontroller, once it agrees with Keras."""
    find_preset(preset)
    if not calibrate and (rate is not None or unit or columns):
        raise InputError(
            "--rate, --unit and --columns describe the files of --calibrate. "
            "An export always works at its preset's own rate and unit."
        )
    options: dict[str, Any] = {} if samples is None else {"samples": samples}
    if (calibrate or options) and to not in (Target.tflite, Target.c_source):
        raise InputError("--calibrate and --samples apply to --to tflite and --to c only.")
    if with_std and to not in (Target.tflite, Target.onnx, Target.saved_model):
        raise InputError("--with-std applies to --to tflite, onnx and saved-model only.")
    options |= ({"with_std": True} if with_std else {}) | ({} if leads is None else {"leads": leads})
    if to != Target.plain_c:
        options["streaming"] = streaming
    elif streaming is False or leads is not None:
        raise InputError("Plain C cleans one channel as a stream, so leave out --offline and --leads.")
    if calibrate:
        from denoisezoo.recordings.reading import read

        options["calibration"] = [
            read(f, preset, sample_rate=rate, unit=unit, columns=columns) for f in calibrate
        ]
    if sys.stderr.isatty():
        print("Converting and checking. This takes up to a minute.", file=sys.stderr)
    from denoisezoo import export as exports

    write = getattr(exports, to.name)
    print(write(preset, output, precision.value, overwrite=overwrite, **options))
