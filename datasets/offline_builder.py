"""What all the project's TFDS builders share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import tqdm_utils

from denoisezoo.system.progress import has_terminal


def register() -> list[str]:
    """Makes every builder of `dz.datasets` known to `tfds.load` and `tfds.builder`.

    Returns:
        The datasets' names in TFDS, such as "ecg_id".

    Example:
        >>> dz.datasets.register()
        >>> records = tfds.load("ecg_id", split="test", builder_kwargs={"source": "ARCHIVES"})
    """
    package = import_module("denoisezoo.datasets")
    members = [getattr(package, name) for name in package.__all__]  # importing a builder registers it
    return [m.name for m in members if isinstance(m, type) and issubclass(m, OfflineBuilder)]


def series(dtype: type, doc: str, *shape: int) -> tfds.features.Tensor:
    """A feature of shape (any length, *shape), stored exactly: the default encoding rounds float64."""
    return tfds.features.Tensor(shape=(None, *shape), dtype=dtype, encoding="bytes", doc=doc)


@contextmanager
def _progress_bars(are_wanted: bool) -> Iterator[None]:
    """Turns TFDS's progress bars off for a block unless they are wanted, and puts its setting back."""
    were_on = getattr(tqdm_utils, "_active", True)  # TFDS has no public way to ask
    tfds.display_progress_bar(were_on and are_wanted)
    try:
        yield
    finally:
        tfds.display_progress_bar(were_on)


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would ask its cloud storage here, which has none of our datasets."""


class OfflineBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder that reaches the network only for its own files, which `source` may point to instead."""

    VERSION = tfds.core.Version("1.0.0")
    DESCRIPTION: ClassVar[str]
    CITATION: ClassVar[str]
    LICENCE: ClassVar[str]
    HOMEPAGE: ClassVar[str | None] = None
    SUPERVISED_KEYS: ClassVar[tuple[str, str] | None] = None
    _CAN_DOWNLOAD: ClassVar[bool] = False

    def __init__(self, *, source: str | os.PathLike[str] | None = None, **kwargs: Any) -> None:
        self._source = None if source is None else Path(source).expanduser()
        super().__init__(**kwargs)

    def _features(self) -> dict[str, Any]:
        raise NotImplementedError

    def _info(self) -> tfds.core.DatasetInfo:
        return _LocalInfo(
            builder=self,
            description=self.DESCRIPTION,
            features=tfds.features.FeaturesDict(self._features()),
            supervised_keys=self.SUPERVISED_KEYS,
            homepage=self.HOMEPAGE,
            citation=self.CITATION,
            license=self.LICENCE,
        )

    def _place(self, manager: tfds.download.DownloadManager) -> Path:
        """Where to look for the dataset's files: `source`, or else TFDS's manual folder."""
        with suppress(AssertionError):  # TFDS's way to say that the manual folder is empty
            return self._source or Path(manager.manual_dir)
        return Path(self.data_dir_root, "downloads", "manual")

    def _log_download_bytes(self) -> None:
        """TFDS would print the dataset's sizes here, which it does not know."""

    def _log_download_done(self) -> None:
        """TFDS would print the folder here, which is `data_dir`."""

    def download_and_prepare(self, *, download_config: Any = None, **kwargs: Any) -> None:
        """Prepares the dataset as TFDS does, without asking TFDS's cloud storage for a ready-made copy."""
        config = replace(download_config or tfds.download.DownloadConfig(), try_download_gcs=False)
        super().download_and_prepare(download_config=config, **kwargs)

    def examples(self, split: str) -> list[dict[str, Any]]:
        """Returns a whole split as NumPy, prepared on first use, in an order that does not change."""
        if not self.is_prepared():
            if has_terminal():
                print(f"Preparing the dataset {self.name} in {self.data_dir}, once.", file=sys.stderr)
            # A download can be long, so a terminal shows how far it is.
            with _progress_bars(has_terminal() and self._CAN_DOWNLOAD and self._source is None):
                self.download_and_prepare()
        return list(tfds.as_numpy(self.as_dataset(split, read_config=tfds.ReadConfig(try_autocache=False))))
