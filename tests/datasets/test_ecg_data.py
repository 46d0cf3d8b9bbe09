import hashlib
import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds
import wfdb

import denoisezoo as dz
from denoisezoo.datasets import MitBihArrhythmia, NoiseStress, QtDatabase, simulate_ecg

SPLITS = ("train", "validation", "test")


def database(folder, builder, names, samples=500):
    """A small stand-in with the official layout."""
    folder = folder / builder.ARCHIVE
    folder.mkdir()
    signal = np.stack([np.arange(samples) % 1000, -np.ones(samples)], axis=1).astype(int)
    for name in names:
        layout = {"fmt": ["16"] * 2, "adc_gain": [200] * 2, "baseline": [0] * 2, "write_dir": str(folder)}
        wfdb.wrsamp(name, 360, ["mV"] * 2, ["a", "b"], d_signal=signal, **layout)
        wfdb.wrann(name, "atr", np.array([5, 50, 300]), ["+", "N", "V"], write_dir=str(folder))
    sums = (f"{hashlib.sha256(path.read_bytes()).hexdigest()} {path.name}\n" for path in folder.iterdir())
    (folder / "SHA256SUMS.txt").write_text("".join(list(sums)))
    return folder


def zipped(folder):
    return shutil.make_archive(folder, "zip", folder.parent, folder.name)


def names_by_split(builder):
    return [sorted(example["record"].decode() for example in builder.examples(split)) for split in SPLITS]


@pytest.mark.parametrize("form", [lambda folder: folder, lambda folder: folder.parent, zipped])
def test_a_builder_takes_the_archive_or_folder_that_the_user_has(tmp_path, form):
    source = form(database(tmp_path, QtDatabase, ["sel100", "sel803", "sel123"]))
    builder = QtDatabase(source=source, data_dir=tmp_path / "tfds")
    assert names_by_split(builder) == [["sel100"], ["sel803"], ["sel123"]]
    (example,) = builder.examples("test")
    np.testing.assert_allclose(example["signal"][200], [1, -0.005])
    assert (example["beats"]["sample"].tolist(), example["beats"]["symbol"].tolist()) == (
        [50, 300],
        [b"N", b"V"],
    )


@pytest.mark.parametrize("has_terminal", [False, True])
def test_preparing_an_archive_shows_none_of_tfds_s_output(has_terminal, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("denoisezoo.datasets.offline_builder.has_terminal", lambda: has_terminal)
    source = zipped(database(tmp_path, QtDatabase, ["sel100", "sel803", "sel123"]))
    QtDatabase(source=source, data_dir=tmp_path / "first").examples("test")
    out, err = capfd.readouterr()
    assert out == "" and err.count("Preparing the dataset") == has_terminal
    assert "examples" not in err and "Extraction" not in err
    QtDatabase(source=source, data_dir=tmp_path / "second").download_and_prepare()
    assert "examples" in capfd.readouterr().err  # the user's own calls keep their bars


def test_without_a_source_the_official_archive_is_fetched(tmp_path, monkeypatch):
    archive, asked = (
        zipped(database(tmp_path, MitBihArrhythmia, ["100", "101", "205", "105", "123", "233"])),
        [],
    )

    def fetch(manager, url):
        asked.append(url)
        return manager.extract(tfds.core.Path(archive))

    monkeypatch.setattr(tfds.download.DownloadManager, "download_and_extract", fetch)
    # 123 and 233 are the QT set's test records under other names, and 101 is not pinned.
    assert names_by_split(MitBihArrhythmia(data_dir=tmp_path / "tfds")) == [["100"], ["205"], ["105"]]
    assert asked == ["https://physionet.org/content/mitdb/get-zip/1.0.0/"]


def test_test_noise_starts_at_sample_325000_and_no_split_overlaps(tmp_path):
    builder = NoiseStress(
        source=database(tmp_path, NoiseStress, ["bw", "em", "ma"], 325_700), data_dir=tmp_path
    )
    assert [len(builder.examples(split)[0]["signal"]) for split in SPLITS] == [290_000, 35_000, 700]


def test_a_damaged_or_absent_source_is_named(tmp_path):
    with pytest.raises(dz.InputError, match=r"does not hold qt-database-1\.0\.0\.zip"):
        QtDatabase(source=tmp_path, data_dir=tmp_path / "tfds").examples("test")
    (database(tmp_path, QtDatabase, ["sel100"]) / "sel100.dat").write_bytes(b"cut short")
    with pytest.raises(dz.InputError, match=r"sel100\.dat .* fails its checksum"):
        QtDatabase(source=tmp_path, data_dir=tmp_path / "tfds").examples("test")


@pytest.mark.parametrize(
    ("builder", "sizes", "is_test", "shape"),
    [
        ("Chapman", [848, 52, 100], lambda name: name.endswith("0"), (5000, 12)),
        ("Ludb", [50, 17, 67], lambda name: int(name) % 3 == 2, (5000, 12)),
        (
            "MalignantVentricularEctopy",
            [7, 2, 4],
            lambda name: name in ("419", "422", "612", "614"),
            (525_000, 2),
        ),
        ("Challenge2017", [312, 37, 364], lambda name: int(name[1:]) % 2 == 1, (None, 1)),
        ("EcgNext", [45, 10, 25], lambda name: name[2:5] in ("482", "485", "635", "640", "656"), (None, 2)),
    ],
)
def test_the_real_archives_split_as_the_protocols_say_and_come_in_millivolts(
    workspace, builder, sizes, is_test, shape
):
    splits = [workspace.examples(getattr(dz.datasets, builder), split) for split in SPLITS]
    names = [[record["record"].decode() for record in split] for split in splits]
    assert [*map(len, names)] == sizes and len({name for split in names for name in split}) == sum(sizes)
    assert [{*map(is_test, split)} for split in names] == [{False}, {False}, {True}]
    signals = [record["signal"] for record in splits[0]]
    assert all(x.shape == (shape[0] or len(x), shape[1]) for x in signals)
    assert 0.05 < np.median([np.nanstd(x) for x in signals]) < 2


def test_ludb_keeps_the_relation_between_its_limb_leads(workspace):
    leads = np.stack([record["signal"] for record in workspace.examples(dz.datasets.Ludb, "validation")])
    assert np.median(np.std(leads[..., 1] - leads[..., 0] - leads[..., 2], axis=1)) < 0.005


@pytest.mark.parametrize("bpm", [30, 75, 220])
def test_the_simulator_beats_at_the_rate_asked_for(bpm):
    lead = simulate_ecg(60, 250, seed=1, rhythm="sinus", heart_rate_bpm=bpm)
    assert len(lead.signal) == 15_000 and len(lead.beats) == pytest.approx(bpm, rel=0.05, abs=1)
    np.testing.assert_array_equal(lead.signal, simulate_ecg(60, 250, 1, "sinus", bpm).signal)


def test_pairs_are_aligned_at_the_models_rate_and_hold_no_gap():
    clean = np.sin(2 * np.pi * 3 * np.arange(30_000) / 500)
    noisy = 2 * clean
    noisy[10_000:10_500] = np.nan
    batches = list(dz.datasets.pairs([noisy], [clean + 7], "ecg", 500, window=1000).as_numpy_iterator())
    inputs, targets = (np.concatenate(part) for part in zip(*batches, strict=True))
    assert inputs.shape[1:] == (1000, 1) and len(inputs) > 40
    np.testing.assert_allclose(inputs, 2 * targets, atol=0.1)
    assert np.abs(np.fft.rfft(inputs[0, :, 0])).argmax() == 12


@pytest.mark.parametrize(
    ("noisy", "clean", "message"),
    [
        (np.ones(900), np.ones(901), "row for row"),
        ([np.ones(900)] * 2, [np.ones(900)], "2 noisy recordings and 1 clean"),
        (np.ones(20), np.ones(20), "stretches of 64"),
        (np.full(900, np.nan), np.ones(900), "stretches of 64"),
    ],
)
def test_pairs_that_cannot_train_are_refused(noisy, clean, message):
    with pytest.raises(dz.InputError, match=message):
        dz.datasets.pairs(noisy, clean, "ecg", 250)
