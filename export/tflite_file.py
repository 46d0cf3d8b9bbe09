"""Writes a TFLite file of built-in operators."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from denoisezoo.card import TFLITE_FILE
from denoisezoo.errors import InputError
from denoisezoo.runtime.conversion import Block
from denoisezoo.runtime.graph import STD
from denoisezoo.runtime.stateful import Runnable
from denoisezoo.system.atomic import staged
from denoisezoo.units import Unit

from . import check, signals
from .conversion import tflite_converter, with_default_shape
from .exported_model import Exportable, ExportedModel, FailedExport, free_file, model_to_export
from .lite.flatbuffer import Flatbuffer
from .lite.lean_operators import use_lean_operators
from .lite.quantisation import Int8Plan, has_layers, to_float16
from .lite_graph import LiteGraph, in_calls, int8_ranges
from .report import Report

PRECISIONS = ("int8", "float16", "float32")  # smallest first
Opener = Callable[[bytes], AbstractContextManager[Runnable]]
_CHECKED_WINDOWS = 4


@dataclass(frozen=True)
class Checked:
    content: bytes
    about: dict[str, Any]
    agreement_db: float
    graph: Any  # what it was checked on


def _batch(exported: ExportedModel) -> int | None:
    return 1 if exported.samples or exported.streaming else None


def float32_file(exported: ExportedModel) -> bytes:
    """Returns the float32 file. A preset's folder already holds the one of free length."""
    is_free = exported.samples is None and exported.leads is None
    if exported.preset and is_free and exported.streaming == exported.card.is_live:
        content = exported.preset.read(TFLITE_FILE)
        if exported.card.has_std and not exported.with_std:
            file = Flatbuffer(content)
            file.drop_output(STD)
            content = file.content()
    else:
        endpoint = exported.endpoint(_batch(exported))
        with (
            exported.explaining("does not convert to TFLite's built-in operators"),
            tflite_converter(exported.model, endpoint) as converter,
        ):
            content = converter.convert()
    return with_default_shape(content, exported.samples or exported.frame, exported.channel_range[0])


def _checked(
    exported: ExportedModel, source: bytes, precision: str, own: Sequence[Block], opened: Opener
) -> Checked:
    file, about, cases = Flatbuffer(source), exported.about(precision), []
    if exported.samples:
        use_lean_operators(file, precision)
    if precision != "float32" and not has_layers(file):
        raise FailedExport(f"{exported.card.name} has no convolution or dense layer to store in {precision}.")
    if precision == "float16":
        to_float16(file)
    if precision == "int8":
        # Some of the user's windows are kept back to check on, if there are enough.
        kept_back = range(len(own))[2 :: max(len(own) // _CHECKED_WINDOWS, 5)]
        cases = [signals.Case(in_calls(exported, own[i])) for i in kept_back or range(len(own))]
        windows = [w for i, w in enumerate(own) if i not in kept_back] or signals.simulated_windows(
            exported.card, exported.channel_range
        )
        with exported.explaining("does not run once exported in int8"):
            ranges = int8_ranges(exported, file, source, windows)
        Int8Plan(file).apply(ranges)
        if not exported.card.traits.is_scale_free:
            values = np.concatenate(windows)
            about["calibrated_range"] = [float(f"{end:.2g}") for end in (values.min(), values.max())]
    content = file.packed(json.dumps(about))
    with exported.explaining(f"does not load once exported in {precision}"), opened(content) as graph:
        return Checked(content, about, check.agreement(exported, graph, precision, cases), graph)


def checked_tflite(
    exported: ExportedModel,
    precision: str,
    own: Sequence[Block],
    opened: Opener,
    offered: Sequence[str] = PRECISIONS,
) -> Checked:
    """Returns a file that agrees with Keras. If none does, the error names the next precision that would."""
    source = float32_file(exported)
    try:
        return _checked(exported, source, precision, own, opened)
    except FailedExport as failure:
        for other in offered[offered.index(precision) + 1 :]:
            with suppress(FailedExport):
                agreement = _checked(exported, source, other, own, opened).agreement_db
                advice = f"Use {other}, which agrees to {agreement:.1f} dB."
                break
        else:
            raise
        raise FailedExport(failure.cause, advice) from None


def calibration_windows(
    exported: ExportedModel, precision: str, calibration: Any, sample_rate: float | None, unit: Unit
) -> list[Block]:
    """Returns the windows of the user's calibration signals, if any. Options without effect are refused."""
    if precision not in PRECISIONS:
        raise InputError(f"There is no precision named {precision!r}. Choose from {', '.join(PRECISIONS)}.")
    if calibration is None:
        if sample_rate is not None or unit is not None:
            raise InputError(
                "A rate and a unit describe calibration signals, and there are none. "
                "An export always works at its preset's own rate and unit."
            )
        return []
    if precision != "int8":
        raise InputError(f"Only int8 is calibrated. Ask for it, or pass {precision} no calibration signals.")
    windows = signals.users_windows(calibration, exported.card, sample_rate, unit)
    if exported.leads and (others := {window.shape[1] for window in windows} - {exported.leads}):
        raise InputError(
            f"The export takes {exported.leads} leads, and a calibration signal has {others.pop()}."
        )
    return windows


def tflite(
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
    with_std: bool = False,
    overwrite: bool = False,
) -> Report:
    """Writes a TFLite file, after checking on LiteRT that it agrees with Keras.

    Args:
        preset: a preset's name or folder, or a model from `dz.load`.
        path: the file to write.
        precision: the network's: "float32", "float16" or "int8". The rest stays float32.
        calibration: noisy signals for int8, in place of simulated ones: one or more arrays or recordings.
        sample_rate: of the calibration arrays, in Hz.
        unit: of the calibration arrays, for a gyroscope.
        streaming: whether a live preset takes chunks and states, as it does by default, or a whole signal.
        samples: fixes the length of a call. It is free by default, but one frame for an int8 stream.
        leads: fixes the number of leads, for a preset that takes them together. It is free by default.
        with_std: whether to add the output `std`, for a preset whose card says `has_std`.
        overwrite: whether to replace an existing file.

    Returns:
        A `Report`.

    Raises:
        InputError: if the path is taken, or the export fails or disagrees with Keras. Nothing is written.

    Example:
        >>> print(dz.export.tflite("ecg_live", "ecg.tflite", "int8"))
    """
    file = free_file(path, overwrite)
    exported = model_to_export(preset, streaming, streams_by_default=True, leads=leads, with_std=with_std)
    if samples is None and exported.streaming and precision == "int8":
        samples = exported.frame  # TFLite Micro runs no other kind of graph
    exported = replace(exported, samples=samples)
    own = calibration_windows(exported, precision, calibration, sample_rate, unit)
    result = checked_tflite(exported, precision, own, lambda content: nullcontext(LiteGraph(content)))
    with staged(file, overwrite) as new:
        new.write_bytes(result.content)
    return Report(file, len(result.content), result.agreement_db, result.about, samples, _batch(exported))
