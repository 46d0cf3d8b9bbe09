"""EDF, EDF+ and their 24-bit form, BDF. edfio has the header; the data records are read a few at a time."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...units import known_unit
from .. import names
from ..recording import Recording
from ..samples import LazyColumn, Samples, extent, spans
from ..source import Column, Gap, Notes, Replaced, SourceFile, cut_short
from .sample_encoding import little_endian, real_samples, refuse_missing, shift_to_fit

NAME = "EDF"
HEADER_SIZE, RECORD_COUNT = slice(184, 192), slice(236, 244)  # in the header
FIRST_RANGE_FIELD = 104  # bytes of each signal's header before its physical and digital limits
LARGEST_RECORD, MOST_RECORDS = 10 << 20, 99_999_999  # EDFlib opens no larger record
WRITTEN_AT_ONCE = 1 << 18  # bytes
SMALLEST_PEAK = 1e-6  # the narrowest range is 1e-4 either way, in which this takes 300 counts
# How a new file's recording field gives its length, if its last record had to be filled up.
TRUE_LENGTH = re.compile(r" samples=(\d+)$")


@dataclass(frozen=True)
class Scale:
    """The physical values that the two digital limits stand for."""

    physical_min: float
    physical_max: float
    digital_min: int
    digital_max: int

    @property
    def gain(self) -> float:
        return (self.physical_max - self.physical_min) / (self.digital_max - self.digital_min)

    def physical(self, counts: NDArray[Any]) -> NDArray[np.float64]:
        return (counts + (self.physical_max / self.gain - self.digital_max)) * self.gain

    def digital(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return np.rint((values - self.physical_min) / self.gain + self.digital_min)


class File:
    """A file's bytes, and where each signal lies in a data record."""

    def __init__(self, content: bytes) -> None:
        self.content, self.header = content, content[: int(content[HEADER_SIZE])]
        self.width = 3 if content.startswith(b"\xffBIOSEMI") else 2
        with warnings.catch_warnings(action="ignore"):  # that no records follow
            read = edfio.read_bdf if self.width == 3 else edfio.read_edf
            self.edf: Any = read(self.header, header_encoding="latin-1")
        self.signals = (
            self.edf._signals
        )  # edfio's public list leaves out the annotations, which take room too
        self.offsets = np.cumsum(
            [0, *(self.width * s.samples_per_data_record for s in self.signals)]
        ).tolist()
        self.count = (len(content) - len(self.header)) // self.offsets[-1]

    def records(self, rows: slice = slice(None)) -> NDArray[np.uint8]:
        size = self.count * self.offsets[-1]
        return np.frombuffer(self.content, np.uint8, size, len(self.header)).reshape(self.count, -1)[rows]

    def place(self, index: int) -> slice:
        return slice(*self.offsets[index : index + 2])

    def scale(self, index: int) -> Scale:
        """Returns a signal's scale, which gives plain counts if its limits are missing or equal."""
        with suppress(ValueError, ZeroDivisionError):
            scale = Scale(*self.signals[index].physical_range, *self.signals[index].digital_range)
            if scale.gain:
                return scale
        half = 2 ** (8 * self.width - 1)
        return Scale(-half, half - 1, -half, half - 1)


class Signal(LazyColumn):
    def __init__(self, file: File, index: int) -> None:
        self.file, self.index, self.scale = file, index, file.scale(index)
        self.per_record = file.signals[index].samples_per_data_record
        length = file.count * self.per_record
        stated = TRUE_LENGTH.search(file.edf.local_recording_identification)
        is_padded = stated and 0 < length - int(stated[1]) < self.per_record
        super().__init__(int(stated[1]) if stated and is_padded else length, 8 * file.width)

    def read(self, start: int, stop: int) -> NDArray[np.float64]:
        width, (first, skipped) = self.file.width, divmod(start, self.per_record)
        cells = self.file.records(slice(first, -(-stop // self.per_record)))[:, self.file.place(self.index)]
        stored = cells.ravel()[skipped * width :][: (stop - start) * width]
        if width == 2:
            return self.scale.physical(stored.view("<i2"))
        return self.scale.physical(np.pad(stored.reshape(-1, 3), [(0, 0), (1, 0)]).view("<i4")[:, 0] >> 8)


def _gaps(file: File, rows: int) -> list[Gap]:
    """Finds the gaps of an EDF+D file, in which each data record's first annotation is its start time."""
    if not file.edf.reserved.endswith("+D"):
        return []
    index = next(index for index, signal in enumerate(file.signals) if signal not in file.edf.signals)
    records, duration = file.records()[:, file.place(index)], file.edf.data_record_duration
    onsets = np.fromiter(
        (float(re.split(rb"[\x14\x15]", r.tobytes(), maxsplit=1)[0]) for r in records), float
    )
    pauses, per_record = np.diff(onsets) - duration, rows // len(records)
    late = np.flatnonzero(pauses > duration / per_record / 2)
    return [Gap(int(index + 1) * per_record, round(float(pauses[index]), 6)) for index in late]


def _field(number: float) -> bytes:
    return str(number).removesuffix(".0").encode().ljust(8)


def _peak(samples: Samples) -> float:
    return max(map(abs, extent(samples)[:2]))


def _physical_range(samples: Samples, name: str, negligible: float = 0.0) -> tuple[float, float]:
    """Returns the samples' range, rounded outwards to the header's eight characters for each end.

    Samples that are too small to resolve are refused, unless they are at most `negligible`.
    """
    least, most, _ = extent(samples)
    if negligible < (peak := max(-least, most)) < SMALLEST_PEAK or peak >= 1e7 - 2:
        raise InputError(f"EDF cannot state the range of {name}. Write .csv, .hea or .npy instead.")
    # Python would spell a smaller end with an exponent.
    least, most = (sign * 1e-4 if 0 < abs(end) < 1e-4 else end for sign, end in ((-1, least), (1, most)))
    low, high = edfio.EdfSignal(np.array([least, most]), 1).physical_range
    return low, high


def _write(
    path: Path,
    file: File,
    count: int,
    old_records: Callable[[slice], NDArray[np.uint8]],
    new: dict[int, tuple[Samples, float, Scale]],
) -> None:
    """Writes `count` records, in which the `new` signals, each with a shift and a scale, replace the old."""
    header = bytearray(file.header)
    header[RECORD_COUNT] = _field(count)
    for index, (*_, scale) in new.items():
        for field, limit in enumerate(vars(scale).values() if scale != file.scale(index) else ()):
            at = 256 + (FIRST_RANGE_FIELD + 8 * field) * len(file.signals) + 8 * index
            header[at : at + 8] = _field(limit)
    with path.open("wb") as output:
        output.write(header)
        for rows in spans(count, WRITTEN_AT_ONCE // file.offsets[-1] + 1):
            records = old_records(rows).copy()
            for index, (samples, shift, scale) in new.items():
                per_record = file.signals[index].samples_per_data_record
                counts = scale.digital(samples[rows.start * per_record : rows.stop * per_record] + shift)
                if lacking := len(records) * per_record - len(counts):
                    counts = np.pad(counts, (0, lacking), "edge")
                records[:, file.place(index)] = little_endian(counts, file.width).reshape(len(records), -1)
            output.write(records.data)


def _save(signals: list[Signal], path: Path, replaced: Replaced) -> Notes:
    file, new, notes = signals[0].file, {}, []
    for position, samples in replaced.items():
        refuse_missing(samples, NAME)
        old, scale = signals[position], signals[position].scale
        # An unchanged sample at either limit may be a rounding error beyond it.
        low, high = np.add(
            sorted([scale.physical_min, scale.physical_max]), np.array([-0.49, 0.49]) * abs(scale.gain)
        )
        shift = shift_to_fit(samples, old, low, high)
        if shift is None:
            name = names.plain(file.signals[old.index].label)
            scale = Scale(*_physical_range(samples, name), scale.digital_min, scale.digital_max)
            notes.append(f"The physical range of {name} is changed to hold the samples.")
        new[old.index] = samples, shift or 0.0, scale
    _write(path, file, file.count, file.records, new)
    return notes


def _itself(signal: Signal) -> Signal:
    return signal


def load(path: Path) -> SourceFile:
    file = File(path.read_bytes())
    if (claimed := int(file.header[RECORD_COUNT])) > file.count:
        raise cut_short(path, claimed, file.count, "data records")
    ordinary = set(map(id, file.edf.signals))
    signals = [Signal(file, index) for index, about in enumerate(file.signals) if id(about) in ordinary]
    columns = []
    for number, signal in enumerate(signals, 1):
        about = file.signals[signal.index]
        unit = known_unit(about.physical_dimension) or names.plain(about.physical_dimension) or None
        rate = float(signal.per_record / Fraction(str(file.edf.data_record_duration)))
        columns.append(
            Column(names.plain(about.label) or f"signal {number}", partial(_itself, signal), unit, rate)
        )
    return SourceFile(path, columns, partial(_save, signals), partial(_gaps, file))


def _record_shape(length: int, rate: float, bytes_per_row: int) -> tuple[int, float]:
    """Picks a record's samples and seconds. The rate is their ratio, and the seconds have 8 characters.

    An exact rate comes first, then the least padding of the last record, then a duration near one second.
    """
    sizes = np.arange(1, min(LARGEST_RECORD // bytes_per_row, 100 * rate + 1, 1 << 18) + 1, dtype=np.int64)
    ticks = 10.0 ** (6 - np.floor(np.log10(np.maximum(sizes / rate, 1))))
    seconds, padding = np.rint(sizes / rate * ticks) / ticks, -length % sizes
    suits = (seconds >= 1e-4) & (padding <= max(rate, length / 100)) & (length / sizes <= MOST_RECORDS)
    if not suits.any():
        raise InputError(f"EDF cannot hold this signal at {rate:g} Hz. Write .csv or .npy instead.")
    sizes, seconds, padding = sizes[suits], seconds[suits], padding[suits]
    error = np.abs(sizes / seconds / rate - 1)
    excess = np.maximum(error, 1e-14 if error.min() <= 1e-14 else 1e-7)
    best = np.lexsort([np.abs(np.log(seconds)), error > 0, padding, excess])[0]
    return int(sizes[best]), float(seconds[best])


def _ascii(text: str, length: int) -> str:
    text = text.replace("µ", "u").replace("²", "2")
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()[:length].strip()


def create(path: Path, recording: Recording) -> Notes:
    columns, length, rate = real_samples(recording), len(recording.samples), recording.required_rate()
    is_wide = path.suffix.lower() == ".bdf"
    file_type, signal_type = (edfio.Bdf, edfio.BdfSignal) if is_wide else (edfio.Edf, edfio.EdfSignal)
    per_record, seconds = _record_shape(length, rate, (2 + is_wide) * len(columns))
    signals: list[Any] = []
    negligible = 1e-6 * max(_peak(samples) for *_, samples in columns)  # such as a flat lead's error bars
    for name, unit, samples in columns:
        refuse_missing(samples, NAME)
        limits = _physical_range(samples, name, negligible)
        about: dict[str, Any] = {"label": _ascii(name, 16), "physical_dimension": _ascii(unit, 8)}
        signals.append(
            signal_type(
                np.full(per_record, sum(limits) / 2), per_record / seconds, physical_range=limits, **about
            )
        )
    one_record, notes = file_type(signals, data_record_duration=seconds), []
    if padding := -length % per_record:
        one_record.local_recording_identification += f" samples={length}"
        notes.append(
            f"EDF holds whole records, so other programs see {padding:,} more copies of the last sample."
        )
    if abs(per_record / seconds / rate - 1) > 1e-14:
        notes.append(f"EDF cannot state a rate of {rate:.12g} Hz, and has {per_record / seconds:.12g} Hz.")
    file = File(one_record.to_bytes())
    new = {index: (samples, 0.0, file.scale(index)) for index, (*_, samples) in enumerate(columns)}
    count = (length + padding) // per_record
    _write(path, file, count, lambda rows: file.records().repeat(rows.stop - rows.start, axis=0), new)
    return notes
