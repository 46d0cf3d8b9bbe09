"""Turns arrays, recordings, files and folders into segments, and matches noisy ones with their references."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..card import GYRO_AXES, Card
from ..errors import InputError, argument
from ..recordings import formats
from ..recordings.folders import recordings_in
from ..recordings.names import standard_lead
from ..recordings.reading import load_source, recording_from
from ..recordings.recording import Recording
from ..recordings.signal_columns import MOST_LISTED, Wanted
from ..runtime.checks import checked_rate, checked_signal
from ..units import VOLTS, Unit
from .segments import Segment

One: TypeAlias = ArrayLike | Recording | str | os.PathLike[str]
Data: TypeAlias = One | Sequence[One]
RATE_TOLERANCE = 0.002  # rates that come from timestamps are never quite equal
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")


def _items(data: Data) -> list[Any]:
    """Lists the recordings in `data`. A list of numbers, or of lists of them, is one array."""

    def is_one(x: Any) -> bool:
        return isinstance(x, Recording | str | os.PathLike) or bool(getattr(x, "ndim", 0))

    items = list(data) if isinstance(data, list | tuple) and data and all(map(is_one, data)) else [data]
    return [Path(item).expanduser() if isinstance(item, str | os.PathLike) else item for item in items]


def _is_folder(item: Any) -> bool:
    return isinstance(item, Path) and item.is_dir()


def _identity(item: Any) -> object:
    """Returns a key by which a recording that is given twice counts once."""
    return (formats.header_beside(item) or item).resolve() if isinstance(item, Path) else id(item)


def _by_name(folder: Path) -> dict[Path, Path]:
    """Lists a folder's recordings by their paths without endings, so that EDF files can pair with CSV."""
    files: dict[Path, Path] = {}
    for file in recordings_in(folder, [])[0]:
        if (other := files.setdefault(file.relative_to(folder).with_suffix(""), file)) != file:
            raise InputError(f"{other} and {file} have one name, by which pairs are matched. Move one away.")
    return files


def _matched(noisy: Data, clean: Data) -> Iterator[tuple[Any, Any]]:
    ours, theirs = _items(noisy), _items(clean)
    if len(ours) != len(theirs):
        raise InputError(
            f"There are {len(ours)} noisy recordings and {len(theirs)} clean ones. Give both of each."
        )
    for one, other in zip(ours, theirs, strict=True):
        if not _is_folder(one) and not _is_folder(other):
            yield one, other
            continue
        if not _is_folder(one) or not _is_folder(other):
            folder = one if _is_folder(one) else other
            raise InputError(f"{folder} is a folder, and its partner is not. Give two folders or two files.")
        files = _by_name(one), _by_name(other)
        if alone := sorted(files[0].keys() ^ files[1].keys()):
            raise InputError(
                f"{(files[0] | files[1])[alone[0]]} has no partner of that name in "
                f"{other if alone[0] in files[0] else one} ({len(alone)} in all). Add it, or move this one."
            )
        yield from ((file, files[1][name]) for name, file in files[0].items())


def _check_alike(noisy: Recording, clean: Recording) -> None:
    one, other = (noisy.label, clean.label) if noisy.source and clean.source else ("Noisy", "clean")
    rates = noisy.required_rate(), clean.required_rate()
    if not math.isclose(*rates, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"{one} has a rate of {rates[0]:g} Hz and {other} of {rates[1]:g} Hz. A pair needs one rate: "
            "resample one of them."
        )
    if len(noisy.signal) != len(clean.signal):
        raise InputError(
            f"{one} has a length of {len(noisy.signal):,} samples and {other} of {len(clean.signal):,}. "
            "They must match, row for row: cut them to the same span."
        )
    if np.iscomplexobj(noisy.signal) != np.iscomplexobj(clean.signal):
        raise InputError(f"Of {one} and {other}, one is real and one complex. Give both in one form.")
    if noisy.time_s is not None and clean.time_s is not None:
        breaks = [([gap.row for gap in r.gaps], r.lost_samples) for r in (noisy, clean)]
        if breaks[0] != breaks[1]:
            raise InputError(
                f"{one} and {other} have gaps in different places, so their rows are not the same moments. "
                "Give both the same timestamps."
            )


def _converted(recording: Recording, units: Sequence[Unit]) -> Recording:
    """Converts each column that is a voltage to its place's unit in `units`, if that is a voltage too."""
    factors, result = np.ones(len(units)), list(recording.units)
    for at, (old, new) in enumerate(zip(recording.units, units, strict=True)):
        if old in VOLTS and new in VOLTS:
            factors[at], result[at] = VOLTS[str(old)] / VOLTS[str(new)], new
    return replace(recording, signal=recording.signal * factors, units=result)


def _lined_up(noisy: Recording, clean: Recording, card: Card) -> Recording:
    """Puts the reference into the noisy recording's order of columns and unit of voltage."""
    ours, theirs = (
        [standard_lead(name) or _UNIT.sub("", name).casefold() for name in r.columns] for r in (noisy, clean)
    )
    if sorted(theirs) == sorted(set(ours)):
        order = [theirs.index(name) for name in ours]
        clean = replace(clean, signal=clean.signal[:, order], units=[clean.units[i] for i in order])
    if card.has_accelerometer:  # the accelerometer only passes through
        signal = np.hstack([clean.signal[:, :GYRO_AXES], noisy.signal[:, GYRO_AXES:]])
        clean = replace(clean, signal=signal, units=clean.units[:GYRO_AXES] + noisy.units[GYRO_AXES:])
    if clean.signal.shape != noisy.signal.shape:
        raise InputError(
            f"{noisy.label} has {noisy.signal.shape[1]} noisy columns for {clean.signal.shape[1]} clean. "
            f"Choose as many of each, with {argument('noisy_columns')} and {argument('clean_columns')}."
        )
    return _converted(clean, noisy.units)


@dataclass(frozen=True)
class Reader:
    """Reads a user's data as segments. `sample_rate` and `unit` are the arrays', and replace the files'."""

    card: Card
    sample_rate: float | None = None
    unit: Unit = None

    def _recording(self, item: Any, columns: Wanted | None, card: Card) -> Recording:
        if isinstance(item, Path):
            return recording_from(load_source(item), card, self.sample_rate, self.unit, columns)
        if isinstance(item, Recording):
            return replace(item, sample_rate=item.sample_rate or self.sample_rate)
        if columns is not None:
            raise InputError("Columns are chosen only from files. Index an array before passing it.")
        has_more = card != self.card and np.shape(item)[1:] == (self.card.channels,)
        array = checked_signal(item, self.card if has_more else card)
        table = array.reshape(len(array), -1)
        units: list[Unit] = [None if card.traits.is_scale_free else self.unit or card.unit] * table.shape[1]
        if card.has_accelerometer:
            units[GYRO_AXES:] = ["m/s²"] * (len(units) - GYRO_AXES)
        names = [str(number) for number in range(1, len(units) + 1)]
        return Recording(table, checked_rate(self.sample_rate, card), names, units)

    def _check(self, recording: Recording, card: Card) -> None:
        if recording.source:
            recording.check(card)
            checked_signal(recording.signal, card)

    def _segments(self, number: int, *recordings: Recording) -> Iterator[Segment]:
        # Rows match, so the timestamps of one recording serve the other.
        timed = max(recordings, key=lambda recording: len(recording.gaps) + recording.lost_samples)
        stretches = (replace(r, gaps=timed.gaps, slots=timed.slots).stretches(self.card) for r in recordings)
        source = recordings[0].source
        for parts in zip(*stretches, strict=True):
            signals = tuple(samples for _, _, samples in parts)
            yield Segment(
                signals, timed.required_rate(), number, source.path.resolve().parent if source else None
            )

    def singles(self, data: Data, columns: Wanted | None = None) -> list[Segment]:
        """Reads recordings that have no partners. Voltages of a known unit are converted to millivolts."""
        found = (one for x in _items(data) for one in (recordings_in(x, [])[0] if _is_folder(x) else [x]))
        segments: list[Segment] = []
        for number, item in enumerate({_identity(item): item for item in found}.values()):
            recording = self._recording(item, columns, self.card)
            self._check(recording, self.card)
            segments += self._segments(number, _converted(recording, ["mV"] * len(recording.units)))
        return segments

    def noise(self, data: Data, columns: Wanted | None = None) -> list[Segment]:
        """Reads recordings of noise alone. A single lead of it serves a preset that takes several."""
        leads = self.card.lead_range and (1, self.card.lead_range[1])
        return replace(self, card=replace(self.card, lead_range=leads)).singles(data, columns)

    def pairs(
        self,
        noisy: Data,
        clean: Data,
        noisy_columns: Wanted | None = None,
        clean_columns: Wanted | None = None,
    ) -> list[Segment]:
        """Reads noisy and clean pairs. Lists are matched in order, and the files of two folders by name."""
        card = self.card
        clean_card = replace(card, channels=GYRO_AXES) if card.has_accelerometer else card
        matched = {(_identity(one), _identity(other)): (one, other) for one, other in _matched(noisy, clean)}
        segments: list[Segment] = []
        for number, ((ours, theirs), items) in enumerate(matched.items()):
            is_one_file = ours == theirs and isinstance(ours, Path)
            if is_one_file and (noisy_columns is None or clean_columns in (None, noisy_columns)):
                names = ", ".join(repr(column.name) for column in load_source(items[0]).columns[:MOST_LISTED])
                raise InputError(
                    f"Say which columns of {items[0]} are noisy and which others are clean, with "
                    f"{argument('noisy_columns')} and {argument('clean_columns')}. It has {names}."
                )
            one, other = (
                self._recording(items[0], noisy_columns, card),
                self._recording(items[1], clean_columns, clean_card),
            )
            one, other = (
                replace(r, sample_rate=r.sample_rate or one.sample_rate or other.sample_rate)
                for r in (one, other)
            )
            self._check(one, card)
            _check_alike(one, other)
            self._check(other, clean_card)
            segments += self._segments(number, one, _lined_up(one, other, card))
        return segments
