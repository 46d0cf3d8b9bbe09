"""Reads a file into a `Recording`: its format, columns, rate and unit."""

import errno
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..card import Card
from ..catalogue import PresetName, find_preset, presets
from ..errors import InputError, argument
from ..kinds import KINDS
from ..units import Unit, known_unit
from . import formats, names
from .recording import GYRO_AXES, Recording
from .samples import Table, blocks, side_by_side
from .sampling import Timing, timing_of
from .signal_columns import Wanted, check_alike, check_may_be_ecg, choose_columns, choose_rows
from .source import Column, Gap, SourceFile
from .time_column import find_clock


def card_for(preset: PresetName) -> Card:
    """Returns the preset's card, or for the name of a kind, a stand-in that is enough to choose columns."""
    if isinstance(preset, str) and preset in KINDS and preset not in presets():
        traits = KINDS[preset]
        return Card(preset, preset, 1, traits.rate_range, traits.unit, channels=traits.axes or 1)
    return find_preset(preset).card


def load_source(path: str | os.PathLike[str]) -> SourceFile:
    file = formats.main_file(Path(path).expanduser())
    module = formats.module_for(file)
    try:
        source: SourceFile = module.load(file)
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        # Libraries raise anything on a damaged file, and may quote its header, where a patient's name can be.
        raise InputError(
            f"{file} cannot be read as {module.NAME} ({type(error).__name__}). "
            "It is damaged, cut short or in another format. Copy or export it again."
        ) from None
    if not source.columns:
        raise InputError(f"{file} holds no signal.")
    return source


def _timing(stamps: NDArray[np.float64], signal: Table) -> Timing:
    """Finds the timing. Where each sensor has rows of its own, the empty rows are not lost samples."""
    filled = np.concatenate([np.isfinite(block).any(axis=1) for block in blocks(signal)])
    count, runs = np.count_nonzero(filled), np.count_nonzero(filled[1:] > filled[:-1])
    if not 1 < count < 0.7 * len(filled) or runs < 0.3 * count:
        return timing_of(stamps)
    rows = np.flatnonzero(filled)
    timing = timing_of(stamps[rows])
    own = np.arange(len(rows)) if timing.slots is None else timing.slots
    gaps = [Gap(int(rows[gap.row]), gap.seconds) for gap in timing.gaps]
    return replace(timing, gaps=gaps, slots=own[np.maximum(np.cumsum(filled) - 1, 0)])


def _is_iq_pair(chosen: Sequence[Column], card: Card | None, is_requested: bool) -> bool:
    if not card or not card.traits.is_complex or len(chosen) != 2 or np.iscomplexobj(chosen[0].samples):
        return False
    return is_requested or bool(names.QUADRATURE.search(names.words(chosen[1].description)))


def recording_from(
    source: SourceFile,
    card: Card | None,
    sample_rate: float | None = None,
    unit: Unit = None,
    columns: Wanted | None = None,
    is_assumed: bool = False,
) -> Recording:
    """Chooses a file's signal and finds its rate and unit. `is_assumed` says that nobody named the card."""
    if sample_rate is not None and not (isinstance(sample_rate, Real) and 0 < sample_rate < math.inf):
        raise InputError(f"The sample rate must be a positive number of Hz, not {sample_rate!r}.")
    kind, channels = (card.kind, card.channels) if card else (None, 1)
    is_assumed = is_assumed and columns is None and kind == "ecg"
    source, columns = choose_rows(source, kind, columns)
    chosen = choose_columns(source, kind, channels, columns)
    if is_assumed:
        check_may_be_ecg(source, chosen)
    clock, stamps = find_clock(source, chosen) or (None, None)
    check_alike(source, chosen)
    if not len(chosen[0].samples):
        raise InputError(f"{source.path} holds no samples.")
    signal = side_by_side([column.samples for column in chosen])
    labels = [column.name for column in chosen]
    units: list[Unit] = [column.unit for column in chosen]
    if unit is not None:
        stated = GYRO_AXES if card and card.has_accelerometer else len(units)
        units[:stated] = [known_unit(str(unit)) or unit] * len(units[:stated])
    if _is_iq_pair(chosen, card, columns is not None):
        signal = np.ascontiguousarray(signal, np.float64).view(np.complex128)
        labels, units = [" + j ".join(labels)], units[:1]

    timing = Timing() if stamps is None else _timing(stamps, signal)
    rates = {
        argument("sample_rate"): sample_rate,
        f"column {clock and clock.name!r}": timing.rate,
        "the header": chosen[0].rate,
    }
    rate_from = next((origin for origin, rate in rates.items() if rate), None)
    rate, own_rate = rates[rate_from] if rate_from else None, timing.rate or chosen[0].rate
    if sample_rate and own_rate and not math.isclose(sample_rate, own_rate, rel_tol=0.02):
        rate_from = f"{argument('sample_rate')}, though the file gives {own_rate:g} Hz"
    refusal = source.refusal
    if timing.rate_change and not refusal and not sample_rate:
        advice = f"Split the file, or pass {argument('sample_rate')}."
        refusal = f"{source.path} has no one rate: {timing.rate_change}. {advice}"
    return Recording(
        signal,  # type: ignore[arg-type]  # a lazy table becomes an array when it is first read
        rate and float(rate),
        labels,
        units,
        timing.gaps or source.gaps_in(len(signal)),
        timing.lost,
        rate_from,
        stamps if timing.rate else None,
        timing.slots,
        refusal,
        source,
        [source.columns.index(column) for column in chosen],
    )


def read(
    path: str | os.PathLike[str],
    preset: PresetName | None = None,
    *,
    sample_rate: float | None = None,
    unit: Unit = None,
    columns: Wanted | None = None,
) -> Recording:
    """Reads a recording from a text table, or a file in any other format that docs/formats.md lists.

    Args:
        path: the file, or the name of a WFDB record.
        preset: a preset, or "ecg", "gyro" or "chirp", whose columns to choose. Without it, every signal.
        sample_rate: in Hz, in place of the file's. If neither gives one, the recording's is None.
        unit: in place of the file's: "deg/s", or the size of one count, such as "1/131 deg/s".
        columns: names, or numbers counted from 1, in place of the automatic choice. Where several sensors
            write to the same columns, one's label may come first: "GYR,x,y,z".

    Returns:
        A `Recording`, whose `signal` is (samples, columns).

    Raises:
        InputError: if the file cannot be read, or it is not clear which columns hold the signal.

    Example:
        >>> recording = dz.read("log.csv", "gyro", unit="deg/s")
    """
    card = None if preset is None else card_for(preset)
    return recording_from(load_source(path), card, sample_rate, unit, columns)
