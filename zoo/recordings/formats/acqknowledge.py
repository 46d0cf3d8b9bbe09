"""The .acq files of BIOPAC's AcqKnowledge. Read only."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import bioread
import numpy as np

from ...units import known_unit
from .. import names
from ..source import Column, Gap, SourceFile, cut_short, gaps_by_length

NAME = "a BIOPAC AcqKnowledge file"
APPENDED = "apnd"  # the marker at the start of each acquisition


def _nothing(record: logging.LogRecord) -> bool:
    return False


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        headers = bioread.read_headers(file)
        claimed, size = sum(channel.data_length for channel in headers.channels), path.stat().st_size
        if claimed > size and not headers.is_compressed:
            raise cut_short(path, claimed, size, "bytes")
        file.seek(0)
        return bioread.read(file)


def load(path: Path) -> SourceFile:
    # bioread prints what it cannot parse, even in parts that are not needed, such as the journal.
    logging.getLogger("bioread").addFilter(_nothing)
    try:
        graph = _read(path)
    finally:
        logging.getLogger("bioread").removeFilter(_nothing)
    starts = [marker.sample_index for marker in graph.event_markers or () if marker.type_code == APPENDED]
    columns, gaps = [], []
    for number, channel in enumerate(graph.channels, 1):
        name, unit = names.plain(channel.name) or f"channel {number}", names.plain(channel.units)
        load_values = partial(np.asarray, channel.data, np.float64)
        columns.append(
            Column(name, load_values, known_unit(unit) or unit or None, channel.samples_per_second)
        )
        gaps.append((channel.point_count, [Gap(-(-start // channel.frequency_divider)) for start in starts]))
    return SourceFile(path, columns, None, partial(gaps_by_length, gaps))
