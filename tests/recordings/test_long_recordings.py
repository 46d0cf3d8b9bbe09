"""Long recordings are held as integers and cleaned in pieces, and give what short ones do."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.recordings import pieces
from denoisezoo.recordings.samples import PackedColumn
from denoisezoo.recordings.source import Gap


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
