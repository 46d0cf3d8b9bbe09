"""PhysioNet's WFDB records: a .hea header, its signal files, and annotation files beside them."""

import glob
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import wfdb
from numpy.typing import NDArray

from ...errors import InputError
from ...units import known_unit
from .. import formats, names
from ..recording import Recording
from ..source import Column, Notes, Replaced, SourceFile
from .sample_encoding import real_columns

NAME = "a WFDB record"
# The formats that wfdb can write, and their bits. A format's lowest value marks a missing sample.
BITS = {"80": 8, "212": 12, "16": 16, "24": 24, "32": 32, "508": 8, "516": 16, "524": 24}
MOST_FLAC_SIGNALS = 8
HEADER_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}


@dataclass
class Signal:
    name: str
    unit: str
    values: NDArray[np.float64]
    gain: float | None = None  # counts per unit. None: whatever fills 16 bits
    baseline: int = 0
    per_frame: int = 1
    resolution: int = 0
    zero: int = 0

    def counts(self) -> NDArray[np.float64]:
        self.gain = self.gain or float(f"{32_000 / (np.nanmax(np.abs(self.values), initial=0) or 1):.3g}")
        return np.round(self.values * self.gain + self.baseline)


def _header_lines(path: Path) -> tuple[list[list[str]], list[str]]:
    """Returns the fields of each line of a header, and its comment lines."""
    lines = [line.strip("\ufeff \t") for line in path.read_text(**HEADER_TEXT).splitlines()]
    fields = [line.split(maxsplit=8) for line in lines if line and not line.startswith("#")]
    return fields, [line for line in lines if line.startswith("#")]


def _copy_for_wfdb(header: Path, folder: Path, name: str, is_segment: bool = False) -> None:
    """Copies a record in a form that wfdb reads right. It fails on odd dates and paths, and drops a "µ"."""
    if not header.is_file():
        raise InputError(f"The segment {header} is missing. Copy the whole record.")
    (first, *lines), _ = _header_lines(header)
    segments = first[0].partition("/")[2]
    if segments and is_segment:
        raise ValueError("a segment has segments")
    for fields in lines:
        if fields[0] == "~":
            continue
        part = header.with_name(fields[0])
        fields[0] = f"f{fields[0].encode(**HEADER_TEXT).hex()}"
        if segments:
            _copy_for_wfdb(part.with_name(f"{part.name}.hea"), folder, fields[0], is_segment=True)
        elif not part.is_file():
            raise InputError(f"{header} needs {part.name} beside it. Copy the whole record.")
        elif not (folder / fields[0]).exists():
            shutil.copyfile(part, folder / fields[0])
    text = "\n".join(map(" ".join, [[f"{name}/{segments}".rstrip("/"), *first[1:4]], *lines]))
    (folder / f"{name}.hea").write_text(re.sub("[µμ\udcb5]", "u", text) + "\n", **HEADER_TEXT)


def _format_for(counts: list[NDArray[np.float64]], signals: list[Signal], wanted: str) -> str:
    largest = max(np.nanmax(np.abs(column), initial=0) for column in counts)
    suits_flac = len(signals) <= MOST_FLAC_SIGNALS and len({s.per_frame for s in signals}) == 1
    for name in (wanted, "16", "24", "32"):
        if name in BITS and largest < 2 ** (BITS[name] - 1) and (int(name) < 500 or suits_flac):
            return name
    raise InputError("The samples do not fit WFDB's widest format. Write .csv or .npy instead.")


def _write(path: Path, signals: list[Signal], wanted: str, timing: list[str], comments: list[str]) -> str:
    """Writes a record, and returns the format used. The header is ours, as wfdb refuses repeated names."""
    if not re.fullmatch(r"[-\w]+", path.stem, re.ASCII):
        raise InputError(f"A WFDB record's name has only letters, digits, - and _. Rename {path.name}.")
    counts = [signal.counts() for signal in signals]
    used = _format_for(counts, signals, wanted)
    stored = [np.where(np.isfinite(c), c, -(2 ** (BITS[used] - 1))).astype(np.int64) for c in counts]
    data, count = f"{path.stem}.dat", len(signals)
    lines = [" ".join([path.stem, str(count), *timing])]
    for signal, column in zip(signals, stored, strict=True):
        form = used + (f"x{signal.per_frame}" if signal.per_frame > 1 else "")
        scale = f"{signal.gain}({signal.baseline})/{signal.unit}"
        checksum = (int(column.sum()) + 2**15) % 2**16 - 2**15
        numbers = f"{signal.resolution or BITS[used]} {signal.zero} {column[0]} {checksum} 0"
        lines.append(f"{data} {form} {scale} {numbers} {signal.name}".strip())
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        wfdb.write_signals(
            Path(folder, "record"),
            [np.ma.array(column, mask=~np.isfinite(c)) for column, c in zip(stored, counts, strict=True)],
            kind="digital",
            formats=used,
            samples_per_frame=[signal.per_frame for signal in signals],
            # The rest only fills wfdb's own header, which is dropped.
            fs=1,
            channel_names=[f"s{number}" for number in range(count)],
            units=["NU"] * count,
            adc_gain=[1.0] * count,
            baseline=[0] * count,
        )
        Path(folder, "record.dat").replace(path.with_name(data))
    path.write_text("\n".join([*lines, *comments, ""]), **HEADER_TEXT)
    return used


def annotation_files(header: Path) -> list[Path]:
    """Finds a record's annotation files. They may have any suffix, but always end in two zero bytes."""
    taken = {fields[0] for fields in _header_lines(header)[0]}
    beside = header.parent.glob(f"{glob.escape(header.stem)}.*")
    return [
        path
        for path in sorted(beside)
        if path.stem == header.stem and path.name not in taken and path.is_file()
        if path.suffix.lower() not in (*formats.MODULES, *formats.FOREIGN, ".sigmf-data")
        if path.read_bytes().endswith(b"\0\0")
    ]


def _is_standard_start(fields: list[str]) -> bool:
    """Tells whether a header's start is a time and a day/month/year, or less. wfdb opens no other."""
    clock, date = r"(?:\d\d?:){0,2}\d\d?(?:\.\d{1,6})?", r"0?[1-3]?\d/(?:0?[1-9]|1[0-2])/\d{4}"
    return bool(re.fullmatch(rf"(?:{clock}(?: {date})?)?", " ".join(fields)))


def _save(
    signals: list[Signal],
    form: str,
    timing: list[str],
    comments: list[str],
    annotations: dict[str, bytes],
    path: Path,
    new: Replaced,
) -> Notes:
    signals = [replace(s, values=new.get(position, s.values)) for position, s in enumerate(signals)]
    used = _write(path, signals, form, timing, comments)
    for suffix, content in annotations.items():
        path.with_suffix(suffix).write_bytes(content)
    return [f"The samples are written in format {used}, not {form}."] if used != form else []


def load(path: Path) -> SourceFile:
    with tempfile.TemporaryDirectory() as folder:
        _copy_for_wfdb(path, Path(folder), "record")
        record = wfdb.read_record(Path(folder, "record"), layout="expanded")
    metadata, signals, columns = record.metadata, [], []
    for number, (channel, values, per_frame) in enumerate(
        zip(metadata.channels, record.signals.values, record.signals.samples_per_frame, strict=True), 1
    ):
        about, storage = channel.logical, channel.storage
        scale = about.adc_gain, about.baseline or 0, per_frame, storage.adc_res, storage.adc_zero or 0
        signals.append(signal := Signal(about.name or "", about.units or "NU", values, *scale))
        label, rate = names.plain(signal.name) or f"signal {number}", float(metadata.fs * per_frame)
        unit = None if signal.unit == "NU" else known_unit(signal.unit) or signal.unit
        columns.append(Column(label, partial(np.asarray, values), unit, rate))
    (first, *_), comments = _header_lines(path)
    timing = [first[2] if len(first) > 2 else str(metadata.fs), str(metadata.n_frames)]
    if _is_standard_start(first[4:]):
        timing += first[4:]
    else:
        comments.append(f"# Start: {' '.join(first[4:])}")
    annotations = {file.suffix: file.read_bytes() for file in annotation_files(path)}
    save = partial(_save, signals, metadata.channels[0].storage.format or "16", timing, comments, annotations)
    return SourceFile(path, columns, save, is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    # With no unit in a header, readers assume mV.
    signals = [
        Signal(
            names.plain(name),
            re.sub(r"[^\w^/%-]", "", unit.replace("µ", "u").replace("²", "^2")) or "NU",
            values,
        )
        for name, unit, values in real_columns(recording)
    ]
    rate = np.format_float_positional(recording.required_rate(), trim="-")
    _write(path, signals, "16", [rate, str(len(recording.signal))], [])
    return []
