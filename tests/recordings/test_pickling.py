"""Recordings and errors survive the trip between processes."""

import multiprocessing
import pickle

import numpy as np
import pytest
from scipy.io import savemat

import denoisezoo as dz

WAVE = np.round(np.sin(np.arange(1000) / 9) / 2, 4)
WRITERS = {
    "a.mat": lambda path: savemat(path, {"ecg": WAVE, "fs": 250}),
    "row.txt": lambda path: np.savetxt(path, [WAVE, WAVE]),
    "clock.csv": lambda path: path.write_text(
        "time,ecg\n" + "".join(f"10:00:{n / 250:06.3f},{value}\n" for n, value in enumerate(WAVE))
    ),
}


@pytest.mark.parametrize(
    "name", [*WRITERS, "a.csv", "a.hea", "a.edf", "a.bdf", "a.wav", "a.npy", "a.sigmf-meta", "a.sigmf"]
)
def test_a_pickled_recording_writes_the_same_files_without_its_original(name, tmp_path):
    source = tmp_path / name
    WRITERS.get(name, lambda path: dz.write(path, WAVE, sample_rate=250, unit="mV"))(source)
    recording = dz.read(source, "ecg", sample_rate=250)
    copy, name = pickle.loads(pickle.dumps(recording)), name.replace(".mat", ".csv")
    dz.write(tmp_path / "direct" / name, recording.with_signal(recording.signal / 2))
    for original in tmp_path.glob("*.*"):
        original.unlink()
    dz.write(tmp_path / "copied" / name, copy.with_signal(copy.signal / 2))
    direct, copied = (dz.read(tmp_path / folder / name, "ecg") for folder in ("direct", "copied"))
    np.testing.assert_array_equal(copied.signal, direct.signal)
    np.testing.assert_allclose(copied.signal, recording.signal / 2, atol=1e-3)
    assert (copy.gaps, copied.units) == (recording.gaps, direct.units)


def test_an_ambiguous_file_raises_in_a_pool_instead_of_hanging_it(tmp_path):
    np.savetxt(tmp_path / "a.csv", np.c_[WAVE, -WAVE], delimiter=",", header="left,right", comments="")
    with multiprocessing.get_context("spawn").Pool(1) as pool, pytest.raises(dz.InputError) as raised:
        pool.starmap_async(dz.read, [(tmp_path / "a.csv", "ecg")]).get(timeout=60)
    assert raised.value.candidates == {1: "left", 2: "right"}
    assert "columns='1'" in str(raised.value)
