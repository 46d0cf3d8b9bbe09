"""The QT database cut into single beats, as in the DeepFilter benchmark (Romero et al., 2021)."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
import wfdb
from numpy.typing import NDArray
from scipy.signal import firwin, resample_poly

from .archive_builder import Example
from .offline_builder import series
from .qt_database import QtDatabase

SAMPLE_RATE, SAMPLES, FIRST = 360, 512, 16  # a beat starts at index FIRST of SAMPLES zeros
UP, DOWN = 36, 25  # from the database's 250 Hz
BEFORE_P_WAVE = 10  # samples at 250 Hz


def cut_beats(
    lead: NDArray[Any], samples: NDArray[np.int64], symbols: NDArray[np.str_]
) -> NDArray[np.float32]:
    """(beats, SAMPLES) from a 250 Hz lead and its wave annotations: one from each P wave to the next."""
    onsets, peaks, complexes = (samples[symbols == symbol] for symbol in "(pN")
    starts = onsets[np.searchsorted(onsets, peaks) - 1] - BEFORE_P_WAVE
    # The filter that `resample_poly` would design again for every beat.
    low_pass = firwin(20 * UP + 1, 1 / UP, window=("kaiser", 5.0))
    beats = []
    for start, stop in pairwise(starts):
        beat = lead[start:stop]
        length = math.ceil(len(beat) * UP / DOWN)
        if 0 < length <= SAMPLES - FIRST and np.sum((complexes > start) & (complexes < stop)) < 2:
            mirrored = resample_poly(np.r_[beat[::-1], beat, beat[::-1]], UP, DOWN, window=low_pass)
            beat = mirrored[length - 1 : 2 * length - 1]
            beats.append(np.pad(beat - (beat[0] + beat[-1]) / 2, (FIRST, SAMPLES - FIRST - length)))
    return np.array(beats, np.float32).reshape(-1, SAMPLES)


class QtBeats(QtDatabase):
    """The QT database cut into single beats at 360 Hz, with the splits of `QtDatabase`.

    An example has `record` and `beats` (beats, 512) in mV, each padded with zeros.

    Args:
        source: the official zip, its unpacked folder, or a folder that holds either. Without it, TFDS's
            manual folder is tried, and then the zip is downloaded from PhysioNet.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> records = dz.datasets.QtBeats(source="ARCHIVES").examples("test")
    """

    DESCRIPTION = "Each record of the QT database as the single beats of its first lead, at 360 Hz."

    def _features(self) -> dict[str, Any]:
        return {"record": tfds.features.Text(), "beats": series(np.float32, "mV", SAMPLES)}

    def _example(self, folder: Path, name: str, split: str) -> Example:
        lead = wfdb.read_record(folder / name, layout="uniform").signals.values[:, 0]
        notes = wfdb.read_annotations(folder / name, annotator="pu1")
        return {"record": name, "beats": cut_beats(lead, notes.sample, np.array(notes.symbol))}
