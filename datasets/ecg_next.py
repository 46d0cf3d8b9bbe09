"""ECGNExT: a wrist lead during arm movements, and a still lead recorded with it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from scipy.io import loadmat

from .archive_builder import ArchiveBuilder, Example, split_by_name
from .offline_builder import series

TEST, VALIDATION = ("ID482", "ID485", "ID635", "ID640", "ID656"), ("ID276", "ID434")
TRAIN = ("ID032", "ID035", "ID046", "ID097", "ID116", "ID184", "ID270", "ID315", "ID377")
ACTIVITIES = {
    "FingTap": "finger_tapping",
    "ArmW": "arm_waving",
    "WristRot": "wrist_rotation",
    "MakeFist": "fist",
    "ElectTap": "electrode_tapping",
}


class EcgNext(ArchiveBuilder):
    """Real noise with a real reference: 16 persons' wrist and collar-bone leads during five movements.

    There is one example for each person and activity, cut to the span in which the reference is clean.

    Args:
        source: The repository's zip as ECGNExT.zip, its unpacked folder, or a folder that holds either.
            Without it, the zip is downloaded. Other keywords are those of any TFDS builder.

    Example:
        >>> wrist, reference = dz.datasets.EcgNext(source="ARCHIVES").examples("train")[0]["signal"].T
    """

    ARCHIVE, RECORD_FILES = "ECGNExT", "**/ECGs/ID*.mat"
    HOMEPAGE, LICENCE = "https://github.com/dbp-osel/ECGNExT", "CC0 1.0"
    DESCRIPTION = "A wrist lead during five arm movements, and a still collar-bone lead, at 1 kHz."
    CITATION = "Suliman, Farahmand, Galeotti and Scully. ECGNExT. 2024."

    @classmethod
    def url(cls) -> str:
        """Returns the address of the repository's zip."""
        return f"{cls.HOMEPAGE}/archive/HEAD.zip"

    def _features(self) -> dict[str, Any]:
        return {
            "record": tfds.features.Text(),
            "activity": tfds.features.Text(),
            "signal": series(np.float32, "mV: the wrist lead, then the collar-bone lead", 2),
            "sample_rate": np.float32,
        }

    def _splits(self, records: Sequence[str]) -> dict[str, Sequence[str]]:
        return split_by_name(records, TEST, VALIDATION, TRAIN)

    def _generate_examples(
        self, folder: Path, names: Sequence[str], split: str
    ) -> Iterator[tuple[str, Example]]:
        for name in names:
            file = loadmat(folder / f"{name}.mat", simplify_cells=True)
            for key, activity in ACTIVITIES.items():
                first, last = map(int, file["ecgSegInd"][key][:2])  # counted from 1
                volts = np.c_[file["ECG_Wrist"][key], file["ECG_REF"][key]][first - 1 : last]
                record, signal = f"{Path(name).name}_{activity}", (1000 * volts).astype(np.float32)
                yield (
                    record,
                    {"record": record, "activity": activity, "signal": signal, "sample_rate": file["fs"]},
                )
