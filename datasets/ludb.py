"""The Lobachevsky University database."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
import wfdb

from .archive_builder import Example, split_by_name
from .offline_builder import series
from .physionet import PhysioNetBuilder


class Ludb(PhysioNetBuilder):
    """134 twelve-lead ECGs of the Lobachevsky University database, with the waves of lead II marked.

    Numbers that leave 2 when divided by 3 are the test split. Of those that leave 1, every fourth validates
    and the rest train.

    Args:
        source: The official zip, its unpacked folder, or a folder that holds either. Without it, the zip
            is downloaded. Other keywords are those of any TFDS builder.

    Example:
        >>> waves = dz.datasets.Ludb(source="ARCHIVES").examples("test")[0]["waves"]
    """

    PROJECT, ARCHIVE = "ludb", "lobachevsky-university-electrocardiography-database-1.0.1"
    RECORD_FILES, NEEDS_CHECKSUMS = "**/data/*.hea", False
    DESCRIPTION = "Twelve-lead ECG records of 10 s at 500 Hz, with P, QRS and T marked by cardiologists."
    CITATION = (
        "Kalyakulina et al. LUDB: a new open-access validation tool for electrocardiogram delineation "
        "algorithms. IEEE Access, 2020."
    )

    def _features(self) -> dict[str, Any]:
        wave = {"start": np.int64, "stop": np.int64, "symbol": tfds.features.Text(doc="p, N or t")}
        return {
            "record": tfds.features.Text(),
            "signal": series(np.float32, "mV: I, II, III, aVR, aVL, aVF, V1 to V6", 12),
            "sample_rate": np.float32,
            "waves": tfds.features.Sequence(wave),
        }

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        test, validation, train = (
            [*map(str, range(first, 201, step))] for first, step in ((2, 3), (1, 12), (1, 3))
        )
        return split_by_name(records, test, validation, train)

    def _example(self, folder: Path, name: str, split: str) -> Example:
        # The counts are microvolts. The headers' gains would scale each lead to 1 mV from peak to peak.
        record = wfdb.read_record(folder / name, layout="uniform", kind="digital")
        notes = wfdb.read_annotations(folder / name, annotator="ii")
        symbols = np.array(notes.symbol)
        peaks = 1 + np.flatnonzero((symbols[:-2] == "(") & (symbols[2:] == ")"))
        waves = {
            "start": notes.sample[peaks - 1],
            "stop": notes.sample[peaks + 1],
            "symbol": symbols[peaks].tolist(),
        }
        return {
            "record": Path(name).name,
            "signal": (record.signals.values / 1000).astype(np.float32),
            "sample_rate": record.metadata.fs,
            "waves": waves,
        }
