"""What archives, headers, folders and earlier outputs hold is kept, and a failed write leaves nothing."""

import errno
import hashlib
import json
import signal
import struct
import tarfile

import numpy as np
import pyedflib
import pytest
import soundfile
import wfdb
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from sigmf import sigmffile

import denoisezoo as dz
from denoisezoo.recordings.folders import recordings_in

N = 1200
WAVE = np.sin(np.arange(N) / 9)
IQ = (0.5 * np.exp(1j * np.arange(N) ** 2 / 2000)).astype(np.complex64)


def rewritten(source, target, gain, kind="chirp", **options):
    recording = dz.read(source, kind, **options)
    return dz.write(target, recording.with_signal(gain * recording.signal))


def sigmf_pair(base, samples=IQ, rate=1e3, second_capture=None):
    samples.tofile(base.with_suffix(".sigmf-data"))
    fields = {"core:datatype": "cf32_le", "core:sample_rate": rate, "core:version": "1.2.0"}
    fields["core:sha512"] = hashlib.sha512(samples).hexdigest().upper()
    captures = [{"core:sample_start": 0, "core:frequency": 9e8, "core:datetime": "2024-01-01T00:00:00Z"}]
    captures += [] if second_capture is None else [{"core:sample_start": 500} | second_capture]
    base.with_suffix(".sigmf-meta").write_text(
        json.dumps({"global": fields, "captures": captures, "annotations": []})
    )
    return base.with_suffix(".sigmf-meta")


@pytest.mark.parametrize(
    ("capture", "gaps"),
    [
        ({}, []),
        ({"core:frequency": 9e8, "core:global_index": 500}, []),
        ({"core:datetime": "2024-01-01T00:00:00.500000000Z"}, []),
        ({"core:datetime": "2024-01-01T00:00:02.5Z"}, [(500, 2)]),
        ({"core:global_index": 600}, [(500, 0.1)]),
        ({"core:frequency": 8e8}, [(500, None)]),
    ],
)
def test_sigmf_captures_are_one_stretch_unless_time_or_tuning_breaks(capture, gaps, tmp_path):
    recording = dz.read(sigmf_pair(tmp_path / "a", second_capture=capture), "chirp")
    assert recording.gaps == gaps
    dz.write(tmp_path / "b.sigmf", recording.without_source())
    assert dz.read(tmp_path / "b.sigmf").gaps == [(row, seconds or 1) for row, seconds in gaps]


@pytest.mark.parametrize(("rate", "columns", "gain"), [(1e3, None, -1), (2e3, [1], 1)])
def test_every_recording_of_a_sigmf_archive_survives(rate, columns, gain, tmp_path):
    meta = sigmf_pair(tmp_path / "one")
    sigmf_pair(tmp_path / "two", IQ[:700], rate)
    (tmp_path / "all.sigmf-collection").write_text(hashlib.sha512(meta.read_bytes()).hexdigest())
    (tmp_path / "notes.txt").write_text("mine")
    files = sorted(tmp_path.iterdir())
    with tarfile.open(tmp_path / "a.sigmf", "w") as archive:
        for path in files:
            archive.add(path, f"set/{path.name}")
    assert dz.read(tmp_path / "a.sigmf", "chirp", columns=columns).gaps == ([] if columns else [(N, None)])
    rewritten(tmp_path / "a.sigmf", tmp_path / "b.sigmf", -1, columns=columns)
    with tarfile.open(tmp_path / "b.sigmf") as archive:
        archive.extractall(tmp_path, filter="data")
    out = tmp_path / "set"
    np.testing.assert_array_equal(sigmffile.fromfile(out / "one").read_samples(), -IQ)
    np.testing.assert_array_equal(sigmffile.fromfile(out / "two").read_samples(), gain * IQ[:700])
    assert (out / "notes.txt").read_text() == "mine"
    assert (out / "all.sigmf-collection").read_text() == hashlib.sha512(
        (out / meta.name).read_bytes()
    ).hexdigest()
    with pytest.raises(dz.InputError, match="holds 2 recordings"):
        rewritten(tmp_path / "a.sigmf", tmp_path / "b.sigmf-meta", -1, columns=columns)


def test_a_new_sigmf_archive_opens_in_the_sigmf_library_and_a_changed_one_is_refused(tmp_path):
    dz.write(tmp_path / "a.sigmf", IQ, sample_rate=1e6)
    np.testing.assert_array_equal(sigmffile.fromfile(tmp_path / "a.sigmf").read_samples(), IQ)
    sigmf_pair(tmp_path / "b")
    IQ[1:].tofile(tmp_path / "b.sigmf-data")
    with pytest.raises(dz.InputError, match="do not match its core:sha512"):
        dz.read(tmp_path / "b.sigmf-meta")


@pytest.mark.parametrize(
    ("container", "endian"), [("WAV", "FILE"), ("WAV", "BIG"), ("WAVEX", "FILE"), ("RF64", "FILE")]
)
@pytest.mark.parametrize(("gain", "subtype"), [(-1, "PCM_24"), (3, "FLOAT")])
def test_wav_chunks_survive_on_both_sides_of_the_samples(container, endian, gain, subtype, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", WAVE[:-1] / 2, 500, "PCM_24", endian, container)
    order = ">" if endian == "BIG" else "<"
    before, after = (
        struct.pack(f"{order}4sI", name, 17) + b"GUANO|Version:1.0\0" for name in (b"wamd", b"guan")
    )
    content = bytearray(path.read_bytes().replace(b"data", before + b"data", 1))
    content += bytes(len(content) % 2) + after
    size_field = ("<Q", 20) if container == "RF64" else (f"{order}I", 4)
    struct.pack_into(size_field[0], content, size_field[1], len(content) - 8)
    path.write_bytes(content)
    rewritten(path, new := tmp_path / "b.wav", gain)
    content = new.read_bytes()
    assert before in content
    assert content.endswith(after)
    assert struct.unpack_from(size_field[0], content, size_field[1]) == (len(content) - 8,)
    new.write_bytes(content.replace(before, b""))  # in RF64, libsndfile cannot pass a chunk of odd length
    assert (soundfile.info(new).format, soundfile.info(new).subtype) == (container, subtype)
    np.testing.assert_allclose(soundfile.read(new)[0], gain * WAVE[:-1] / 2, atol=1e-6)


@given(
    st.sampled_from([100, 128, 250, 256, 360, 511.4, 512, 977, 2048]),
    st.integers(3000, 50_000),
    st.sampled_from("eb"),
)
def test_a_new_edf_reads_back_with_its_exact_rate_and_length(tmp_path, rate, length, letter):
    wave, path = np.sin(np.arange(length) / 9), tmp_path / f"a.{letter}df"
    length -= length % 2557 if rate == 511.4 else 0  # its shortest exact record is five seconds
    notes = dz.write(path, wave[:length], sample_rate=rate, overwrite=True)
    recording = dz.read(path)
    assert recording.sample_rate == rate
    np.testing.assert_allclose(recording.signal[:, 0], wave[:length], atol=2e-5)
    with pyedflib.EdfReader(str(path)) as file:
        assert file.getSampleFrequency(0) == pytest.approx(rate, rel=1e-14)
        assert 0 <= file.getNSamples()[0] - length < rate
        assert bool(notes) == (file.getNSamples()[0] > length)
        np.testing.assert_allclose(file.readSignal(0)[:length], wave[:length], atol=2e-5)


def test_a_long_edf_of_prime_length_has_small_records(tmp_path):
    dz.write(tmp_path / "a.edf", np.resize(WAVE, 5_300_003), sample_rate=360)
    with pyedflib.EdfReader(str(tmp_path / "a.edf")) as file:
        assert (file.getSampleFrequency(0), file.datarecord_duration <= 1) == (360, True)


def test_a_rate_that_edf_cannot_state_is_close_and_reported(tmp_path):
    notes = dz.write(tmp_path / "a.edf", WAVE, sample_rate=129.987654321)
    assert dz.read(tmp_path / "a.edf").sample_rate == pytest.approx(129.987654321, rel=1e-7)
    assert any("cannot state a rate" in note for note in notes)


def segmented(folder):
    """A record whose segments differ in gain and signals, with a layout header and a null segment."""
    for name, gain, names in (("s1", 100, ["II", "V1"]), ("s2", 400, ["II"])):
        np.round(np.c_[WAVE, WAVE][:, : len(names)] * gain).astype("<i2").tofile(folder / f"{name}_x.dat")
        lines = [f"{name}_x.dat 16 {gain}/mV 16 0 0 0 0 {signal}\n" for signal in names]
        (folder / f"{name}.hea").write_text(f"{name} {len(names)} 250 {N}\n" + "".join(lines))
    (folder / "lay.hea").write_text("lay 2 250 0\n~ 0 100/mV 16 0 0 0 0 II\n~ 0 100/mV 16 0 0 0 0 V1\n")
    (folder / "r.hea").write_text(f"r/4 2 250 {2 * N + 50}\nlay 0\ns1 {N}\n~ 50\ns2 {N}\n")
    return folder / "r.hea"


def test_a_record_with_segments_is_found_once_and_its_layout_header_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr("denoisezoo.recordings.formats.wfdb_record.READ_AT_ONCE", 700)
    header = segmented(tmp_path)
    assert recordings_in(tmp_path, []) == ([header], 0)
    rewritten(header, tmp_path / "new.hea", -1, "ecg")
    lead = np.r_[WAVE, np.full(50, np.nan), WAVE]
    expected = np.c_[lead, np.where(np.arange(len(lead)) < N, lead, np.nan)]
    np.testing.assert_allclose(dz.read(tmp_path / "new.hea").signal, -expected, atol=0.006)
    with pytest.raises(dz.InputError, match="layout header"):
        dz.read(tmp_path / "lay.hea")


@pytest.mark.parametrize(
    ("prefix", "place"), [("beats/", "."), ("beats/", "beats"), ("C:\\data\\", "."), ("../", ".")]
)
@pytest.mark.parametrize("length", ["", "0", N])
def test_a_wfdb_header_may_name_a_folder_and_omit_its_length(prefix, place, length, tmp_path):
    (tmp_path / place).mkdir(exist_ok=True)
    np.round(1000 * WAVE).astype("<i2").tofile(tmp_path / place / "001.dat")
    (tmp_path / "001.hea").write_text(
        f"{prefix}001 1 500 {length}\n{prefix}001.dat 16 1000/mV 16 0 0 0 0 I\n"
    )
    np.testing.assert_allclose(dz.read(tmp_path / "001.hea").signal[:, 0], WAVE, atol=1e-3)
    assert recordings_in(tmp_path, []) == ([tmp_path / "001.hea"], 0)


def test_linked_folders_are_followed_without_loops_or_repeats(tmp_path):
    for name in ("in/real/a.csv", "elsewhere/b.csv", "neighbour/c.csv", "out/deep/d.csv"):
        dz.write(tmp_path / name, WAVE)
    links = {
        "again": "real",
        "linked": "../elsewhere",
        "twice": "../elsewhere",
        "up": "..",
        "real/back": "..",
        "done": "../out/deep",
        "0.csv": "real/a.csv",
    }
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    found, _ = recordings_in(tmp_path / "in", [tmp_path / "out"])
    assert found == [tmp_path / "in/real/a.csv", tmp_path / "in/linked/b.csv"]


def test_overwriting_keeps_permissions_and_drops_only_the_earlier_records_annotations(tmp_path):
    dz.write(header := tmp_path / "r.hea", WAVE, sample_rate=250)
    wfdb.wrann(
        "r", "atr", np.array([10, 500_000]), ["N", "+"], aux_note=["", "(AFIB"], fs=250, write_dir=tmp_path
    )
    (tmp_path / "r.docx").write_bytes(b"PK\3\4" + bytes(8) + b"my report\0\0")
    header.chmod(0o600)
    (tmp_path / "r.dat").chmod(0o640)
    dz.write(header, dz.read(header), overwrite=True)
    assert (tmp_path / "r.atr").exists()
    dz.write(header, -WAVE, sample_rate=250, overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.dat", "r.docx", "r.hea"]
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("r.hea", "r.dat")] == [0o600, 0o640]


HUGE = 99_999_999
OVERSTATED = {
    "a.edf": lambda content: content[:236] + b"%d" % HUGE + content[244:],
    "a.hea": lambda content: content.replace(b" 1200", b" %d000000" % HUGE, 1),
    "a.npy": lambda content: content.replace(b"(1200,), }" + b" " * 10, b"(%d000000,), }" % HUGE),
    "a.mat": lambda content: content[:8] + struct.pack("<i", 2**31 - 1) + content[12:],
    "r.hea": lambda content: content.replace(b"~ 50", b"~ %d000000" % HUGE),
    "s1.hea": lambda content: content.replace(b" 1200", b" %d000000" % HUGE, 1),
}


@pytest.mark.parametrize("name", OVERSTATED)
def test_a_header_that_claims_a_huge_length_is_refused_with_that_cause(name, tmp_path):
    path, record = tmp_path / name, segmented(tmp_path)
    if name == "a.mat":
        savemat(path, {"ecg": WAVE}, format="4")
    elif not path.exists():
        dz.write(path, WAVE, sample_rate=250)
    path.write_bytes(OVERSTATED[name](path.read_bytes()))
    with pytest.raises(dz.InputError, match="claims a length of"):
        dz.read(record if name == "s1.hea" else path)


@pytest.mark.parametrize(
    "suffix", [".csv", ".hea", ".edf", ".wav", ".flac", ".npy", ".sigmf", ".sigmf-meta", ".cf32"]
)
def test_running_out_of_room_names_the_cause_and_leaves_the_old_file(suffix, tmp_path):
    resource = pytest.importorskip("resource")
    dz.write(path := tmp_path / f"a{suffix}", IQ, sample_rate=250)
    before, limits = (
        {p: p.read_bytes() for p in tmp_path.iterdir()},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"not written.*{path.name}") as raised:
            dz.write(path, -IQ, sample_rate=250, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert raised.value.errno == errno.EFBIG
    assert {p: p.read_bytes() for p in tmp_path.iterdir()} == before


@pytest.mark.parametrize("rest", ["", "0 12 0 0 0 0 noise", "0.0(0)/mV 12 0 0 0 0 noise"])
def test_an_uncalibrated_wfdb_signal_keeps_its_counts(rest, tmp_path):
    np.round(100 * WAVE).astype("<i2").tofile(tmp_path / "a.dat")
    (tmp_path / "a.hea").write_text(f"a 1 360 {N}\na.dat 16 {rest}\n")
    dz.write(tmp_path / "b.hea", dz.read(tmp_path / "a.hea"))
    assert (tmp_path / "b.dat").read_bytes() == (tmp_path / "a.dat").read_bytes()
