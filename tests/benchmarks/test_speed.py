"""The speed benchmark's tables."""

import speed
import speed_interfaces

import denoisezoo as dz


def test_every_preset_gets_a_measured_row(monkeypatch):
    monkeypatch.setattr(speed, "TABLE_LENGTHS_S", {"5 s": 5})
    monkeypatch.setattr(speed, "TURN_S", 0)
    rows = {row[0]: row[3:] for row in map(speed.table_row, speed_interfaces.preset_cases())}
    for name in dz.presets():
        milliseconds, ratio = (float(cell.replace(",", "")) for cell in rows[f"`{name}`"])
        assert milliseconds > 0 and ratio > 0


def test_every_live_preset_is_timed_as_a_stream(monkeypatch):
    monkeypatch.setattr(speed, "STREAM_S", 1)
    monkeypatch.setattr(speed, "TURN_S", 0)
    rows = [speed.stream_row(*case) for case in speed_interfaces.stream_sources()]
    assert {row[0] for row in rows} == {f"`{name}`" for name, card in dz.presets().items() if card.is_live}
    assert all(float(cell.replace(",", "")) > 0 for row in rows for cell in row[2:])
