"""Only the signal's own rows and columns are cleaned."""

import json

import numpy as np
import pytest

import denoisezoo as dz

N = 400
RNG = np.random.default_rng(0)
ECG = np.round(300 * np.sin(np.arange(N) / 9) + RNG.normal(0, 40, N))
GYRO = np.round(RNG.normal(0, 1, (N, 3)), 5)


def rows(line):
    """`line` formats row i, with e for ECG and x, y, z for the gyroscope."""
    return "".join(line(i, int(ECG[i]), *GYRO[i]) + "\n" for i in range(N))


def saved(tmp_path, text):
    (path := tmp_path / "recording.csv").write_bytes(text.encode())
    return path


def labchart(top, has_time=True, interval=0.004):
    header = (
        f"Interval=\t{interval} s\nExcelDateTime=\t4.5e+04\t03/01/24 10:{top}:00\nChannelTitle=\tFlow\tECG\n"
        f"Range=\t2.000 V\t10.000 mV\nTopValue=\t{top}\t{top}.5\nBottomValue=\t-{top}\t-{top}\n"
    )
    return header + rows(lambda i, e, x, *_: f"{i * interval:.3f}\t" * has_time + f"{x}\t{e}")


BIOPAC = "a.acq\n4 msec/sample\n2 channels\nEDA100C\nmicrosiemens\nECG100C\nmV\n"
# The text, its kind, and the rate, unit and gaps that it holds.
MIXED = {
    "LabChart's blocks": (labchart(10) + labchart(20), "ecg", 250, "mV", [N]),
    "LabChart's blocks without times": (labchart(10, False) + labchart(20, False), "ecg", 250, "mV", [N]),
    "BIOPAC's counts": (
        BIOPAC + "sec\tCH1\tCH2\t\n\t9000\t9000\t\n" + rows(lambda i, e, x, *_: f"{i / 250}\t{x}\t{e}\t"),
        *("ecg", 250, "mV", []),
    ),
    "BIOPAC's counts in words": (
        BIOPAC
        + "milliSec,CH1,CH2,\n,400 samples,400 samples,\n"
        + rows(lambda i, e, x, *_: f"{i * 4},{x},{e},"),
        *("ecg", 250, "mV", []),
    ),
    "BIOPAC's counts without times": (
        BIOPAC + "CH1\tCH2\t\n400\t400\t\n" + rows(lambda i, e, x, *_: f"{x}\t{e}\t"),
        *("ecg", 250, "mV", []),
    ),
    "figures below the names": (
        "time,ecg\nGain,1000\nOffset,12\n"
        + rows(lambda i, e, *_: f"{i / 250},{e}" + "\nMarker,3" * (i == 99)),
        *("ecg", 250, None, []),
    ),
    "a heart rate now and then": (
        "t,source,value,unit\n"
        + rows(lambda i, e, *_: f"{i / 100},ECG,{e},uV" + f"\n{i / 100},HR,72,bpm" * (i % 150 == 20)),
        *("ecg", 100, "µV", []),
    ),
    "a heart rate among bare samples": (
        rows(lambda i, e, *_: f"{e}" + f"\nBPM: {i}" * (i % 100 == 50)),
        *("ecg", None, None, []),
    ),
    "a heart rate among printed samples": (
        rows(lambda i, e, *_: f"ECG:{e}" + ",SpO2:97" * (i % 10 == 5) + "\nBPM:72" * (i % 100 == 50)),
        *("ecg", None, None, []),
    ),
    "tags of three widths": (
        rows(lambda i, e, x, y, z: f"ECG,{i / 125},{e}\nACC,{i / 125},{x},{y},{z}\nTEMP,{i / 125},36.6"),
        *("ecg", 125, None, []),
    ),
    "one sensor after the other": (
        "ms,sensor,x,y,z\n"
        + rows(lambda i, e, x, y, z: f"{i * 10},gyroscope,{x},{y},{z}")
        + rows(lambda i, e, x, y, z: f"{i * 20},accelerometer,{z},{x},{e}"),
        *("gyro", 100, None, []),
    ),
    "names for each tag": (
        "# Gyro,Millis,GyroXRadPerSec,GyroYRadPerSec,GyroZRadPerSec\n# Accel,Millis,AccelX,AccelY,AccelZ\n"
        + rows(lambda i, e, x, y, z: f"Accel,{i * 10},{z},{x},{e}\nGyro,{i * 10},{x},{y},{z}"),
        *("gyro", 100, "rad/s", []),
    ),
    "tagged lines": (
        rows(
            lambda i, e, x, y, z: f"t={i * 10} ACC: x={e} y={e} z={x}\nt={i * 10 + 2} GYR: x={x} y={y} z={z}"
        ),
        *("gyro", 100, None, []),
    ),
    "a sketch's paragraphs": (
        "MPU6050 Found!\n"
        + rows(
            lambda i, e, x, y, z: (
                f"Acceleration X: {e}, Y: {x}, Z: {x} m/s^2\n"
                f"Rotation X: {x}, Y: {y}, Z: {z} rad/s\nTemperature: 25.1 degC\n"
            )
        ),
        *("gyro", None, "rad/s", []),
    ),
}


@pytest.mark.parametrize("layout", MIXED)
def test_only_the_signal_is_read_and_only_its_cells_are_replaced(layout, tmp_path):
    text, kind, rate, unit, gaps = MIXED[layout]
    recording = dz.read(saved(tmp_path, text), kind)
    signal = np.tile(GYRO if kind == "gyro" else ECG[:, None], (1 + len(gaps), 1))
    np.testing.assert_array_equal(recording.signal, signal)
    assert (recording.sample_rate, recording.unit, recording.refusal) == (rate, unit, None)
    assert [gap.row for gap in recording.gaps] == gaps

    dz.write(tmp_path / "new.csv", recording.with_signal(np.full_like(signal, 7777)))
    kept = (tmp_path / "new.csv").read_text().split("7777.00")
    old = [f"{value:.0f}" if kind == "ecg" else str(value) for value in signal.ravel()]
    assert "".join(a + b for a, b in zip(kept, [*old, ""], strict=True)) == text.replace("-0\n", "0\n")


def test_blocks_at_different_rates_are_refused(tmp_path):
    with pytest.raises(dz.InputError, match="at 250 Hz and at 200 Hz"):
        dz.read(saved(tmp_path, labchart(10) + labchart(10, interval=0.005)), "ecg")


def test_leads_that_take_turns_are_chosen_by_their_label(tmp_path):
    path = saved(tmp_path, "t,lead,value\n" + rows(lambda i, e, *_: f"{i / 250},I,{e}\n{i / 250},II,{-e}"))
    with pytest.raises(dz.InputError, match=r"take turns.*\(I, II\).*columns='I'"):
        dz.read(path, "ecg").denoise("ecg")
    for columns in ("II", "ii,value", ["II", 3]):
        np.testing.assert_array_equal(dz.read(path, "ecg", columns=columns).signal[:, 0], -ECG)


def test_sensors_that_take_turns_by_number_are_chosen_by_it(tmp_path):
    text = "TimeUS,I,GyrX\n" + rows(lambda i, e, x, y, z: f"{i * 2500},0,{x}\n{i * 2500},1,{y}")
    assert "columns='I=0'" in dz.read(saved(tmp_path, text), "gyro").refusal
    recording = dz.read(saved(tmp_path, text), "gyro", columns="I=1")
    assert (recording.sample_rate, recording.signal[:, 0].tolist()) == (400, GYRO[:, 1].tolist())


def test_rows_that_are_all_another_sensors_are_refused(tmp_path):
    with pytest.raises(dz.InputError, match="columns="):
        dz.read(saved(tmp_path, "time,sensor,value\n" + rows(lambda i, e, *_: f"{i / 100},PPG,{e}")), "ecg")


@pytest.mark.parametrize("labels", [("sit", "walk"), ("N", "V"), ("good", "ECG lead off")])
def test_remarks_on_the_rows_do_not_split_them(labels, tmp_path):
    path = saved(tmp_path, "t,ecg,label\n" + rows(lambda i, e, *_: f"{i / 250},{e},{labels[i // 50 % 2]}"))
    recording = dz.read(path, "ecg")
    assert (len(recording.signal), recording.refusal) == (N, None)


def test_gyroflows_scales_give_the_rate_and_the_units(tmp_path):
    header = "GYROFLOW IMU LOG\ntscale,0.0025\ngscale,0.00000001\nascale,0.5\nt,gx,gy,gz,ax,ay,az\n"
    path = saved(tmp_path, header + rows(lambda i, e, *_: f"{i},{e},{e},{e},0,{e},2"))
    gyro, gravity = dz.read(path, "gyro"), dz.read(path, columns="az")
    assert (gyro.sample_rate, gyro.unit, gyro.signal[0, 0]) == (400, "1e-8 rad/s", ECG[0])
    assert (gravity.unit, gravity.signal[0, 0]) == ("g", 1)
    dz.write(tmp_path / "new.csv", gravity.with_signal(3 * gravity.signal))
    assert (tmp_path / "new.csv").read_text().endswith(",6.00000\n")


def test_flags_and_classes_are_not_cleaned_but_a_flat_lead_stays_a_lead(tmp_path):
    text = "time,ecg_raw,V1,ecg_ok,ecg_wave,ecg_r_height\n"
    text += rows(lambda i, e, *_: f"{i / 250},{e},0,{i % 2},{e % 4},{e * (i % 200 == 9)}")
    assert dz.read(saved(tmp_path, text), "ecg").columns == ["ecg_raw", "V1"]
    text = "time,value,ecg_ok\n" + rows(lambda i, e, *_: f"{i / 250},{e},{int(i > 9)}")
    assert dz.read(saved(tmp_path, text), "ecg").columns == ["value"]


def table(tmp_path, names):
    return saved(
        tmp_path, f"time,{names}\n" + rows(lambda i, e, *_: f"{i / 250}" + f",{e}" * len(names.split(",")))
    )


@pytest.mark.parametrize(
    "names", ["ir", "green value", "yaw", "Force (V)", "Cz (uV),C3 (uV)", "TP9 [uV],A1 [uV]"]
)
def test_another_signal_is_cleaned_as_ecg_only_on_request(names, cli, tmp_path):
    path = table(tmp_path, names)
    assert "named as ECG" in json.loads(cli("inspect", path, "--json").out)["problem"]
    assert "named as ECG" in cli("denoise", path, "-o", tmp_path / "clean.csv").err
    assert not (tmp_path / "clean.csv").exists()
    for request in (["--preset", "ecg"], ["--columns", "2"]):
        assert json.loads(cli("inspect", path, "--json", *request).out)["problem"] is None


@pytest.mark.parametrize(
    "names", ["value", "CH1", "A0", "sensorValue", "Voltage (mV)", "noisy", "D1,D2", "II,Cz"]
)
def test_a_name_that_says_nothing_else_is_taken_for_ecg(names, cli, tmp_path):
    assert json.loads(cli("inspect", table(tmp_path, names), "--json").out)["problem"] is None


def test_the_electrodes_of_a_cap_are_not_taken_for_limb_leads(tmp_path):
    with pytest.raises(dz.InputError, match="EXG1"):
        dz.read(table(tmp_path, "A1 (uV),D1 (uV),D2 (uV),EXG1 (uV)"), "ecg")


def test_the_further_samples_give_their_expected_values(shared_more_samples, cli, tmp_path):
    folder = shared_more_samples
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        if "refused" in expected:
            assert json.loads(cli("inspect", folder / name, "--json").out)["problem"], name
        elif name.endswith(("txt", "csv")):
            preset = [] if expected["preset"] == "ecg" else ["--preset", expected["preset"]]
            found = json.loads(
                cli("inspect", folder / name, "--json", *preset, *expected.get("args", [])).out
            )
            assert found["rate_hz"] == pytest.approx(expected["rate_hz"], rel=1e-4), name
            assert (found["samples"], found["columns"]) == (expected["samples"], expected["columns"]), name
            assert [gap["row"] for gap in found["gaps"]] == expected.get("gaps_at_rows", []), name
            assert found["unit"] == (expected["unit"] or expected.get("args", [None])[-1]), name
            assert found["problem"] is None, name


@pytest.mark.parametrize(
    ("names", "preset"),
    [
        ("Accel_X,Accel_Y,Accel_Z,Gyro_X,Gyro_Y,Gyro_Z", "gyro"),
        ("x (deg/s),y (deg/s),z (deg/s)", "gyro"),
        ("lat,lon,gx,gy,gz", "gyro"),
        ("I,Q", "chirp"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_the_preset_that_reads_it(names, preset, cli, tmp_path):
    path, output = table(tmp_path, names), tmp_path / "clean.csv"
    refusal = cli("denoise", path, "-o", output)
    assert refusal.code == 1 and f"--preset {preset}" in refusal.err and not output.exists()
    assert json.loads(cli("inspect", path, "--json").out)["problem"] in refusal.err
    assert json.loads(cli("inspect", path, "--json", "--preset", preset).out)["columns"]


def test_lead_i_stays_a_lead_among_others_or_on_request(cli, tmp_path):
    assert json.loads(cli("inspect", table(tmp_path, "I,II,Q"), "--json").out)["problem"] is None
    assert dz.read(table(tmp_path, "I,Q"), "ecg").columns == ["I"]


@pytest.mark.parametrize(
    ("signal", "options", "advice"),
    [
        (ECG + 1j, [], "--preset chirp"),
        (ECG, ["--rate", 48_000], "--preset chirp"),
        (ECG, ["--rate", 250, "--preset", "ecg_leads"], "Use the preset ecg"),
    ],
)
def test_inspect_foresees_that_a_signal_needs_another_preset(signal, options, advice, cli, tmp_path):
    np.save(path := tmp_path / "signal.npy", signal)
    problem = json.loads(cli("inspect", path, "--json", *options).out)["problem"]
    assert advice in problem and problem in cli("denoise", path, "-o", tmp_path / "clean.npy", *options).err
