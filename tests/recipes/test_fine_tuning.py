"""`finetune` and `evaluate` on users' data. The only model that trains is one short filter."""

import re
import subprocess
import sys
import warnings
from dataclasses import replace

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.evaluation.segments import Segment, split
from denoisezoo.evaluation.user_recordings import Reader
from denoisezoo.recipes.tuning import loop as fine_tuning
from denoisezoo.recipes.tuning.jobs import Planner
from denoisezoo.scoring import snr_db

CARDS = dz.presets()
ECG = CARDS["ecg"]
TIME_S = np.arange(10_000) / 250
CLEAN = np.sin(2 * np.pi * 1.1 * TIME_S) + 0.5 * np.sin(2 * np.pi * 3.7 * TIME_S)
BUZZ = np.sin(2 * np.pi * 31.3 * TIME_S)


def table(path, rate=250, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    time_s = columns.pop("time", np.arange(len(next(iter(columns.values())))) / rate)
    rows = np.column_stack([time_s, *columns.values()])
    np.savetxt(path, rows, "%.6f", ",", header=",".join(["time (s)", *columns]), comments="")
    return path


def joined(dataset):
    return [np.concatenate(part) for part in zip(*dataset.as_numpy_iterator(), strict=True)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A preset that starts as the identity."""
    model = keras.Sequential(
        [keras.Input((None, 1)), keras.layers.Conv1D(1, 31, padding="same", use_bias=False)]
    )
    model.set_weights([np.eye(31)[15, :, None, None]])
    return dz.export.preset(model, tmp_path_factory.mktemp("own") / "tiny", kind="ecg", sample_rate=250)


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(keras.Model, "fit", lambda *args, **kwargs: pytest.fail("training started"))


def test_pairs_in_folders_give_a_better_preset_whose_card_names_nobody(tiny, cli, tmp_path):
    for name, rows in {"Jane_Doe": slice(5000), "John_Roe": slice(5000, None)}.items():
        table(tmp_path / "raw" / f"{name}.csv", ecg=(CLEAN + BUZZ)[rows])
        table(tmp_path / "good" / f"{name}.txt", ecg=CLEAN[rows])
    (tmp_path / "raw" / "README.txt").write_text("Two people.")
    folder = tmp_path / "mine"
    run = cli("finetune", tiny, "--noisy", tmp_path / "raw", "--clean", tmp_path / "good", "-o", folder)
    assert run.code == 0 and "before" in run.out and "after" in run.out and "no better" not in run.out
    text = (folder / "card.json").read_text()
    assert "Jane" not in text and tmp_path.name not in text and "40.0 s of noisy and clean pairs" in text
    scores = dz.Card.read(folder / "card.json").scores
    before, after = (scores[name]["held_out_snr_db"] for name in ("before fine-tuning", "mine"))
    assert before == pytest.approx(snr_db(CLEAN, CLEAN + BUZZ), abs=0.3) and after > before + 3
    assert f"{after:.2f}" in run.out
    # The card's figure is what the written preset gives on the last fifths.
    fifths = [[signal[stop - 1001 : stop] for stop in (5000, 10_000)] for signal in (CLEAN + BUZZ, CLEAN)]
    assert dz.evaluate(folder, *fifths, 250)["mine"]["mean_snr_db"] == pytest.approx(after, abs=0.1)


def test_recorded_noise_is_learnt_without_pairs(tiny, tmp_path):
    outcome = dz.finetune(tiny, tmp_path / "mine", clean=CLEAN, noise=300 * BUZZ[:3000], sample_rate=250)
    assert outcome.is_better
    assert snr_db(CLEAN, dz.denoise(CLEAN + BUZZ, outcome.folder, 250)) > snr_db(CLEAN, CLEAN + BUZZ) + 3


def test_references_of_other_recordings_are_no_better_and_change_nothing(tiny, tmp_path):
    noisy, clean = np.random.default_rng(0).normal(size=(2, 10_000))
    outcome = dz.finetune(tiny, tmp_path / "mine", noisy=noisy, clean=clean, sample_rate=250)
    assert not outcome.is_better and "no better" in str(outcome)
    np.testing.assert_array_equal(dz.denoise(noisy, outcome.folder, 250), dz.denoise(noisy, tiny, 250))


@pytest.mark.parametrize(
    ("scores", "best", "checks"), [([5, 4, 7, 6, 6, 9], 2, 4), ([5, 8, np.nan, 9], 1, 2)]
)
def test_training_stops_early_and_writes_its_best_weights(tiny, scores, best, checks, tmp_path):
    seen = []

    def score(model):
        seen.append(model.get_weights()[0])
        return scores[len(seen) - 1]

    batches = dz.datasets.pairs(CLEAN + BUZZ, CLEAN, tiny, 250)
    job = fine_tuning.Job(dz.load(tiny), batches, 20, score, fine_tuning.SNR, "tones", patience=2)
    outcome = fine_tuning.run(job, tmp_path / "mine")
    assert (outcome.before, outcome.after, outcome.steps) == (5, scores[best], checks)
    np.testing.assert_array_equal(dz.load(outcome.folder).get_weights()[0], seen[best])


@pytest.mark.parametrize(
    ("people", "each", "unit"),
    [(10, 3, "2 of 10 folders"), (2, 5, "2 of 10 recordings"), (2, 1, "last fifth")],
)
def test_the_held_out_part_shares_no_sample_or_person_with_training(people, each, unit, tmp_path):
    rows = np.arange(people * each * 1000.0).reshape(-1, 1000, 1)
    segments = [Segment((one,), 250, n, tmp_path / str(n // each)) for n, one in enumerate(rows)]
    train, held_out, which = split(segments, seed=0)
    samples = [np.concatenate([segment.signals[0] for segment in part]) for part in (train, held_out)]
    assert unit in which and 0.15 <= samples[1].size / rows.size <= 0.35
    assert sorted(np.concatenate(samples).ravel()) == list(rows.ravel())
    if "folders" in unit:
        assert not {segment.folder for segment in train} & {segment.folder for segment in held_out}


def test_one_reference_at_several_noise_levels_stays_on_one_side():
    references = np.split(CLEAN + TIME_S, 5) * 3
    noisy = [reference + n * BUZZ[:2000] for n, reference in enumerate(references)]
    parts = split(Reader(ECG, 250).pairs(noisy, references), seed=0)[:2]
    train, held_out = ({segment.signals[1][0, 0] for segment in part} for part in parts)
    assert held_out and not train & held_out


def test_no_held_out_signal_or_noise_reaches_a_batch(tiny):
    signals = [np.r_[signal[:8000], 1e4 * signal[8000:]] for signal in (CLEAN, BUZZ)]
    clean, noise = (Reader(ECG, 250).singles(signal) for signal in signals)
    planner = Planner(tiny, dz.load(tiny).card)
    for job in (
        planner.mixing_job(clean, noise),
        planner.pairs_job(Reader(ECG, 250).pairs(sum(signals), signals[0])),
    ):
        assert max(np.abs(part).max() for part in joined(job.batches.repeat(3))) < 100


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--noisy a.csv --clean shorter.csv", "length of 10,000 samples and .*shorter.csv of 9,000"),
        ("--noisy a.csv --clean faster.csv", "rate of 250 Hz and .*faster.csv of 500 Hz"),
        ("--noisy brief.csv --clean brief2.csv", "too little data: 4.0 s .* at least 30.0 s"),
        ("--clean a.csv --noise brief.csv", "too little data: 4.0 s of noise"),
        ("--noisy a.csv --clean counts.csv", "0.005 times .* one unit"),
        ("--noisy a.csv --clean flat.csv", "flat"),
        ("--clean a.csv --noise flat.csv", "noise is flat"),
        ("--noisy a.csv --clean paused.csv", "gaps in different places"),
        ("--noisy a.csv --clean missing.csv", "no file"),
        ("--noisy a.csv --clean .", "two folders or two files"),
        ("--noisy . --clean some", "no partner"),
        ("a.csv", "--noisy-columns and --clean-columns.*'ecg'"),
        ("--clean a.csv", "Say which data.*or --noisy alone"),
        ("--noisy brief.csv brief2.csv", "too little data: 8.0 s of noisy recordings"),
        ("--noisy a.csv --noise a.csv", "--noise cannot go with --noisy"),
        ("--noisy a.csv --clean a.csv --noise a.csv", "--noise cannot go with"),
        ("--clean a.csv --noise a.csv --snr 9,3", "lowest and a highest"),
        ("--clean a.csv --noise a.csv -o some", "something other than a preset"),
        ("--clean a.csv --noise a.csv -o a.csv/mine", "not a writable folder"),
    ],
)
def test_bad_data_is_refused_before_training(arguments, message, bad_files, cli, monkeypatch):
    monkeypatch.chdir(bad_files)
    before = sorted(bad_files.rglob("*"))
    run = cli("finetune", "ecg", "-o", "mine", *arguments.split())
    assert run.code == 1 and re.search(message, run.err), run.err
    assert sorted(bad_files.rglob("*")) == before


@pytest.fixture(scope="module")
def bad_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    signals = {
        "a": CLEAN,
        "some/a": CLEAN,
        "shorter": CLEAN[:9000],
        "counts": 200 * CLEAN,
        "flat": 0 * CLEAN + 0.3,
    }
    for name, signal in (signals | {"brief": CLEAN[:1000], "brief2": CLEAN[:1000]}).items():
        table(folder / f"{name}.csv", ecg=signal)
    table(folder / "faster.csv", 500, ecg=CLEAN)
    table(folder / "paused.csv", ecg=CLEAN, time=TIME_S + 60 * (TIME_S > 20))
    return folder


def test_leads_are_paired_by_name_and_brought_to_one_voltage(tmp_path):
    noisy = table(tmp_path / "noisy.csv", **{"ECG I (uV)": 1000 * CLEAN, "ECG II (uV)": 1000 * BUZZ})
    clean = table(tmp_path / "clean.csv", **{"ECG II (mV)": BUZZ, "ECG I (mV)": CLEAN})
    [segment] = Reader(ECG).pairs(noisy, clean)
    np.testing.assert_allclose(*segment.signals, atol=0.01)


def test_a_calibration_presets_reference_needs_no_accelerometer():
    card = replace(CARDS["adversarial_euroc"], channels=6)
    noisy = np.random.default_rng(0).normal(size=(500, 6))
    [segment] = Reader(card, 200, "deg/s").pairs(noisy, noisy[:, :3] / 2)
    np.testing.assert_allclose(segment.signals[1], np.c_[np.radians(noisy[:, :3] / 2), noisy[:, 3:]])


def test_scattered_missing_samples_do_not_shrink_the_windows():
    noisy = CLEAN.copy()
    noisy[::50] = np.nan
    inputs, _ = joined(dz.datasets.pairs(noisy, CLEAN, "ecg", 250))
    assert inputs.shape[1] == 2048 and np.isfinite(inputs).all()


def test_a_recording_in_counts_does_not_drown_one_in_millivolts():
    _, targets = joined(dz.datasets.pairs([CLEAN, 1000 * CLEAN], [CLEAN, 1000 * CLEAN], "ecg", 250))
    assert targets.std(axis=1).max() < 4 * targets.std(axis=1).min()


def test_plain_fit_on_pairs_gives_no_warning(tiny):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        dz.load(tiny).fit(dz.datasets.pairs(CLEAN + BUZZ, CLEAN, tiny, 250), epochs=2, verbose=0)
    assert not [str(warning.message) for warning in caught if warning.category is UserWarning]


def test_mixtures_are_new_on_each_pass_seeded_and_at_the_asked_levels():
    first, again = (dz.datasets.mixtures(CLEAN, BUZZ[:3000], "ecg", 250, snr_db=(0, 10)) for _ in range(2))
    passes = joined(first), joined(first), joined(again)
    assert not np.array_equal(passes[0], passes[1]) and np.array_equal(passes[0], passes[2])
    levels = snr_db(passes[0][1], passes[0][0], axis=1)
    assert -0.3 < levels.min() < 3 and 7 < levels.max() < 10.3


def test_gyroscope_noise_keeps_about_its_size_and_loses_its_bias():
    motion = example_signal("gyro", 4000, 200)[1]
    at_rest = 5 + np.random.default_rng(0).normal(size=(4000, 3))
    noisy, clean = joined(
        dz.datasets.mixtures(np.degrees(motion), at_rest, "adversarial_euroc", 200, unit="deg/s")
    )
    added = np.degrees(noisy - clean)
    assert abs(added.mean()) < 0.1 and 0.45 < added.std(axis=1).min() < added.std(axis=1).max() < 2.2


@pytest.mark.parametrize(
    ("preset", "baseline"),
    [("ecg_live", "band-pass"), ("adversarial_euroc", "best low-pass"), ("semantic_pps", "STFT thresholds")],
)
def test_evaluate_scores_what_denoise_gives_beside_the_kinds_baselines(preset, baseline):
    card = CARDS[preset]
    noisy, clean = example_signal(card.kind, 2000, card.sample_rate)
    noisy[700:720] = np.nan
    scores, known = dz.evaluate(preset, noisy, clean, card.sample_rate), np.isfinite(noisy)
    offset = clean[known].mean() if card.traits.zero_baseline else 0  # an ECG's reference loses its mean
    expected = snr_db(clean[known] - offset, dz.denoise(noisy - offset, preset, card.sample_rate)[known])
    assert scores[preset]["snr_db"] == pytest.approx(expected, abs=0.1)
    assert scores[baseline]["snr_db"] > scores["input"]["snr_db"] + 1
    assert np.isfinite([list(row.values()) for row in scores.values()]).all()


def test_evaluate_takes_two_columns_of_one_file_and_no_tensorflow(tmp_path):
    file = table(tmp_path / "both.csv", raw=CLEAN + BUZZ, filtered=CLEAN)
    code = (
        "from denoisezoo.cli.main import app, sys; app(standalone_mode=False); print('keras' in sys.modules)"
    )
    arguments = ["evaluate", "ecg", file, "--noisy-columns", "raw", "--clean-columns", "filtered"]
    out = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    ).stdout
    header, pooled, *_, imported = out.splitlines()
    assert header.split()[1:4] == ["ecg", "input", "band-pass"] and imported == "False"
    assert float(pooled.split()[2]) == pytest.approx(snr_db(CLEAN, CLEAN + BUZZ), abs=0.01)
