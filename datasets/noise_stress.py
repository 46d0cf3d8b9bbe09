"""The noise records of the MIT-BIH noise stress test database."""

from collections.abc import Sequence
from pathlib import Path

from .archive_builder import Example
from .physionet import PhysioNetBuilder

KINDS = ("bw", "em", "ma")
# There is one recording of each kind, so the splits are stretches of it.
SPANS = {"train": slice(0, 290_000), "validation": slice(290_000, 325_000), "test": slice(325_000, None)}


class NoiseStress(PhysioNetBuilder):
    """Recorded ECG noise at 360 Hz, with the fields and split names of `QtDatabase`.

    Each split has its own stretch of baseline wander (bw), electrode motion (em) and muscle noise (ma).

    Args:
        source: the official zip, its unpacked folder, or a folder that holds either. Without it, TFDS's
            manual folder is tried, and then the zip is downloaded from PhysioNet.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> records = dz.datasets.NoiseStress(source="ARCHIVES").examples("test")
    """

    PROJECT, ARCHIVE = "nstdb", "mit-bih-noise-stress-test-database-1.0.0"
    DESCRIPTION = "Baseline wander (bw), electrode motion (em) and muscle noise (ma): two channels at 360 Hz."
    CITATION = (
        "Moody, Muldrow and Mark. A noise stress test for arrhythmia detectors. "
        "Computers in Cardiology, 1984."
    )

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        return dict.fromkeys(SPANS, KINDS if set(KINDS) <= set(records) else ())

    def _example(self, folder: Path, name: str, split: str) -> Example:
        example = super()._example(folder, name, split)
        return example | {"signal": example["signal"][SPANS[split]]}
