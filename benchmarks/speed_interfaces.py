"""What speed.py times: each way to clean a signal, the peer that it is set against, and their inputs."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.example_signals import example_leads, example_signal
from denoisezoo.runtime.conversion import Block, tracks
from denoisezoo.runtime.graph import INPUT, OUTPUT, Graph
from denoisezoo.runtime.offline import windowed_track

Array = NDArray[Any]
Work = Callable[[Array], object]

RATES = {"ecg": 360, "gyro": 200, "chirp": 128}
LEADS_RATE, FAST_GYRO_RATE, SEED = 500, 1000, 200_000
PULSE_SAMPLES, SAMPLES_BETWEEN_PULSES = 1500, 10_000
DENOISE = "from denoisezoo.cli.main import main; main()"
FILTER_A_FILE = (
    "import sys, numpy as np; from scipy.signal import butter, sosfiltfilt; "
    f"sections = butter(4, [0.5, 40], 'bandpass', fs={RATES['ecg']}, output='sos'); "
    "np.save(sys.argv[2], sosfiltfilt(sections, np.load(sys.argv[1]), axis=0))"
)


class Source(NamedTuple):
    """A kind of input. `samples` simulates so many seconds of it."""

    label: str
    rate: int
    samples: Callable[[float], Array]

    def __str__(self) -> str:
        return f"{self.label}, {self.rate:,} Hz"


class Case(NamedTuple):
    label: str
    source: Source
    work: Work
    peer_label: str
    peer: Work


def peak_mb() -> float:
    """Reads this process's peak memory from Linux, since `ru_maxrss` starts at the parent's size."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def _repeated(label: str, rate: int, part: Array) -> Source:
    return Source(label, rate, lambda seconds: np.resize(part, (round(seconds * rate), *part.shape[1:])))


def example(kind: str, rate: int | None = None) -> Source:
    rate, label = rate or RATES[kind], {"ecg": "1 lead", "gyro": "3 axes", "chirp": "I and Q"}[kind]
    return _repeated(label, rate, example_signal(kind, 60 * rate, rate, SEED)[0])


def twelve_leads() -> Source:
    return _repeated("12 leads", LEADS_RATE, example_leads(12, 20 * LEADS_RATE, LEADS_RATE, SEED)[0])


def _imu(seconds: float) -> Array:
    """Simulates a biased gyroscope that rests for 3 s and then turns every way, and its accelerometer."""
    rng, time_s = np.random.default_rng(SEED), np.arange(round(seconds * RATES["gyro"])) / RATES["gyro"]
    turning = np.sin((time_s[:, None, None] - 3).clip(0) * rng.uniform(0.3, 4, (3, 5))).sum(axis=2) / 2
    gravity = dz.calibration.integrate(turning, RATES["gyro"]).inv().apply([0, 0, 9.81])
    return np.c_[turning + np.array([0.02, -0.01, 0.005]), gravity] + rng.normal(0, 0.003, (len(time_s), 6))


def _pulses(seconds: float) -> Array:
    """Simulates linear sweeps, at regular intervals, in white noise of their own power."""
    rng, samples = np.random.default_rng(SEED), round(seconds * RATES["chirp"])
    sweep = np.exp(2j * np.pi * np.cumsum(np.linspace(0.1, 0.35, PULSE_SAMPLES)))
    train = np.resize(np.pad(sweep, (300, SAMPLES_BETWEEN_PULSES - PULSE_SAMPLES - 300)), samples)
    return train + rng.normal(0, np.sqrt(0.5), 2 * samples).view(complex)


IMU, PULSES = Source("6 axes", RATES["gyro"], _imu), Source("I and Q", RATES["chirp"], _pulses)


def _band_pass(rate: int) -> Array:
    from scipy.signal import butter

    return butter(4, [0.5, 40], "bandpass", fs=rate, output="sos")


def peer(kind: str, rate: int) -> tuple[str, Work]:
    """Gives the name and the function of the usual way to clean this kind of signal."""
    import neurokit2
    from scipy.signal import sosfiltfilt

    from denoisezoo.classical.thresholding import garrote

    def ecg_clean(leads: Array) -> list[Array]:
        return [neurokit2.ecg_clean(lead, rate) for lead in leads.reshape(len(leads), -1).T]

    peers: dict[str, tuple[str, Work]] = {
        "ecg": ("`ecg_clean`", ecg_clean),
        "gyro": ("`sosfiltfilt`", partial(sosfiltfilt, _band_pass(rate), axis=0)),
        "chirp": ("garrote", garrote),
    }
    return peers[kind]


def denoise(preset: str, rate: int, threads: int = 1, **options: Any) -> Work:
    return partial(dz.denoise, preset=preset, sample_rate=rate, threads=threads, **options)


def preset_cases() -> Iterator[Case]:
    for name in sorted(cards := dz.presets(), key=lambda name: (name.startswith("adversarial"), name)):
        card = cards[name]
        source = twelve_leads() if card.lead_range else IMU if card.has_accelerometer else example(card.kind)
        usual = peer(card.kind, source.rate)
        yield Case(f"`{name}`", source, denoise(name, source.rate), *usual)
        if card.has_std:
            yield Case(f"`{name}`, `return_std`", source, denoise(name, source.rate, return_std=True), *usual)


def function_cases() -> Iterator[Case]:
    import vqf
    from scipy.signal import stft

    def offline_vqf(imu: Array) -> object:
        gyro, accelerometer = map(np.ascontiguousarray, np.hsplit(imu, 2))
        return vqf.offlineVQF(gyro, accelerometer, None, 1 / IMU.rate)

    yield Case("`remove_drift`", IMU, partial(dz.remove_drift, sample_rate=IMU.rate), "VQF", offline_vqf)
    find = partial(dz.find_chirps, sample_rate=PULSES.rate)
    yield Case("`find_chirps`", PULSES, find, "`stft`", partial(stft, return_onesided=False))


def stream_sources() -> Iterator[tuple[str, Source]]:
    yield from (("ecg_live", source) for source in (example("ecg"), twelve_leads()))
    yield from (("gyro_live", source) for source in (example("gyro"), example("gyro", FAST_GYRO_RATE)))


def in_chunks(preset: str, rate: int, chunk: int) -> tuple[Work, Work]:
    """Gives a stream and a causal filter, which both take `chunk` samples a call."""
    from scipy.signal import sosfilt

    sections = _band_pass(rate)

    def stream(noisy: Array) -> None:
        live = dz.stream(preset, rate)
        for start in range(0, len(noisy), chunk):
            live.push(noisy[start : start + chunk])
        live.flush()

    def causal_filter(noisy: Array) -> None:
        state = np.zeros((len(sections), 2, *noisy.shape[1:]))
        for start in range(0, len(noisy), chunk):
            _, state = sosfilt(sections, noisy[start : start + chunk], axis=0, zi=state)

    return stream, causal_filter


def _command_case(source: Source, folder: Path) -> Case:
    given, written = folder / "noisy.npy", folder / "clean.npy"

    def process(*arguments: object) -> Work:
        def run(noisy: Array) -> None:
            np.save(given, noisy)
            subprocess.run(
                [sys.executable, "-c", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
            )

        return run

    options = ["--preset", "ecg", "--rate", source.rate, "--overwrite"]
    command = process(DENOISE, "denoise", given, "-o", written, *options)
    return Case("`ecg`, command", source, command, "a SciPy script", process(FILTER_A_FILE, given, written))


def export_files(folder: Path) -> None:
    """Writes the files that `interface_cases` runs."""
    dz.export.tflite("ecg", folder / "ecg.tflite")
    dz.export.onnx("ecg", folder / "ecg.onnx")


def _exported_case(target: str, source: Source, model: Callable[[Block], Block]) -> Case:
    """An exported file leaves resampling and windows to its caller, so it runs inside those of `denoise`."""
    card = find_preset("ecg").card

    def clean(noisy: Array) -> None:
        for track in tracks(noisy, card):
            np.concatenate(list(windowed_track(track, model, card, source.rate, 1, 1)))

    return Case(f"`ecg`, {target}", source, clean, *peer("ecg", source.rate))


def interface_cases(folder: Path) -> Iterator[Case]:
    import onnxruntime

    options, lead = onnxruntime.SessionOptions(), example("ecg")
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "ecg.onnx", options)
    yield _command_case(lead, folder)
    yield _exported_case("TFLite", lead, Graph((folder / "ecg.tflite").read_bytes()))
    yield _exported_case("ONNX", lead, lambda window: session.run([OUTPUT], {INPUT: window[None]})[0][0])
