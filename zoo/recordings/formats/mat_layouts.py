"""The .mat files that LabChart and BIOPAC's AcqKnowledge export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...units import SECONDS, known_unit
from .. import names
from ..source import Column, Gap, SourceFile, cut_short, gaps_by_length

Variables = dict[str, NDArray[Any]]  # with the axes of length one left out


def _texts(variables: Variables, name: str) -> list[str]:
    return [names.plain(text if isinstance(text, str) else "") for text in np.ravel(variables.get(name, []))]


def _unit(text: str) -> str | None:
    return known_unit(text) or text or None


def load_labchart(path: Path, variables: Variables) -> SourceFile:
    """Reads `data`, a vector of every block of every channel. Matrices say where and what each is."""
    data, titles, units = (
        variables["data"].ravel(),
        _texts(variables, "titles"),
        _texts(variables, "unittext"),
    )
    shape = max(len(titles), 1), -1  # channels, blocks
    starts = variables["datastart"].reshape(shape).astype(np.int64)

    def matrix(name: str, default: float) -> NDArray[np.float64]:
        return variables.get(name, np.full(starts.shape, default)).reshape(shape).astype(np.float64)

    ends, rates, unit_numbers = (
        matrix("dataend", -1).astype(np.int64),
        matrix("samplerate", 0),
        matrix("unittextmap", -1),
    )
    offsets, scales = matrix("scaleoffset", 0), matrix("scaleunits", 1)  # only in a 16-bit export
    times_s = np.ravel(variables.get("blocktimes", np.full(starts.shape[1], np.nan))) * SECONDS["d"]
    if ends.max() > len(data):
        raise cut_short(path, int(ends.max()), len(data))
    columns, gaps = [], []
    for channel, title in enumerate(titles or [""]):
        # A channel's rate and unit can change between blocks, and those that differ cannot be one column.
        alike: dict[tuple[float, str], list[int]] = {}
        for block in np.flatnonzero(starts[channel] > 0).tolist():  # an empty one has -1
            number = int(unit_numbers[channel, block])
            unit = units[number - 1] if 0 < number <= len(units) else ""
            alike.setdefault((float(rates[channel, block]), unit), []).append(block)
        for (rate, unit), blocks in alike.items():
            places = [(channel, block) for block in blocks]
            parts = [(data[starts[at] - 1 : ends[at]] + offsets[at]) * scales[at] for at in places]
            lengths = np.array([len(part) for part in parts])
            pauses = np.diff(times_s[blocks]) - lengths[:-1] / rate
            found = [
                Gap(int(row), round(float(s), 3) if s > 1e-3 else None)
                for row, s in zip(lengths.cumsum(), pauses, strict=False)
            ]
            name = (title or f"channel {channel + 1}") + f" from block {blocks[0] + 1}" * (len(alike) > 1)
            columns.append(Column(name, partial(np.asarray, np.concatenate(parts)), _unit(unit), rate))
            gaps.append((int(lengths.sum()), found))
    return SourceFile(path, columns, None, partial(gaps_by_length, gaps))


def load_biopac(path: Path, variables: Variables) -> SourceFile:
    """Reads `data`, with a column for each channel. `isi` is the interval between samples."""
    table, labels, units = variables["data"], _texts(variables, "labels"), _texts(variables, "units")
    tick_s = SECONDS.get(known_unit("".join(_texts(variables, "isi_units"))) or "")
    if not tick_s:
        raise InputError(
            f"The horizontal axis of {path} is not time. Export the recording, not its spectrum."
        )
    rate = 1 / tick_s / float(variables["isi"].item())
    columns = []
    for index, values in enumerate(table.reshape(len(table), -1).T):
        label, unit = ("".join(texts[index : index + 1]) for texts in (labels, units))
        columns.append(
            Column(label or f"channel {index + 1}", partial(np.asarray, values), _unit(unit), rate)
        )
    return SourceFile(path, columns, None)


# Each layout, with the variables that it is known by.
LAYOUTS: list[tuple[set[str], Callable[[Path, Variables], SourceFile]]] = [
    ({"data", "datastart", "dataend", "samplerate", "titles"}, load_labchart),
    ({"data", "isi", "isi_units"}, load_biopac),
]
