"""The QT database."""

from collections.abc import Sequence

from .archive_builder import split_by_name
from .physionet import PhysioNetBuilder

TEST = (
    *("sel123", "sel233", "sel302", "sel307", "sel820", "sel853", "sel16420", "sel16795"),
    *("sele0106", "sele0121", "sel32", "sel49", "sel14046", "sel15814"),
)
VALIDATION = ("sel16273", "sel803", "sele0114", "sele0409", "sel41", "sel306")


class QtDatabase(PhysioNetBuilder):
    """The QT database: two-lead ECGs at 250 Hz, split by record into train, validation and test.

    An example has `record`, `signal` (samples, 2) in mV, `sample_rate` in Hz, and `beats` with each beat's
    `sample` and `symbol`.

    Args:
        source: the official zip, its unpacked folder, or a folder that holds either. Without it, TFDS's
            manual folder is tried, and then the zip is downloaded from PhysioNet.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> records = dz.datasets.QtDatabase(source="ARCHIVES").examples("test")
    """

    PROJECT, ARCHIVE = "qtdb", "qt-database-1.0.0"
    DESCRIPTION = "105 two-lead ECG records of 15 minutes at 250 Hz."
    CITATION = (
        "Laguna, Mark, Goldberger and Moody. A database for evaluation of algorithms for measurement of QT "
        "and other waveform intervals in the ECG. Computers in Cardiology, 1997."
    )

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        return split_by_name(records, TEST, VALIDATION)
