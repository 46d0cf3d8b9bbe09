"""The runs behind the adversarial paper's tables, and the committed file of their results."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from denoisezoo.system.atomic import staged

RECORD = Path(__file__).with_name("adversarial_results.jsonl")
ECG_ID = "ecg_id"  # its one fold. The others are named after the EuRoC sequence that they leave out
THREE_FOLDS = ("MH_04_difficult", "V1_03_difficult", "V2_02_medium")  # one from each room
SEED_FOLD, SEEDS = "V1_03_difficult", (0, 1, 2)
Result = dict[str, Any]


class Run(NamedTuple):
    row: str
    fold: str
    seed: int = 0


def recorded(path: Path = RECORD) -> dict[Run, Result]:
    """Reads each run's test `snr_db` and, for a network, how it was trained."""
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {Run(*map(line.pop, Run._fields)): line for line in lines}


def record(run: Run, result: Result, path: Path = RECORD) -> None:
    """Adds a run's result to the file, in place of any earlier one."""
    results = sorted((recorded(path) | {run: result}).items())
    with staged(path, overwrite=True) as new:
        new.write_text("".join(json.dumps(run._asdict() | result) + "\n" for run, result in results))
