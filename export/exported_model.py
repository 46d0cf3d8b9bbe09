"""The model that is being exported, with its card and the form of its graph."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import keras

from denoisezoo.card import CARD_FILE, KERAS_FILE, PRESET_FILES, Card
from denoisezoo.catalogue import Preset, PresetName, find_preset
from denoisezoo.errors import InputError, argument
from denoisezoo.loading import load
from denoisezoo.models.denoiser import card_of, check_exportable
from denoisezoo.runtime.checks import check_has_std
from denoisezoo.runtime.levels import LARGEST_OFFSET, MAD_RANGE
from denoisezoo.system.atomic import check_free

from .conversion import Endpoint, offline_endpoint, streaming_endpoint

Exportable: TypeAlias = PresetName | keras.Model
LONGEST_FIXED = 1 << 14  # in samples. Calibration holds every tensor of a call at once


class FailedExport(InputError):
    """The model does not convert, load or run in this form, or does not then compute what Keras does."""

    def __init__(self, cause: str, advice: str = "Try another target.") -> None:
        super().__init__(f"{cause} Nothing was written. {advice}")
        self.cause = cause


@dataclass(frozen=True)
class ExportedModel:
    model: keras.Model
    card: Card
    preset: Preset | None  # None for a loaded model, whose weights may differ from its folder's
    streaming: bool
    samples: int | None = None  # in each call. None: any number
    leads: int | None = None  # None: any number that a preset of simultaneous leads takes
    with_std: bool = False

    def __post_init__(self) -> None:
        if self.with_std:
            check_has_std(self.card)
        if self.leads is not None:
            self._check_leads(self.leads)
        if self.streaming and not self.card.is_live:
            raise InputError(f"{self.card.name} is not a live preset, so it has no streaming graph.")
        if self.samples is None:
            return
        if not isinstance(self.samples, Integral) or not 0 < self.samples <= LONGEST_FIXED:
            raise InputError(
                f"samples must be a whole number from 1 to {LONGEST_FIXED:,}, not {self.samples!r}."
            )
        if self.samples % self.frame:
            raise InputError(
                f"{self.card.name} streams whole frames: make samples a multiple of {self.frame}."
            )

    def _check_leads(self, leads: int) -> None:
        if not self.card.lead_range:
            raise InputError(
                f"{self.card.name} does not take leads together, so leave out {argument('leads')}."
            )
        fewest, most = self.card.lead_range
        if not isinstance(leads, Integral) or not fewest <= leads <= most:
            raise InputError(f"{self.card.name} takes {fewest} to {most} leads, not {leads!r}.")

    @property
    def channels(self) -> int | None:
        """The size of the input's last axis, or None if it is free."""
        return self.card.input_channels if self.leads is None else int(self.leads)

    @property
    def channel_range(self) -> tuple[int, int]:
        """The fewest and the most channels that the graph takes."""
        count = self.channels or self.card.channels
        return (self.card.lead_range if self.channels is None else None) or (count, count)

    @property
    def frame(self) -> int:
        """Every length that the graph takes is a multiple of this."""
        return (self.streaming and self.card.frame) or 1

    @property
    def lookahead(self) -> int:
        """How many samples the graph's output runs behind its input."""
        return (self.streaming and self.card.lookahead) or 0

    def endpoint(self, batch: int | None) -> Endpoint:
        if self.streaming:
            return streaming_endpoint(self.model, self.card.channels, self.samples, batch)
        return offline_endpoint(self.model, self.channels, self.samples, batch, self.with_std)

    def about(self, precision: str) -> dict[str, Any]:
        """Returns the metadata that every exported file carries."""
        card = self.card
        facts: dict[str, Any] = {
            "preset": card.name,
            "licence": card.licence,
            "kind": card.kind,
            "sample_rate_hz": card.sample_rate if card.resamples else "any",
            "unit": card.unit or "any",
            "channels": self.channels or "{} to {}".format(*self.channel_range),
            "precision": precision,
        }
        if self.with_std:
            facts["with_std"] = True
        if card.traits.is_scale_free:
            facts |= {"spread_range": MAD_RANGE, "largest_offset_in_spreads": LARGEST_OFFSET}
        return facts | ({"frame": self.frame, "lookahead": self.lookahead} if self.streaming else {})

    @contextmanager
    def explaining(self, failure: str) -> Iterator[None]:
        """Turns a converter's or interpreter's error, often pages long, into a short `FailedExport`."""
        try:
            yield
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:
            lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
            cause = next((line for line in lines if "error:" in line), lines[-1])
            cause = cause.rpartition("error: ")[2]
            if cause.startswith("loc("):  # a long trail through the compiler's graph
                cause = cause.rpartition(")): ")[2]
            raise FailedExport(f"{self.card.name} {failure} ({cause[:300]}).") from error


@lru_cache(maxsize=1)
def _loaded(folder: Path, _checksum: str) -> keras.Model:
    """Loads a preset and keeps it, since one preset is often exported several times in a row."""
    return load(folder)


def model_to_export(
    preset: Exportable,
    streaming: bool | None,
    streams_by_default: bool,
    leads: int | None = None,
    with_std: bool = False,
) -> ExportedModel:
    if isinstance(preset, keras.Model):
        model, card, found = preset, card_of(preset), None
        if card is None:
            raise InputError(
                "This model has no card, so its kind and rate are unknown. Save it first with "
                'dz.export.preset(model, "my_model", kind="ecg", sample_rate=250), and export that folder.'
            )
    else:
        found = find_preset(preset)
        found.read(KERAS_FILE)
        model, card = _loaded(found.folder.resolve(), found.card.file_sha256[KERAS_FILE]), found.card
    check_exportable(model)
    if streaming is None:
        streaming = streams_by_default and card.is_live
    # A discriminator, or whatever else only trains, stays behind.
    return ExportedModel(model.inference_model(), card, found, streaming, leads=leads, with_std=with_std)


def free_file(path: str | os.PathLike[str], overwrite: bool) -> Path:
    """Returns the output path, after checking that writing there would destroy nothing."""
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name a file in it.")
    if file.name in PRESET_FILES and file.with_name(CARD_FILE).exists():
        raise InputError(f"{file} is part of a preset, which it would damage. Choose another name.")
    check_free(file, overwrite)
    return file


def require_float32(precision: str, target: str) -> None:
    if precision != "float32":
        raise InputError(
            f"{target} is written in float32 only, not {precision}. TFLite has float16 and int8."
        )
