"""The command on ECG files: which preset it takes, what it says of doubt, and `--std`."""

import re

import edfio
import numpy as np
import pytest
from scipy import signal

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_leads, example_signal
from denoisezoo.recordings.leads import why_not_leads
from denoisezoo.recordings.names import standard_lead

LEADS = example_leads(4, 2500, 250)[0]
FILTERED = signal.lfilter(*signal.butter(2, [0.5, 40], "band", fs=250), LEADS[:, 0])
OTHER_HEARTS = np.stack([example_signal("ecg", 2500, 250, seed)[0] for seed in range(4)], axis=1)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recording(samples, names):
    return dz.Recording(samples.reshape(len(samples), -1), 250, names, ["mV"] * len(names))


def with_a_burst(ecg, start_s, stop_s):
    """Puts loud noise in the heart's place, in the band of its own waves."""
    noise = signal.lfilter(
        *signal.butter(2, [1, 20], "band", fs=250), np.random.default_rng(1).normal(size=len(ecg))
    )
    return np.where(
        (start_s * 250 <= np.arange(len(ecg))) & (np.arange(len(ecg)) < stop_s * 250), 5 * noise, ecg
    )


@pytest.mark.parametrize(
    ("name", "lead"),
    [
        ("MLII", "II"),
        ("ECG AVR (mV)", "aVR"),
        ("lead_iii", "III"),
        ("DI", "I"),
        ("v5", "V5"),
        ("ECG1", None),
        ("V1_mV", "V1"),
        ("D2", "II"),
        ("C4", "V4"),
        ("Lead I (Einthoven)", "I"),
        ("aVL, augmented voltage, left", "aVL"),
    ],
)
def test_a_standard_lead_is_known_by_its_usual_names(name, lead):
    assert standard_lead(name) == lead


@pytest.mark.parametrize(
    ("samples", "names", "reason"),
    [
        (LEADS[:, :2], ["MLII", "V5"], None),
        (LEADS[:, :2], ["ECG1", "ECG2"], None),
        (
            np.c_[LEADS[:, :3], np.zeros(2500), np.random.default_rng(0).normal(size=2500)],
            list("abcde"),
            None,
        ),
        (LEADS[:, :2], ["ECG I", "ECG I filtered"], "copies"),
        (LEADS[:, :3], ["II", "ecg_raw", "ecg_clean"], "copies"),
        (np.c_[LEADS[:, 0], FILTERED], ["ECG1", "ECG2"], "copies"),
        (OTHER_HEARTS, list("abcd"), "same beats"),
        (np.zeros((2500, 2)), list("ab"), "same beats"),
        (LEADS[:750], list("abcd"), "too short"),
    ],
)
def test_only_leads_of_one_heart_are_taken_together(samples, names, reason):
    found = why_not_leads(recording(samples, names))
    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("names", "options", "preset"),
    [
        (["I", "V2"], [], "ecg_leads"),
        (["I", "V2"], ["--preset", "ecg"], "ecg"),
        (["II"], [], "ecg"),
        (["ECG I", "ECG I filtered"], [], "ecg"),
    ],
)
def test_the_command_uses_and_prints_the_preset_that_suits_the_file(cli, names, options, preset):
    dz.write("in.csv", recording(LEADS[:, : len(names)], names))
    assert re.search(rf"Cleaned with {preset}[.,]", cli("denoise", "in.csv", "-o", "out.csv", *options).out)
    expected = dz.denoise(LEADS[:, : len(names)], preset, 250)
    np.testing.assert_allclose(dz.read("out.csv", "ecg").signal, expected, atol=1e-3)


def test_more_leads_than_ecg_leads_takes_are_cleaned_one_by_one(cli):
    names = ["I", "II", "III", "aVR", "aVL", "aVF", *(f"V{n}" for n in range(1, 10)), "V3R", "V4R", "V5R"]
    dz.write("eighteen.csv", recording(example_leads(18, 1000, 250)[0], names))
    result = cli("denoise", "eighteen.csv", "-o", "clean.csv")
    assert result.code == 0 and "with ecg, column by column, as ecg_leads takes at most 16" in result.out


def test_limb_leads_keep_their_relation_under_ecg(cli):
    dz.write("in.csv", recording(np.c_[LEADS[:, :2], LEADS[:, 1] - LEADS[:, 0]], ["I", "II", "III"]))
    assert "Cleaned with ecg." in cli("denoise", "in.csv", "-o", "out.csv", "--preset", "ecg").out
    one, two, three = dz.read("out.csv", "ecg").signal.T
    assert np.abs(two - one - three).max() < 0.01


def test_the_command_says_where_it_is_unsure_and_writes_the_error_bars(cli, noisy_ecg, tmp_path):
    dz.write("in.csv", recording(with_a_burst(noisy_ecg, 12, 18), ["II"]))
    result = cli("denoise", "in.csv", "-o", "out.csv", "--std", "std.edf", "--plot", "plot.svg")
    noisy = dz.read("in.csv", "ecg")
    clean, std = noisy.denoise("ecg", return_std=True)
    doubt = dz.find_doubt(noisy, clean, std)
    assert doubt.is_doubtful[12:18].all() and doubt.fraction < 0.5
    assert str(doubt) in result.out and str(doubt) in cli("denoise", "in.csv", "-o", "plain.csv").out
    assert "doubtful" in (tmp_path / "plot.svg").read_text()
    np.testing.assert_allclose(dz.read("std.edf", "ecg").signal, std.signal, atol=1e-3)


def test_neither_output_is_written_if_one_cannot_be(cli, noisy_ecg, tmp_path):
    dz.write("in.csv", recording(np.where(np.arange(len(noisy_ecg)) == 99, np.nan, noisy_ecg), ["II"]))
    for output, std in [
        ("out.csv", "std.edf"),
        ("out.csv", "out.csv"),
        ("out.csv", "in.csv"),
        ("a.hea", "a.dat"),
    ]:
        assert cli("denoise", "in.csv", "-o", output, "--std", std, "--overwrite").code == 1
        assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_std_is_refused_for_a_preset_without_error_bars(cli):
    result = cli("denoise", "in.csv", "-o", "out.csv", "--std", "std.csv", "--preset", "gyro")
    assert result.code == 1 and "gyro does not predict" in result.err


def test_a_folder_run_and_its_rerun_end_with_a_ranking(cli, noisy_ecg, tmp_path):
    for name, stop_s in [("a", 0), ("b", 30), ("c", 6)]:
        dz.write(f"in/{name}.csv", recording(with_a_burst(noisy_ecg, 0, stop_s), ["II"]))
    for _ in range(2):
        result = cli("denoise", "in", "-o", "in/out", "--std", "in/std", "--workers", 1)
        assert result.code == 0
        rows = [line.split() for line in result.out.splitlines()[-3:]]
        assert [row[2][-5] for row in rows] == list("bca")
        assert float(rows[0][0].rstrip("%")) > 90 and float(rows[2][0].rstrip("%")) < 20
    assert sorted(path.name for path in (tmp_path / "in/std").iterdir()) == ["a.csv", "b.csv", "c.csv"]


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["DI", "DII", "DIII", "Resp"], 3),
        (["L1", "aVR", "C1", "C6"], 4),
        (["II", "aVF", "X", "Y"], 4),
        (["Lead I (Einthoven)", "aVR, augmented voltage, right"], 2),
        (["I_mV", "V1 mV"], 2),
        (["ch1_mV", "voltage_mV", "mV"], 3),
        (["ECG", "DI"], 1),
        (["I", "II", "C3", "C4"], 2),
        (["I", "aVR", "C3", "Fp1"], 2),
    ],
)
def test_every_lead_is_cleaned_and_no_other_column(cli, names, count):
    dz.write("in.csv", recording(LEADS[:, : len(names)], names))
    assert cli("denoise", "in.csv", "-o", "out.csv").code == 0
    before, after = (dz.read(name, columns=range(2, 2 + len(names))).signal for name in ("in.csv", "out.csv"))
    assert (before != after).any(axis=0).tolist() == [at < count for at in range(len(names))]


def test_a_blank_lead_keeps_its_place_in_an_array_and_a_marker_is_left_alone(cli):
    np.save("in.npy", np.c_[LEADS[:, :2], np.zeros(2500), LEADS[:, 2], np.arange(2500) % 250 == 0])
    assert cli("denoise", "in.npy", "--rate", 250, "-o", "out.csv").code == 0
    clean = dz.read("out.csv", columns=[2, 3, 4, 5])
    assert len(clean.source.columns) == 5 and np.abs(clean.signal[:, 2]).max() < 1e-6


def test_leads_in_different_voltages_are_cleaned_scored_and_drawn_as_in_one(cli, monkeypatch):
    names, sizes, drawn = ["I", "II", "V1", "V2"], np.array([1, 1, 1000, 1e-3]), []
    monkeypatch.setattr("denoisezoo.plotting.plot_before_after", lambda path, *rest, **_: drawn.extend(rest))
    dz.write("mixed.csv", dz.Recording(LEADS * sizes, 250, names, ["mV", "mV", "µV", "V"]))
    assert "with ecg_leads." in cli("denoise", "mixed.csv", "-o", "out.csv", "--plot", "a.png").out
    expected = dz.denoise(LEADS, "ecg_leads", 250)
    np.testing.assert_allclose(dz.read("out.csv", "ecg").signal / sizes, expected, atol=1e-3)
    np.testing.assert_allclose(drawn[1], expected, atol=1e-3)
    reference = recording(expected[:, ::-1], [f"Lead {name}" for name in names[::-1]])
    assert dz.evaluate("ecg_leads", "mixed.csv", reference)["ecg_leads"]["mean_snr_db"] > 30


def test_a_lead_that_is_mostly_missing_hides_no_other_from_the_score():
    noisy, clean = example_leads(3, 2500, 250)
    whole = dz.evaluate("ecg_leads", noisy[:, :2], clean[:, :2], 250)["input"]
    noisy[10:, 2] = np.nan
    assert dz.evaluate("ecg_leads", noisy, clean, 250)["input"] == pytest.approx(whole)


@pytest.mark.parametrize(("unit", "size"), [("mV", 1), ("V", 1e-3)])
def test_edf_holds_the_error_bars_of_a_flat_lead_and_of_volts(cli, unit, size):
    dz.write("in.edf", dz.Recording(LEADS[:, :3] * [size, size, 0], 250, ["I", "II", "V1"], [unit] * 3))
    assert cli("denoise", "in.edf", "-o", "out.edf", "--std", "std.edf").code == 0
    std = dz.read("in.edf", "ecg").denoise("ecg_leads", return_std=True)[1].signal
    np.testing.assert_allclose(dz.read("std.edf", "ecg").signal, std, atol=1e-4 * size)


def test_edf_refuses_samples_that_are_too_small_for_it():
    with pytest.raises(dz.InputError, match="cannot state the range"):
        dz.write("tiny.edf", 1e-9 * LEADS, sample_rate=250)


def test_leads_at_two_rates_are_listed_in_groups(cli):
    leads = [("I", 1), ("V1", 2), ("II", 1)]
    edfio.Edf([edfio.EdfSignal(LEADS[::n, 0], 250 / n, label=name) for name, n in leads]).write("in.edf")
    message = cli("denoise", "in.edf", "-o", "out.edf").err
    assert "at 125 Hz in 2 ('V1')" in message and "--columns 1,3." in message
