"""LabChart's and BIOPAC's .mat, raw I/Q, FLAC, DICOM, .acq, ULog and .xlsx, and files in no known format."""

import datetime
import gzip
import json
import pickle
import struct
import zipfile

import numpy as np
import openpyxl
import pydicom
import pytest
import soundfile
from pydicom.dataset import Dataset, FileMetaDataset
from scipy.io import savemat

import denoisezoo as dz

N = 1200
WAVE = np.sin(np.arange(N) / 9)
COUNTS = np.round(100 * WAVE).astype(np.int16)
IQ = 0.5 * np.exp(1j * np.arange(N) ** 2 / 2000)


def read(path, kind="ecg", **options):
    return pickle.loads(pickle.dumps(dz.read(path, kind, **options)))


def labchart(path, **changes):
    """Two blocks of 16-bit samples. The second channel is off in the first block."""
    variables = {
        "data": np.r_[COUNTS[:500], COUNTS[500:], COUNTS[:70]],
        "datastart": [[1.0, 501], [-1, N + 1]],
        "dataend": [[500.0, N], [-1, N + 70]],
        "samplerate": [[250.0, 250], [0, 25]],
        "titles": ["ECG     ", "Pressure"],
        "unittext": ["mmHg", "V   "],
        "unittextmap": [[2.0, 2], [-1, 1]],
        "scaleunits": [[1e-5, 2e-5], [0, 1]],
        "scaleoffset": [[0.0, 3], [0, 0]],
        "blocktimes": [738000.0, 738000 + 62 / 86400],
    }
    savemat(path, variables | changes, format="4")
    return path


def test_labchart_blocks_are_scaled_and_joined_with_their_pause(tmp_path):
    recording = read(labchart(tmp_path / "a.mat"))
    np.testing.assert_allclose(recording.signal[:, 0], np.r_[COUNTS[:500] * 1e-5, (COUNTS[500:] + 3) * 2e-5])
    assert (recording.columns, recording.unit, recording.sample_rate) == (["ECG"], "V", 250)
    assert recording.gaps == [(500, 60)]
    pressure = read(tmp_path / "a.mat", columns="Pressure")
    assert (len(pressure.signal), pressure.unit, pressure.sample_rate, pressure.gaps) == (70, "mmHg", 25, [])


def test_labchart_blocks_at_different_rates_are_not_joined(tmp_path):
    labchart(tmp_path / "a.mat", samplerate=[[250.0, 1000], [0, 25]])
    with pytest.raises(dz.InputError, match="ECG from block 2"):
        read(tmp_path / "a.mat")


@pytest.mark.parametrize("count", [1, 2])
def test_a_biopac_mat_file_gives_its_labels_units_and_rate(count, tmp_path):
    about = {"labels": ["ECG100C", "RSP"][:count], "units": ["mV", "Volts"][:count], "start_sample": 0}
    savemat(
        tmp_path / "a.mat", {"data": np.c_[WAVE, -WAVE][:, :count], "isi": 0.5, "isi_units": "ms"} | about
    )
    recording = read(tmp_path / "a.mat")
    assert (recording.columns, recording.unit, recording.sample_rate) == (["ECG100C"], "mV", 2000)
    np.testing.assert_array_equal(recording.signal[:, 0], WAVE)


@pytest.mark.parametrize(
    ("suffix", "stored", "scale", "middle"),
    [
        (".cf32", "<f4", 1, 0),
        (".CFILE", "<f4", 1, 0),
        (".cs16", "<i2", 32768, 0),
        (".cs8", "i1", 128, 0),
        (".cu8", "u1", 128, 128),
    ],
)
def test_raw_iq_comes_back_in_its_own_type_and_never_wraps(suffix, stored, scale, middle, tmp_path):
    (np.c_[IQ.real, IQ.imag] * scale + middle).astype(stored).tofile(tmp_path / f"a{suffix}")
    recording = read(tmp_path / f"a{suffix}", "chirp")
    np.testing.assert_allclose(recording.signal[:, 0], IQ, atol=1e-6 if scale == 1 else 1.5 / scale)
    assert not dz.write(tmp_path / f"b{suffix}", recording.with_signal(-recording.signal))
    old, new = (np.fromfile(tmp_path / f"{name}{suffix}", stored).astype(float) - middle for name in "ab")
    np.testing.assert_array_equal(new, -old)
    if scale > 1:
        with pytest.raises(dz.InputError, match=r"Write \.cf32"):
            dz.write(tmp_path / f"c{suffix}", recording.with_signal(3 * recording.signal))


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24"])
def test_flac_keeps_its_type_and_tags_and_never_clips(subtype, tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", 48000, 1, subtype) as file:
        file.title = "Bat at dusk"
        file.write(WAVE / 2)
    recording = read(tmp_path / "a.flac", "chirp")
    dz.write(tmp_path / "b.flac", recording.with_signal(-recording.signal))
    with soundfile.SoundFile(tmp_path / "b.flac") as file:
        assert (file.title, file.subtype, file.samplerate) == ("Bat at dusk", subtype, 48000)
        np.testing.assert_array_equal(file.read(), -recording.signal[:, 0])
    with pytest.raises(dz.InputError, match=r"Write \.wav"):
        dz.write(tmp_path / "c.flac", recording.with_signal(3 * recording.signal))


def test_a_flac_header_may_omit_the_length_but_not_overstate_it(tmp_path):
    dz.write(path := tmp_path / "a.flac", WAVE / 2, sample_rate=500)
    content = path.read_bytes()
    path.write_bytes(content[:22] + bytes(4) + content[26:])
    np.testing.assert_allclose(read(path).signal[:, 0], WAVE / 2, atol=1e-6)
    path.write_bytes(content[:21] + bytes([content[21] | 15]) + content[22:])
    with pytest.raises(dz.InputError, match="claims a length"):
        read(path)


def item(**fields):
    dataset = Dataset()
    dataset.update(fields)
    return dataset


def dicom(path, claimed=N):
    def group(counts, length):
        channels = [
            item(
                ChannelSourceSequence=[item(CodeMeaning=name)],
                ChannelSensitivity="2.5",
                ChannelSensitivityCorrectionFactor="2",
                ChannelBaseline=baseline,
                ChannelSensitivityUnitsSequence=[item(CodeValue="uV")],
            )
            for name, baseline in (("Lead I (Einthoven)", "10"), ("Lead aVF", None))
        ]
        found = item(
            NumberOfWaveformChannels=2,
            NumberOfWaveformSamples=length,
            SamplingFrequency="500",
            ChannelDefinitionSequence=channels,
            WaveformBitsAllocated=16,
            WaveformSampleInterpretation="SS",
        )
        found.add_new("WaveformData", "OW", np.c_[counts, -counts].astype("<i2").tobytes())
        found.add_new("WaveformPaddingValue", "OW", struct.pack("<h", -32768))
        return found

    rhythm = np.r_[COUNTS[:-1], np.int16(-32768)]
    groups = [group(COUNTS[:300], 300), group(rhythm, claimed)]
    dataset = item(
        SOPClassUID=pydicom.uid.TwelveLeadECGWaveformStorage, SOPInstanceUID="2.25.1", WaveformSequence=groups
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)
    return path


def test_dicom_gives_the_scaled_rhythm_and_not_the_median_beat(tmp_path):
    recording = read(dicom(tmp_path / "a.dcm"))
    assert (recording.columns, recording.unit, recording.sample_rate) == (
        ["Lead I (Einthoven)", "Lead aVF"],
        "µV",
        500,
    )
    np.testing.assert_array_equal(
        recording.signal, np.r_[np.c_[5 * COUNTS + 10, -5 * COUNTS][:-1], [[np.nan] * 2]]
    )
    with pytest.raises(dz.InputError, match="claims a length of 4,000,000,000"):
        read(dicom(tmp_path / "b.dcm", 4_000_000_000))


def ulog(path, topics):
    """`topics` gives each one's float fields, and the microseconds between its samples."""

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    parts = [b"ULog\x01\x12\x35\x01" + bytes(8)]
    parts += [
        message(b"F", f"{name}:uint64_t timestamp;{fields}".encode()) for name, (fields, _) in topics.items()
    ]
    for number, (name, (_, step)) in enumerate(topics.items()):
        parts.append(message(b"A", struct.pack("<BH", 0, number) + name.encode()))
        for row, value in enumerate(WAVE[: N * 4000 // step]):
            parts.append(
                message(b"D", struct.pack("<HQ3f", number, 10**6 + row * step, value, 2 * value, -value))
            )
    path.write_bytes(b"".join(parts))
    return path


def test_a_ulog_gives_its_best_gyroscope_topic(tmp_path):
    topics = {
        "sensor_gyro": ("float x;float y;float z;", 10**6),
        "vehicle_angular_velocity": ("float[3] xyz;", 4000),
    }
    assert read(ulog(tmp_path / "a.ulg", topics), "gyro").columns == ["xyz[0]", "xyz[1]", "xyz[2]"]
    recording = read(
        ulog(tmp_path / "a.ulg", topics | {"sensor_combined": ("float[3] gyro_rad;", 5000)}), "gyro"
    )
    assert (recording.columns[0], recording.unit, recording.sample_rate) == ("gyro_rad[0]", "rad/s", 200)
    np.testing.assert_allclose(recording.signal, np.c_[WAVE, 2 * WAVE, -WAVE][:960], atol=1e-6)
    with pytest.raises(dz.InputError, match="no gyroscope samples"):
        read(ulog(tmp_path / "a.ulg", {"airspeed": ("float[3] speed;", 4000)}), "gyro")


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


START = datetime.datetime(2024, 5, 6, 7, 8, 9)
SHEETS = {
    "plain": [["time (s)", "ECG (uV)"], *([n / 250, int(c)] for n, c in enumerate(COUNTS))],
    "title": [
        [],
        [None, "Trial 3"],
        [],
        [None, "Time", "ECG", "note"],
        [None, "ms", "uV"],
        *([None, 4 * n, int(c)] for n, c in enumerate(COUNTS)),
    ],
    "dates": [
        ["when", "ECG (uV)"],
        *([START + datetime.timedelta(seconds=n / 250), int(c)] for n, c in enumerate(COUNTS)),
    ],
    "decimal commas": [
        ["time (s)", "ECG (uV)"],
        *([f"{n / 250:.3f}".replace(".", ","), f"{c},0"] for n, c in enumerate(COUNTS)),
    ],
    "pasted lines": [["time (s);ECG (uV)"], *([f"{n / 250};{c}"] for n, c in enumerate(COUNTS))],
}


@pytest.mark.parametrize("layout", SHEETS)
def test_a_sheet_has_the_text_readers_rules(layout, tmp_path):
    recording = read(workbook(tmp_path / "a.xlsx", [["Notes"], ["age", 50]], SHEETS[layout]))
    assert (recording.unit, recording.sample_rate) == ("µV", pytest.approx(250))
    np.testing.assert_array_equal(recording.signal[:, 0], COUNTS)
    dz.write(tmp_path / "b.csv", recording.with_signal(-recording.signal))
    np.testing.assert_array_equal(read(tmp_path / "b.csv").signal[:, 0], -COUNTS)


def test_a_workbook_that_is_ambiguous_or_vast_is_refused(tmp_path):
    with pytest.raises(dz.InputError, match=r"several sheets \(2, 3\)"):
        read(workbook(tmp_path / "a.xlsx", SHEETS["plain"], SHEETS["plain"]))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(dz.InputError, match="reaches cell XFD1048576"):
        read(tmp_path / "b.xlsx")


@pytest.mark.parametrize("name", ["a.bin", "a.ecg", "a", "a.dat", "a.csv", "a.h5"])
@pytest.mark.parametrize(
    "content", [COUNTS.tobytes(), gzip.compress(WAVE.tobytes()), bytes(999)], ids=range(3)
)
def test_any_other_binary_file_is_told_which_formats_are_read(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(dz.InputError, match=r"format that is not read.*\.edf.*\.xlsx"):
        read(tmp_path / name)


BINARY_SAMPLES = [
    "labchart.mat",
    "biopac.mat",
    "capture.cfile",
    "capture.cs16",
    "capture_250k.cu8",
    "chirp.flac",
    "ecg.dcm",
    "ptbxlplus.hea",
    "ecg.xlsx",
]


@pytest.mark.parametrize("name", BINARY_SAMPLES)
def test_a_devices_file_is_read_as_expected_and_cleaned(name, shared_more_samples, cli, tmp_path):
    expected = json.loads((shared_more_samples / "expected.json").read_text("utf-8"))[name]
    arguments = shared_more_samples / name, "--preset", expected.pop("preset"), *expected.pop("args", [])
    found = json.loads(cli("inspect", *arguments, "--json").out)
    assert {key: found[key] for key in expected} == expected | {"rate_hz": pytest.approx(expected["rate_hz"])}
    assert cli("denoise", *arguments, "-o", tmp_path).code == 0


def test_a_real_biopac_file_and_px4_log_are_read(shared_data, tmp_path):
    with zipfile.ZipFile(shared_data / "field-recordings.zip") as archive:
        for name in ("biopac.acq", "px4.ulg"):
            (tmp_path / name).write_bytes(archive.read(f"field-recordings/{name}"))
    ecg, gyro = read(tmp_path / "biopac.acq"), read(tmp_path / "px4.ulg", "gyro")
    assert (ecg.columns, ecg.unit, ecg.sample_rate, len(ecg.signal)) == (["EKG - ERS100C"], "mV", 1000, 61893)
    assert (gyro.signal.shape, gyro.unit, gyro.sample_rate) == (
        (1298, 3),
        "rad/s",
        pytest.approx(200, rel=0.03),
    )
    (tmp_path / "biopac.acq").write_bytes((tmp_path / "biopac.acq").read_bytes()[:300_000])
    with pytest.raises(dz.InputError, match="cut short"):
        read(tmp_path / "biopac.acq")
