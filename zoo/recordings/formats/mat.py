"""MATLAB's .mat files, read only. One with a .hea file beside it is a WFDB record, and is read as such."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat

from ...errors import InputError
from ...units import known_unit
from .. import names
from ..source import Column, SourceFile
from . import mat_layouts
from .npy import time_first

NAME = "a MATLAB file"
MOST_COMPRESSION = 1032  # what zlib can reach
RATE = re.compile(r"\b(?:fs|sr|srate|sfreq|sampl\w* ?(?:rate|freq\w*))(?: hz)?$|^(?:rate|freq\w*|hz)$")


def _variables(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}.")
        elif not name.startswith("__") and not isinstance(value, list):
            yield names.plain(prefix + name), np.asarray(value)


def load(path: Path) -> SourceFile:
    try:
        for _, shape, kind in whosmat(path):
            if kind != "sparse" and math.prod(shape) > MOST_COMPRESSION * path.stat().st_size:
                raise InputError(
                    f"{path} is damaged: its header claims a length of {math.prod(shape):,} samples, "
                    "far more than the file can hold. Copy or export it again."
                )
        variables = dict(_variables(loadmat(path, simplify_cells=True)))
    except NotImplementedError:
        raise InputError(f"{path} is a version 7.3 file. In MATLAB, save it again with -v7.") from None
    for required, load_layout in mat_layouts.LAYOUTS:
        if required <= variables.keys():
            return load_layout(path, variables)
    numbers = {name: value for name, value in variables.items() if value.dtype.kind in "iufc"}
    rates = {float(v.real) for name, v in numbers.items() if v.ndim == 0 and RATE.search(names.words(name))}
    rate = rates.pop() if len(rates) == 1 and 0 < min(rates) < np.inf else None
    stated = [str(v) for name, v in variables.items() if re.search(r"\bunits?$", names.words(name))]
    unit = known_unit(stated[0]) if len(stated) == 1 else None
    arrays = {name: time_first(value, path) for name, value in numbers.items() if value.size > 1}
    columns = []
    for name, table in arrays.items():
        # Short ones are such things as beat positions and filter taps.
        if 10 * len(table) >= max(map(len, arrays.values())):
            own = names.unit_in_name(name) or (None if names.TIME.search(names.words(name)) else unit)
            for number, values in enumerate(table.T, 1):
                label = f"{name} {number}" if table.shape[1] > 1 else name
                is_named = table.shape[1] == 1 or not names.words(name).endswith(("data", "val", "x"))
                columns.append(Column(label, partial(np.asarray, values), own, rate, is_named=is_named))
    return SourceFile(path, columns, None, is_array=len(arrays) == 1, may_hold_time=True)
