"""The ECG-ID database."""

from collections.abc import Sequence

from .physionet import PhysioNetBuilder

SAMPLE_RATE = 500
TEST_PERSONS = range(9, 91, 9)
# These avoid the few records, such as Person_76's second, whose artefacts would swamp a pooled score.
VALIDATION_PERSONS = range(3, 91, 9)


class EcgId(PhysioNetBuilder):
    """The ECG-ID database at 500 Hz, split by person, with the fields and split names of `QtDatabase`.

    Column 0 of `signal` is raw. Column 1 is a filter's output, not a noise-free lead.

    Args:
        source: the official zip, its unpacked folder, or a folder that holds either. Without it, TFDS's
            manual folder is tried, and then the zip is downloaded from PhysioNet.
        **kwargs: what every TFDS builder takes, such as `data_dir`.

    Raises:
        InputError: on preparing, if the files are missing or damaged.

    Example:
        >>> records = dz.datasets.EcgId(source="ARCHIVES").examples("test")
    """

    PROJECT, ARCHIVE = "ecgiddb", "ecg-id-database-1.0.0"
    RECORD_FILES = "Person_*/*.hea"
    DESCRIPTION = "310 lead I records of 20 seconds at 500 Hz from 90 persons, each raw and filtered."
    CITATION = (
        "Lugovaya. Biometric human identification based on electrocardiogram. Master's thesis, "
        "Electrotechnical University LETI, Saint Petersburg, 2005."
    )

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        def of(persons: range) -> list[str]:
            folders = tuple(f"Person_{person:02}/" for person in persons)
            return [name for name in records if name.startswith(folders)]

        held = {"validation": of(VALIDATION_PERSONS), "test": of(TEST_PERSONS)}
        return {"train": [name for name in records if name not in held["validation"] + held["test"]], **held}
