"""The MIT-BIH arrhythmia database."""

from collections.abc import Sequence

from .archive_builder import split_by_name
from .physionet import PhysioNetBuilder

TEST = ("105", "109", "124", "207", "210", "215", "217", "228")
VALIDATION = ("205", "219")
# Listed, since the official archive has 13 more. 123 and 233 are in the QT test split, and never train.
TRAIN = (
    *("100", "102", "103", "104", "107", "111", "113", "114", "115", "116", "117", "121", "122"),
    *("201", "202", "209", "212", "213", "220", "221", "222", "223", "230", "231", "234"),
)


class MitBihArrhythmia(PhysioNetBuilder):
    """The MIT-BIH arrhythmia database at 360 Hz, with the fields and split names of `QtDatabase`.

    Args:
        source: the official zip, its unpacked folder, or a folder that holds either. Without it, TFDS's
            manual folder is tried, and then the zip is downloaded from PhysioNet.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> records = dz.datasets.MitBihArrhythmia(source="ARCHIVES").examples("test")
    """

    PROJECT, ARCHIVE = "mitdb", "mit-bih-arrhythmia-database-1.0.0"
    DESCRIPTION = "Two-lead ECG records of 30 minutes at 360 Hz, with a label on each beat."
    CITATION = (
        "Moody and Mark. The impact of the MIT-BIH Arrhythmia Database. "
        "IEEE Engineering in Medicine and Biology, 2001."
    )

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        return split_by_name(records, TEST, VALIDATION, TRAIN)
