"""Reads one column onto an even time axis, for a fit that spans its gaps."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.recordings.reading import card_for, load_source, recording_from
from denoisezoo.recordings.recording import Recording


def read_chirp(
    path: str | os.PathLike[str], sample_rate: float | None, columns: str | None, most_samples: int
) -> tuple[Recording, NDArray[Any]]:
    """Returns the recording, and its signal, (samples,), with NaN where its clock shows samples lost."""
    card, source = card_for("chirp"), load_source(path)
    recording = recording_from(source, card, sample_rate, None, columns)
    recording.check(card)
    if len(recording.columns) > 1:
        raise InputError(
            f"{recording.label} has {len(recording.columns)} signals, and a fit takes one. "
            "Choose it with --columns, for example --columns 1, or name I and Q: --columns 1,2."
        )
    stretches = [samples[:, 0] for _, _, samples in recording.stretches(card)]
    if not recording.gaps:
        return recording, stretches[0]
    # A gap is in the seconds of the file's clock, whatever rate the user states.
    own_rate = recording_from(source, card, None, None, columns).sample_rate or recording.required_rate()
    for gap in recording.gaps:
        if gap.seconds is None:
            raise InputError(
                f"{recording.label} has a break of unknown length after row {gap.row:,}, "
                "and a phase cannot be followed across it. Split the file there."
            )
    lost = [round((gap.seconds or 0) * own_rate) for gap in recording.gaps]
    if (length := sum(lost) + sum(map(len, stretches))) > most_samples:
        raise InputError(
            f"With its gaps, {recording.label} spans {length:,} samples, and a fit takes at most "
            f"{most_samples:,}. Cut the file to the chirp."
        )
    pieces = [stretches[0]]
    for count, stretch in zip(lost, stretches[1:], strict=True):
        pieces += [np.full(count, np.nan, stretch.dtype), stretch]
    return recording, np.concatenate(pieces)
