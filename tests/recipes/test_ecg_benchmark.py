"""The ECG stress protocol, on the real datasets."""

import zipfile

import numpy as np
import pytest
import wfdb

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.recipes.protocols.ecg_scores import baselines, snr_scores
from denoisezoo.recipes.protocols.ecg_stress import stress_set
from denoisezoo.scoring import snr_db


@pytest.fixture(scope="module")
def sets(workspace):
    return {name: stress_set(name, "test", workspace) for name in ("qt", "arrhythmia")}


@pytest.mark.parametrize(("name", "noisy", "as_recorded"), [("qt", 10.47, 19.7), ("arrhythmia", 10.58, 20.3)])
def test_the_band_pass_scores_what_an_independent_implementation_measured(sets, name, noisy, as_recorded):
    row = snr_scores(sets[name], baselines()["band-pass"])
    assert (row["snr_db"], row["as_recorded_snr_db"]) == pytest.approx((noisy, as_recorded), abs=0.07)


@pytest.mark.parametrize(
    ("preset", "name", "least"), [("ecg", "qt", 19.5), ("ecg", "arrhythmia", 16.6), ("ecg_live", "qt", 12)]
)
def test_the_shipped_weights_score_what_their_card_says(sets, preset, name, least):
    row = snr_scores(sets[name], lambda cuts, rate: dz.denoise(cuts, preset, rate))
    on_card = dz.presets()[preset].scores[preset]
    assert row == pytest.approx({measure: on_card[f"{name}_{measure}"] for measure in row}, abs=0.05)
    assert row["snr_db"] >= least
    if preset == "ecg":
        assert row["as_recorded_snr_db"] >= 25
        assert max(row["normal_qrs_error_percent"], row["ventricular_qrs_error_percent"]) <= 3
        assert max(row["st_error_uv"], row["deviating_st_error_uv"]) <= 20


def test_a_real_record_is_cleaned_alike_through_python_and_the_cli(shared_data, cli, tmp_path):
    with zipfile.ZipFile(shared_data / "qt-database-1.0.0.zip") as archive:
        for ending in ("hea", "dat"):
            (tmp_path / f"sel123.{ending}").write_bytes(archive.read(f"qt-database-1.0.0/sel123.{ending}"))
    assert cli("denoise", tmp_path / "sel123.hea", "--preset", "ecg", "-o", tmp_path / "clean.hea").code == 0
    recorded = wfdb.rdrecord(tmp_path / "sel123").p_signal
    clean = dz.denoise(recorded, "ecg", sample_rate=250)
    np.testing.assert_allclose(wfdb.rdrecord(tmp_path / "clean").p_signal, clean, atol=0.003)
    assert snr_db(zero_phase_butterworth(recorded, 250, low_hz=0.5), clean) > 20


def test_train_writes_a_preset_that_records_its_recipe(workspace, cli, tmp_path):
    arguments = ["--data", workspace.data, "--work", workspace.work, "--steps", 3, "-o", tmp_path / "short"]
    result = cli("train", "ecg_live", *arguments)
    assert (result.code, result.err) == (0, "")
    assert "name ecg_live, seed 1, steps 3" in cli("info", tmp_path / "short").out
