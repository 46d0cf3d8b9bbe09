import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.plotting import before_after_figure
from denoisezoo.plotting.leads import chart_columns
from denoisezoo.recordings.samples import LazyTable, PackedColumn

TIME = np.arange(2500) / 250
BEATS = np.sin(np.pi * TIME) ** 60
TWELVE = ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"]


def shaded(axes):
    boxes = [p.get_extents() for c in axes.collections if c.get_label() == "doubtful" for p in c.get_paths()]
    return [(box.x0, box.x1, (box.y0 + box.y1) / 2) for box in boxes]


def test_an_hour_is_drawn_whole_beside_ten_seconds_of_it():
    hour = np.tile(BEATS, 360)
    whole, detail = before_after_figure(hour, hour / 2, 250, names=["$x^"]).axes[:2]
    assert whole.get_xlim() == (0, 60) and np.ptp(detail.get_xlim()) == pytest.approx(10)
    assert len(whole.collections[0].get_paths()[0]) < 5000 and len(detail.lines[0].get_xdata()) == 2500
    assert len(before_after_figure(BEATS, BEATS / 2, 250).axes) == 3


@pytest.mark.parametrize("signal", [[1.0], [np.nan] * 9, np.exp(1j * TIME[:128] ** 2), np.ones((40, 12))])
def test_any_signal_can_be_drawn(signal):
    figure = before_after_figure(signal, signal, 250, title="$x^")
    figure.draw_without_rendering()
    assert len(figure.axes) in (3, 9)


@pytest.mark.parametrize("signal", [np.ones((1, 12)), np.full((4000, 2), np.nan), np.full((4000, 3), np.inf)])
def test_any_leads_can_be_drawn_and_their_names_stay_text(signal):
    names = [f"$x^{n}_{{$" for n in range(signal.shape[1])]
    figure = before_after_figure(signal, signal, 250, names, unit="$^$", title="$^$", kind="ecg")
    figure.draw_without_rendering()
    assert {text.get_text() for text in figure.axes[-1].texts} == set(names)


def test_twelve_leads_go_to_their_places_by_name_at_one_scale():
    names = [f"ECG {name.upper()} (mV)" for name in reversed(TWELVE)]
    leads = np.outer(np.cos(4 * np.pi * TIME), np.linspace(1, 2, 12))
    before, after = before_after_figure(leads + 500, leads, 250, names, "mV", kind="ecg").axes
    *labels, rhythm = after.texts
    in_reading_order = sorted(labels, key=lambda label: (label.xy[0], -label.xy[1]))
    assert [label.get_text() for label in in_reading_order] == names[::-1]
    assert sorted({label.xy[0] for label in labels}) == [0, 2.5, 5, 7.5]
    assert rhythm.get_text() == "ECG II (mV)" and len(after.lines[-1].get_xdata()) == 2500
    assert before.get_ylim() == after.get_ylim()
    for axes in (before, after):
        heights = [np.ptp(line.get_ydata()) for line in axes.lines[:12]]
        np.testing.assert_allclose(heights, np.ptp(leads, axis=0)[::-1], rtol=0.01)


@pytest.mark.parametrize("count", range(2, 17))
def test_every_lead_has_one_place(count):
    for names in (list(map(str, range(count))), ["V2", "V2", "II", "vx", *TWELVE][:count]):
        columns = chart_columns(names)
        assert sorted(lead for column in columns for lead in column) == list(range(count))
        assert len(columns) <= 4 and max(map(len, columns)) <= 6


def test_a_doubtful_second_is_shaded_in_its_own_lead_alone():
    leads, std = np.c_[BEATS, BEATS], np.zeros((2500, 2))
    std[750:1000, 1] = 1
    doubt = dz.find_doubt(leads, leads, std, 250)
    after = before_after_figure(leads, leads, 250, kind="ecg", doubt=doubt).axes[1]
    assert shaded(after) == [pytest.approx((3, 4, np.median(after.lines[1].get_ydata())))]
    rows = before_after_figure(leads, leads, 250, doubt=doubt).axes
    assert [shaded(axes) for axes in rows] == [[], [], [], [], [(3, 4, 0.5)], []]


@pytest.mark.parametrize("leads", [1, 2])
def test_a_long_recording_is_drawn_without_unpacking_it(leads, monkeypatch):
    column, read, lengths = PackedColumn(100_000, 16), PackedColumn.read, []
    column[0:100_000] = np.tile(BEATS, 40)
    monkeypatch.setattr(PackedColumn, "read", lambda c, a, b: lengths.append(b - a) or read(c, a, b))
    table = LazyTable([column] * leads)
    assert before_after_figure(table, table, 250, kind="ecg").axes[0].get_xlim() == (0, 400)
    assert max(lengths) == 2500
