"""The speed benchmark's table."""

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
