"""The base of the builders whose records come in one zip archive."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from denoisezoo.errors import InputError, argument

from .offline_builder import OfflineBuilder

SUMS = "SHA256SUMS.txt"
Example = dict[str, Any]


class ArchiveBuilder(OfflineBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Finds or downloads an archive, unpacks it, and gives one example for each record."""

    ARCHIVE: ClassVar[str]  # without .zip
    RECORD_FILES: ClassVar[str]  # a pattern that matches one file of each record
    NEEDS_CHECKSUMS: ClassVar[bool] = False
    _CAN_DOWNLOAD = True
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Optional: put the official zip here to save its download."

    @classmethod
    def url(cls) -> str:
        """Returns the address of the official zip."""
        raise NotImplementedError

    def _folder(self, manager: tfds.download.DownloadManager) -> Path:
        """The folder with the records, unpacked and checked against its own checksums if it has any."""
        place = self._place(manager)
        held = [p for p in (place / self.ARCHIVE, place / f"{self.ARCHIVE}.zip") if p.exists()]
        if held or place.is_file() or place.name == self.ARCHIVE or (place / SUMS).exists():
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
            if not self.NEEDS_CHECKSUMS:
                return folder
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
            sorted(p.relative_to(folder).with_suffix("").as_posix() for p in folder.glob(self.RECORD_FILES))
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
        raise NotImplementedError


def split_by_name(
    records: Sequence[str], test: Sequence[str], validation: Sequence[str], train: Sequence[str] | None = None
) -> dict[str, Sequence[str]]:
    """Sorts records' paths by their last part. Without `train`, all the other records train."""
    names = {record: Path(record).name for record in records}
    train = [*set(names.values()) - {*test, *validation}] if train is None else train
    splits = {"train": {*train} - {*test, *validation}, "validation": {*validation}, "test": {*test}}
    return {split: [r for r in records if names[r] in wanted] for split, wanted in splits.items()}
