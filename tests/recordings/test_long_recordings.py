"""Long recordings are held as integers and cleaned in pieces, and give what short ones do."""

import pickle
import tracemalloc
from itertools import pairwise

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.recordings import pieces, samples
from denoisezoo.recordings.formats import wfdb_record
from denoisezoo.recordings.formats.wfdb_writing import Signal, write_record
from denoisezoo.recordings.samples import PackedColumn
from denoisezoo.recordings.source import Gap
from denoisezoo.runtime.graph import Graph


@given(st.lists(st.integers(0, 30_000), max_size=4), st.slices(30_000).filter(lambda s: (s.step or 1) > 0))
def test_packed_samples_come_back_however_they_are_cut(cuts, rows):
    counts = np.random.default_rng(0).integers(-32767, 32768, 30_000).astype(float)
    counts[100:9000:7] = counts[16_000:26_000] = np.nan
    exact, scaled = PackedColumn(30_000, 16, step=1 / 200), PackedColumn(30_000, 16)
    for start, stop in pairwise([0, *sorted(cuts), 30_000]):
        exact[start:stop] = scaled[start:stop] = counts[start:stop] / 200
    np.testing.assert_allclose(exact[rows] * 200, counts[rows], atol=1e-6)
    np.testing.assert_allclose(scaled[rows] * 200, counts[rows], atol=0.501)


@pytest.mark.parametrize(("rate", "loses_samples"), [(250, False), (360, False), (250, True)])
def test_the_joins_between_pieces_leave_no_trace(rate, loses_samples, noisy_ecg, monkeypatch):
    monkeypatch.setattr(pieces, "VALUES_IN_A_PIECE", 50_000)
    monkeypatch.setattr(pieces, "MARGINS_IN_A_PIECE", 1)
    noisy, done = np.tile(noisy_ecg, 16), []
    slots = np.flatnonzero(np.arange(len(noisy)) % 97 != 50) if loses_samples else np.arange(len(noisy))
    noisy[np.setdiff1d(np.arange(len(noisy)), slots)] = np.nan
    recording = dz.Recording(noisy[slots, None], rate, ["II"], ["mV"], slots=slots if loses_samples else None)
    clean = recording.denoise("ecg", progress=done.append).signal[:, 0]
    np.testing.assert_allclose(clean, dz.denoise(noisy, "ecg", rate)[slots], atol=1e-4)
    assert sum(done) == pytest.approx(1)


def test_a_function_gets_each_stretch_whole_and_in_the_models_unit():
    signal = np.arange(30.0).reshape(10, 3)
    recording = dz.Recording(signal, 100, list("xyz"), ["deg/s"] * 3, [Gap(4)])
    result = recording.map_stretches(dz.presets()["gyro"], lambda part: part - part[0] + np.pi)
    np.testing.assert_allclose(result.signal, signal - signal[[0] * 4 + [4] * 6] + 180)


def two_leads(path, form, lead, names=("II", "V1")):
    leads = [lead, np.roll(lead, 999)]
    if path.suffix == ".hea":
        signals = [Signal(name, "mV", values, 200, 7) for name, values in zip(names, leads, strict=True)]
        write_record(path, signals, form, ["250", str(len(lead))], [])
    else:
        dz.write(path, dz.Recording(np.stack(leads, axis=1), 250, list(names), ["mV"] * 2), overwrite=True)
    return path


@pytest.mark.parametrize(("name", "form"), [("a.edf", ""), ("a.bdf", ""), ("a.hea", "212"), ("a.hea", "516")])
def test_a_recording_held_as_integers_is_cleaned_like_an_array(name, form, noisy_ecg, tmp_path, monkeypatch):
    lead = np.r_[noisy_ecg, noisy_ecg, 0]
    lead[5000:5100] = np.nan if form else 0
    path = two_leads(tmp_path / name, form, lead)
    plain = dz.read(path, "ecg")
    monkeypatch.setattr(samples, "MOST_AS_FLOATS", 0)
    monkeypatch.setattr(samples, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(wfdb_record, "READ_AT_ONCE", 7000)
    lazy = pickle.loads(pickle.dumps(dz.read(path, "ecg")))
    for folder, recording in (("plain", plain), ("lazy", lazy)):
        dz.write(tmp_path / folder / name, recording.denoise("ecg"))
    assert isinstance(lazy.samples, samples.LazyTable)
    assert (lazy.missing_rows, lazy.changed_columns()) == (200 if form else 0, {})
    np.testing.assert_allclose(lazy.signal, plain.signal, atol=1e-12)
    one, other = (dz.read(tmp_path / folder / name).signal for folder in ("plain", "lazy"))
    np.testing.assert_allclose(one, other, atol=0.00501 if form else 1e-4)  # a count
    assert np.nanmean(np.abs(one - other)) < 3e-5
    lazy.signal[0, 1] += 1
    assert list(lazy.changed_columns()) == [1]


def test_edf_samples_are_those_that_edfio_reads(noisy_ecg, tmp_path):
    for name, read in (("a.edf", edfio.read_edf), ("a.bdf", edfio.read_bdf)):
        path = two_leads(tmp_path / name, "", noisy_ecg)
        np.testing.assert_array_equal(dz.read(path).signal.T, [signal.data for signal in read(path).signals])


@pytest.mark.parametrize(
    ("name", "form", "names"), [("a.edf", "", ("ch 1", "ch 2")), ("a.hea", "212", ("II", "V1"))]
)
def test_the_command_needs_under_three_bytes_for_each_further_byte_of_a_file(
    name, form, names, noisy_ecg, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        Graph, "run", lambda self, inputs: dict.fromkeys(("clean", "std"), inputs["noisy"] / 2)
    )
    monkeypatch.setattr(samples, "MOST_AS_FLOATS", 0)
    monkeypatch.setattr(wfdb_record, "READ_AT_ONCE", 1 << 16)
    monkeypatch.setattr(pieces, "VALUES_IN_A_PIECE", 1 << 18)
    monkeypatch.setattr(pieces, "MARGINS_IN_A_PIECE", 1)
    peaks, sizes = [], []
    for times in (2, 50, 250):  # the first only imports
        path = two_leads(tmp_path / name, form, np.tile(noisy_ecg, times), names)
        sizes.append(max(file.stat().st_size for file in tmp_path.glob("a.*")))
        tracemalloc.start()
        result = cli("denoise", path, "-o", tmp_path / str(times) / name)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert result.code == 0, result.err
    assert peaks[2] - peaks[1] < 3 * (sizes[2] - sizes[1])


def test_cleaned_leads_keep_their_relation(noisy_ecg):
    one, three = noisy_ecg[:3000], 0.7 * noisy_ecg[1000:4000]
    clean = dz.Recording(np.c_[one, one + three, three], 250, ["I", "II", "III"], ["mV"] * 3).denoise("ecg")
    np.testing.assert_allclose(clean.signal @ [1, -1, 1], 0, atol=1e-6)
