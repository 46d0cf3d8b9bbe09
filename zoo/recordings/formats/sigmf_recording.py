"""SigMF recordings and archives. Integer samples are fractions of full scale."""

import copy
import io
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sigmf import sigmffile

from ...errors import InputError
from ..recording import Recording
from ..source import Column, Gap, Notes, Replaced, SourceFile

NAME = "SigMF"
DATATYPE, RATE, HEADER_BYTES = "core:datatype", "core:sample_rate", "core:header_bytes"


def _encoded(table: NDArray[Any], datatype: str) -> bytes | None:
    """Encodes the samples, or returns None if an integer type cannot hold them."""
    info = sigmffile.dtype_info(datatype)
    parts = np.stack([table.real, table.imag], axis=-1) if info["is_complex"] else table
    if info["is_fixedpoint"]:
        half = 2 ** (8 * info["component_size"] - 1)
        parts = np.round(parts.astype(np.float64) * half)
        if not ((-half <= parts) & (parts < half)).all():
            return None
        parts += half * info["is_unsigned"]
    return parts.astype(info["component_dtype"]).tobytes()


def _write(path: Path, table: NDArray[Any], metadata: dict[str, Any]) -> Notes:
    fields, notes = metadata["global"], []
    if (content := _encoded(table, fields[DATATYPE])) is None:
        notes.append(f"The samples do not fit {fields[DATATYPE]}, so they are written as 32-bit floats.")
        fields[DATATYPE] = f"{fields[DATATYPE][0]}f32_le"
        content = _encoded(table, fields[DATATYPE])
    # These describe the old data file.
    for key in ("core:sha512", "core:dataset", "core:trailing_bytes"):
        fields.pop(key, None)
    for capture in metadata["captures"]:
        capture.pop(HEADER_BYTES, None)
    with warnings.catch_warnings(action="ignore"):
        handle = sigmffile.SigMFFile(metadata)
        handle.set_data_file(data_buffer=io.BytesIO(content or b""))
        handle.tofile(path, skip_validate=True)
    return notes


def _save(table: NDArray[Any], metadata: dict[str, Any], path: Path, replaced: Replaced) -> Notes:
    new = np.stack([replaced.get(position, old) for position, old in enumerate(table.T)], axis=1)
    return _write(path, new, copy.deepcopy(metadata))


def _gaps(starts: list[int], rows: int) -> list[Gap]:
    """Returns a gap at each new capture, which marks a break in time or a change of tuning."""
    return [Gap(start) for start in sorted(set(starts)) if 0 < start < rows]


def load(path: Path) -> SourceFile:
    with warnings.catch_warnings(action="ignore"):
        handle = sigmffile.fromfile(path)
    fields, captures = handle.get_global_info(), handle.get_captures()
    if handle.data_file is None and handle.data_buffer is None:
        raise InputError(f"{path} needs its .sigmf-data file beside it. Copy both.")
    if any(capture.get(HEADER_BYTES) for capture in captures[1:]):
        raise InputError(f"{path} has headers between its captures. Convert it to a plain SigMF dataset.")
    table = np.array(handle[:]).reshape(-1, handle.num_channels)
    table = table.astype(table.dtype.newbyteorder("="))
    columns = [
        Column(f"channel {number}", partial(np.asarray, values), rate=fields.get(RATE), is_named=False)
        for number, values in enumerate(table.T, 1)
    ]
    metadata = {"global": fields, "captures": captures, "annotations": handle.get_annotations()}
    starts = [capture["core:sample_start"] - fields.get("core:offset", 0) for capture in captures]
    return SourceFile(path, columns, partial(_save, table, metadata), partial(_gaps, starts), is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    table = recording.signal
    fields = {
        DATATYPE: "cf32_le" if np.iscomplexobj(table) else "rf32_le",
        RATE: recording.required_rate(),
        "core:num_channels": table.shape[1],
    }
    captures = [{"core:sample_start": row} for row in (0, *(gap.row for gap in recording.gaps))]
    return _write(path, table, {"global": fields, "captures": captures, "annotations": []})
