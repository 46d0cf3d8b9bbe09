"""`denoise` and `inspect`, and cleaning a recording from Python."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import wfdb

import denoisezoo as dz
from denoisezoo.recordings import recording as recording_module
from denoisezoo.recordings.folders import recordings_in
from denoisezoo.recordings.reading import card_for, load_source, recording_from

TIME = np.arange(2500) / 250
NOISY = np.round(
    np.sin(np.pi * TIME) ** 60 + 0.4 * np.sin(TIME) + np.random.default_rng(0).normal(0, 0.05, 2500), 4
)


def table(path, time=TIME, signal=NOISY, above=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{t:.3f},{value},007\n" for t, value in zip(time, signal, strict=True))
    path.write_text(f"{above}time,ecg (mV),code\n{rows}")
    return path


def samples(path):
    return dz.read(path, "ecg").signal[:, 0]


def test_a_table_comes_back_clean_with_all_else_as_it_was(cli, tmp_path):
    source = table(tmp_path / "in.csv", above="# strap 7\n")
    result = cli("denoise", source, "--preset", "ecg", "-o", tmp_path / "out.csv")
    assert (result.code, result.err) == (0, "")
    assert "ecg (mV) in mV; 2,500 samples at 250 Hz, from column 'time'" in result.out
    np.testing.assert_allclose(samples(tmp_path / "out.csv"), dz.denoise(NOISY, "ecg", 250), atol=1e-5)
    old, new = (
        [line.split(",")[::2] for line in p.read_text().splitlines()] for p in (source, tmp_path / "out.csv")
    )
    assert new == old


def test_stretches_between_long_gaps_are_cleaned_apart(tmp_path):
    source = table(tmp_path / "in.csv", TIME + 95 * (TIME >= 6), NOISY + 50 * (TIME >= 6))
    clean = dz.read(source, "ecg").denoise("ecg").signal[:, 0]
    parts = [dz.denoise(part, "ecg", 250) for part in (NOISY[:1500], NOISY[1500:] + 50)]
    np.testing.assert_allclose(clean, np.concatenate(parts), atol=1e-5)


def test_samples_lost_in_short_gaps_keep_their_place_in_time(tmp_path):
    kept = (np.arange(2500) % 400 < 390) | (TIME > 9)
    recording = dz.read(table(tmp_path / "in.csv", TIME[kept], NOISY[kept]), "ecg")
    expected = dz.denoise(np.where(kept, NOISY, np.nan), "ecg", 250)[kept]
    np.testing.assert_allclose(recording.denoise("ecg").signal[:, 0], expected, atol=1e-5)


def test_npy_needs_a_rate_and_converts_to_other_formats(cli, tmp_path):
    np.save(tmp_path / "in.npy", NOISY)
    refused = cli("denoise", tmp_path / "in.npy", "-o", tmp_path / "out.npy")
    assert refused.code == 1 and "--rate" in refused.err and not (tmp_path / "out.npy").exists()
    for name in ("out.npy", "out.csv", "out.hea", "out.edf", "out.wav"):
        assert cli("denoise", tmp_path / "in.npy", "--rate", 250, "-o", tmp_path / name).code == 0
        np.testing.assert_allclose(samples(tmp_path / name), dz.denoise(NOISY, "ecg", 250), atol=1e-4)


def test_a_wfdb_record_goes_by_its_bare_name(cli, tmp_path):
    dz.write(tmp_path / "in.hea", NOISY, sample_rate=250, unit="mV")
    assert cli("denoise", tmp_path / "in", "-o", tmp_path / "out").code == 0
    np.testing.assert_allclose(
        wfdb.rdsamp(tmp_path / "out")[0][:, 0], dz.denoise(NOISY, "ecg", 250), atol=1e-3
    )


def test_a_file_is_replaced_only_on_request(cli, tmp_path):
    source = table(tmp_path / "in.csv")
    before = source.read_bytes()
    for output in (source, tmp_path):
        result = cli("denoise", source, "-o", output)
        assert result.code == 1 and "--overwrite" in result.err and source.read_bytes() == before
    assert cli("denoise", source, "-o", source, "--overwrite").code == 0
    assert source.read_bytes() != before and list(tmp_path.iterdir()) == [source]


def test_a_replaced_record_keeps_its_permissions_and_loses_its_annotations(cli, tmp_path):
    dz.write(tmp_path / "out.hea", NOISY, sample_rate=250)
    (tmp_path / "out.atr").write_bytes(b"\x09\x04\0\0")
    (tmp_path / "out.dat").chmod(0o600)
    mode = (tmp_path / "out.dat").stat().st_mode
    assert cli("denoise", table(tmp_path / "in.csv"), "-o", tmp_path / "out.hea", "--overwrite").code == 0
    assert (tmp_path / "out.dat").stat().st_mode == mode and not (tmp_path / "out.atr").exists()


def test_two_inputs_never_share_an_output(cli, tmp_path):
    sources = [table(tmp_path / folder / "in.csv") for folder in "ab"]
    result = cli("denoise", *sources, "-o", tmp_path / "out", "--overwrite")
    assert result.code == 1 and "both lead to" in result.err and not (tmp_path / "out").exists()


def test_one_bad_file_in_a_folder_neither_stops_the_rest_nor_hides(cli, tmp_path):
    table(tmp_path / "in/a.csv")
    table(tmp_path / "in/day 2/a.csv")
    dz.write(tmp_path / "in/b.hea", NOISY, sample_rate=250)
    (tmp_path / "in/bad.csv").write_text("a,b\n1,5\n7,2\n3,4\n")
    result = cli("denoise", tmp_path / "in", "-o", tmp_path / "out")
    assert result.code == 1 and "bad.csv does not say which columns" in result.err and "1 of 4" in result.err
    written = sorted(p.relative_to(tmp_path / "out").as_posix() for p in (tmp_path / "out").rglob("[!.]*.*"))
    assert written == ["a.csv", "b.dat", "b.hea", "day 2/a.csv"]


def test_an_unreadable_subfolder_neither_stops_the_rest_nor_hides(cli, tmp_path, monkeypatch):
    table(tmp_path / "in/a.csv")
    locked, scandir = table(tmp_path / "in/locked/b.csv").parent, os.scandir

    def denying(path="."):  # no mode keeps root out
        if str(path) == str(locked):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", denying)
    cause = f"{locked} cannot be read (Permission denied)"
    for folder in (tmp_path / "in", locked):
        result = cli("denoise", folder, "-o", tmp_path / "out")
        assert result.code == 1 and cause in result.err and (tmp_path / "out/a.csv").exists()
    with pytest.raises(dz.InputError, match="locked cannot be read"):
        recordings_in(tmp_path / "in", [])
    assert recordings_in(tmp_path / "in", [locked]) == ([tmp_path / "in/a.csv"], 0)


def test_a_name_or_birth_date_reaches_no_plot_log_or_other_format(cli, tmp_path):
    source = table(tmp_path / "in.csv", above='Name,Zed Quux\nDate of Birth,"2 Feb 1970"\n')
    results = [
        cli("denoise", source, "-o", tmp_path / "out.edf", "--plot", tmp_path / "plot.svg"),
        cli("inspect", source),
        cli("inspect", source, "--json"),
        cli("denoise", source, "-o", tmp_path / "other.csv", "--columns", "nothing"),
    ]
    assert [result.code for result in results] == [0, 0, 0, 1]
    shown = [result.out + result.err for result in results] + [repr(dz.read(source))]
    shown += [(tmp_path / name).read_text("latin-1") for name in ("plot.svg", "out.edf")]
    assert "ecg (mV)" in shown[-2]
    assert not [text for text in shown if "Quux" in text or "Feb" in text]


def test_inspect_reports_what_is_unknown_without_failing(cli, tmp_path):
    found = json.loads(cli("inspect", table(tmp_path / "a.csv", TIME + 95 * (TIME >= 6)), "--json").out)
    expected = {"rate_hz": 250, "samples": 2500, "columns": ["ecg (mV)"], "unit": "mV", "problem": None}
    assert found == found | expected | {"gaps": [{"row": 1500, "seconds": 95}]}
    (tmp_path / "b.csv").write_text("a,b\n1,5\n7,2\n3,4\n")
    for kind in ("ecg", "gyro", "chirp"):
        found = json.loads(cli("inspect", tmp_path / "b.csv", "--preset", kind, "--json").out)
        assert found == found | {"rate_hz": None, "samples": 3, "unit": None, "candidates": ["a", "b"]}


def test_cleaning_a_table_imports_no_heavy_library(tmp_path):
    code = "import sys; from denoisezoo.cli.main import app\n"
    code += "app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", code, "denoise", table(tmp_path / "in.csv"), "-o", tmp_path / "out.csv"]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "ai_edge_litert" in modules
    assert not modules & {"tensorflow", "keras", "pandas", "scipy", "matplotlib", "wfdb"}


@pytest.fixture
def through_a_model(monkeypatch):
    """Cleans with a card of any shape and a model that halves. Gives the result and what the model saw."""

    def run(path, kind, channels, **options):
        card, seen = replace(card_for(kind), channels=channels), []
        monkeypatch.setattr(recording_module, "find_preset", lambda name: type("Preset", (), {"card": card}))
        monkeypatch.setattr("denoisezoo.runtime.graph.preset_graph", lambda preset: None)
        monkeypatch.setattr("denoisezoo.runtime.offline.denoise", lambda x, *_, **__: seen.append(x) or x / 2)
        return recording_from(load_source(path), card, **options).denoise(kind), seen[0]

    return run


def motion(path, names):
    values = np.random.default_rng(0).normal(size=(300, names.count(",") + 1)).round(3)
    np.savetxt(path, np.c_[np.arange(300) / 100, values], "%g", ",", header=f"t,{names}", comments="")
    return values


def test_a_gyroscope_without_a_unit_is_asked_for_one_and_counts_take_a_scale(through_a_model, tmp_path):
    values = motion(tmp_path / "a.csv", "gz,gy,gx")[:, ::-1]
    with pytest.raises(dz.InputError, match="unit="):
        through_a_model(tmp_path / "a.csv", "gyro", 3)
    clean, seen = through_a_model(tmp_path / "a.csv", "gyro", 3, unit="1/131 deg/s")
    np.testing.assert_allclose(seen, np.radians(values / 131))
    np.testing.assert_allclose(clean.signal, values / 2)


def test_an_accelerometer_is_given_in_its_own_unit_and_left_as_it_was(through_a_model, tmp_path):
    values = motion(tmp_path / "a.csv", "ax (g),ay (g),az (g),wx (°/s),wy (°/s),wz (°/s)")
    clean, seen = through_a_model(tmp_path / "a.csv", "gyro", 6)
    np.testing.assert_allclose(seen, np.c_[np.radians(values[:, 3:]), 9.80665 * values[:, :3]])
    assert sorted(clean.changed_columns()) == [4, 5, 6]


def test_i_and_q_columns_are_cleaned_as_one_complex_signal(through_a_model, tmp_path):
    values = motion(tmp_path / "a.csv", "Q,I")
    clean, seen = through_a_model(tmp_path / "a.csv", "chirp", 2)
    np.testing.assert_allclose(seen[:, 0], values[:, 1] + 1j * values[:, 0])
    dz.write(tmp_path / "b.csv", clean)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "b.csv", delimiter=",", skiprows=1)[:, 1:], values / 2)


def test_a_name_that_looks_like_a_formula_stays_text(tmp_path):
    dz.write(tmp_path / "a.csv", dz.Recording(NOISY[:, None], None, ["=cmd()"], [None]))
    assert (tmp_path / "a.csv").read_text().startswith("'=cmd()")
