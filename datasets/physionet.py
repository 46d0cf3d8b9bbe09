"""The base of the builders for PhysioNet databases."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
import wfdb

from denoisezoo.errors import InputError, argument

from .offline_builder import OfflineBuilder, series

BEAT_SYMBOLS = tuple("NLRBAaJSVrFejnE/fQ?")  # the other annotations mark rhythm, noise and wave limits
SUMS = "SHA256SUMS.txt"
Example = dict[str, Any]


class PhysioNetBuilder(OfflineBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder with one example for each record of a PhysioNet database."""

    PROJECT: ClassVar[str]  # as in PhysioNet's addresses
    ARCHIVE: ClassVar[str]  # without .zip; it ends in the version
    HEADERS: ClassVar[str] = "*.hea"
    LICENCE = "Open Data Commons Attribution License 1.0"
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Optional: put the official zip here to save its download."

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "PROJECT" in vars(cls):
            cls.HOMEPAGE = f"https://physionet.org/content/{cls.PROJECT}/{cls.ARCHIVE.rpartition('-')[2]}/"

    @classmethod
    def url(cls) -> str:
        """Returns the address of the official zip."""
        return f"https://physionet.org/static/published-projects/{cls.PROJECT}/{cls.ARCHIVE}.zip"

    def _features(self) -> dict[str, Any]:
        return {
            "record": tfds.features.Text(),
            "signal": series(np.float32, "mV", 2),
            "sample_rate": np.float32,
            "beats": tfds.features.Sequence({"sample": np.int64, "symbol": tfds.features.Text()}),
        }

    def _folder(self, manager: tfds.download.DownloadManager) -> Path:
        """The folder with the records, unpacked and checked against its own checksums."""
        place = self._place(manager)
        held = [p for p in (place / self.ARCHIVE, place / f"{self.ARCHIVE}.zip") if p.exists()]
        if held or place.is_file() or (place / SUMS).exists():
            found = held[0] if held else place
            try:
                folder = Path(manager.extract(found)) if found.is_file() else found
            except tfds.download.extractor.ExtractError as error:
                raise InputError(
                    f"{found} is not a whole zip archive. Get it again from {self.url()}."
                ) from error
        elif self._source:
            raise InputError(
                f"{place} does not hold {self.ARCHIVE}.zip or its folder. Get it from {self.url()}."
            )
        else:
            try:
                folder = Path(manager.download_and_extract(self.url()))
            except (OSError, tfds.download.DownloadError) as error:
                raise InputError(
                    f"{self.url()} could not be downloaded. Pass a copy with {argument('source')}."
                ) from error
        sums = next(folder.rglob(SUMS), None) if folder.is_dir() else None
        if sums is None:
            raise InputError(f"{place} has no {SUMS}, so it is not the official {self.ARCHIVE}.")
        for digest, name in (line.split(maxsplit=1) for line in sums.read_text().splitlines()):
            path = sums.parent / name
            if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() != digest:
                raise InputError(f"{name} in {place} fails its checksum. Get it again from {self.url()}.")
        return sums.parent

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        """The records of each split, given those that are present."""
        raise NotImplementedError

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        folder = self._folder(dl_manager)
        splits = self._splits(
            sorted(p.relative_to(folder).with_suffix("").as_posix() for p in folder.glob(self.HEADERS))
        )
        if empty := [split for split, names in splits.items() if not names]:
            raise InputError(
                f"{self._source or folder} has none of the {empty[0]} records of {self.ARCHIVE}."
            )
        return {split: self._generate_examples(folder, names, split) for split, names in splits.items()}

    def _generate_examples(
        self, folder: Path, names: Sequence[str], split: str
    ) -> Iterator[tuple[str, Example]]:
        for name in names:
            yield name, self._example(folder, name, split)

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


def split_by_name(
    records: Sequence[str], test: Sequence[str], validation: Sequence[str], never: Sequence[str] = ()
) -> dict[str, Sequence[str]]:
    return {
        "train": [name for name in records if name not in (*test, *validation, *never)],
        "validation": [name for name in records if name in validation],
        "test": [name for name in records if name in test],
    }
