"""What WAV and FLAC share. Samples are fractions of full scale, and libsndfile encodes them."""

import io
from functools import partial
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from ...errors import InputError
from ..recording import Recording
from ..source import Column, Replaced
from .sample_encoding import fitted, real_columns

BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
MOST_RATE_ERROR = 1e-4


def channels(table: NDArray[Any], rate: float) -> list[Column]:
    columns = [
        Column(f"channel {number}", partial(np.asarray, values), rate=float(rate), is_named=False)
        for number, values in enumerate(table.T, 1)
    ]
    if len(columns) == 2:  # as software radios write them
        columns[0].sensor, columns[1].sensor = "real", "imaginary"
    return columns


def with_replaced(table: NDArray[Any], replaced: Replaced) -> NDArray[Any]:
    return np.stack([replaced.get(position, old) for position, old in enumerate(table.T)], axis=1)


def as_integers(new: NDArray[Any], old: NDArray[Any], subtype: str) -> NDArray[np.int32] | None:
    """Rounds a table to a PCM subtype, in the top bits of 32. Returns None if that cannot hold it."""
    if subtype not in BITS or not np.isfinite(new).all():
        return None
    steps = 2 ** (BITS[subtype] - 1)
    parts = [fitted(n, o, -1, 1 - 0.501 / steps) for n, o in zip(new.T, old.T, strict=True)]
    if any(part is None for part in parts):
        return None
    return (np.round(np.array(parts).T * steps) * (2**31 // steps)).astype(np.int32)


def encoded(table: NDArray[Any], rate: int, subtype: str, container: str, endian: str = "FILE") -> bytes:
    """Encodes in memory, since libsndfile does not say why writing a file fails."""
    soundfile.write(stream := io.BytesIO(), table, rate, subtype, endian, container)
    return stream.getvalue()


def table_and_rate(recording: Recording, format_name: str) -> tuple[NDArray[np.float64], int]:
    rate = recording.required_rate()
    if abs(round(rate) - rate) > MOST_RATE_ERROR * rate:
        raise InputError(
            f"{format_name} holds only whole rates, not {rate:g} Hz. Write .csv, .edf or .hea instead."
        )
    return np.stack([values for *_, values in real_columns(recording)], axis=1), round(rate)
