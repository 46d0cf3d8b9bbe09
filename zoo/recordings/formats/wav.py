"""WAV files, RF64 included. The chunks are put together here, as libsndfile would drop GUANO and others."""

import io
import struct
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from ..recording import Recording
from ..source import Notes, Replaced, SourceFile
from . import audio

NAME = "WAV"
BYTE_ORDERS = {b"RIFF": "<", b"RF64": "<", b"BW64": "<", b"RIFX": ">"}
LARGE_FORMS = (b"RF64", b"BW64")
IEEE_FLOAT, EXTENSIBLE = 3, 0xFFFE  # format tags
SEE_DS64 = 0xFFFF_FFFF  # in place of a size that RF64 states in its first chunk


@dataclass(frozen=True)
class Chunks:
    """The chunks before a file's samples, and where those lie."""

    order: str
    before: list[tuple[bytes, bytes]]  # each one's name and content
    start: int
    size: int

    @classmethod
    def find(cls, content: bytes) -> "Chunks | None":
        order, at = BYTE_ORDERS.get(content[:4]), 12
        before: list[tuple[bytes, bytes]] = []
        while order and at + 8 <= len(content):
            name, size = struct.unpack_from(f"{order}4sI", content, at)
            if name == b"data":
                if before and before[0][0] == b"ds64":
                    (size,) = struct.unpack_from("<Q", before[0][1], 8)
                return cls(
                    order, before, at + 8, size or len(content)
                )  # a recorder that was cut off leaves 0
            before.append((name, content[at + 8 : at + 8 + size]))
            at += 8 + size + size % 2
        return None

    def packed(self, name: bytes, body: bytes) -> bytes:
        return struct.pack(f"{self.order}4sI", name, len(body)) + body + bytes(len(body) % 2)


def _float_format(old: bytes, order: str) -> bytes:
    """Returns a `fmt ` chunk for 32-bit floats. An extensible one keeps its speaker positions."""
    tag, channels, rate = struct.unpack_from(f"{order}HHI", old)
    common = struct.pack(f"{order}HIIHH", channels, rate, 4 * channels * rate % 2**32, 4 * channels, 32)
    if tag != EXTENSIBLE:
        return struct.pack(f"{order}H", IEEE_FLOAT) + common + bytes(2)
    extension = struct.pack(f"{order}HH4sI", 22, 32, old[20:24], IEEE_FLOAT) + old[28:40]
    return old[:2] + common + extension


def _as_floats(original: bytes, chunks: Chunks, table: NDArray[Any]) -> list[bytes]:
    """Returns the parts of a file with these samples as 32-bit floats, and the original's other chunks."""
    order, magic, chunk = chunks.order, original[:4], chunks.packed
    head = b"".join(
        chunk(name, _float_format(body, order))
        + chunk(b"fact", struct.pack(f"{order}I", min(len(table), SEE_DS64)))
        if name == b"fmt "
        else chunk(name, body)
        for name, body in chunks.before
        if name not in (b"ds64", b"fact")
    )
    samples, tail = (
        table.astype(f"{order}f4").tobytes(),
        original[chunks.start + chunks.size + chunks.size % 2 :],
    )
    total, size = 12 + len(head) + len(samples) + len(tail), len(samples)
    if magic in LARGE_FORMS or total >= SEE_DS64:
        head = chunk(b"ds64", struct.pack("<QQQI", total + 36, size, len(table), 0)) + head
        magic, total, size = b"BW64" if magic == b"BW64" else b"RF64", SEE_DS64, SEE_DS64
    start = struct.pack(f"{order}4sI4s", magic, total, b"WAVE")
    return [start, head, struct.pack(f"{order}4sI", b"data", size), samples, tail]


def _save(original: bytes, table: NDArray[Any], info: Any, path: Path, replaced: Replaced) -> Notes:
    new, chunks = audio.with_replaced(table, replaced), Chunks.find(original)
    stored = new if info.subtype in ("FLOAT", "DOUBLE") else audio.as_integers(new, table, info.subtype)
    if chunks is None:  # another container under this ending
        kind = ("FLOAT", "WAV") if stored is None else (info.subtype, info.format)
        parts = [audio.encoded(new if stored is None else stored, info.samplerate, *kind)]
    elif stored is None:
        parts = _as_floats(original, chunks, new)
    else:
        samples = audio.encoded(
            stored, info.samplerate, info.subtype, "RAW", "BIG" if chunks.order == ">" else "LITTLE"
        )
        parts = [original[: chunks.start], samples, original[chunks.start + len(samples) :]]
    with path.open("wb") as file:
        file.writelines(parts)
    return [f"The samples do not fit {info.subtype}, so they are written as 32-bit floats."] * (
        stored is None
    )


def load(path: Path) -> SourceFile:
    original = readable = path.read_bytes()
    if original[:4] in LARGE_FORMS and (chunks := Chunks.find(original)):
        # Here libsndfile loses its way after a chunk of odd length, and does not know BW64's name.
        needed = [chunks.packed(name, body) for name, body in chunks.before if name in (b"ds64", b"fmt ")]
        readable = b"".join([b"RF64", original[4:12], *needed, memoryview(original)[chunks.start - 8 :]])
    info = soundfile.info(io.BytesIO(readable))
    table, rate = soundfile.read(io.BytesIO(readable), always_2d=True)
    return SourceFile(path, audio.channels(table, rate), partial(_save, original, table, info), is_array=True)


def create(path: Path, recording: Recording) -> Notes:
    table, rate = audio.table_and_rate(recording, NAME)
    path.write_bytes(
        audio.encoded(table, rate, "FLOAT", "WAV" if 4 * table.size < SEE_DS64 - 4096 else "RF64")
    )
    return []
