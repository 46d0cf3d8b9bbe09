"""What an export tells its caller."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Report:
    """Prints as a summary, and stands for `path` wherever a path is taken."""

    path: Path
    size_bytes: int  # of the model, which for C is the array
    agreement_db: float  # with Keras, on the signal where it is least
    about: dict[str, Any]  # what the file states of itself: rate, unit, channels and range
    samples: int | None = None  # a call, where that is fixed
    batch: int | None = None  # likewise
    arena_bytes: int | None = None  # for C
    companions: tuple[Path, ...] = ()

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        about, rate = self.about, self.about["sample_rate_hz"]
        arena = f", and {self.arena_bytes:,} of arena" if self.arena_bytes else ""
        lines = [
            f"Wrote {', '.join(map(str, (self.path, *self.companions)))}",
            f"size: {self.size_bytes:,} bytes in {about['precision']}{arena}",
            f"agreement with Keras: {self.agreement_db:.1f} dB",
            f"rate: {rate if isinstance(rate, str) else f'{rate:g} Hz'}",
            f"unit: {about['unit']}",
        ]
        if "spread_range" in about:
            lines[-1] += ", with a spread from {:g} to {:g}".format(*about["spread_range"])
            lines[-1] += f" and an offset of up to {about['largest_offset_in_spreads']} spreads"
        if "calibrated_range" in about:
            lines[-1] += ", calibrated from {:g} to {:g}".format(*about["calibrated_range"])
        length = self.samples or (f"a multiple of {about['frame']}" if "frame" in about else "any length")
        lines.append(f"input: noisy, float32 ({self.batch or 'any batch'}, {length}, {about['channels']})")
        if "frame" in about:
            lines.append(
                f"stream: clean runs {about['lookahead']} samples behind. "
                "Start each state_NN at zero, then feed next_state_NN back."
            )
        return "\n  ".join(lines)
