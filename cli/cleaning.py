"""Cleans one file: reads it, chooses the preset, writes the outputs and reports."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from denoisezoo.catalogue import find_preset
from denoisezoo.errors import DriftWarning
from denoisezoo.recordings.doubt import Doubt, DoubtMeter
from denoisezoo.recordings.leads import default_ecg_preset
from denoisezoo.recordings.reading import card_for, load_source, recording_from
from denoisezoo.recordings.recording import Recording
from denoisezoo.recordings.writing import write

from .jobs import CLEAN, PLOT, STD, Job, Outputs
from .summary import summary


@dataclass(frozen=True)
class Settings:
    preset: str | None = None  # None: the ECG preset that suits the file
    sample_rate: float | None = None
    unit: str | None = None
    columns: str | None = None
    removes_drift: bool = False


class DoubtScore(NamedTuple):
    """What a batch ranks its recordings by."""

    fraction: float
    typical_error: float


class Report(NamedTuple):
    text: str
    doubt: DoubtScore | None


def _plot(path: Path, noisy: Recording, clean: Recording, preset: str, doubt: Doubt | None) -> None:
    from denoisezoo.plotting import plot_before_after

    kind = card_for(preset).kind
    if kind == "ecg":  # a chart has one scale
        noisy, clean = noisy.in_one_unit(), clean.in_one_unit()
    plot_before_after(
        path,
        noisy.samples,
        clean.samples,
        noisy.required_rate(),
        noisy.columns,
        noisy.unit_names[0] if noisy.unit else None,
        f"Cleaned with {Path(preset).name}",  # not the file's name, which is often a person's
        [gap.row for gap in noisy.gaps],
        kind=kind,
        doubt=doubt,
    )


def clean_file(
    job: Job,
    settings: Settings,
    drafts: AbstractContextManager[Outputs],
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Report:
    """Cleans one file, and writes its outputs to the paths that `drafts` gives."""
    source, card = load_source(job.source), card_for(settings.preset or "ecg")
    drift = None
    if settings.removes_drift:
        from .drift import DriftRemoval

        drift = DriftRemoval(source, card, settings.columns)
    source, columns = (drift.table, drift.columns) if drift else (source, settings.columns)
    is_assumed = settings.preset is None
    noisy = recording_from(source, card, settings.sample_rate, settings.unit, columns, is_assumed)
    preset, reason = (settings.preset, "") if settings.preset else default_ecg_preset(noisy)
    card = find_preset(preset).card
    noisy.check(card)

    # A preset that changes the mean is a calibration, which must see the sensor's own bias.
    given = drift.apply(noisy) if drift and card.keeps_mean else noisy
    meter, std = DoubtMeter(noisy) if card.has_std else None, None
    on_std = meter.add_std if meter else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DriftWarning)
        if STD in job.outputs:
            clean, std = given.denoise(
                preset, return_std=True, on_std=on_std, threads=threads, progress=progress
            )
        else:
            clean = given.denoise(preset, on_std=on_std, threads=threads, progress=progress)
    clean = drift.apply(clean) if drift and not card.keeps_mean else clean
    doubt = meter.doubt(clean) if meter else None

    lines = [f"{job.source}: {summary(noisy)}", f"Cleaned with {preset}{reason}."]
    lines += dict.fromkeys(str(warning.message) for warning in caught)
    lines += (drift.notes if drift else []) + ([str(doubt)] if doubt else [])
    with drafts as paths:
        lines += write(paths[CLEAN], clean)
        if std:
            lines += [f"In {job.outputs[STD]}: {note}" for note in write(paths[STD], std)]
        if PLOT in paths:
            _plot(paths[PLOT], noisy, clean, preset, doubt)
    lines.append(f"Wrote {' and '.join(map(str, job.outputs.values()))}")
    return Report("\n  ".join(lines), DoubtScore(doubt.fraction, doubt.typical_error) if doubt else None)
