"""The base of the builders for PhysioNet databases."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
import wfdb

from .archive_builder import ArchiveBuilder, Example
from .offline_builder import series

BEAT_SYMBOLS = tuple("NLRBAaJSVrFejnE/fQ?")  # the other annotations mark rhythm, noise and wave limits


class PhysioNetBuilder(ArchiveBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder with one example for each record of a PhysioNet database."""

    PROJECT: ClassVar[str]  # as in PhysioNet's addresses
    RECORD_FILES, NEEDS_CHECKSUMS = "*.hea", True
    LICENCE = "Open Data Commons Attribution License 1.0"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "PROJECT" in vars(cls):
            cls.HOMEPAGE = f"https://physionet.org/content/{cls.PROJECT}/{cls.ARCHIVE.rpartition('-')[2]}/"

    @classmethod
    def url(cls) -> str:
        """Returns the address of the official zip."""
        return f"https://physionet.org/content/{cls.PROJECT}/get-zip/{cls.ARCHIVE.rpartition('-')[2]}/"

    def _features(self) -> dict[str, Any]:
        return {
            "record": tfds.features.Text(),
            "signal": series(np.float32, "mV", 2),
            "sample_rate": np.float32,
            "beats": tfds.features.Sequence({"sample": np.int64, "symbol": tfds.features.Text()}),
        }

    def _example(self, folder: Path, name: str, split: str) -> Example:
        record = wfdb.read_record(folder / name, layout="uniform", resolution=32)
        samples, symbols = np.zeros(0, np.int64), np.zeros(0, str)
        # Reference beats where there are any. The QT database's other records have a detector's.
        if annotator := next((a for a in ("atr", "pu1") if (folder / f"{name}.{a}").exists()), None):
            notes = wfdb.read_annotations(folder / name, annotator=annotator)
            is_beat = np.isin(notes.symbol, BEAT_SYMBOLS)
            samples, symbols = notes.sample[is_beat], np.array(notes.symbol)[is_beat]
        beats = {"sample": samples, "symbol": symbols.tolist()}
        return {
            "record": name,
            "signal": record.signals.values,
            "sample_rate": record.metadata.fs,
            "beats": beats,
        }
