"""The ECG protocols, on the real datasets."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import wfdb

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.recipes.ecg_data import RECORDS
from denoisezoo.recipes.protocols.ecg_faithfulness import faithfulness, p_waves, pacing_spikes
from denoisezoo.recipes.protocols.ecg_scores import baselines, snr_scores
from denoisezoo.recipes.protocols.ecg_stress import high_passed, stress_set
from denoisezoo.recipes.protocols.ecg_twelve_leads import SCORED, twelve_lead_cases, twelve_leads
from denoisezoo.recipes.protocols.ecg_wrists import wrists
from denoisezoo.scoring import snr_db


@pytest.fixture(scope="module")
def sets(workspace):
    return {name: stress_set(name, "test", workspace) for name in ("qt", "arrhythmia")}


@pytest.mark.parametrize(("name", "noisy", "as_recorded"), [("qt", 10.47, 19.7), ("arrhythmia", 10.58, 20.3)])
def test_the_band_pass_scores_what_an_independent_implementation_measured(sets, name, noisy, as_recorded):
    row = snr_scores(sets[name], baselines()["band-pass"])
    assert (row["snr_db"], row["as_recorded_snr_db"]) == pytest.approx((noisy, as_recorded), abs=0.07)


@pytest.mark.parametrize(
    ("preset", "name", "least"), [("ecg", "qt", 19.3), ("ecg", "arrhythmia", 16.7), ("ecg_live", "qt", 15.5)]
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


def test_the_first_releases_faults_measure_what_an_independent_implementation_found(workspace):
    def released(signal, rate):
        return dz.denoise(signal, Path(__file__).parents[1] / "fixtures/release_0_1/ecg", rate)

    found = p_waves(released, "test", workspace, together=False) | pacing_spikes(released, "test", workspace)
    assert found.pop("spike_ringing_uv") == pytest.approx(184, abs=2)
    assert list(found.values()) == pytest.approx([0.26, 0.21, 0.26, 0.10, 0.12], abs=0.011)
    found = wrists(released, "test", workspace)
    assert (found["wrists_snr_db"], found["wrists_electrode_tapping_snr_db"]) == pytest.approx(
        (8.4, -1.4), abs=0.06
    )


def test_the_twelve_lead_protocol_gives_the_band_pass_what_an_independent_implementation_measured(workspace):
    def band_pass(leads, rate):
        return zero_phase_butterworth(high_passed(leads, rate), rate, high_hz=40)

    as_recorded, everywhere, one, einthoven_uv = twelve_leads(band_pass, "test", workspace).values()
    assert (as_recorded, everywhere, one) == pytest.approx((20.4, 5.0, 0.5), abs=0.06) and einthoven_uv < 1.5


@pytest.mark.parametrize(
    ("preset", "p_kept", "ventricular_percent"),
    [("ecg", 0.9, 3), ("ecg_live", 0.85, 6), ("ecg_leads", 0.9, 3)],
)
def test_the_shipped_weights_are_as_faithful_as_their_card_says(
    workspace, preset, p_kept, ventricular_percent
):
    row = faithfulness(lambda x, rate: dz.denoise(x, preset, rate), "test", workspace, preset == "ecg_leads")
    on_card = dz.presets()[preset].scores[preset]
    assert row == pytest.approx({measure: on_card[measure] for measure in row}, rel=0.02, abs=0.01)
    assert (
        row["dissociated_p_kept"] >= p_kept and row["ventricular_under_half_percent"] <= ventricular_percent
    )
    if preset != "ecg_live":
        assert row["dissociated_p_10th_percentile_kept"] >= 0.75 and row["dissociated_p_muscle_kept"] >= 0.8
        assert row["blocked_p_motion_kept"] >= 0.6
        assert row["spikes_10th_percentile_kept"] >= 0.8 and row["spike_ringing_uv"] <= 50
        assert row["st_in_v2_kept"] >= 0.9 and row["q_in_iii_kept"] >= 0.9


def test_a_real_loose_electrode_is_cleaned_better_with_the_other_leads(workspace):
    cases = [case[1:] for case in twelve_lead_cases("validation", workspace) if case[0] == "one_electrode"]
    together, apart = (
        np.mean(
            [snr_db(reference[SCORED], dz.denoise(noisy, preset, 500)[SCORED]) for noisy, reference in cases]
        )
        for preset in ("ecg_leads", "ecg")
    )
    assert together > apart + 5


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
    for builder in RECORDS:  # TFDS draws progress bars while it prepares them
        workspace.examples(getattr(dz.datasets, builder), "train")
    arguments = ["--data", workspace.data, "--work", workspace.work, "--steps", 3, "-o", tmp_path / "short"]
    result = cli("train", "ecg_live", *arguments)
    assert (result.code, result.err) == (0, "")
    assert "name ecg_live, seed 1, steps 3" in cli("info", tmp_path / "short").out
