"""The Chapman-Shaoxing twelve-lead database."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
import wfdb

from .archive_builder import Example, split_by_name
from .offline_builder import series
from .physionet import PhysioNetBuilder

# The first thousand records. Some of these numbers have none, and the header of 1052 is corrupt.
NUMBERS = (*range(1, 1052), 1053)


class Chapman(PhysioNetBuilder):
    """The first 1,000 twelve-lead ECGs of the Chapman-Shaoxing database: 10 s at 500 Hz, with diagnoses.

    Records whose number ends in 0 are the test split, and those that leave 5 when divided by 20 validate.

    Args:
        source: The official zip, its unpacked folder, or a folder that holds either. Without it, the zip
            is downloaded. Other keywords are those of any TFDS builder.

    Example:
        >>> leads = dz.datasets.Chapman(source="ARCHIVES").examples("test")[0]["signal"]  # (5000, 12), mV
    """

    PROJECT = "ecg-arrhythmia"
    ARCHIVE = "a-large-scale-12-lead-electrocardiogram-database-for-arrhythmia-study-1.0.0"
    RECORD_FILES, NEEDS_CHECKSUMS = "**/JS0[01]*.hea", False
    LICENCE = "CC BY 4.0"
    DESCRIPTION = "1,000 twelve-lead ECG records of 10 s at 500 Hz, with diagnoses."
    CITATION = (
        "Zheng, Zhang, Danioko, Yao, Guo and Rakovski. A 12-lead electrocardiogram database for arrhythmia "
        "research covering more than 10,000 patients. Scientific Data, 2020."
    )

    def _features(self) -> dict[str, Any]:
        return {
            "record": tfds.features.Text(),
            "signal": series(np.float32, "mV: I, II, III, aVR, aVL, aVF, V1 to V6", 12),
            "sample_rate": np.float32,
            "diagnoses": tfds.features.Text(doc="SNOMED CT codes, with commas between them"),
        }

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        def named(divisor: int, remainder: int) -> list[str]:
            return [f"JS{number:05}" for number in NUMBERS if number % divisor == remainder]

        return split_by_name(records, test=named(10, 0), validation=named(20, 5), train=named(1, 0))

    def _example(self, folder: Path, name: str, split: str) -> Example:
        record = wfdb.read_record(folder / name, layout="uniform", resolution=32)
        return {
            "record": Path(name).name,
            "signal": record.signals.values,
            "sample_rate": record.metadata.fs,
            "diagnoses": next(c for c in record.metadata.comments if c.startswith("Dx:"))[3:].strip(),
        }
