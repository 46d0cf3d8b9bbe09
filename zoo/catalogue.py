"""Finds a preset by its name or its folder."""

import difflib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from .card import CARD_FILE, PRESET_FILES, Card, damaged
from .errors import InputError

SHIPPED = Path(__file__).parent / "pretrained"

PresetName = str | os.PathLike[str]


@dataclass(frozen=True)
class Preset:
    folder: Path
    card: Card

    def read(self, name: str) -> bytes:
        """Reads one of the folder's files, checked against the card: a damaged one could still run."""
        try:
            content = (self.folder / name).read_bytes()
        except OSError as error:
            raise damaged(self.folder, f"{name} cannot be read ({error.strerror})") from error
        if hashlib.sha256(content).hexdigest() != self.card.file_sha256.get(name):
            raise damaged(self.folder, f"{name} does not match the checksum on its card")
        return content


def _shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CARD_FILE}"))


def presets() -> dict[str, Card]:
    """Returns the shipped presets' cards, by name.

    Example:
        >>> dz.presets()["ecg"].rate_range
        (50, 8000)
    """
    return {name: Card.read(SHIPPED / name / CARD_FILE) for name in _shipped_names()}


def find_preset(preset: PresetName) -> Preset:
    """Finds a preset. A shipped name outranks a folder of that name, reached as `./name` or as a `Path`."""
    if not isinstance(preset, str | os.PathLike):
        raise InputError(
            f"A preset is a name or a folder, not a {type(preset).__name__}. "
            "Save a model as one with dz.export.preset(model, folder)."
        )
    names = _shipped_names()
    folder = SHIPPED / preset if preset in names else Path(preset).expanduser()
    if not any((folder / name).exists() for name in PRESET_FILES):
        near = difflib.get_close_matches(str(preset).lower(), names, cutoff=0.5)
        hint = f"Did you mean {' or '.join(near)}?" if near else f"The presets are {', '.join(names)}."
        raise InputError(f"There is no preset or preset folder named {str(preset)!r}. {hint}")
    return Preset(folder, Card.read(folder / CARD_FILE))
