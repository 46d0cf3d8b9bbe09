"""FLAC files. Tags, pictures and other metadata blocks are kept."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from ...errors import InputError
from ..recording import Recording
from ..samples import BLOCK
from ..source import Notes, Replaced, SourceFile, cut_short
from . import audio
from .sample_encoding import refuse_missing

NAME = "FLAC"
MAGIC, STREAM_INFO, SEEK_TABLE, IS_LAST = b"fLaC", 0, 3, 0x80
MOST_CHANNELS, HIGHEST_RATE = 8, 655_350
UNSTATED_LENGTH = 2**63 - 1  # as libsndfile reports it for a file that was encoded through a pipe


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Or soundfile seeks after every read, which fails at the end of a file of unstated length.
        return False


def _metadata(content: bytes) -> tuple[list[bytes], int]:
    """Returns a file's metadata blocks, none of them marked as the last, and where its audio starts."""
    found, at = [], content.index(MAGIC) + len(MAGIC)
    while True:
        kind, stop = content[at], at + 4 + int.from_bytes(content[at + 1 : at + 4])
        found.append(bytes([kind & ~IS_LAST]) + content[at + 1 : stop])
        if kind & IS_LAST:
            return found, stop
        at = stop


def _write(
    path: Path, new: NDArray[Any], old: NDArray[Any], rate: int, subtype: str, kept: list[bytes]
) -> Notes:
    refuse_missing(new, NAME)
    if (stored := audio.as_integers(new, old, subtype)) is None:
        raise InputError(
            f"FLAC holds samples between -1 and 1, and these reach {np.abs(new).max():.4g}. "
            "Write .wav instead."
        )
    content = audio.encoded(stored, rate, subtype, "FLAC")
    own, audio_start = _metadata(content)
    *others, last = own[0], *kept
    path.write_bytes(b"".join([MAGIC, *others, bytes([last[0] | IS_LAST]), last[1:], content[audio_start:]]))
    return []


def _save(
    table: NDArray[Any], rate: int, subtype: str, kept: list[bytes], path: Path, replaced: Replaced
) -> Notes:
    return _write(path, audio.with_replaced(table, replaced), table, rate, subtype, kept)


def load(path: Path) -> SourceFile:
    content = path.read_bytes()
    with _Stream(io.BytesIO(content)) as file:
        # In blocks, so that a header's length is not taken on trust.
        parts = [np.zeros((0, file.channels))]
        while len(part := file.read(BLOCK, always_2d=True)):
            parts.append(part)
    table = np.concatenate(parts)
    if len(table) < file.frames < UNSTATED_LENGTH:
        raise cut_short(path, file.frames, len(table))
    kept = [block for block in _metadata(content)[0] if block[0] not in (STREAM_INFO, SEEK_TABLE)]
    save = partial(_save, table, file.samplerate, file.subtype, kept)
    return SourceFile(path, audio.channels(table, file.samplerate), save, is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    table, rate = audio.table_and_rate(recording, NAME)
    if table.shape[1] > MOST_CHANNELS or rate > HIGHEST_RATE or (rate > 65_535 and rate % 10):
        raise InputError(f"FLAC cannot hold {table.shape[1]} channels at {rate:,} Hz. Write .wav instead.")
    return _write(path, table, table, rate, "PCM_24", [])
