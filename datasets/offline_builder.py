"""What all the project's TFDS builders share."""

import sys
from contextlib import nullcontext
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import gcs_utils

from denoisezoo.system.quiet import silenced

# TFDS otherwise asks Google Cloud Storage whether it has each dataset ready-made. It has none of ours.
gcs_utils._is_gcs_disabled = True


class OfflineBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder that reaches the network only for its own files."""

    def examples(self, split: str) -> list[dict[str, Any]]:
        """A whole split as NumPy, prepared on first use, in an order that does not change."""
        if not self.is_prepared():
            # A terminal keeps TFDS's progress bars, since a download can be long.
            with nullcontext() if sys.stderr.isatty() else silenced():
                self.download_and_prepare(
                    download_config=tfds.download.DownloadConfig(try_download_gcs=False)
                )
        return list(tfds.as_numpy(self.as_dataset(split, read_config=tfds.ReadConfig(try_autocache=False))))
