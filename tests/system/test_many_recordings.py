"""Runs the programs of docs/many_recordings.md as a reader would, with worker processes."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import denoisezoo as dz

PAGE = Path(__file__).parents[2] / "docs" / "many_recordings.md"
ON_DASK, ON_A_POOL = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S)
DEFINITIONS = ON_DASK.partition("if __name__")[0]


def run(program, copies, folder, signal):
    (folder / "study").mkdir()
    dz.write(folder / "study" / "0.csv", signal[:250], sample_rate=250, unit="mV")
    for index in range(1, copies):
        shutil.copy(folder / "study" / "0.csv", folder / "study" / f"{index}.csv")
    (folder / "study" / "no_rate.csv").write_text("ecg\n" + "\n".join(map(str, signal[:250])))
    (folder / "program.py").write_text(program)
    return subprocess.run(
        [sys.executable, "program.py"], cwd=folder, capture_output=True, text=True, timeout=600
    )


@pytest.mark.parametrize(
    ("program", "copies"),
    [(ON_DASK, 2000), (DEFINITIONS + ON_A_POOL + "    print(*filter(None, refusals))", 20)],
    ids=["dask", "pool"],
)
def test_workers_clean_every_good_file_and_name_the_bad_one(program, copies, tmp_path, noisy_ecg):
    done = run(program, copies, tmp_path, noisy_ecg)
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(done.stdout.splitlines()) == 1 and "no_rate.csv" in done.stdout
    cleaned = list((tmp_path / "cleaned").iterdir())
    assert len(cleaned) == copies and len({path.read_bytes() for path in cleaned}) == 1
    expected = dz.denoise(noisy_ecg[:250], "ecg", 250)
    np.testing.assert_allclose(dz.read(cleaned[0]).signal[:, 0], expected, atol=1e-3)
