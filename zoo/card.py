"""The card that travels with a preset's weights."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .errors import InputError
from .kinds import KINDS, Kind

FORMAT_VERSION = 2  # format 1 lacks some fields, whose defaults do what it did
GYRO_AXES = 3  # further columns of a gyro model are the accelerometer's, and pass through
CARD_FILE, KERAS_FILE, TFLITE_FILE = "card.json", "model.keras", "model.tflite"
PRESET_FILES = {CARD_FILE, KERAS_FILE, TFLITE_FILE}

Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Card:
    """What a preset takes, what it was trained on, and how it scores. It is saved as card.json.

    Lengths are in samples at `sample_rate`. `export.preset` measures the fields from `channels` on.

    Attributes:
        kind: "ecg", "gyro" or "chirp". `traits` holds that kind's policy.
        sample_rate: the model's own rate, in Hz.
        rate_range: the lowest and highest rate of a recording, in Hz. None: any, and never resampled.
        unit: the unit that the model takes. None: any.
        above_band: what becomes of content above half of `sample_rate`.
        keeps_mean: whether each channel's mean stays as it is, through resampling and gaps too.
        keeps_pacing_spikes: whether narrow spikes in an ECG faster than 250 Hz go around the model.
        lead_range: the fewest and most simultaneous leads that the model takes together, as its channels.
            None for a model with a fixed number of channels.
        recipe: the name and seed of the recipe that trained it, and the training time.
        scores: figures by method, then by measure. The preset's own row comes first.
        alignment: a shift by this much only shifts the output, so windows start on its multiples.
        contexts_per_window: a window's length in contexts. More waste less on overlap, and take more memory.
        channels: how many the model takes. With a `lead_range` it is 1, and counts those of each lead.
        has_std: whether the model also predicts the standard deviation of its error.
        context: how many samples on either side can affect an output sample.
        frame: a live preset takes whole frames of this length. None for other presets.
        lookahead: how far a live preset's output runs behind its input.
    """

    name: str
    kind: str
    sample_rate: float
    rate_range: tuple[float, float] | None = None
    unit: str | None = None
    description: str = ""
    above_band: str = "removed"
    keeps_mean: bool = False
    keeps_pacing_spikes: bool = False
    lead_range: tuple[int, int] | None = None
    training_data: str = "not stated"
    licence: str = "not stated"
    recipe: dict[str, Any] = field(default_factory=dict)
    scores: Scores = field(default_factory=dict)
    alignment: int = 1024
    contexts_per_window: int = 20
    channels: int = 1
    has_std: bool = False
    context: int = 0
    parameters: int = 0
    multiply_adds_per_sample: int = 0
    frame: int | None = None
    lookahead: int | None = None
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
    def input_channels(self) -> int | None:
        """The size of the last axis of the model's input, or None if that is any number of leads."""
        return None if self.lead_range else self.channels

    @property
    def resamples(self) -> bool:
        """Whether recordings are brought to `sample_rate`. If not, the model takes any rate as it is."""
        return self.rate_range is not None

    def model_rate(self, recording_rate: float) -> float:
        """The rate in Hz at which the model sees a recording."""
        return self.sample_rate if self.resamples else recording_rate

    def column_groups(self, columns: int) -> list[slice]:
        """Splits a signal's columns into the groups that the model takes one at a time."""
        width = 1 if self.traits.is_complex else self.input_channels or max(columns, 1)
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
        rates, leads = fields["rate_range"], fields.get("lead_range")
        ranges = {"rate_range": rates and tuple(rates), "lead_range": leads and tuple(leads)}
        return cls(**fields | ranges | {"format_version": FORMAT_VERSION})._checked()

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
        if (leads := self.lead_range) is not None and (
            [type(count) for count in leads] != [int, int] or not 1 <= leads[0] <= leads[1]
        ):
            raise ValueError("impossible lead_range")
        if not all(isinstance(part, dict) for part in (self.recipe, self.scores, self.file_sha256)):
            raise ValueError("impossible recipe, scores or checksums")
        return self


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The preset folder {folder} is damaged: {cause}. Copy or export it again.")
