"""The card that travels with a preset's weights."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .errors import InputError
from .kinds import KINDS, Kind

FORMAT_VERSION = 1
GYRO_AXES = 3  # further columns of a gyro model are the accelerometer's, and pass through
CARD_FILE, KERAS_FILE, TFLITE_FILE = "card.json", "model.keras", "model.tflite"
PRESET_FILES = {CARD_FILE, KERAS_FILE, TFLITE_FILE}

# Method, then measure, then figure. The preset's own row comes first.
Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Card:
    """Lengths are in samples at `sample_rate`. Export measures the fields from `channels` on."""

    name: str
    kind: str
    sample_rate: float
    rate_range: tuple[float, float] | None = None  # of recordings. None: any, and never resampled
    unit: str | None = None  # None: any
    description: str = ""
    above_band: str = "removed"  # what becomes of content above half of `sample_rate`
    keeps_mean: bool = False  # the graph keeps each channel's mean, so resampling and gaps must not move it
    training_data: str = "not stated"
    licence: str = "not stated"
    recipe: dict[str, Any] = field(default_factory=dict)  # name, seed, training_seconds
    scores: Scores = field(default_factory=dict)
    alignment: int = 1024  # a shift by this much only shifts the output, so windows start on its multiples
    contexts_per_window: int = 20  # more waste less on overlap, and fewer take less memory
    channels: int = 1
    context: int = 0  # on either side, that can reach an output sample
    parameters: int = 0
    multiply_adds_per_sample: int = 0
    frame: int | None = None  # live presets only: the graph takes whole frames,
    lookahead: int | None = None  # and its output runs this far behind its input
    weights_sha256: str = ""
    file_sha256: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def is_live(self) -> bool:
        return self.frame is not None

    @property
    def has_accelerometer(self) -> bool:
        return self.channels > (self.traits.axes or self.channels)

    @property
    def resamples(self) -> bool:
        """Whether recordings are brought to `sample_rate`. If not, the model takes any rate as it is."""
        return self.rate_range is not None

    def model_rate(self, recording_rate: float) -> float:
        """The rate in Hz at which the model sees a recording."""
        return self.sample_rate if self.resamples else recording_rate

    def column_groups(self, columns: int) -> list[slice]:
        """Splits a signal's columns into the groups that the model takes one at a time."""
        width = 1 if self.traits.is_complex else self.channels
        return [slice(first, first + width) for first in range(0, columns, width)]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n"

    def write(self, path: Path) -> None:
        path.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "The model's card") -> "Card":
        fields = json.loads(text)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{source} has preset format {version}. Upgrade denoise-zoo to open it.")
        rates = fields.pop("rate_range")
        return cls(**fields, rate_range=rates and tuple(rates))._checked()

    @classmethod
    def read(cls, path: Path) -> "Card":
        try:
            return cls.from_json(path.read_bytes(), str(path.parent))
        except InputError:
            raise
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise damaged(path.parent, f"{path.name} cannot be read ({error})") from error

    def _checked(self) -> "Card":
        if self.kind not in KINDS:
            raise ValueError(f"unknown kind {self.kind!r}")
        if not 0 < self.sample_rate < float("inf") or len(self.rate_range or (0, 0)) != 2:
            raise ValueError("impossible sample rate")
        for name, least in {"alignment": 1, "contexts_per_window": 1, "channels": 1, "context": 0}.items():
            if not isinstance(getattr(self, name), int) or getattr(self, name) < least:
                raise ValueError(f"impossible {name}")
        if not all(isinstance(part, dict) for part in (self.recipe, self.scores, self.file_sha256)):
            raise ValueError("impossible recipe, scores or checksums")
        return self


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The preset folder {folder} is damaged: {cause}. Copy or export it again.")
