"""SigMF recordings, and archives of one or more. The sigmf library reads only one recording of an archive."""

import copy
import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from .. import names
from ..recording import Recording
from ..source import Column, Gap, Notes, Replaced, SourceFile, gaps_by_length
from . import radio_samples

NAME, VERSION = "SigMF", "1.2.0"
META, DATA, ARCHIVE, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf", ".sigmf-collection"
DATATYPE, RATE, CHANNELS, HASH = "core:datatype", "core:sample_rate", "core:num_channels", "core:sha512"
START, INDEX, TIME, FREQUENCY = "core:sample_start", "core:global_index", "core:datetime", "core:frequency"
DATASET, HEADER_BYTES, TRAILING_BYTES = "core:dataset", "core:header_bytes", "core:trailing_bytes"

Files = dict[str, bytes]  # an archive's, by name


@dataclass(frozen=True)
class Member:
    """One recording."""

    name: str  # of its metadata file
    metadata: dict[str, Any]
    table: NDArray[Any]  # (samples, channels)

    @property
    def rate(self) -> float | None:
        rate: float | None = self.metadata["global"].get(RATE)
        return rate


def _data_name(name: str, metadata: dict[str, Any]) -> str:
    meta, stated = PurePosixPath(name), metadata["global"].get(DATASET)
    return str(meta.with_name(PurePosixPath(stated).name) if stated else meta.with_suffix(DATA))


def _member(path: Path, name: str, metadata: dict[str, Any], data: bytes | None) -> Member:
    fields, captures = metadata["global"], metadata.setdefault("captures", [])
    if data is None:
        raise InputError(f"{path} needs {names.plain(_data_name(name, metadata))} with it. Copy both.")
    if HASH in fields and fields[HASH].lower() != hashlib.sha512(data).hexdigest():
        raise InputError(
            f"The samples of {path} do not match its {HASH}: they are changed or cut short. Copy it again."
        )
    if any(capture.get(HEADER_BYTES) for capture in captures[1:]):
        raise InputError(f"{path} has headers between its captures. Convert it to a plain SigMF dataset.")
    data = data[
        captures[0].get(HEADER_BYTES, 0) if captures else 0 : len(data) - fields.get(TRAILING_BYTES, 0)
    ]
    table = radio_samples.decoded(data, fields[DATATYPE], fields.get(CHANNELS, 1))
    if not len(table):
        raise InputError(f"{path} holds a recording with no samples.")
    return Member(name, metadata, table)


def _pause(before: dict[str, Any], after: dict[str, Any], rate: float | None) -> float | None:
    """Returns the seconds between two captures: 0 if they are contiguous, None if unknown or retuned."""
    if after.get(FREQUENCY, before.get(FREQUENCY)) != before.get(FREQUENCY):
        return None
    length = after[START] - before[START]
    if INDEX in after:
        lost = after[INDEX] - before.get(INDEX, before[START]) - length
        return lost / rate if rate and lost > 0 else None if lost else 0
    if TIME not in after:
        return 0
    try:
        first, second = (datetime.fromisoformat(c[TIME]) for c in (before, after))
        elapsed = second.replace(tzinfo=second.tzinfo or UTC) - first.replace(tzinfo=first.tzinfo or UTC)
        pause = elapsed.total_seconds() - length / (rate or 0)
    except (KeyError, ValueError, ZeroDivisionError):
        return None
    # Stamps are rounded, to microseconds at best.
    rounding = 2e-6 if any(re.search(r"\.\d{4}", c[TIME]) for c in (before, after)) else 1e-3
    return 0 if abs(pause) < max(0.5 / (rate or 1), rounding) else round(pause, 6) if pause > 0 else None


def _gaps(members: list[Member]) -> Iterator[Gap]:
    """Yields the breaks in recordings that are laid end to end."""
    done = 0
    for member in members:
        yield Gap(done)
        for before, after in pairwise(member.metadata["captures"]):
            row = after[START] - member.metadata["global"].get("core:offset", 0)
            if 0 < row < len(member.table) and (pause := _pause(before, after, member.rate)) != 0:
                yield Gap(done + row, pause)
        done += len(member.table)


def _encoded(member: Member, notes: Notes) -> Files:
    metadata = copy.deepcopy(member.metadata)
    fields = metadata["global"]
    if (data := radio_samples.encoded(member.table, fields[DATATYPE])) is None:
        notes.append(f"The samples do not fit {fields[DATATYPE]}, so they are written as 32-bit floats.")
        fields[DATATYPE] = f"{fields[DATATYPE][0]}f32_le"
        data = radio_samples.encoded(member.table, fields[DATATYPE]) or b""
    # These describe the old data file.
    for key in (DATASET, TRAILING_BYTES):
        fields.pop(key, None)
    for capture in metadata["captures"]:
        capture.pop(HEADER_BYTES, None)
    fields.setdefault("core:version", VERSION)
    fields[HASH] = hashlib.sha512(data).hexdigest()
    text = json.dumps({"annotations": []} | metadata, indent=4, sort_keys=True) + "\n"
    return {_data_name(member.name, metadata): data, member.name: text.encode()}


def _write(path: Path, members: list[Member], others: Files) -> Notes:
    """Writes an archive or a pair of files. `others` are the old archive's files, except its data."""
    is_archive, files, notes = path.suffix.lower() == ARCHIVE, dict(others), list[str]()
    if not is_archive and len(members) > 1:
        raise InputError(
            f"The archive holds {len(members)} recordings, and {META} one. Write {ARCHIVE} instead."
        )
    if not is_archive or not others:
        name = f"{path.stem}/{path.stem}{META}" if is_archive else path.name
        members, files = [replace(members[0], name=name)], {}
        notes += ["The archive's other files are left out."] * (len(others) > 1)
    for member in members:
        files |= _encoded(member, notes)
        for name in (name for name in files if name.endswith(COLLECTION)):  # it has each metadata file's hash
            old, new = (hashlib.sha512(f[member.name]).hexdigest().encode() for f in (others, files))
            files[name] = re.sub(old, new, files[name], flags=re.IGNORECASE)
    if is_archive:
        with tarfile.open(path, "w") as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    else:
        for name, content in files.items():
            path.with_name(name).write_bytes(content)
    return list(dict.fromkeys(notes))


def _joined(members: list[Member], channel: int) -> NDArray[Any]:
    parts = [member.table[:, channel] for member in members]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _save(groups: list[list[Member]], others: Files, path: Path, replaced: Replaced) -> Notes:
    members, first = [], 0
    for group in groups:
        start, channels = 0, group[0].table.shape[1]
        for member in group:
            rows = slice(start, start := start + len(member.table))
            columns = [
                replaced[i][rows] if i in replaced else old for i, old in enumerate(member.table.T, first)
            ]
            members.append(replace(member, table=np.stack(columns, axis=1)))
        first += channels
    return _write(path, members, others)


def _read(path: Path) -> tuple[list[Member], Files]:
    """Returns the recordings, and an archive's files but for their data."""
    if path.suffix.lower() != ARCHIVE:
        metadata = json.loads(path.read_bytes())
        data = path.with_name(_data_name(path.name, metadata))
        return [_member(path, path.name, metadata, data.read_bytes() if data.is_file() else None)], {}
    with tarfile.open(path) as archive:
        files = {
            str(PurePosixPath(e.name)): file.read()
            for e in archive
            if e.isfile() and (file := archive.extractfile(e))
        }
    # macOS adds a hidden file of attributes for each file that it packs.
    found = {
        name: json.loads(files[name]) for name in files if name.endswith(META) and "/._" not in f"/{name}"
    }
    found = {name: about for name, about in found.items() if not about["global"].get("core:metadata_only")}
    members = [
        _member(path, name, about, files.pop(_data_name(name, about), None)) for name, about in found.items()
    ]
    return members, files


def load(path: Path) -> SourceFile:
    """Reads the recordings. Those that are alike are laid end to end with gaps, to be cleaned in one run."""
    members, others = _read(path)
    groups: dict[tuple[Any, ...], list[Member]] = {}
    for member in members:
        groups.setdefault((member.rate, member.table.shape[1], member.table.dtype.kind), []).append(member)
    columns, gaps = [], []
    for (rate, channels, _), group in groups.items():
        prefix = f"{names.plain(PurePosixPath(group[0].name).stem)} " if len(groups) > 1 else ""
        for channel in range(channels):
            label = f"{prefix}channel {channel + 1}"
            columns.append(Column(label, partial(_joined, group, channel), rate=rate, is_named=False))
        gaps.append((sum(len(member.table) for member in group), list(_gaps(group))))
    save = partial(_save, list(groups.values()), others)
    return SourceFile(path, columns, save, partial(gaps_by_length, gaps), is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    table, rate = recording.signal, recording.required_rate()
    fields = {
        DATATYPE: "cf32_le" if np.iscomplexobj(table) else "rf32_le",
        RATE: rate,
        CHANNELS: table.shape[1],
    }
    captures, lost, notes = [{START: 0, INDEX: 0}], 0, []
    for gap in recording.gaps:
        lost += max(round((gap.seconds or 1) * rate), 1)
        captures.append({START: gap.row, INDEX: gap.row + lost})
    if any(gap.seconds is None for gap in recording.gaps):
        notes.append("Gaps of unknown length are written as one second.")
    return _write(path, [Member(path.name, {"global": fields, "captures": captures}, table)], {}) + notes
