"""WFDB, EDF, WAV, .npy, .mat and SigMF, checked with each format's own library."""

import datetime
import json

import edfio
import numpy as np
import pytest
import soundfile
import wfdb
from scipy.io import savemat
from sigmf import sigmffile

import denoisezoo as dz

N = 1200
WAVE = np.sin(np.arange(N) / 9)
COUNTS = np.round(100 * WAVE).astype(np.int64)
IQ = 0.5 * np.exp(1j * np.arange(N) ** 2 / 2000)


def rewritten(source, target, change, kind="ecg"):
    recording = dz.read(source, kind)
    return dz.write(target, recording.with_signal(change(recording.signal)))


@pytest.mark.parametrize(
    "suffix", [".csv", ".tsv", ".hea", ".edf", ".bdf", ".wav", ".npy", ".sigmf-meta", ".sigmf"]
)
@pytest.mark.parametrize(("kind", "signal"), [("ecg", np.c_[WAVE, -2 * WAVE][:1193]), ("chirp", IQ[:, None])])
def test_an_array_survives_each_format(suffix, kind, signal, tmp_path):
    dz.write(tmp_path / f"a{suffix}", signal, sample_rate=360, unit="mV")
    recording = dz.read(tmp_path / f"a{suffix}", kind)
    np.testing.assert_allclose(recording.signal, signal, atol=1e-4)
    assert recording.sample_rate == (None if suffix == ".npy" else pytest.approx(360, rel=1e-5))


def packed(form, counts):
    """The formats that wfdb reads and cannot write."""
    a, b, c = (counts & 1023).reshape(-1, 3).T
    return {
        "8": np.diff(counts, prepend=0).astype("i1"),
        "61": counts.astype(">i2"),
        "160": (counts + 32768).astype("<u2"),
        "310": np.c_[a << 1 | (c & 31) << 11, b << 1 | (c >> 5) << 11].astype("<u2"),
        "311": (a | b << 10 | c << 20).astype("<u4"),
    }[form].tobytes()


def make_record(folder, form="212", name="r"):
    signals = {"sig_name": ["II", "ABP"], "units": ["mV", "mmHg"], "adc_gain": [50, 2], "baseline": [7, 0]}
    start = datetime.datetime(2020, 2, 3, 4, 5, 6)
    wfdb.wrsamp(
        name,
        250,
        d_signal=np.c_[COUNTS, COUNTS[::-1]],
        fmt=[form] * 2,
        comments=["Age: 50"],
        base_datetime=start,
        write_dir=folder,
        **signals,
    )
    return folder / f"{name}.hea"


@pytest.mark.parametrize(
    "form", ["8", "16", "24", "32", "61", "80", "160", "212", "310", "311", "508", "516", "524"]
)
def test_every_wfdb_signal_format_is_read_and_its_other_signals_stay(form, tmp_path):
    if form in ("8", "61", "160", "310", "311"):
        (tmp_path / "r.dat").write_bytes(packed(form, COUNTS))
        (tmp_path / "s.dat").write_bytes(packed("61", COUNTS[::-1]))
        lines = f"r 2 250 {N}\nr.dat {form} 50(7)/mV 10 0 0 0 0 II\ns.dat 61 2(0)/mmHg 10 0 0 0 0 ABP\n"
        (tmp_path / "r.hea").write_text(lines)
    else:
        make_record(tmp_path, form)
    rewritten(tmp_path / "r", tmp_path / "new.hea", np.negative)
    record = wfdb.rdrecord(tmp_path / "new")
    np.testing.assert_allclose(record.p_signal, np.c_[(7 - COUNTS) / 50, COUNTS[::-1] / 2])


def test_a_wfdb_record_keeps_its_annotations_comments_and_missing_samples(tmp_path):
    header = make_record(tmp_path)
    wfdb.wrann("r", "atr", np.array([10, 500]), ["N", "V"], write_dir=tmp_path)
    notes = rewritten(header, tmp_path / "new.hea", lambda x: np.where(x > 1.8, np.nan, 100 * x))
    record = wfdb.rdrecord(tmp_path / "new")
    expected = (COUNTS - 7) / 50
    np.testing.assert_allclose(record.p_signal[:, 0], np.where(expected > 1.8, np.nan, 100 * expected))
    assert notes == ["The samples are written in format 16, not 212."]
    assert (record.comments, record.base_date.day, record.sig_name) == (["Age: 50"], 3, ["II", "ABP"])
    assert wfdb.rdann(str(tmp_path / "new"), "atr").symbol == ["N", "V"]


@pytest.mark.parametrize("date", ["2013-05-20 12:00:00", "05-Feb-2020 11:39:16", "05:05:15 1/13/2000"])
def test_a_challenge_record_is_read_through_its_header_and_can_be_read_again(date, tmp_path):
    folder = tmp_path / "set [1]"
    folder.mkdir()
    savemat(folder / "A1.mat", {"val": COUNTS.astype(np.int16)[None]}, format="4")
    (folder / "A1.hea").write_text(f"A1 1 300 {N} {date}\nA1.mat 16+24 1000/µV 16 0 0 0 0 ECG\n", "utf-8")
    recording = dz.read(folder / "A1.mat", "ecg")
    assert (recording.sample_rate, recording.unit) == (300, "µV")
    dz.write(tmp_path / "new.hea", recording)
    np.testing.assert_allclose(wfdb.rdrecord(tmp_path / "new").p_signal[:, 0], COUNTS / 1000)


def test_wfdb_segments_are_joined(tmp_path):
    make_record(tmp_path, name="a")
    make_record(tmp_path, name="b")
    (tmp_path / "r.hea").write_text(f"r/2 2 250 {2 * N}\na {N}\nb {N}\n")
    rewritten(tmp_path / "r.hea", tmp_path / "new.hea", np.negative)
    np.testing.assert_allclose(wfdb.rdrecord(tmp_path / "new").p_signal[:, 0], np.tile(7 - COUNTS, 2) / 50)


def test_wfdb_signals_with_several_samples_a_frame_keep_their_rate(tmp_path):
    np.c_[COUNTS.reshape(-1, 2), COUNTS[::2]].astype("<i2").tofile(tmp_path / "r.dat")
    (tmp_path / "r.hea").write_text(
        f"r 2 125 {N // 2}\nr.dat 16x2 1/mV 16 0 0 0 0 V1\nr.dat 16 1/l 16 0 0 0 0 Resp\n"
    )
    assert dz.read(tmp_path / "r.dat", "ecg").sample_rate == 250
    rewritten(tmp_path / "r.dat", tmp_path / "new.hea", np.negative)
    stored = np.fromfile(tmp_path / "new.dat", "<i2").reshape(-1, 3)
    np.testing.assert_array_equal(stored, np.c_[-COUNTS.reshape(-1, 2), COUNTS[::2]])


def make_edf(path, low=-2, high=2, offset=0):
    signals = [
        edfio.EdfSignal(
            WAVE + offset, 300, label="EKG I", physical_dimension="uV", physical_range=(low, high)
        ),
        edfio.EdfSignal(WAVE[:400], 100, label="EEG Fpz", physical_dimension="uV"),
    ]
    notes = [edfio.EdfAnnotation(1.5, None, "cough")]
    edfio.Edf(signals, patient=edfio.Patient(name="Zed_Quux"), annotations=notes).write(path)
    return path


@pytest.mark.parametrize("gain", [-1, 50])
def test_edf_keeps_annotations_and_other_signals_and_never_clips(gain, tmp_path):
    old = edfio.read_edf(make_edf(tmp_path / "a.edf"))
    notes = rewritten(tmp_path / "a.edf", tmp_path / "new.edf", lambda x: gain * x)
    new = edfio.read_edf(tmp_path / "new.edf")
    np.testing.assert_allclose(new.signals[0].data, gain * WAVE, atol=1e-4 * abs(gain))
    np.testing.assert_array_equal(new.signals[1].digital, old.signals[1].digital)
    assert (new.annotations, new.patient.name, bool(notes)) == (old.annotations, "Zed_Quux", gain == 50)


def test_an_unsigned_range_gets_its_baseline_back(tmp_path):
    rewritten(make_edf(tmp_path / "a.edf", 0, 10, offset=5), tmp_path / "new.edf", lambda x: x - 5)
    np.testing.assert_allclose(edfio.read_edf(tmp_path / "new.edf").signals[0].data, WAVE + 5, atol=1e-3)


def test_a_discontinuous_edf_is_split_at_its_gap(tmp_path):
    content = make_edf(tmp_path / "a.edf").read_bytes()
    (tmp_path / "a.edf").write_bytes(
        content.replace(b"EDF+C", b"EDF+D").replace(b"+3\x14\x14", b"+9\x14\x14")
    )
    assert dz.read(tmp_path / "a.edf", "ecg").gaps == [(900, 6)]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT"])
@pytest.mark.parametrize("gain", [-1, 3])
def test_wav_keeps_its_type_and_chunks_unless_it_would_clip(subtype, gain, tmp_path):
    soundfile.write(tmp_path / "a.wav", WAVE / 2, 500, subtype)
    content = bytearray((tmp_path / "a.wav").read_bytes() + b"note\4\0\0\0mine")
    content[4:8] = (len(content) - 8).to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content)
    notes = rewritten(tmp_path / "a.wav", tmp_path / "new.wav", lambda x: gain * x)
    np.testing.assert_allclose(
        soundfile.read(tmp_path / "new.wav")[0], gain * soundfile.read(tmp_path / "a.wav")[0], atol=1e-6
    )
    is_widened = gain == 3 and subtype != "FLOAT"
    assert (soundfile.info(tmp_path / "new.wav").subtype, bool(notes)) == (
        "FLOAT" if is_widened else subtype,
        is_widened,
    )
    assert (tmp_path / "new.wav").read_bytes().endswith(b"mine")


@pytest.mark.parametrize("shape", [(N,), (N, 1), (1, N), (2, N // 2)])
def test_npy_keeps_its_shape_and_unsigned_counts_do_not_wrap(shape, tmp_path):
    np.save(tmp_path / "a.npy", (COUNTS + 200).astype(np.uint16).reshape(shape))
    rewritten(tmp_path / "a.npy", tmp_path / "new.npy", lambda x: x - 200.5)
    np.testing.assert_array_equal(np.load(tmp_path / "new.npy"), COUNTS.reshape(shape) - 0.5)


def test_nanosecond_stamps_in_an_array_stay_exact(tmp_path):
    stamps = 1740000000123456789 + 4_000_000 * np.arange(N)
    np.save(tmp_path / "a.npy", np.c_[stamps, COUNTS])
    np.save(tmp_path / "b.npy", np.rec.fromarrays([stamps, COUNTS], names="time,ecg"))
    for name in "ab":
        assert dz.read(tmp_path / f"{name}.npy", "ecg").sample_rate == 250
        rewritten(tmp_path / f"{name}.npy", tmp_path / f"new_{name}.npy", np.negative)
        assert (
            np.array(np.load(tmp_path / f"new_{name}.npy").tolist(), object).tolist()
            == np.c_[stamps, -COUNTS].tolist()
        )


def test_a_mat_file_gives_its_signal_and_rate_and_is_never_written(tmp_path):
    savemat(tmp_path / "a.mat", {"study": {"ecg": WAVE, "Fs": 360, "units": "mV"}, "beats": [3, 90]})
    recording = dz.read(tmp_path / "a.mat", "ecg")
    np.testing.assert_array_equal(recording.signal[:, 0], WAVE)
    assert (recording.sample_rate, recording.unit) == (360, "mV")
    with pytest.raises(dz.InputError, match=r"End it in one of \.csv"):
        dz.write(tmp_path / "b.mat", recording)


@pytest.mark.parametrize(("datatype", "stored"), [("ci16_le", "<i2"), ("cu8", "u1"), ("cf32_be", ">f4")])
@pytest.mark.parametrize("gain", [-1, 4])
def test_sigmf_keeps_its_metadata_and_type_unless_it_would_clip(datatype, stored, gain, tmp_path):
    scale, middle = {"<i2": (32768, 0), "u1": (128, 128), ">f4": (1, 0)}[stored]
    (np.c_[IQ.real, IQ.imag] * scale + middle).astype(stored).tofile(tmp_path / "a.sigmf-data")
    metadata = {
        "global": {"core:datatype": datatype, "core:sample_rate": 2e6, "core:version": "1.2.0"},
        "captures": [{"core:sample_start": 0}, {"core:sample_start": 700, "core:frequency": 9e8}],
        "annotations": [{"core:sample_start": 5, "core:sample_count": 9, "core:label": "burst"}],
    }
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(metadata))
    assert dz.read(tmp_path / "a.sigmf-data", "chirp").gaps == [(700, None)]
    rewritten(tmp_path / "a.sigmf-meta", tmp_path / "new.sigmf-meta", lambda x: gain * x, "chirp")
    new = sigmffile.fromfile(tmp_path / "new.sigmf-meta")
    np.testing.assert_allclose(new.read_samples(), gain * IQ, atol=0.012 * abs(gain))
    assert (new.get_captures(), new.get_annotations()) == (metadata["captures"], metadata["annotations"])
    assert new.get_global_field("core:datatype") == ("cf32_le" if gain == 4 and scale > 1 else datatype)


@pytest.mark.parametrize(
    "name",
    [
        "a.edf",
        "a.wav",
        "a.npy",
        "a.mat",
        "a.hea",
        "a.sigmf-meta",
        "a.sigmf",
        "a.flac",
        "a.dcm",
        "a.acq",
        "a.ulg",
        "a.xlsx",
    ],
)
def test_a_damaged_file_gets_one_error_that_does_not_quote_it(name, tmp_path):
    (tmp_path / name).write_text("Zed Quux " * 100)
    with pytest.raises(dz.InputError, match="cannot be read as") as error:
        dz.read(tmp_path / name)
    assert "Quux" not in str(error.value)


def test_files_that_are_cut_short_are_refused(tmp_path):
    make_record(tmp_path)
    make_edf(tmp_path / "r.edf")
    for path in (tmp_path / "r.dat", tmp_path / "r.edf"):
        path.write_bytes(path.read_bytes()[:-900])
        with pytest.raises(dz.InputError, match="cut short"):
            dz.read(path, "ecg")


@pytest.mark.parametrize(
    ("name", "signal", "rate", "message"),
    [
        ("a.edf", [1, np.nan], 250, "missing"),
        ("a.wav", WAVE, 511.4, "whole rates"),
        ("a.hea", WAVE, None, "sample_rate="),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_nothing_is_left(name, signal, rate, message, tmp_path):
    with pytest.raises(dz.InputError, match=message):
        dz.write(tmp_path / name, signal, sample_rate=rate)
    assert not list(tmp_path.iterdir())
