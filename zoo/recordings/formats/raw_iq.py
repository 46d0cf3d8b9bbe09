"""Raw I/Q captures: pairs of numbers with no header. The ending names their type, and nothing their rate."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..recording import Recording
from ..source import Column, Notes, Replaced, SourceFile
from . import radio_samples

NAME = "raw I/Q samples"
DATATYPES = {".cf32": "cf32_le", ".cfile": "cf32_le", ".cs16": "ci16_le", ".cs8": "ci8", ".cu8": "cu8"}


def _save(samples: NDArray[Any], path: Path, replaced: Replaced) -> Notes:
    content = radio_samples.encoded(replaced.get(0, samples), DATATYPES[path.suffix.lower()])
    if content is None:
        raise InputError(
            f"{path.suffix} holds I and Q between -1 and 1, and some of these samples are beyond that "
            "or missing. Write .cf32 instead."
        )
    path.write_bytes(content)
    return []


def load(path: Path) -> SourceFile:
    samples = radio_samples.decoded(path.read_bytes(), DATATYPES[path.suffix.lower()])[:, 0]
    column = Column("I + jQ", partial(np.asarray, samples), is_named=False)
    return SourceFile(path, [column], partial(_save, samples), is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    if recording.samples.shape[1] > 1 or recording.samples.dtype.kind != "c":
        raise InputError(f"{path.suffix} holds one complex signal. Write .sigmf-meta or .wav instead.")
    _save(recording.signal[:, 0], path, {})
    return (
        [f"{path.suffix} does not keep the rate, {recording.sample_rate:.12g} Hz."]
        if recording.sample_rate
        else []
    )
