"""PhysioNet's WFDB records: a .hea header, its signal files, and annotation files beside them."""

import re
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import wfdb

from ...errors import InputError
from ...units import known_unit
from .. import names, samples
from ..recording import Recording
from ..source import Column, Notes, Replaced, SourceFile, cut_short
from .sample_encoding import real_samples
from .wfdb_files import HEADER_TEXT, Header, annotation_files
from .wfdb_writing import BITS, FLAC_SUBTYPES, Signal, write_record

NAME = "a WFDB record"
STORED_BITS = BITS | {"8": 8, "61": 16, "160": 16, "310": 32 / 3, "311": 32 / 3}
READ_AT_ONCE = 1 << 19  # samples
MOST_UNRECORDED = 1 << 31  # samples in null segments, which take memory though they take no room on disk


def _frames_in(part: Path, signals: list[Any]) -> int:
    """Returns how many frames of these signals a signal file holds."""
    form, per_frame = signals[0].format, [signal.samples_per_frame or 1 for signal in signals]
    if form in FLAC_SUBTYPES:
        import soundfile

        return int(soundfile.info(part).frames // per_frame[0])
    size = max(part.stat().st_size - (signals[0].byte_offset or 0), 0)
    return int(8 * size / STORED_BITS[form] + 1e-3) // sum(per_frame)


def _link_for_wfdb(path: Path, folder: Path, name: str, is_segment: bool = False) -> int:
    """Lays a record out in `folder` as wfdb reads it right, and returns its length in frames, once checked.

    wfdb fails on odd dates and on folders in names, and drops a "µ".
    """
    if not path.is_file():
        raise InputError(f"The segment {path} is missing. Copy the whole record.")
    header = Header.read(path)
    if header.has_segments and is_segment:
        raise ValueError("a segment has segments")
    lines, held = [], 0
    for given, *fields in header.lines:
        part, link = header.part(given), given if given == "~" else f"f{given.encode(**HEADER_TEXT).hex()}"
        if not header.has_segments:  # a gain that is 0 or left out stands for 200, which wfdb does not report
            fields[1:2] = [re.sub(r"^[0.]*(?=$|[(/])", "200", "".join(fields[1:2]))]
        lines.append([link, *fields])
        if header.has_segments:
            length = int(fields[0])
            held += (
                length if given == "~" else min(length, _link_for_wfdb(part, folder, link, is_segment=True))
            )
        elif given != "~" and not (folder / link).exists():
            if not part.is_file():
                raise InputError(f"{path} needs {part.name} beside it. Copy the whole record.")
            try:
                (folder / link).symlink_to(part.resolve())
            except OSError:  # Windows allows links only to some users
                shutil.copyfile(part, folder / link)
    claimed = int(header.first[3]) if len(header.first) > 3 else 0  # 0: not stated
    first = [f"{name}/{len(lines)}" if header.has_segments else name, *header.first[1:3]]
    if len(first) == 3 and (claimed or held or is_segment):
        first.append(str(claimed or held))
    text = "\n".join(map(" ".join, [first, *lines]))
    (folder / f"{name}.hea").write_text(re.sub("[µμ\udcb5]", "u", text) + "\n", **HEADER_TEXT)
    if header.has_segments:
        unrecorded = sum(int(length) for link, length in lines if link == "~") * int(header.first[1])
        if unrecorded > MOST_UNRECORDED:
            raise InputError(
                f"{path} claims a length of {unrecorded:,} samples for its null segments, and the limit is "
                f"{MOST_UNRECORDED:,}. Clean its segments one by one."
            )
    else:
        signals = wfdb.read_header(folder / name).signals
        files = {signal.file_name for signal in signals} - {"~"}
        held = min(
            (_frames_in(folder / f, [s for s in signals if s.file_name == f]) for f in files), default=0
        )
    if claimed > held:
        raise cut_short(path, claimed, held)
    return claimed or held


def _signals(record: Path, frames: int) -> tuple[list[Signal], float, str]:
    """Reads a record a block at a time. Returns its signals, its frame rate and its first signal's format."""
    start = wfdb.read_record(record, layout="expanded", stop=1)
    forms, per_frame = (
        [channel.storage.format for channel in start.metadata.channels],
        start.signals.samples_per_frame,
    )
    is_long = frames * sum(per_frame) > samples.MOST_AS_FLOATS
    stores: list[Any] = [
        samples.PackedColumn(frames * count, BITS.get(form, 16)) if is_long else np.empty(frames * count)
        for form, count in zip(forms, per_frame, strict=True)
    ]
    # Segments may differ in these, and one that lacks a signal says nothing of it.
    seen: list[list[Any]] = [[] for _ in stores]
    # Format 8 holds differences, so it is read from its start.
    for rows in samples.spans(frames, frames if "8" in forms else READ_AT_ONCE // sum(per_frame) + 1):
        block = wfdb.read_record(record, layout="expanded", start=rows.start, stop=rows.stop)
        for index, (channel, values) in enumerate(
            zip(block.metadata.channels, block.signals.values, strict=True)
        ):
            if is_long:
                stores[index].step = 1 / abs(channel.logical.adc_gain or np.inf)
            stores[index][rows.start * per_frame[index] : rows.stop * per_frame[index]] = values
            seen[index] += [channel] * bool(np.isfinite(values).any())
    signals = []
    for store, count, found, channel in zip(stores, per_frame, seen, start.metadata.channels, strict=True):
        about, storage = (found or [channel])[0].logical, (found or [channel])[0].storage
        is_one_scale = all(other.logical == about for other in found)
        gain, baseline = (about.adc_gain or 0, about.baseline or 0) if is_one_scale else (0, 0)
        unit = about.units if all(other.logical.units == about.units for other in found) else None
        scale = gain, baseline if gain else 0, count, storage.adc_res or 0, storage.adc_zero or 0
        signals.append(Signal(about.name or "", unit or "NU", store, *scale))
    return (
        signals,
        start.metadata.fs,
        next((found[0].storage.format for found in seen if found), None) or "16",
    )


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
    signals = [replace(s, samples=new.get(position, s.samples)) for position, s in enumerate(signals)]
    used = write_record(path, signals, form, timing, comments)
    for suffix, content in annotations.items():
        path.with_suffix(suffix).write_bytes(content)
    return [f"The samples are written in format {used}, not {form}."] if used != form else []


def load(path: Path) -> SourceFile:
    header = Header.read(path)
    if header.lines and not header.parts() and not header.has_segments:
        raise InputError(
            f"{path} is the layout header of a record with segments, and has no samples. "
            "Name the record's own header, which lists the segments."
        )
    with tempfile.TemporaryDirectory() as folder:
        if not (frames := _link_for_wfdb(path, Path(folder), "record")):
            raise InputError(f"{path} holds no samples.")
        signals, frame_rate, form = _signals(Path(folder, "record"), frames)
    columns = [
        Column(
            names.plain(signal.name) or f"signal {number}",
            partial(getattr, signal, "samples"),
            None if signal.unit == "NU" else known_unit(signal.unit) or signal.unit,
            float(frame_rate * signal.per_frame),
        )
        for number, signal in enumerate(signals, 1)
    ]
    first, comments = header.first, header.comments
    timing = [first[2] if len(first) > 2 else str(frame_rate), str(frames)]
    if _is_standard_start(first[4:]):
        timing += first[4:]
    else:
        comments.append(f"# Start: {' '.join(first[4:])}")
    annotations = {file.suffix: file.read_bytes() for file in annotation_files(path)}
    return SourceFile(
        path, columns, partial(_save, signals, form, timing, comments, annotations), is_array=True
    )


def create(path: Path, recording: Recording) -> Notes:
    # With no unit in a header, readers assume mV.
    signals = [
        Signal(
            names.plain(name),
            re.sub(r"[^\w^/%-]", "", unit.replace("µ", "u").replace("²", "^2")) or "NU",
            values,
        )
        for name, unit, values in real_samples(recording)
    ]
    rate = np.format_float_positional(recording.required_rate(), trim="-")
    write_record(path, signals, "16", [rate, str(len(recording.samples))], [])
    return []
