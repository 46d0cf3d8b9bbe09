"""WAV files. Samples are fractions of full scale."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from ...errors import InputError
from ..recording import Recording
from ..source import Column, Notes, Replaced, SourceFile
from .sample_encoding import fitted, real_columns

NAME = "WAV"
BITS = {"PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
MOST_RATE_ERROR = 1e-4


def _with_samples(original: bytes, samples: bytes) -> bytes | None:
    """Swaps the samples within a file's bytes. libsndfile would drop its cue points and other chunks."""
    at = 12
    while original[:4] == b"RIFF" and at + 8 <= len(original):
        if original[at : at + 4] == b"data":
            return original[: at + 8] + samples + original[at + 8 + len(samples) :]
        size = int.from_bytes(original[at + 4 : at + 8], "little")
        at += 8 + size + size % 2
    return None


def _save(original: bytes, table: NDArray[Any], info: Any, path: Path, replaced: Replaced) -> Notes:
    new, stored = table.copy(), None
    for position, values in replaced.items():
        new[:, position] = values
    if info.subtype in BITS and np.isfinite(new).all():
        steps = 2 ** (BITS[info.subtype] - 1)
        parts = [fitted(n, old, -1, 1 - 1 / steps) for n, old in zip(new.T, table.T, strict=True)]
        if all(part is not None for part in parts):
            stored = (np.round(np.array(parts).T * steps) * (2**31 // steps)).astype(np.int32)
    elif info.subtype in ("FLOAT", "DOUBLE"):
        stored = new
    if stored is None:
        soundfile.write(path, new, info.samplerate, "FLOAT", format="WAV")
        return [f"The samples do not fit {info.subtype}, so they are written as 32-bit floats."]
    soundfile.write(raw := io.BytesIO(), stored, info.samplerate, info.subtype, "LITTLE", "RAW")
    if content := _with_samples(original, raw.getvalue()):
        path.write_bytes(content)
    else:
        soundfile.write(path, stored, info.samplerate, info.subtype, format=info.format)
    return []


def load(path: Path) -> SourceFile:
    original = path.read_bytes()
    info = soundfile.info(io.BytesIO(original))
    table, rate = soundfile.read(io.BytesIO(original), always_2d=True)
    columns = [
        Column(f"channel {number}", partial(np.asarray, values), rate=float(rate), is_named=False)
        for number, values in enumerate(table.T, 1)
    ]
    if len(columns) == 2:  # as software radios write them
        columns[0].sensor, columns[1].sensor = "real", "imaginary"
    return SourceFile(path, columns, partial(_save, original, table, info), is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    rate = recording.required_rate()
    if abs(round(rate) - rate) > MOST_RATE_ERROR * rate:
        raise InputError(f"WAV holds only whole rates, not {rate:g} Hz. Write .csv, .edf or .hea instead.")
    table = np.stack([values for *_, values in real_columns(recording)], axis=1)
    soundfile.write(path, table, round(rate), "FLOAT", format="WAV")
    return []
