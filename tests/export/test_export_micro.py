"""The live presets fit a microcontroller, and the example loop drives them correctly."""

import ctypes
import re
import subprocess
from ctypes import CFUNCTYPE, POINTER, c_bool, c_float, c_int, c_void_p
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.datasets.simulators.gyro import simulate_gyro
from denoisezoo.export import c_files
from denoisezoo.export.lite.flatbuffer import Flatbuffer
from denoisezoo.export.micro_interpreter import MicroGraph, MicroProcess
from denoisezoo.models.denoiser import as_denoiser
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.scoring import snr_db

pytest.importorskip("tflite_micro")
CARD = dz.presets()["ecg_live"]
STUB = Path(__file__).parents[1] / "fixtures/tflite_micro_stub.h"


@pytest.fixture(scope="module")
def live_file(tmp_path_factory):
    return dz.export.tflite(
        "ecg_live", tmp_path_factory.mktemp("live") / "live.tflite", "int8"
    ).path.read_bytes()


def on_board(content, cuts, arena_bytes=100_000, card=CARD):
    graph, leads = MicroGraph(content, arena_bytes), cuts.T[..., None].astype(np.float32)
    return np.hstack([run_whole(graph, card.frame, card.lookahead, lead, card.frame) for lead in leads])


def test_int8_ecg_live_fits_70_kb_and_runs_in_36_kb_of_arena(live_file):
    noisy, clean = example_signal("ecg", 5000, 250, seed=3)
    assert len(live_file) <= 70_000
    assert CARD.multiply_adds_per_sample <= 3000
    got = on_board(live_file, noisy[:, None], arena_bytes=36_000)[:, 0]
    assert snr_db(clean, got) >= snr_db(clean, dz.denoise(noisy, "ecg_live", 250)) - 1


def test_int8_gyro_live_fits_the_same_limits_and_loses_under_1_db_on_any_motion(tmp_path):
    card = dz.presets()["gyro_live"]
    content = dz.export.tflite("gyro_live", tmp_path / "live.tflite", "int8").path.read_bytes()
    assert len(content) <= 64_000
    assert card.multiply_adds_per_sample <= 3000
    for motion, gain in [("smooth", 1), ("still", 0.03), ("periodic+impacts", 1), ("steps", 3)]:
        made = simulate_gyro(10, 200, 3, motion, axes=1)
        noisy, clean = gain * made.noisy, gain * made.clean
        in_int8, in_float = on_board(content, noisy, 32_000, card), dz.denoise(noisy, "gyro_live", 200)
        assert np.mean((in_int8 - clean) ** 2) <= 10**0.1 * np.mean((in_float - clean) ** 2)


def test_int8_loses_at_most_1_db_on_part_of_the_stress_protocol(live_file, workspace):
    from denoisezoo.recipes.protocols.ecg_stress import stress_set

    data = stress_set("qt", "test", workspace)
    some = slice(None, None, data.reference.shape[1] // 6 + 1)
    noises = {kind: data.noises[kind][:, some] for kind in ("em", "ma")}
    data = replace(data, reference=data.reference[:, some], noises=noises)
    methods = (
        lambda cuts, rate: dz.denoise(cuts, "ecg_live", rate),
        lambda cuts, _: on_board(live_file, cuts),
    )
    in_float, in_int8 = (np.mean(list(data.snr_by_noise(method).values())) for method in methods)
    assert in_int8 >= in_float - 1


def test_int8_keeps_its_front_end_in_float_at_any_level(live_file):
    noisy = example_signal("ecg", 2000, 250, seed=4)[0][:, None]
    for gain in (2.0**-17, 2.0**17):
        assert snr_db(on_board(live_file, noisy), on_board(live_file, noisy * gain) / gain) > 60


def test_the_measured_arena_is_the_least_that_allocates(live_file):
    with MicroProcess(live_file) as board:
        MicroGraph(live_file, board.arena_bytes)
    with pytest.raises(RuntimeError):
        MicroGraph(live_file, board.arena_bytes - 32)


def test_an_operator_that_the_board_lacks_is_named(tmp_path):
    signal = keras.Input((None, 1))
    model = keras.Model(signal, signal * keras.ops.sign(keras.layers.Conv1D(1, 3, padding="same")(signal)))
    model = as_denoiser(model, dz.Card("signed", "ecg", 250))
    with pytest.raises(dz.InputError, match=r"TFLite Micro.*SIGN"):
        dz.export.c_source(model, tmp_path / "c")
    assert not list(tmp_path.iterdir())


def test_without_the_interpreter_the_files_are_the_same_but_for_an_estimated_arena(monkeypatch, tmp_path):
    measured = dz.export.c_source("gyro_live", tmp_path / "measured", "int8")
    monkeypatch.setattr(c_files, "find_spec", lambda name: None)
    estimated = dz.export.c_source("gyro_live", tmp_path / "estimated", "int8")
    assert estimated.path.read_text() == measured.path.read_text()
    assert measured.arena_bytes <= estimated.arena_bytes <= 1.5 * measured.arena_bytes
    assert "estimate" in str(estimated) and "estimate" not in str(measured).partition("\n")[2]
    assert "Estimated from the graph" in estimated.path.with_suffix(".h").read_text()


def test_every_int8_layer_has_a_scale_for_each_channel_as_cmsis_nn_needs(live_file, tmp_path):
    layers = [keras.layers.Conv1D(8, 3, padding="same"), keras.layers.Dense(8), keras.layers.Dense(4)]
    model = keras.Sequential([keras.Input((None, 1)), *layers, keras.layers.Dense(1, name="back_end")])
    for layer in model.layers:
        layer.kernel.assign(np.random.default_rng(0).uniform(0.1, 1, layer.kernel.shape))
    model = as_denoiser(model, dz.Card("dense", "gyro", 200, (50, 1000), "rad/s"))
    dense_file = dz.export.tflite(model, tmp_path / "dense.tflite", "int8", samples=64).path.read_bytes()
    seen = set()
    for file in map(Flatbuffer, (live_file, dense_file)):
        for operator in file.graph.operators:
            if (name := file.name_of(operator)) in ("CONV_2D", "FULLY_CONNECTED"):
                weights = file.tensors[operator.inputs[1]]
                if weights.quantization:
                    seen.add(name)
                    assert len(weights.quantization.scale) == weights.shape[0]
                    # An old TFLite Micro reads only the first scale of a dense layer.
                    assert name == "CONV_2D" or len(set(weights.quantization.scale)) == 1
    assert seen == {"CONV_2D", "FULLY_CONNECTED"}
    noisy = example_signal("gyro", 64, 200)[0][None, :, :1].astype(np.float32)
    assert snr_db(np.asarray(model(noisy)), MicroGraph(dense_file).run({"noisy": noisy})["clean"]) >= 20


def run_example(report, noisy):
    """Compiles the example against the stub, and returns what it writes and the model's bytes."""
    folder = report.path.parent
    for header in re.findall(r'#include "(tensorflow/.*)"', (folder / "denoiser_example.cc").read_text()):
        (folder / header).parent.mkdir(parents=True, exist_ok=True)
        (folder / header).write_text(f'#include "{STUB}"\n')
    sources = ["denoiser.cc", "denoiser_example.cc"]
    command = ["c++", "-std=c++17", "-Wall", "-Werror", "-I.", "-shared", "-fPIC", *sources, "-o", "a.so"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "a.so"))
    content = bytes((ctypes.c_ubyte * report.size_bytes).in_dll(library, "denoiser_model"))
    board, channels = MicroGraph(content, report.arena_bytes).interpreter, noisy.shape[1]
    details = map(board.get_input_details, range(len(Flatbuffer(content).inputs)))
    inputs, outputs = [np.ones(d["shape"], d["dtype"]) for d in details], []
    unread, written = [noisy], []

    def invoke():
        for i, tensor in enumerate(inputs):
            board.set_input(tensor, i)
            tensor.fill(77)  # as the arena spoils them
        board.invoke()
        outputs[:] = [board.get_output(i).copy() for i in range(len(inputs))]

    def read(place, samples):
        block, unread[0] = unread[0][:samples], unread[0][samples:]
        ctypes.memmove(place, block.tobytes(), block.nbytes)
        return len(block) == samples

    hooks = {
        "tensor": CFUNCTYPE(c_void_p, c_int, c_int)(lambda side, i: (inputs, outputs)[side][i].ctypes.data),
        "invoke": CFUNCTYPE(None)(invoke),
        "read": CFUNCTYPE(c_bool, c_void_p, c_int)(read),
        "write": CFUNCTYPE(None, POINTER(c_float), c_int)(
            lambda place, samples: written.append(np.ctypeslib.as_array(place, (samples, channels)).copy())
        ),
    }
    for name, hook in hooks.items():
        c_void_p.in_dll(library, f"{name}_hook").value = ctypes.cast(hook, c_void_p).value
    library.run.restype = c_bool
    assert library.run()
    return np.concatenate(written), content


def test_the_example_loop_carries_the_states_and_removes_the_delay(tmp_path):
    report = dz.export.c_source("ecg_live", tmp_path / "denoiser.cc", "int8")
    noisy = example_signal("ecg", 40 * CARD.frame, 250)[0][:, None].astype(np.float32)
    got, content = run_example(report, noisy)
    np.testing.assert_array_equal(got, on_board(content, noisy)[: -CARD.lookahead])
    MicroGraph(content, int(report.arena_bytes / 1.25))  # the rest is headroom
    assert "X(AddConv2D)" in (tmp_path / "denoiser.h").read_text()
    scales = [t.quantization.scale[0] for t in Flatbuffer(content).tensors if t.name and t.quantization]
    assert scales and all(f"{scale:.9e}f" in report.path.read_text() for scale in scales)


def test_the_example_loop_joins_windows_without_a_trace(tmp_path):
    model = keras.Sequential([keras.Input((None, 3)), keras.layers.Conv1D(3, 9, padding="same")])
    model = as_denoiser(
        model, dz.Card('a "name" */ ??/\n', "gyro", 200, (50, 1000), "rad/s", channels=3, context=4)
    )
    noisy = example_signal("gyro", 500, 200)[0].astype(np.float32)
    got, _ = run_example(dz.export.c_source(model, tmp_path / "denoiser.cc", samples=64), noisy)
    assert len(got) > 400
    np.testing.assert_allclose(got, np.asarray(model(noisy[None]))[0, : len(got)], atol=1e-5)
