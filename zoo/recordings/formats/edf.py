"""EDF, EDF+ and their 24-bit form, BDF."""

import math
import re
import unicodedata
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from ...errors import InputError
from ...units import known_unit
from .. import names
from ..recording import Recording
from ..source import Column, Gap, Notes, Replaced, SourceFile
from .sample_encoding import fitted, real_columns, refuse_missing

NAME = "EDF"
RECORD_COUNT = slice(236, 244)  # in the header


def _parsed(content: bytes) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about a wrong record count, which `load` checks
        read = edfio.read_bdf if content.startswith(b"\xffBIOSEMI") else edfio.read_edf
        return read(content, header_encoding="latin-1")


def _gaps(edf: Any, rows: int) -> list[Gap]:
    """Finds the gaps of an EDF+D file, in which each data record's first annotation is its start time."""
    if not edf.reserved.endswith("+D"):
        return []
    # edfio says whether there are gaps, but has no public way to say where.
    records = edf._timekeeping_signal.digital.reshape(edf.num_data_records, -1)
    onsets = [float(re.split(rb"[\x14\x15]", record.tobytes())[0]) for record in records]
    pauses, per_record = np.diff(onsets) - edf.data_record_duration, rows // len(records)
    late = np.flatnonzero(pauses > edf.data_record_duration / per_record / 2)
    return [Gap(int(index + 1) * per_record, round(float(pauses[index]), 6)) for index in late]


def _save(content: bytes, path: Path, replaced: Replaced) -> Notes:
    edf, notes = _parsed(content), []
    for position, values in replaced.items():
        refuse_missing(values, NAME)
        signal = edf.signals[position]
        fit = fitted(values, signal.data, *sorted(signal.physical_range))
        if fit is None:
            signal.update_data(values)
            notes.append(f"The physical range of {names.plain(signal.label)} is changed to hold the samples.")
        else:
            fraction = (fit - signal.physical_min) / (signal.physical_max - signal.physical_min)
            signal.digital[:] = np.round(
                signal.digital_min + fraction * (signal.digital_max - signal.digital_min)
            )
    edf.write(path)
    return notes


def load(path: Path) -> SourceFile:
    content = path.read_bytes()
    edf, promised = _parsed(content), int(content[RECORD_COUNT])
    if promised > edf.num_data_records:
        raise InputError(
            f"{path} is cut short: it holds {edf.num_data_records} of {promised} data records. Copy it again."
        )
    columns = [
        Column(
            names.plain(signal.label) or f"signal {number}",
            partial(getattr, signal, "data"),
            known_unit(signal.physical_dimension) or names.plain(signal.physical_dimension) or None,
            signal.sampling_frequency,
        )
        for number, signal in enumerate(edf.signals, 1)
    ]
    return SourceFile(path, columns, partial(_save, content), partial(_gaps, edf))


def _record_shape(samples: int, rate: float) -> tuple[int, float]:
    """Picks a record's samples and seconds. Records must fill the file, and a duration has 8 characters."""
    small = [n for n in range(1, math.isqrt(samples) + 1) if samples % n == 0]
    shapes = [(n, float(f"{n / rate:.8f}"[:8])) for n in {*small, *(samples // n for n in small)}]
    shapes = [(n, seconds) for n, seconds in shapes if seconds >= 1e-4]
    if not shapes:
        raise InputError(f"EDF cannot hold so short a signal at {rate:g} Hz. Write .csv or .npy instead.")
    return min(shapes, key=lambda s: (max(abs(s[0] / s[1] / rate - 1), 1e-6), abs(math.log(s[1]))))


def _ascii(text: str, length: int) -> str:
    text = text.replace("µ", "u").replace("²", "2")
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()[:length].strip()


def create(path: Path, recording: Recording) -> Notes:
    refuse_missing(recording.signal, NAME)
    per_record, seconds = _record_shape(len(recording.signal), recording.required_rate())
    is_wide = path.suffix.lower() == ".bdf"
    file_type, signal_type = (edfio.Bdf, edfio.BdfSignal) if is_wide else (edfio.Edf, edfio.EdfSignal)
    signals: list[Any] = []
    for name, unit, values in real_columns(recording):
        # The header has eight characters for each end of the range.
        if not 1e-4 < (np.abs(values).max() or 1) < 1e7:
            raise InputError(f"EDF cannot state the range of {name}. Write .csv, .hea or .npy instead.")
        labels: dict[str, Any] = {"label": _ascii(name, 16), "physical_dimension": _ascii(unit, 8)}
        signals.append(signal_type(values, per_record / seconds, **labels))
    file_type(signals, data_record_duration=seconds).write(path)
    return []
