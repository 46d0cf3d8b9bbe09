"""Hand-held ECGs of the PhysioNet/Computing in Cardiology Challenge 2017."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from scipy.io import loadmat

from .archive_builder import Example, split_by_name
from .offline_builder import series
from .physionet import PhysioNetBuilder

NOISY, LAST_NUMBER = "~", 5000
SAMPLE_RATE, COUNTS_PER_MV = 300, 1000  # of every record. wfdb cannot read the dates in their headers


class Challenge2017(PhysioNetBuilder):
    """713 hand-held single leads at 300 Hz, labelled normal (N), fibrillation (A), other (O) or noisy (~).

    Of the first 5,000 records, these are the noisy ones and every ninth. Odd numbers are the test split,
    and multiples of 16 validate.

    Args:
        source: The official zip, its unpacked folder, or a folder that holds either. Without it, the zip
            is downloaded. Other keywords are those of any TFDS builder.

    Example:
        >>> labels = [r["label"] for r in dz.datasets.Challenge2017(source="ARCHIVES").examples("test")]
    """

    PROJECT, ARCHIVE = "challenge-2017", "challenge-2017-1.0.0"
    RECORD_FILES, NEEDS_CHECKSUMS = "**/training2017/A*.mat", False
    DESCRIPTION = "Hand-held single-lead ECG records of 9 to 61 s at 300 Hz, each with a label."
    CITATION = (
        "Clifford et al. AF classification from a short single lead ECG recording: the PhysioNet/Computing "
        "in Cardiology Challenge 2017. Computing in Cardiology, 2017."
    )

    @classmethod
    def url(cls) -> str:
        """Returns the address of the official zip."""
        return "https://physionet.org/files/challenge-2017/1.0.0/training2017.zip"

    def _features(self) -> dict[str, Any]:
        return {
            "record": tfds.features.Text(),
            "signal": series(np.float32, "mV", 1),
            "sample_rate": np.float32,
            "label": tfds.features.Text(),
        }

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        def named(first: int, step: int) -> list[str]:
            return [f"A{number:05}" for number in range(first, LAST_NUMBER + 1, step)]

        return split_by_name(records, test=named(1, 2), validation=named(16, 16), train=named(2, 2))

    def _generate_examples(
        self, folder: Path, names: Sequence[str], split: str
    ) -> Iterator[tuple[str, Example]]:
        labels = dict(
            line.split(",") for line in (folder / names[0]).with_name("REFERENCE.csv").read_text().split()
        )
        for path in (folder / f"{name}.mat" for name in names):
            if labels[path.stem] == NOISY or int(path.stem[1:]) % 9 == 0:
                signal = (loadmat(path)["val"].T / COUNTS_PER_MV).astype(np.float32)
                yield (
                    path.stem,
                    {
                        "record": path.stem,
                        "signal": signal,
                        "sample_rate": SAMPLE_RATE,
                        "label": labels[path.stem],
                    },
                )
