"""NumPy's .npy files, and arrays in general."""

import math
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ...errors import InputError
from .. import names
from ..recording import Recording
from ..source import Column, Notes, Replaced, SourceFile, cut_short
from .sample_encoding import fitted

NAME = "a NumPy array of numbers"
MOST_COLUMNS = 1024


def time_first(array: NDArray[Any], path: Path) -> NDArray[Any]:
    """Returns a view of shape (samples, columns), taking the longer axis for time."""
    table = np.atleast_2d(array.squeeze())
    table = table.T if table.shape[0] < table.shape[1] else table
    if table.ndim > 2 or table.shape[1] > MOST_COLUMNS:
        raise InputError(f"{path} holds an array of shape {array.shape}. Save one recording to a file.")
    return table


def _parts(array: NDArray[Any], path: Path) -> list[NDArray[Any]]:
    if array.dtype.names:
        return [array[name].reshape(len(array)) for name in array.dtype.names]
    return list(time_first(array, path).T)


def _write(path: Path, array: NDArray[Any]) -> Notes:
    with path.open("wb") as file:
        # Given the file itself, NumPy writes from C, and does not say why a write fails.
        np.save(SimpleNamespace(write=file.write), array)
    return []


def _check_length(path: Path) -> None:
    """Refuses a header that claims more than the file holds, which NumPy would try to make room for."""
    with path.open("rb") as file:
        is_first = npy_format.read_magic(file) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if is_first else npy_format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        held = (path.stat().st_size - file.tell()) // max(dtype.itemsize, 1)
    if math.prod(shape) > held and not dtype.hasobject:
        raise cut_short(path, math.prod(shape), held)


def _save(array: NDArray[Any], source: Path, path: Path, replaced: Replaced) -> Notes:
    """Saves the array. Integers become floats, unless that would round a column such as nanosecond stamps."""
    wider: np.dtype[Any] = np.dtype(np.float64 if array.dtype.kind in "iu" else array.dtype)
    if fields := array.dtype.names:
        types = [
            np.result_type(array[f], replaced[i]) if i in replaced else array[f].dtype
            for i, f in enumerate(fields)
        ]
        wider = np.dtype(list(zip(fields, types, strict=True)))
    elif array.dtype.kind in "iu" and (not replaced or max(int(array.max()), -int(array.min())) > 2**53):
        wider = array.dtype
    result = array.astype(wider)
    parts = _parts(result, source)
    for position, values in replaced.items():
        if wider.kind in "iu":
            limits = np.iinfo(wider)
            fit = fitted(values, parts[position], limits.min, limits.max)
            if fit is None or not np.isfinite(fit).all():
                raise InputError(f"The new samples do not fit {source}'s {wider}. Write .csv instead.")
            values = np.round(fit)
        parts[position][:] = values
    return _write(path, result)


def load(path: Path) -> SourceFile:
    _check_length(path)
    array = np.load(path, allow_pickle=False)
    if not array.size or (not array.dtype.names and array.dtype.kind not in "iufc"):
        raise InputError(f"{path} holds no numbers: its type is {array.dtype} and its shape {array.shape}.")
    columns = []
    for position, values in enumerate(_parts(array, path)):
        name = names.plain(array.dtype.names[position]) if array.dtype.names else f"column {position + 1}"
        column = Column(name, partial(np.asarray, values), names.unit_in_name(name))
        column.is_named = bool(array.dtype.names)
        column.holds = "numbers" if values.dtype.kind in "iufc" else "text"
        columns.append(column)
    is_array = not array.dtype.names
    return SourceFile(path, columns, partial(_save, array, path), is_array=is_array, may_hold_time=True)


def create(path: Path, recording: Recording) -> Notes:
    return _write(path, recording.signal[:, 0] if len(recording.columns) == 1 else recording.signal)
