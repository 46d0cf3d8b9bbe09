"""The result of an export."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Report:
    """What an export wrote. Printing it gives a summary, and it can be passed wherever a path can."""

    path: Path
    size_bytes: int  # of the model, which for C is its constants
    agreement_db: float | None  # with Keras, on the signal where it is least. None if nothing could run it
    about: dict[str, Any]  # the file's metadata: rate, unit, channels and range
    samples: int | None = None  # in each call, where that is fixed
    batch: int | None = None  # where that is fixed
    arena_bytes: int | None = None  # TFLite Micro's working memory, for C
    companions: tuple[Path, ...] = ()  # the other files that were written
    note: str | None = None  # what could not be checked or measured here
    state_advice: str = "Start each state_NN at zero, then feed next_state_NN back."  # for a stream

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        about, rate = self.about, self.about["sample_rate_hz"]
        arena = f", and {self.arena_bytes:,} of arena" if self.arena_bytes else ""
        agreement = "not checked" if self.agreement_db is None else f"{self.agreement_db:.1f} dB"
        lines = [
            f"Wrote {', '.join(map(str, (self.path, *self.companions)))}",
            f"size: {self.size_bytes:,} bytes in {about['precision']}{arena}",
            f"agreement with Keras: {agreement}",
            f"rate: {rate if isinstance(rate, str) else f'{rate:g} Hz'}",
            f"unit: {about['unit']}",
        ]
        if "spread_range" in about:
            lines[-1] += ", with a median absolute deviation from {:g} to {:g}".format(*about["spread_range"])
        if "largest_offset_in_spreads" in about:
            lines[-1] += f" and an offset of up to {about['largest_offset_in_spreads']} times that"
        if "calibrated_range" in about:
            lines[-1] += ", calibrated from {:g} to {:g}".format(*about["calibrated_range"])
        length = self.samples or (f"a multiple of {about['frame']}" if "frame" in about else "any length")
        lines.append(f"input: noisy, float32 ({self.batch or 'any batch'}, {length}, {about['channels']})")
        if about.get("with_std"):
            lines.append("outputs: clean, and std, the standard deviation of its error, in the same shape")
        if "frame" in about:
            lines.append(f"stream: clean runs {about['lookahead']} samples behind. {self.state_advice}")
        return "\n  ".join(lines + ([self.note] if self.note else []))
