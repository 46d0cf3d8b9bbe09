"""Reads the `<sequence>/mav0/<sensor>/data.csv` tables that EuRoC and TUM-VI share, in any packing."""

import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from denoisezoo.errors import InputError, argument

Files = Iterator[tuple[str, Callable[[], Any]]]  # each file's path, with a way to open it


def _zipped(name: str, file: Path | IO[bytes], sequences: Sequence[str]) -> Files:
    """The files in a zip, and in the zips of sequences inside it."""
    # A broken archive may have nothing to do with the dataset. If it has, its sequences are reported missing.
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        for member in archive.namelist():
            if Path(member).name in (f"{sequence}.zip" for sequence in sequences):
                yield from _zipped(f"{name}/{member}", archive.open(member), sequences)
            else:
                yield f"{name}/{member}", partial(archive.open, member)


def _tarred(path: Path) -> Files:
    with suppress(tarfile.TarError), tarfile.open(path) as archive:
        for member in archive:
            if member.isfile():
                yield f"{path.as_posix()}/{member.name}", partial(archive.extractfile, member)


def _files(place: Path, sequences: Sequence[str]) -> Files:
    for folder, _, names in os.walk(place, followlinks=True):
        if "data.csv" in names:
            path = Path(folder, "data.csv")
            yield path.as_posix(), partial(path.open, "rb")
    for path in [place] if place.is_file() else sorted([*place.rglob("*.zip"), *place.rglob("*.tar")]):
        yield from _tarred(path) if path.suffix == ".tar" else _zipped(path.as_posix(), path, sequences)


def _table(name: str, opened: Callable[[], Any], columns: int, homepage: str) -> pd.DataFrame:
    try:
        with opened() as file:
            table = pd.read_csv(file, index_col=0, usecols=range(columns + 1)).astype(np.float64)
        if len(table) < 4 or not np.isfinite(table).all(axis=None) or not (np.diff(table.index) > 0).all():
            raise ValueError("rows are missing, incomplete or out of order")
    except (ValueError, TypeError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
        raise InputError(f"{name} is damaged: {error}. Get it again from {homepage}.") from error
    return table


def read_tables(
    place: Path, dataset: str, homepage: str, sequences: Sequence[str], columns: Mapping[str, int]
) -> dict[tuple[str, str], pd.DataFrame]:
    """By (sequence, sensor), the first `columns[sensor]` values of each row, indexed by time in ns.

    Archives are read in place, since nearly all of each is images.
    """
    # TUM-VI's folders end in the size and depth of their images, as in room1_512_16.
    wanted = re.compile(
        rf"({'|'.join(sequences)})(?:_\d+_\d+)?(?:\.zip)?/mav0/({'|'.join(columns)})/data\.csv$"
    )
    tables = {}
    for name, opened in _files(place, sequences):
        if (match := wanted.search(name)) and (key := (match[1], match[2])) not in tables:
            tables[key] = _table(name, opened, columns[match[2]], homepage)
            if len(tables) == len(columns) * len(sequences):
                return tables
    missing = [name for name in sequences if any((name, sensor) not in tables for sensor in columns)]
    raise InputError(
        f"{place} has no whole copy of {dataset}'s {', '.join(missing)}. Get the archives from {homepage}, "
        f"and pass their folder with {argument('source')}."
    )
