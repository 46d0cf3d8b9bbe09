"""Text files in the layouts that devices write and people save."""

import json
import re
import tracemalloc
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.recordings.formats.text.values import numbers, spelt

N = 400
RNG = np.random.default_rng(0)
ECG = np.round(300 * np.sin(np.arange(N) / 9) + RNG.normal(0, 40, N), 3)
COUNTS = np.round(ECG + 512)
GYRO = np.round(RNG.normal(0, 1, (N, 3)), 5)
NOT_NUMBERS = ["-", "", "1-2", ".", "1.2.3"]
START = datetime(2025, 3, 4, 23, 59, 59)


def rows(line):
    """`line` formats row i, with e for ECG, c for counts, and x, y, z for the gyroscope."""
    return "".join(line(i, ECG[i], int(COUNTS[i]), *GYRO[i]) + "\n" for i in range(N))


def at(i, rate):
    return START + timedelta(seconds=i / rate)


def comma(value):
    return f"{value:.10g}".replace(".", ",")


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "recording.csv"
    path.write_bytes(text.encode(encoding))
    return path


WATCH = 'Name,Zed Quux\nDate of Birth,"2 Feb 1970"\nSoftware Version,1.90\nSample Rate,512.5 hertz\n\n\n'
WATCH += "Lead,Lead I\nUnit,µV\n\n"
SIGNALS = {"sensor": ["EDA", "ECG"], "column": ["nSeq", "I1", "A1", "A3"], "label": ["A1", "A3"]}
# The text, and then the rate, unit and samples that it holds.
ECG_LAYOUTS = {
    "watch": (WATCH + rows(lambda i, e, *_: f"{e:.10g}"), 512.5, "µV", ECG),
    "watch in German": (
        'Name,Zed Quux\nMessrate,"512,422 Hertz"\n\nAbleitung,Ableitung I\nEinheit,µV\n\n'
        + rows(lambda i, e, *_: comma(e)),
        *(512.422, "µV", ECG),
    ),
    "watch in French": (
        'Nom,Zed Quux\nFréquence d\'échantillonnage,"512\xa0hertz"\nUnité,µV\n'
        + rows(lambda i, e, *_: f'"{comma(e)}"'.replace("-", "−")),
        *(512, "µV", ECG),
    ),
    "watch through a spreadsheet": (
        WATCH.replace("\n\n", "\n,\n") + rows(lambda i, e, *_: f"{e:.10g},") + ",\n,\n",
        *(512.5, "µV", ECG),
    ),
    "watch with times": (WATCH + rows(lambda i, e, *_: f"{i / 500:.3f},{e}"), 500, "µV", ECG),
    "rate with three decimals": (
        "Average heart rate,61\nSample rate,500.000 Hz\nUnit,mV\n" + rows(lambda i, e, *_: f"{e}"),
        *(500, "mV", ECG),
    ),
    "strap with two clocks": (
        "Phone timestamp;sensor timestamp [ns];ecg [uV]\n"
        + rows(lambda i, e, *_: f"{at(i // 73 * 73, 129):%FT%T.%f};{599616 * 10**12 + i * 7692308};{e}"),
        *(130, "µV", ECG),
    ),
    "short rows": (
        "time,ecg,hr,rr\n"
        + rows(lambda i, e, *_: f"{174 * 10**16 + i * 7692308},{e}" + ",61,980" * (i % 130 == 9)),
        *(130, None, ECG),
    ),
    "a stamp for each packet": (
        "timestamp,sample\n" + rows(lambda i, e, *_: f"{5000 + i // 16 * 128},{e}"),
        *(125, None, ECG),
    ),
    "a list for each packet": (
        "Timestamp,Samples\n"
        + "".join(f'{9000 + 8 * i},"{ECG[i : i + 16].tolist()}"\n' for i in range(0, N, 16)),
        *(125, None, ECG),
    ),
    "a recording in one cell": (
        "date,type,frequency,duration,wearposition,signal\n"
        f'"2025-03-04 09:10:11",ECG,300,30,1,"{ECG.tolist()}"\n',
        *(300, None, ECG),
    ),
    "a row vector": (",".join(map(str, ECG)), None, None, ECG),
    "four header rows": (
        "S1\tS1\tS1\nTimestamp\tECG_EMG_Status1\tECG LL-RA\nCAL\tRAW\tCAL\nmSecs\tno_units\tmVolts\n"
        + rows(lambda i, e, *_: f"{i * 1000 / 256}\t128\t{e}"),
        *(256, "mV", ECG),
    ),
    "a JSON header": (
        f"# Format\n# {json.dumps({'a:b': SIGNALS | {'sampling rate': 100}})}\n# EndOfHeader\n"
        + rows(lambda i, e, c, x, *_: f"{i % 16}\t0\t{x}\t{c}\t"),
        *(100, None, COUNTS),
    ),
    "an amplifier with one input in use": (
        "%Raw EXG Data\n%Sample Rate = 250 Hz\n"
        "Sample Index, EXG Channel 0, EXG Channel 1, Accel Channel 0, Timestamp\n"
        + rows(
            lambda i, e, c, x, *_: f"{i % 256}, {e}, 0.0, {x}, {1.74e9 + i // 10 * 0.04 + i % 10 * 2e-5:.6f}"
        ),
        *(250, None, ECG),
    ),
    "PhysioNet's text": (
        "'Elapsed time','MLII'\n'hh:mm:ss.mmm','mV'\n" + rows(lambda i, e, *_: f"'0:{i / 360:06.3f}',{e}"),
        *(360, "mV", ECG),
    ),
    "sample numbers": ("'sample #','MLII'\n" + rows(lambda i, e, c, *_: f"{i},{c}"), None, None, COUNTS),
    "aligned with spaces": (
        "  Time (s)   Lead II (mV)\n" + rows(lambda i, e, *_: f"{i / 250:10.3f} {e:12.3f}"),
        *(250, "mV", ECG),
    ),
    "savetxt": ("# time ecg\n" + rows(lambda i, e, *_: f"{i / 250:.18e} {e:.18e}"), 250, None, ECG),
    "pandas' index": (",0\n" + rows(lambda i, e, *_: f"{i},{e}"), None, None, ECG),
    "a serial monitor": (
        rows(lambda i, e, c, *_: f"{at(i, 200):%T.%f}"[:-3] + f" -> {c}"),
        200,
        None,
        COUNTS,
    ),
    "a serial plotter": ("Ready\n" + rows(lambda i, e, c, x, *_: f"Temp:{x},ECG:{c}"), None, None, COUNTS),
    "unnamed millis": (rows(lambda i, e, c, *_: f"{int(1200 + i * 4.31)},{c}"), 232, None, COUNTS),
    "unnamed counter": (rows(lambda i, e, c, *_: f"{i},{c}"), None, None, COUNTS),
    "a counter called time": ("time,ecg\n" + rows(lambda i, e, *_: f"{i},{e}"), None, None, ECG),
    "microseconds since power-on": (
        "time,ecg\n" + rows(lambda i, e, *_: f"{1_700_000_000 + i * 4000},{e}"),
        *(250, None, ECG),
    ),
    "a clock that overflows": (
        "millis,ecg\n" + rows(lambda i, e, *_: f"{(65000 + 4 * i) % 65536},{e}"),
        250,
        None,
        ECG,
    ),
    "ISO with a zone": (
        "when,ecg_uV\n" + rows(lambda i, e, *_: f"{at(i, 250).isoformat()}+01:00,{e}"),
        *(250, "µV", ECG),
    ),
    "local dates over midnight": (
        "Datum;EKG\n" + rows(lambda i, e, *_: f"{at(i, 250):%d.%m.%Y %T,%f};{comma(e)}"),
        *(250, None, ECG),
    ),
    "a spreadsheet's minutes and tenths": (
        "time,ecg\n" + rows(lambda i, e, *_: f"{at(i, 130):%M:%S.%f}"[:7] + f",{e}"),
        *(130, None, ECG),
    ),
    "stamps that a spreadsheet ruined": (
        "time,ecg\n" + rows(lambda i, e, *_: f"1.74E+18,{e}"),
        None,
        None,
        ECG,
    ),
    "stamps outrank the header": (
        "# Sampling rate: 200 Hz\n# Notch: 50 Hz\nt,ecg\n" + rows(lambda i, e, *_: f"{i / 190:.5f},{e}"),
        *(190, None, ECG),
    ),
    "an interval": (
        "Interval=\t0.002 s\nChannelTitle=\tECG\n" + rows(lambda i, e, *_: f"{e}"),
        500,
        None,
        ECG,
    ),
    "thousands points": (
        "Zeit;EKG\n" + rows(lambda i, e, c, *_: f"{52000 + 4 * i:,};{3 * c:,}".replace(",", ".")),
        *(250, None, 3 * COUNTS),
    ),
    "a device called id82_ECG": (
        "id82_ECG_Timestamp\tid82_ECG_Accel_X\tid82_ECG_LL-RA\nms\tm/(s^2)\tmV\n"
        + rows(lambda i, e, c, x, *_: f"{i * 4}\t{x}\t{e}"),
        *(250, "mV", ECG),
    ),
    "an address in each row": (
        "device,time,ecg\n" + rows(lambda i, e, *_: f"A0:9E:1A:BB:CC:12,{i / 250},{e}"),
        *(250, None, ECG),
    ),
    "seconds and nanoseconds apart": (
        "secs,nsecs,ecg\n" + rows(lambda i, e, *_: f"{1740000000 + i // 125},{i % 125 * 8_000_000},{e}"),
        *(125, None, ECG),
    ),
    "other rates in the preamble": (
        "# FSR: 200\n# Data rate: 115200 baud\n# Heart rate: 120\n" + rows(lambda i, e, *_: f"{e}"),
        *(None, None, ECG),
    ),
    "a byte-order mark on the first sample": ("\ufeff" + rows(lambda i, e, *_: f"{e}"), None, None, ECG),
    "a NUL before the first sample": ("\0" + rows(lambda i, e, *_: f"{e}"), None, None, ECG),
    "leads off at first": (
        "t,ecg\n" + rows(lambda i, e, *_: f"{i / 250},{'off' if i < 20 else e}"),
        *(250, None, np.where(np.arange(N) < 20, np.nan, ECG)),
    ),
    "pandas' durations": (
        "time,ecg\n" + rows(lambda i, e, *_: f"0 days 00:00:{i / 250:09.6f},{e}"),
        *(250, None, ECG),
    ),
    "a log's clock": (rows(lambda i, e, c, *_: f"{at(i, 250):%T,%f}"[:-3] + f" {c}"), 250, None, COUNTS),
    "rows that end in semicolons": (rows(lambda i, e, *_: f"{i / 250},{e};"), 250, None, ECG),
    "one of three clocks in the wrong unit": (
        "epoch (ms),elapsed (s),TIME (01:00),ecg\n"
        + rows(lambda i, e, *_: f"{1.74e9 + i / 250:.3f},{i / 250},{at(i, 250).isoformat()},{e}"),
        *(250, None, ECG),
    ),
    "a slow log": ("time,ecg\n" + rows(lambda i, e, *_: f"{i * 200},{e}"), 5, None, ECG),
    "thousands points in a few cells": (
        "ecg\n" + rows(lambda i, e, c, *_: f"{c + 500 * (i == 15):,}".replace(",", ".")),
        *(None, None, COUNTS + 500 * (np.arange(N) == 15)),
    ),
    "remarks and a footer": (
        "note,t,ecg\n"
        + rows(lambda i, e, *_: ('"sat, then\nstood"' if i == 7 else "") + f",{i / 250},{e}")
        + "Mean,of 400,0.3\n",
        *(250, None, ECG),
    ),
}
XYZ = "{0}x{1},{0}y{1},{0}z{1}".format
GYRO_LAYOUTS = {
    "EuRoC": (
        f"#timestamp [ns],{XYZ('w_RS_S_', ' [rad s^-1]')},{XYZ('a_RS_S_', ' [m s^-2]')}\n"
        + rows(lambda i, e, c, x, y, z: f"{1403636580843555584 + i * 5000000},{x},{y},{z},{e},{c},{y}"),
        *(200, "rad/s"),
    ),
    "packet numbers": (
        f"Packet number,{XYZ('Gyroscope ', ' (deg/s)')},{XYZ('Magnetometer ', ' (G)')}\n"
        + rows(lambda i, e, c, x, y, z: f"{i * 3 // 2},{x},{y},{z},{e},{c},{y}"),
        *(None, "deg/s"),
    ),
    "ticks of 10 kHz": (
        "// Update Rate: 100.0Hz\nPacketCounter\tSampleTimeFine\tYear\tGyr_X\tGyr_Y\tGyr_Z\n"
        + rows(lambda i, e, c, x, y, z: f"{i:05}\t{7000 + 100 * i}\t\t{x}\t{y}\t{z}"),
        *(100, None),
    ),
    "ticks of 1 MHz": (
        "sep=,\nDeviceTag:,A\nOutputRate:,60Hz\n\nPacketCounter,SampleTimeFine,Gyr_X,Gyr_Y,Gyr_Z,\n"
        + rows(lambda i, e, c, x, y, z: f"{i}, {3_000_000_000 + 16667 * i}, {x}, {y}, {z}, "),
        *(60, None),
    ),
    "stored z, y, x": (
        "seconds_elapsed,z,y,x\n" + rows(lambda i, e, c, x, y, z: f"{i / 60},{z},{y},{x}"),
        60,
        None,
    ),
    "gravity called g": (
        f"time,{XYZ('gF', '')},{XYZ('w', ' (rad/s)')}\n"
        + rows(lambda i, e, c, x, y, z: f"{at(i, 100):%T}:{i % 100 * 10},{e},{c},{e},{x},{y},{z}"),
        *(100, "rad/s"),
    ),
    "raw beside calibrated": (
        f"t,{XYZ('Gyro_', '_RAW')},{XYZ('Gyro_', '_CAL')}\ns,-,-,-,°/s,°/s,°/s\n"
        + rows(lambda i, e, c, x, y, z: f"{i / 50},{c},{c},{c},{x},{y},{z}"),
        *(50, "deg/s"),
    ),
    "group names": (
        ",Accelerometer,,,Gyroscope,,\ntime,x,y,z,x,y,z\n"
        + rows(lambda i, e, c, x, y, z: f"{i / 50},{e},{c},{e},{x},{y},{z}"),
        *(50, None),
    ),
    "PX4, stored z, y, x": (
        "timestamp,gyro_rad[2],gyro_rad[1],gyro_rad[0],gyro_integral_dt\n"
        + rows(lambda i, e, c, x, y, z: f"{38_000_000 + 4000 * i},{z},{y},{x},4000"),
        *(250, "rad/s"),
    ),
    "the time of the GPS week": (
        "GPS Week,GPS TOW,Z Gyro [x8005],Y Gyro [x8005],X Gyro [x8005]\n"
        + rows(lambda i, e, c, x, y, z: f"2303,{(604_799 + i / 100) % 604_800:.3f},{z},{y},{x}"),
        *(100, None),
    ),
    "one label for three": (rows(lambda i, e, c, x, y, z: f"Gyro (dps): {x}, {y}, {z}"), None, "deg/s"),
    "a sketch's printout": (
        rows(lambda i, e, c, x, y, z: f"AcX = {c} | GyX = {x} | GyY = {y} | GyZ = {z}"),
        *(None, None),
    ),
}
LAYOUTS = {name: ("ecg", *case[:3], case[3][:, None]) for name, case in ECG_LAYOUTS.items()}
LAYOUTS |= {name: ("gyro", *case, GYRO) for name, case in GYRO_LAYOUTS.items()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_rate_unit_and_samples_and_takes_new_ones(layout, tmp_path):
    kind, text, rate, unit, signal = LAYOUTS[layout]
    recording = dz.read(saved(tmp_path, text), kind)
    np.testing.assert_allclose(recording.signal, signal)
    assert recording.sample_rate == (rate and pytest.approx(rate, rel=2e-3))
    assert (recording.unit, recording.gaps, recording.lost_samples, recording.refusal) == (unit, [], 0, None)

    dz.write(tmp_path / "same.csv", recording)
    assert (tmp_path / "same.csv").read_bytes() == text.encode()
    dz.write(tmp_path / "new.csv", recording.with_signal(signal / 3 - 1))
    again = dz.read(tmp_path / "new.csv", kind)
    np.testing.assert_allclose(again.signal, signal / 3 - 1, atol=1e-5 * np.nanmax(signal))
    assert (again.sample_rate, again.columns) == (recording.sample_rate, recording.columns)


def test_the_shared_samples_give_their_expected_values(shared_samples):
    for name, expected in json.loads((shared_samples / "expected.json").read_bytes()).items():
        recording = dz.read(shared_samples / name, "gyro" if len(expected["columns"]) == 3 else "ecg")
        rate = expected["rate_hz"]
        assert recording.sample_rate == (rate and pytest.approx(rate, rel=1e-4)), name
        assert (len(recording.signal), recording.unit) == (expected["samples"], expected["unit"]), name
        assert expected["columns"] in (recording.columns, ["the only one"]), name
        assert recording.signal[0].tolist() == expected["first_sample"], name


@given(
    separator=st.sampled_from([",", ";", "\t", "|", ", ", " ", "   "]),
    decimal=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], ["Export of 2024-01-05", ""], ["# 12 leads", "// Subject: Zed Quux"]]),
    case=st.sampled_from([str, str.upper, str.lower]),
    is_quoted=st.booleans(),
    has_trailing_separator=st.booleans(),
    lost=st.sets(st.integers(0, 59), max_size=5),
    mark=st.sampled_from(["NaN", "!", "n/a", "#N/A", "-"]),
)
def test_however_a_table_is_saved_only_its_signal_cells_change(
    tmp_path, separator, decimal, end, encoding, title, case, is_quoted, has_trailing_separator, lost, mark
):
    quote = '"' * (is_quoted or decimal in separator)

    def text(signal, form):
        table = [[case("Time"), case("Ecg") + "[µV]", case("Other")]]
        for i, value in enumerate(signal):
            cells = [str(1740000000123456789 + 4_000_000 * i), mark if i in lost else form % value, "0.50"]
            table.append([cell.replace(".", decimal) for cell in cells])
        lines = [separator.join(quote + cell + quote for cell in row) for row in table]
        return end.join(
            [*title, lines[0], *(line + separator * has_trailing_separator for line in lines[1:])]
        )

    recording = dz.read(saved(tmp_path, text(ECG[:60], "%g"), encoding), "ecg")
    expected = np.where(np.isin(np.arange(60), list(lost)), np.nan, ECG[:60])
    np.testing.assert_array_equal(recording.signal[:, 0], expected)
    assert (recording.sample_rate, recording.unit) == (250, "µV")
    dz.write(tmp_path / "new.csv", recording.with_signal(expected / 10), overwrite=True)
    assert (tmp_path / "new.csv").read_bytes() == text(expected / 10, "%.4f").encode(encoding)


@given(st.lists(st.floats(-1e12, 1e12) | st.floats(-50, 50), max_size=20), st.integers(1, 11))
def test_numbers_are_written_to_their_last_place(values, places):
    lines = spelt(np.array(values), places).split()
    assert all(re.fullmatch(rb"-?(0|[1-9]\d*)\.\d{%d}" % places, line) for line in lines)
    assert list(map(float, lines)) == pytest.approx(values, abs=0.501 * 10**-places, rel=1e-15)


@given(
    st.lists(
        st.from_regex(r"-?[0-9]{1,7}(\.[0-9]{0,7})?", fullmatch=True) | st.sampled_from(NOT_NUMBERS),
        max_size=4,
    )
)
def test_cells_are_read_as_python_reads_them(cells):
    expected = [np.nan if cell in NOT_NUMBERS else float(cell) for cell in cells]
    np.testing.assert_array_equal(numbers(np.array(cells, "S16"), "."), expected)


def test_marks_for_lost_samples_are_rows_even_at_the_ends(tmp_path):
    text = "!\n!\n" + rows(lambda i, e, c, *_: "Leads off" if i == 3 else str(c)) + "!\n\n"
    signal = dz.read(saved(tmp_path, text), "ecg").signal[:, 0]
    assert np.flatnonzero(np.isnan(signal)).tolist() == [0, 1, 5, N + 2]


def test_a_file_of_many_blocks_keeps_every_row(tmp_path):
    signal = np.tile(COUNTS, 300)
    text = "t,ecg\r\n" + "".join(f"{i / 250},{value:.0f}\r\n" for i, value in enumerate(signal))
    recording = dz.read(saved(tmp_path, text), "ecg")
    dz.write(tmp_path / "new.csv", recording.with_signal(-signal))
    table = np.loadtxt(tmp_path / "new.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table, np.c_[np.arange(len(signal)) / 250, -signal])


def test_a_long_table_takes_less_memory_than_its_text(tmp_path):
    counts = np.tile(COUNTS, 11_000)
    path = saved(tmp_path, "ecg\n" + rows(lambda i, e, c, *_: str(c)) * 11_000)
    tracemalloc.start()
    recording = dz.read(path, "ecg")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < path.stat().st_size
    np.testing.assert_array_equal(recording.signal[:, 0], counts)


@pytest.mark.parametrize("rate", [4000, 6667, 8000])
def test_microseconds_of_no_stated_unit_give_a_fast_rate(rate, tmp_path):
    text = "time,ecg\n" + "".join(f"{i * 10**6 // rate},{ECG[i % N]}\n" for i in range(4000))
    assert dz.read(saved(tmp_path, text), "ecg").sample_rate == pytest.approx(rate, rel=1e-4)


def test_a_logger_that_restarts_gives_two_stretches(tmp_path):
    run = "time,V1\n" + rows(lambda i, e, *_: f"{i / 250},{e}")
    recording = dz.read(saved(tmp_path, run + run), "ecg")
    assert (len(recording.signal), recording.sample_rate, recording.gaps) == (2 * N, 250, [(N, None)])


def test_rows_of_other_sensors_do_not_count_towards_the_rate(tmp_path):
    text = "time,ecg,acc\n" + rows(lambda i, e, c, *_: f"{i / 250},{e},\n{i / 250 + 0.001},,{c}")
    recording = dz.read(saved(tmp_path, text), "ecg")
    assert (len(recording.signal), recording.sample_rate) == (2 * N, 250)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,ecg\n", "no rows of numbers"),
        ("\1\2\0\3" * 50, "format that is not read"),
        ("t,a,b\n" + rows(lambda i, e, c, *_: f"{i / 250},{e},{c}"), r"2 \('a'\), 3 \('b'\).*columns="),
        ("t,hr\n" + rows(lambda i, e, c, *_: f"{i / 250},{c}"), "columns="),
        ("t,acc_x\n" + rows(lambda i, e, c, *_: f"{i / 250},{c}"), "columns="),
        ("time,ecg\n" + rows(lambda i, e, *_: f"{comma(i / 250)},{comma(e)}"), "names 2 columns"),
        ("t,ecg\n" + rows(lambda i, e, c, *_: f"{i / 250},({c})"), r"line 2 \('\(5"),
        ("time,ecg\n" + rows(lambda i, e, *_: f"{9 - i / 250},{e}"), "runs backwards"),
        ("t,lead,value\n" + rows(lambda i, e, *_: f"{i // 2 / 250},{'I' * (1 + i % 2)},{e}"), "take turns"),
        ("time,ecg\n" + rows(lambda i, e, *_: f"{i / 250},"), "no samples"),
        (rows(lambda i, e, *_: f"{e}"), "sample_rate=250"),
        ("t,ecg\n" + rows(lambda i, e, *_: f"{i / 20},{e}"), "from column 't'.*not 20 Hz"),
    ],
    ids=lambda value: value[:18],
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(text, message, tmp_path):
    with pytest.raises(dz.InputError, match=message):
        dz.read(saved(tmp_path, text), "ecg").denoise("ecg")


@pytest.mark.parametrize("columns", ["B,a", "3, 2", ["b", "a"], [3, 2]])
def test_columns_are_chosen_by_name_or_number_in_the_order_given(columns, tmp_path):
    path = saved(tmp_path, "t,a,b\n" + rows(lambda i, e, c, *_: f"{i / 250},{e},{c}"))
    np.testing.assert_array_equal(dz.read(path, "ecg", columns=columns).signal, np.c_[COUNTS, ECG])


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(
    "lines",
    ["Name,Zed Quux", "Zed Quux", "# Patient: Zed Quux", "Zed,Quux,1970-02-02", "Age,50\nWho,Zed Quux"],
)
@pytest.mark.parametrize("separator", [",", " "])
def test_a_person_above_the_table_is_not_taken_for_column_names(lines, width, separator, tmp_path):
    path = saved(tmp_path, lines + "\n" + rows(lambda i, e, c, *xyz: separator.join(map(str, xyz[:width]))))
    recording = dz.read(path)
    assert recording.columns == [f"column {number + 1}" for number in range(width)]
    assert len(recording.signal) == N
