"""The MIT-BIH malignant ventricular ectopy database."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
import wfdb

from .archive_builder import Example, split_by_name
from .physionet import PhysioNetBuilder

TEST, VALIDATION = ("419", "422", "612", "614"), ("421", "611")
TRAIN = ("418", "420", "423", "424", "427", "430", "602")
VENTRICULAR_RHYTHMS = ("VF", "VFIB", "VFL", "VT")


class MalignantVentricularEctopy(PhysioNetBuilder):
    """13 two-lead ECGs of 35 minutes with episodes of ventricular tachycardia, flutter and fibrillation.

    Each example's `rhythms` gives the sample at which each rhythm starts. No beats are marked.

    Args:
        source: The official zip, its unpacked folder, or a folder that holds either. Without it, the zip
            is downloaded. Other keywords are those of any TFDS builder.

    Example:
        >>> records = dz.datasets.MalignantVentricularEctopy(source="ARCHIVES").examples("train")
    """

    PROJECT, ARCHIVE = "vfdb", "mit-bih-malignant-ventricular-ectopy-database-1.0.0"
    RECORD_FILES, NEEDS_CHECKSUMS = "**/*.hea", False
    DESCRIPTION = "Two-lead ECG records of 35 minutes at 250 Hz, with ventricular rhythms marked."
    CITATION = "Greenwald. Development and analysis of a ventricular fibrillation detector. MIT, 1986."

    def _features(self) -> dict[str, Any]:
        rhythm = {"sample": np.int64, "name": tfds.features.Text()}
        return super()._features() | {"rhythms": tfds.features.Sequence(rhythm)}

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        return split_by_name(records, TEST, VALIDATION, TRAIN)

    def _example(self, folder: Path, name: str, split: str) -> Example:
        notes = wfdb.read_annotations(folder / name, annotator="atr")
        rhythms = {"sample": notes.sample, "name": [note.strip("(\0") for note in notes.aux_note]}
        return super()._example(folder, name, split) | {"record": Path(name).name, "rhythms": rhythms}


def ventricular_episodes(record: Example) -> list[tuple[int, int]]:
    """Gives the first sample and the end of each episode of tachycardia, flutter or fibrillation."""
    starts, names = record["rhythms"]["sample"], record["rhythms"]["name"].astype(str)
    spans = zip(starts, [*starts[1:], len(record["signal"])], names, strict=True)
    return [(int(start), int(stop)) for start, stop, name in spans if name in VENTRICULAR_RHYTHMS]
