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
from denoisezoo.runtime.stateful import Runnable
from denoisezoo.system.atomic import staged
from denoisezoo.units import Unit

from . import check, signals
from .conversion import tflite_converter, with_default_length
from .exported_model import Exportable, FailedExport, Subject, find_subject, free_file
from .lite.flatbuffer import Flatbuffer
from .lite.lean_operators import use_lean_operators
from .lite.quantisation import Int8Plan, has_layers, to_float16
from .lite_graph import LiteGraph, in_calls, measured_ranges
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


def _batch(subject: Subject) -> int | None:
    return 1 if subject.samples or subject.streaming else None


def _float32(subject: Subject) -> bytes:
    """A preset's folder already holds the graph of free length that `denoise` runs."""
    if subject.preset and subject.samples is None and subject.streaming == subject.card.is_live:
        content = subject.preset.read(TFLITE_FILE)
    else:
        endpoint = subject.endpoint(_batch(subject))
        with (
            subject.explaining("does not convert to TFLite's built-in operators"),
            tflite_converter(subject.model, endpoint) as converter,
        ):
            content = converter.convert()
    return with_default_length(content, subject.samples or subject.frame)


def _checked(
    subject: Subject, source: bytes, precision: str, own: Sequence[Block], opened: Opener
) -> Checked:
    file, about, cases = Flatbuffer(source), subject.about(precision), []
    if subject.samples:
        use_lean_operators(file)
    if precision != "float32" and not has_layers(file):
        raise FailedExport(f"{subject.card.name} has no convolution or dense layer to store in {precision}.")
    if precision == "float16":
        to_float16(file)
    if precision == "int8":
        # Some of the user's windows are kept back to check on, if there are enough.
        kept_back = range(len(own))[2 :: max(len(own) // _CHECKED_WINDOWS, 5)]
        cases = [signals.Case(in_calls(subject, own[i])) for i in kept_back or range(len(own))]
        windows = [w for i, w in enumerate(own) if i not in kept_back] or signals.simulated_windows(
            subject.card
        )
        plan = Int8Plan(file)
        plan.apply(measured_ranges(subject, source, plan.tensors, windows))
        if not subject.card.traits.is_scale_free:
            values = np.concatenate(windows)
            about["calibrated_range"] = [float(f"{end:.2g}") for end in (values.min(), values.max())]
    content = file.packed(json.dumps(about))
    with subject.explaining(f"does not load once exported in {precision}"), opened(content) as graph:
        return Checked(content, about, check.agreement(subject, graph, precision, cases), graph)


def checked_tflite(
    subject: Subject,
    precision: str,
    own: Sequence[Block],
    opened: Opener,
    offered: Sequence[str] = PRECISIONS,
) -> Checked:
    """A file that passes the check on an interpreter. A refusal names the next precision that does pass."""
    source = _float32(subject)
    try:
        return _checked(subject, source, precision, own, opened)
    except FailedExport as failure:
        for other in offered[offered.index(precision) + 1 :]:
            with suppress(FailedExport):
                agreement = _checked(subject, source, other, own, opened).agreement_db
                advice = f"Use {other}, which agrees to {agreement:.1f} dB."
                break
        else:
            raise
        raise FailedExport(failure.cause, advice) from None


def calibration_windows(
    subject: Subject, precision: str, calibration: Any, sample_rate: float | None, unit: Unit
) -> list[Block]:
    """The user's, if any. Refuses options that would have no effect."""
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
    return signals.users_windows(calibration, subject.card, sample_rate, unit)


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
    overwrite: bool = False,
) -> Report:
    """Writes a TFLite file, once it agrees with Keras on LiteRT.

    Args:
        preset: a preset's name or folder, or a model from `load`.
        precision: of the network: "float32", "float16" or "int8". Signal, front end and back end are float32.
        calibration: noisy signals for int8, in place of the simulator's: an array as `denoise` takes it, with
            `sample_rate` and `unit`, or a `Recording`, or a list of either.
        streaming: whether a live preset takes chunks and states, as it does by default, or a whole signal.
        samples: fixes the length of a call. It is free by default, but one frame for an int8 stream.
    """
    file = free_file(path, overwrite)
    subject = find_subject(preset, streaming, streams_by_default=True)
    if samples is None and subject.streaming and precision == "int8":
        samples = subject.frame  # TFLite Micro runs no other kind of graph
    subject = replace(subject, samples=samples)
    own = calibration_windows(subject, precision, calibration, sample_rate, unit)
    result = checked_tflite(subject, precision, own, lambda content: nullcontext(LiteGraph(content)))
    with staged(file, overwrite) as new:
        new.write_bytes(result.content)
    return Report(file, len(result.content), result.agreement_db, result.about, samples, _batch(subject))
