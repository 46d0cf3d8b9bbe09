"""The card that travels with a preset's weights."""

import json
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from .errors import InputError
from .kinds import KINDS, Kind

FORMAT_VERSION = 2  # format 1 lacks some fields, whose defaults do what it did
GYRO_AXES = 3  # further columns of a gyro model are the accelerometer's, and pass through
CARD_FILE, KERAS_FILE, TFLITE_FILE = "card.json", "model.keras", "model.tflite"
KEPT_IN_IMPACTS = "kept in impacts"  # a value of `above_band`
PRESET_FILES = {CARD_FILE, KERAS_FILE, TFLITE_FILE}
MOST_RESAMPLING, LONGEST = 10_000, 1 << 24  # a ratio of rates, and a length in samples
_FREE_TEXT = ("description", "above_band", "training_data", "licence")
_LEAST = {"alignment": 1, "contexts_per_window": 1, "channels": 1, "context": 0, "frame": 1, "lookahead": 0}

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
        above_band: what becomes of content above half of `sample_rate`. With "kept in impacts", only what the
            model removes is resampled back, and is subtracted from the recording.
        keeps_mean: whether each channel's mean stays as it is, through resampling and gaps too.
        removes_drift: whether `denoise` removes each recording's own bias from a calibration's output. The
            Keras model and its exports lack that step.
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
    removes_drift: bool = False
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

    @property
    def keeps_impacts(self) -> bool:
        """Whether content above the model's band is kept where it belongs to an impact."""
        return self.resamples and self.above_band == KEPT_IN_IMPACTS

    def model_rate(self, recording_rate: float) -> float:
        """The rate in Hz at which the model sees a recording."""
        if self.keeps_impacts:
            return float(recording_rate * self.rate_ratio(recording_rate))
        return self.sample_rate if self.resamples else recording_rate

    def rate_ratio(self, recording_rate: float) -> Fraction:
        """The model's samples for each of a recording's, in a stream or where impacts are kept."""
        is_near = abs(recording_rate / self.sample_rate - 1) <= self.traits.rate_tolerance
        # The way back uses the same ratio, so its error (under 0.05%) never adds up to a drift.
        return Fraction(1 if is_near else self.sample_rate / recording_rate).limit_denominator(1000)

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
        if not isinstance(fields, dict) or not _is_a(fields.get("format_version"), int):
            raise ValueError("it has no format_version")
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{source} has preset format {version}. Upgrade denoise-zoo to open it.")
        types = get_type_hints(cls)
        for name, value in fields.items():
            if name not in types:
                raise ValueError(f"it has an unknown field, {name!r}")
            if name in _FREE_TEXT:
                fields[name] = str(value)
            elif not _is_a(value, types[name]):
                raise ValueError(f"impossible {name}")
        if lacking := {"name", "kind", "sample_rate", "rate_range"} - set(fields):
            raise ValueError(f"it has no {min(lacking)}")
        fields = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
        fields["format_version"] = FORMAT_VERSION
        return cls(**fields)._checked()

    @classmethod
    def read(cls, path: Path) -> "Card":
        try:
            return cls.from_json(path.read_bytes(), str(path.parent))
        except InputError:
            raise
        except (OSError, ValueError, RecursionError) as error:
            raise damaged(path.parent, f"{path.name} cannot be read ({error})") from error

    def _checked(self) -> "Card":
        if self.kind not in KINDS:
            raise ValueError(f"unknown kind {self.kind!r}")
        if not 0 < self.sample_rate < 1e300:
            raise ValueError("impossible sample rate")
        low, high = self.rate_range or (self.sample_rate, self.sample_rate)
        if not (low <= high and low / MOST_RESAMPLING <= self.sample_rate <= high * MOST_RESAMPLING):
            raise ValueError("impossible rate_range for its sample rate")
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and not least <= value <= LONGEST:
                raise ValueError(f"impossible {name}")
        if (self.frame is None) != (self.lookahead is None):
            raise ValueError("a live preset has both a frame and a lookahead, and others neither")
        if self.traits.is_complex and self.channels != 2:
            raise ValueError(f"a {self.kind} model has two channels, I and Q")
        if self.lead_range and not 1 <= self.lead_range[0] <= self.lead_range[1]:
            raise ValueError("impossible lead_range")
        return self


def _is_a(value: Any, hint: Any) -> bool:
    """Tells whether a value from JSON suits a field's type."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return any(_is_a(value, part) for part in parts)
    if origin is tuple:
        return isinstance(value, list) and len(value) == len(parts) and all(map(_is_a, value, parts))
    if origin is dict:
        return isinstance(value, dict) and all(_is_a(item, parts[1]) for item in value.values())
    return hint is Any or type(value) is hint or (hint in (float, bool) and type(value) is int)


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The preset folder {folder} is damaged: {cause}. Copy or export it again.")
