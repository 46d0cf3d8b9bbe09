"""Reads one column onto an even time axis, for the commands that fit chirps."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.recordings.reading import card_for, load_source, recording_from
from denoisezoo.recordings.recording import Recording
from denoisezoo.recordings.samples import Table


def read_stretches(
    path: str | os.PathLike[str], sample_rate: float | None, columns: str | None
) -> tuple[Recording, list[tuple[int, Table]]]:
    """Returns the recording, and each part between its gaps, (samples, 1), with its place in samples.

    A gap of unknown length takes up no samples.
    """
    card, source = card_for("chirp"), load_source(path)
    recording = recording_from(source, card, sample_rate, None, columns)
    recording.check(card)
    if len(recording.columns) > 1:
        raise InputError(
            f"{recording.label} has {len(recording.columns)} signals, and a fit takes one. "
            "Choose it with --columns, for example --columns 1, or name I and Q: --columns 1,2."
        )
    if not recording.gaps and recording.slots is None:
        return recording, [(0, recording.samples)]
    # A gap is in the seconds of the file's clock, whatever rate the user states.
    own_rate = recording_from(source, card, None, None, columns).sample_rate or recording.required_rate()
    lost = [round((gap.seconds or 0) * own_rate) for gap in recording.gaps]
    stretches: list[tuple[int, Table]] = []
    first = 0
    for (_, _, samples), count in zip(recording.stretches(card), [*lost, 0], strict=True):
        stretches.append((first, samples))
        first += len(samples) + count
    return recording, stretches


def read_chirp(
    path: str | os.PathLike[str], sample_rate: float | None, columns: str | None, most_samples: int
) -> tuple[Recording, NDArray[Any]]:
    """Returns the recording, and its signal, (samples,), with NaN where its clock shows samples lost."""
    recording, stretches = read_stretches(path, sample_rate, columns)
    for gap in recording.gaps:
        if gap.seconds is None:
            raise InputError(
                f"{recording.label} has a break of unknown length after row {gap.row:,}, "
                "and a phase cannot be followed across it. Split the file there."
            )
    if (length := stretches[-1][0] + len(stretches[-1][1])) > most_samples:
        raise InputError(
            f"{recording.label} spans {length:,} samples, and a fit takes at most {most_samples:,}. "
            "Cut the file to the chirp, or list its pulses with find-chirps."
        )
    signal = np.full(length, np.nan, stretches[0][1].dtype)
    for first, samples in stretches:
        signal[first : first + len(samples)] = samples[:][:, 0]
    return recording, signal
