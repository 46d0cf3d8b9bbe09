"""Every preset goes to every target, and what is on disk then computes what Keras does."""

import ctypes
import json
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import TensorType
from c_loader import LIBRARY, CSession

import denoisezoo as dz
from denoisezoo.export.lite.arena import estimated_arena, with_headroom
from denoisezoo.export.lite.flatbuffer import Flatbuffer
from denoisezoo.export.lite_graph import LiteGraph
from denoisezoo.export.micro_interpreter import MicroGraph
from denoisezoo.export.signals import simulated
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.scoring import snr_db

LEAST_DB = {"float32": 60, "float16": 40, "int8": 18}


@pytest.fixture(scope="module", params=list(dz.presets()))
def preset(request):
    """With signals that no export has seen: a batch at an odd length, and a short one."""
    model = dz.load(request.param)
    batches = [
        np.stack([simulated(model.card, n, seed)[0] for seed in seeds])
        for n, seeds in [(1237, (1, 2)), (101, (3,))]
    ]
    cases = [(noisy, np.asarray(model(noisy))) for noisy in batches]
    return SimpleNamespace(name=request.param, card=model.card, model=model, cases=cases)


def assert_agrees(preset, run, precision="float32"):
    for noisy, expected in preset.cases:
        got = run(noisy)
        assert got.shape == expected.shape and got.dtype == np.float32
        assert snr_db(expected, got) >= LEAST_DB[precision]


def streamed(graph, card):
    return lambda noisy: np.stack(
        [run_whole(graph, card.frame, card.lookahead, row, card.frame) for row in noisy]
    )


def assert_states_its_input(about, card):
    assert about["unit"] == (card.unit or "any")
    assert about["sample_rate_hz"] == (card.sample_rate if card.rate_range else "any")


@pytest.mark.parametrize("precision", LEAST_DB)
def test_tflite_agrees_at_any_length_with_built_in_operators(preset, precision, tmp_path):
    path = tmp_path / "model.tflite"
    report = dz.export.tflite(preset.name, path, precision)
    content = path.read_bytes()
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert list(interpreter.get_signature_list()) == ["serving_default"]
    assert "CUSTOM" not in Flatbuffer(content).operator_names()
    assert np.dtype(precision) in [tensor["dtype"] for tensor in interpreter.get_tensor_details()]
    graph = LiteGraph(content)
    run = streamed(graph, preset.card) if preset.card.is_live else lambda x: graph.run({"noisy": x})["clean"]
    assert_agrees(preset, run, precision)
    assert_states_its_input(json.loads(Flatbuffer(content).model.description), preset.card)
    assert report.size_bytes == len(content)


def test_onnx_agrees_at_any_batch_and_length(preset, tmp_path):
    session = onnxruntime.InferenceSession(dz.export.onnx(preset.name, tmp_path / "model.onnx").path)
    assert_agrees(preset, lambda noisy: session.run(["clean"], {"noisy": noisy})[0])
    assert session.get_inputs()[0].shape == ["batch", "samples", preset.card.input_channels or "leads"]
    assert session.get_modelmeta().custom_metadata_map["unit"] == (preset.card.unit or "any")


@pytest.mark.skipif(not LIBRARY.exists(), reason="needs TensorFlow's C library")
def test_saved_model_agrees_through_the_c_loader(preset, tmp_path):
    dz.export.saved_model(preset.name, tmp_path)
    session = CSession(tmp_path / "1")
    assert_agrees(preset, lambda noisy: session.run({"noisy": noisy})["clean"])
    assert [name for name in session.meta_graph.signature_def if name[0] != "_"] == ["serving_default"]
    # Keras asks for XLA where it cannot see a channel count, and XLA would compile anew for every length.
    assert b"_XlaMustCompile" not in (tmp_path / "1/saved_model.pb").read_bytes()
    assert_states_its_input(json.loads((tmp_path / "1/assets.extra/about.json").read_text()), preset.card)


def test_c_array_compiles_and_runs_in_the_stated_arena(preset, tmp_path):
    pytest.importorskip("tflite_micro")
    leads = preset.card.lead_range and preset.card.lead_range[0]
    dz.export.c_source(preset.name, tmp_path / "denoiser.c", "int8", leads=leads)
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "denoiser.c", "-o", "a.so"], cwd=tmp_path, check=True)
    stated = dict(re.findall(r"#define DENOISER_(\w+) (\d+)", (tmp_path / "denoiser.h").read_text()))
    array = ctypes.c_ubyte * int(stated["MODEL_BYTES"])
    content = bytes(array.in_dll(ctypes.CDLL(str(tmp_path / "a.so")), "denoiser_model"))
    assert TensorType.INT8 in [tensor.type for tensor in Flatbuffer(content).tensors]
    estimate = with_headroom(estimated_arena(Flatbuffer(content)))
    graph = MicroGraph(content, min(int(stated["ARENA_BYTES"]), estimate))
    if preset.card.is_live:
        assert_agrees(preset, streamed(graph, preset.card), "int8")
    else:
        noisy = preset.cases[0][0][:1, : int(stated["SAMPLES"])]
        got = graph.run({"noisy": noisy})["clean"]
        assert snr_db(np.asarray(preset.model(noisy)), got) >= LEAST_DB["int8"]
