"""Writes a WFDB record a block at a time. wfdb's own writer takes it whole, and refuses repeated names."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..samples import BLOCK, Samples, extent, spans
from .sample_encoding import little_endian
from .wfdb_files import HEADER_TEXT

# The formats that are written, and their bits. A format's lowest value marks a missing sample.
BITS = {"80": 8, "212": 12, "16": 16, "24": 24, "32": 32, "508": 8, "516": 16, "524": 24}
FLAC_SUBTYPES = {"508": "PCM_S8", "516": "PCM_16", "524": "PCM_24"}
MOST_FLAC_SIGNALS, FLAC_RATE = 8, 96_000  # the rate is nominal: the header has the true one

Counts = NDArray[np.int64]


@dataclass
class Signal:
    name: str
    unit: str
    samples: Samples
    gain: float = 0.0  # counts per unit. 0: whatever fills 16 bits
    baseline: int = 0
    per_frame: int = 1
    resolution: int = 0
    zero: int = 0

    def counts(self, frames: slice, missing: int) -> Counts:
        values = self.samples[frames.start * self.per_frame : frames.stop * self.per_frame]
        counts = np.rint(values * self.gain + self.baseline)
        return np.where(np.isfinite(counts), counts, missing).astype(np.int64)


def _scaled(signal: Signal) -> tuple[Signal, float]:
    """Returns the signal with a gain, and the size of its largest count."""
    ends = [end for end in extent(signal.samples)[:2] if np.isfinite(end)] or [0.0]
    gain = signal.gain or float(f"{32_000 / (max(map(abs, ends)) or 1):.3g}")
    return replace(signal, gain=gain), max(abs(np.rint(end * gain + signal.baseline)) for end in ends)


def _format_for(largest: float, signals: tuple[Signal, ...], wanted: str) -> str:
    suits_flac = len(signals) <= MOST_FLAC_SIGNALS and len({s.per_frame for s in signals}) == 1
    for name in (wanted, "16", "24", "32"):
        if name in BITS and largest < 2 ** (BITS[name] - 1) and (name not in FLAC_SUBTYPES or suits_flac):
            return name
    raise InputError("The samples do not fit WFDB's widest format. Write .csv or .npy instead.")


def _packed(counts: Counts, form: str) -> bytes:
    if form == "80":
        return (counts + 128).astype(np.uint8).tobytes()
    if form != "212":
        return little_endian(counts, BITS[form] // 8).tobytes()
    one, two = np.pad(counts.astype(np.int16), (0, len(counts) % 2)).reshape(-1, 2).T
    triples = np.stack([one, one >> 8 & 0x0F | two >> 4 & 0xF0, two], axis=1)
    return triples.astype(np.uint8).tobytes()[: (3 * len(counts) + 1) // 2]


def _write_samples(path: Path, signals: tuple[Signal, ...], form: str) -> Counts:
    """Writes the signal file, and returns each signal's sum."""
    sums, length = np.zeros(len(signals), np.int64), len(signals[0].samples) // signals[0].per_frame

    def counted() -> Iterator[list[Counts]]:
        for frames in spans(length, 2 * (BLOCK // len(signals) + 1)):  # even, as format 212 packs pairs
            columns = [signal.counts(frames, -(2 ** (BITS[form] - 1))) for signal in signals]
            sums[:] += [column.sum() for column in columns]
            yield columns

    with path.open("wb") as file:
        if form in FLAC_SUBTYPES:
            import soundfile

            stream = io.BytesIO()
            with soundfile.SoundFile(
                stream, "w", FLAC_RATE, len(signals), FLAC_SUBTYPES[form], format="FLAC"
            ) as flac:
                for columns in counted():
                    flac.write((np.stack(columns, axis=1) << 32 - BITS[form]).astype(np.int32))
            file.write(stream.getbuffer())
        else:
            for columns in counted():
                frames = np.hstack(
                    [c.reshape(-1, s.per_frame) for c, s in zip(columns, signals, strict=True)]
                )
                file.write(_packed(frames.ravel(), form))
    return sums


def write_record(path: Path, given: list[Signal], wanted: str, timing: list[str], comments: list[str]) -> str:
    """Writes a header and one signal file, and returns the format used: `wanted`, or a wider one."""
    if not re.fullmatch(r"[-\w]+", path.stem, re.ASCII):
        raise InputError(f"A WFDB record's name has only letters, digits, - and _. Rename {path.name}.")
    signals, sizes = zip(*map(_scaled, given), strict=True)
    used, data = _format_for(max(sizes), signals, wanted), path.with_suffix(".dat")
    lines = [" ".join([path.stem, str(len(signals)), *timing])]
    for signal, total in zip(signals, _write_samples(data, signals, used), strict=True):
        form = used + (f"x{signal.per_frame}" if signal.per_frame > 1 else "")
        scale = f"{signal.gain}({signal.baseline})/{signal.unit}"
        first, checksum = (
            signal.counts(slice(0, 1), -(2 ** (BITS[used] - 1)))[0],
            (total + 2**15) % 2**16 - 2**15,
        )
        numbers = f"{signal.resolution or BITS[used]} {signal.zero} {first} {checksum} 0"
        lines.append(f"{data.name} {form} {scale} {numbers} {signal.name}".strip())
    path.write_text("\n".join([*lines, *comments, ""]), **HEADER_TEXT)
    return used
