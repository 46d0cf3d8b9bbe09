"""Describes what was read from a file, in words and as data."""

from typing import Any

from denoisezoo.card import Card
from denoisezoo.errors import InputError
from denoisezoo.recordings.reading import recording_from
from denoisezoo.recordings.recording import Recording
from denoisezoo.recordings.signal_columns import AmbiguousColumns
from denoisezoo.recordings.source import SourceFile


def summary(recording: Recording) -> str:
    unit = f" in {recording.unit}" if recording.unit else ""
    counts = {
        "rows with missing samples": recording.missing_rows,
        "samples lost in short gaps": recording.lost_samples,
        "stretches cleaned apart": len(recording.gaps) + 1 if recording.gaps else 0,
    }
    return "; ".join(
        [
            f"{', '.join(recording.columns)}{unit}",
            f"{len(recording.samples):,} samples at {recording.sample_rate:g} Hz, from {recording.rate_from}",
            *(f"{what}: {count:,}" for what, count in counts.items() if count),
        ]
    )


def facts(
    source: SourceFile,
    card: Card,
    rate: float | None,
    unit: str | None,
    columns: str | None,
    is_assumed: bool = False,
) -> dict[str, Any]:
    """Returns what `inspect` shows. Whatever would stop `denoise` goes into `problem`, and is not raised."""
    problem, candidates = None, []
    try:
        recording = recording_from(source, card, rate, unit, columns, is_assumed)
    except AmbiguousColumns as error:
        problem, candidates = str(error), list(error.candidates.values())
        recording = recording_from(source, card, rate, unit, list(error.candidates)[:1])
    try:
        recording.check(card)
    except InputError as error:
        problem = problem or str(error)
    names = [(recording.source or source).columns[position].name for position in recording.positions]
    return {
        "rate_hz": recording.sample_rate,
        "rate_from": recording.rate_from,
        "samples": len(recording.samples),
        "columns": [] if candidates else names,
        "candidates": candidates,
        "unit": None if candidates else recording.units[0] if card.channels > 1 else recording.unit,
        "gaps": [gap._asdict() for gap in recording.gaps],
        "missing_samples": recording.missing_rows,
        "lost_samples": recording.lost_samples,
        "problem": problem,
    }
