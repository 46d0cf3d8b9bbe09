"""Writes a `Recording` or an array to a file."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..system.atomic import staged
from . import formats
from .formats.wfdb_files import annotation_files
from .recording import Recording
from .source import Notes


def _from_array(signal: ArrayLike, sample_rate: float | None, unit: str | None) -> Recording:
    array = np.asarray(signal)
    if array.dtype.kind not in "iufc" or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            "write takes a recording from dz.read, or numbers: (samples,) or (samples, columns)."
        )
    if sample_rate is not None and not 0 < sample_rate < np.inf:
        raise InputError(f"The sample rate must be a positive number of Hz, not {sample_rate!r}.")
    table = array.reshape(len(array), -1).astype(np.result_type(array, np.float32))
    count = table.shape[1]
    columns = [f"signal {number}" for number in range(1, count + 1)] if count > 1 else ["signal"]
    return Recording(table, sample_rate, columns, [unit] * count)


def _left_behind(recording: Recording, path: Path) -> Notes:
    notes = []
    if recording.source:
        notes.append("In another format, only the chosen columns are kept, without header or annotations.")
    module = formats.module_name(path)
    has_gaps = recording.lost_samples or (recording.gaps and module != formats.MODULES[".sigmf"])
    if has_gaps and module != formats.MODULES[".csv"]:
        notes.append("This format has no timestamps, so the rows on either side of a gap now adjoin.")
    return notes


def outdated_by(target: Path) -> list[Path]:
    """Returns the files that must go when `target` is replaced: an earlier WFDB record's annotations."""
    return annotation_files(target.resolve()) if target.suffix.lower() == ".hea" and target.is_file() else []


def write(
    path: str | os.PathLike[str],
    recording: Recording | ArrayLike,
    *,
    sample_rate: float | None = None,
    unit: str | None = None,
    overwrite: bool = False,
) -> Notes:
    """Writes a recording or an array to a file, whole or not at all.

    In the format that a recording was read from, everything but its chosen columns stays as it was.

    Args:
        path: its ending names the format: .csv, .tsv, .txt, .hea, .edf, .bdf, .wav, .flac, .npy,
            .sigmf-meta, .sigmf, or for raw I/Q, .cf32, .cfile, .cs16, .cs8 or .cu8.
        recording: from `dz.read`, or an array, (samples,) or (samples, columns).
        sample_rate: an array's, in Hz.
        unit: an array's, such as "mV".
        overwrite: whether to replace an existing file. The new one gets its permissions, and an earlier
            WFDB record's annotation files go with that record.

    Returns:
        Sentences on anything that had to change, such as a wider sample format. Usually none.

    Raises:
        InputError: if the file exists, or its format cannot hold the samples.

    Example:
        >>> dz.write("clean.edf", clean, sample_rate=250, unit="mV")
    """
    if not isinstance(recording, Recording):
        recording = _from_array(recording, sample_rate, unit)
    elif sample_rate is not None or unit is not None:
        raise InputError("A recording brings its own rate and unit. To set them, pass them to dz.read.")
    source = recording.source
    target = formats.output_file(Path(path).expanduser(), source.path if source else None)
    with staged(target, overwrite, outdated_by(target)) as new:
        if source and source.save and formats.are_alike(source.path, target):
            return source.save(new, recording.changed_columns())
        return formats.module_for(target).create(new, recording) + _left_behind(recording, target)
