"""Serving folders, calibration, refusals and the command, on small models."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import keras
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.export import check
from denoisezoo.export.lite_graph import LiteGraph
from denoisezoo.export.onnx_file import OnnxGraph
from denoisezoo.export.serving_folder import SessionGraph
from denoisezoo.export.signals import users_windows
from denoisezoo.models.denoiser import as_denoiser
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.scoring import snr_db

TARGETS = {"saved_model": "served", "tflite": "a.tflite", "onnx": "a.onnx", "c_source": "c"}
TURNS = example_signal("gyro", 8001, 200, seed=1)[0].astype(np.float32)


def small_model(*layers):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, 3)), *layers])
    model = as_denoiser(model, dz.Card("small", "gyro", 200, (50, 1000), "rad/s", channels=3))
    return model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A preset of a user's own, with each kind of layer that is quantised."""
    model = small_model(
        keras.layers.Conv1D(8, 3, padding="same", dilation_rate=2),
        keras.layers.DepthwiseConv1D(3, padding="same", activation="relu"),
        keras.layers.Conv1DTranspose(8, 3, padding="same"),
        keras.layers.Dense(8),
        keras.layers.Conv1D(3, 1),
    )
    return dz.export.preset(model, tmp_path_factory.mktemp("own") / "small")


def lite_agreement(report, model, noisy):
    got = LiteGraph(report.path.read_bytes()).run({"noisy": noisy[None]})["clean"]
    return snr_db(np.asarray(model(noisy[None])), got)


def test_a_fine_tuned_model_exports_its_new_weights(folder, tmp_path):
    model = dz.load(folder)
    before = np.asarray(model(TURNS[None]))
    dz.export.tflite(model, tmp_path / "before.tflite")
    model.fit(dz.datasets.pairs(TURNS, TURNS, folder, 200, window=256), verbose=0)
    assert snr_db(before, np.asarray(model(TURNS[None]))) < 50
    assert lite_agreement(dz.export.tflite(model, tmp_path / "after.tflite"), model, TURNS) >= 60


@pytest.mark.parametrize("spoil", [lambda x: x * 1.002, lambda x: x * np.nan, lambda x: x[:, 1:]])
def test_any_difference_from_keras_is_an_error(spoil, folder, tmp_path, monkeypatch):
    run = check.run
    monkeypatch.setattr(check, "run", lambda *arguments: spoil(run(*arguments)))
    with pytest.raises(dz.InputError, match="Nothing was written"):
        dz.export.tflite(folder, tmp_path / "a.tflite")


@pytest.mark.parametrize("target", TARGETS)
def test_a_failed_comparison_leaves_no_file(target, folder, tmp_path, monkeypatch):
    if target == "c_source":
        pytest.importorskip("tflite_micro")
    monkeypatch.setattr(check, "run", lambda exported, graph, noisy: noisy)
    with pytest.raises(dz.InputError, match="agrees with Keras to"):
        getattr(dz.export, target)(folder, tmp_path / "new" / TARGETS[target])
    assert not list(tmp_path.iterdir())


def test_a_precision_that_cannot_serve_is_refused_and_one_that_can_is_named(tmp_path):
    model = small_model(keras.layers.Conv1D(3, 1), keras.layers.Conv1D(3, 1))
    # The signal rides on a large offset between the layers, where 8 bits cannot hold both.
    model.set_weights([np.eye(3)[None], np.full(3, 500), np.eye(3)[None], np.full(3, -500)])
    with pytest.raises(dz.InputError, match=r"In int8.*Use float16, which agrees"):
        dz.export.tflite(model, tmp_path / "a.tflite", "int8")
    assert not list(tmp_path.iterdir())


def test_a_file_is_never_called_int8_with_nothing_rounded(tmp_path):
    model = small_model(keras.layers.Conv1D(3, 1, name="front_end"))
    with pytest.raises(dz.InputError, match=r"no convolution.*Use float32"):
        dz.export.tflite(model, tmp_path / "a.tflite", "int8")


def test_float16_leaves_the_front_end_exact(tmp_path):
    model = small_model(
        *(keras.layers.Conv1D(3, 1, use_bias=False, name=n) for n in ("front_end", "network"))
    )
    model.set_weights([np.eye(3)[None] * 1e-10, np.eye(3)[None] * 1024])  # float16 has nothing below 6e-8
    report = dz.export.tflite(model, tmp_path / "a.tflite", "float16")
    assert lite_agreement(report, model, TURNS) >= 100


def test_int8_covers_the_range_of_the_users_signals(folder, tmp_path):
    model, fast = dz.load(folder), TURNS * 30
    slow = dz.export.tflite(folder, tmp_path / "slow.tflite", "int8", calibration=TURNS, sample_rate=200)
    options = {"calibration": [np.degrees(fast)], "sample_rate": 200, "unit": "deg/s"}
    own = dz.export.tflite(folder, tmp_path / "own.tflite", "int8", **options)
    assert lite_agreement(slow, model, fast) < 10 < 25 < lite_agreement(own, model, fast)
    assert own.about["calibrated_range"][1] == pytest.approx(fast.max(), rel=0.3)


def test_calibration_signals_are_converted_as_denoise_converts_them():
    card, wave = dz.presets()["ecg"], np.sin(2 * np.pi * 5 * np.arange(60_000) / 1000)
    wave[100:200] = np.nan
    windows = users_windows(1e-12 * (wave + 1e4), card, 1000, None)
    joined = np.concatenate(windows)[:, 0]
    assert len(joined) == 15_000 and 0.5 < joined.std() < 2 and abs(joined.mean()) < 0.1
    assert np.abs(np.fft.rfft(joined)).argmax() == 5 * 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "int4"}, "Choose from int8"),
        ({"streaming": True}, "not a live preset"),
        ({"samples": 0}, "whole number"),
        ({"samples": 10**9}, "whole number"),
        ({"sample_rate": 500}, "own rate"),
        ({"calibration": TURNS, "sample_rate": 200}, "Only int8"),
        ({"precision": "int8", "calibration": TURNS}, "sample rate is missing"),
        ({"precision": "int8", "calibration": TURNS[:, :2], "sample_rate": 200}, "3 columns"),
        ({"precision": "int8", "calibration": TURNS * 0, "sample_rate": 200}, "flat"),
        ({"precision": "int8", "calibration": TURNS * np.nan, "sample_rate": 200}, "missing"),
        ({"precision": "int8", "calibration": TURNS[:20], "sample_rate": 200}, "256 samples"),
        ({"precision": "int8", "calibration": []}, "no stretch"),
    ],
)
def test_bad_options_get_one_clear_error(options, message, folder, tmp_path):
    with pytest.raises(dz.InputError, match=message):
        dz.export.tflite(folder, tmp_path / "a.tflite", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("target", ["tflite", "onnx"])
def test_a_layer_that_does_not_convert_is_named(target, tmp_path):
    model = small_model(keras.layers.Lambda(tf.math.bessel_i0e, output_shape=(None, 3)))
    with pytest.raises(dz.InputError, match=r"does not convert.*BesselI0e") as error:
        getattr(dz.export, target)(model, tmp_path / "a")
    assert "callsite" not in str(error.value) and not list(tmp_path.iterdir())


def test_a_model_without_a_card_is_sent_to_export_preset(tmp_path):
    with pytest.raises(dz.InputError, match=r"dz\.export\.preset"):
        dz.export.onnx(keras.Sequential([keras.Input((None, 1)), keras.layers.Dense(1)]), tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("target", "path", "taken"),
    [("tflite", "a", "a"), ("onnx", "a", "a"), ("c_source", "", "small_example.cc")],
)
def test_a_file_is_replaced_only_on_request(target, path, taken, folder, tmp_path):
    if target == "c_source":
        pytest.importorskip("tflite_micro")
    for name in (taken, "notes"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(dz.InputError, match="overwrite=True"):
        getattr(dz.export, target)(folder, tmp_path / path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine", "mine"]
    getattr(dz.export, target)(folder, tmp_path / path, overwrite=True)
    assert (tmp_path / taken).read_bytes() != b"mine" == (tmp_path / "notes").read_bytes()


def test_an_export_never_damages_a_preset(folder):
    with pytest.raises(dz.InputError, match="part of a preset"):
        dz.export.tflite(folder, folder / "model.tflite", "float16", overwrite=True)
    with pytest.raises(dz.InputError, match="is a preset"):
        dz.export.saved_model(folder, folder, overwrite=True)


def test_one_option_chooses_the_other_graph_of_a_live_preset(tmp_path):
    model = dz.load("ecg_live")
    noisy = example_signal("ecg", 601, 250)[0][:, None].astype(np.float32)
    assert lite_agreement(dz.export.tflite("ecg_live", tmp_path / "a", streaming=False), model, noisy) >= 60
    for graph in (
        OnnxGraph(dz.export.onnx("ecg_live", tmp_path / "b", streaming=True).path.read_bytes()),
        SessionGraph(dz.export.saved_model("ecg_live", tmp_path / "c", streaming=True).path),
    ):
        got = run_whole(graph, model.frame, model.lookahead, noisy, model.frame)
        assert snr_db(np.asarray(model(noisy[None]))[0], got) >= 60
    with pytest.raises(dz.InputError, match="multiple of 32"):
        dz.export.tflite("ecg_live", tmp_path / "d", samples=50)


@pytest.fixture(scope="module")
def served(folder, tmp_path_factory):
    base = tmp_path_factory.mktemp("serving") / 'my "gyro"'
    dz.export.saved_model(folder, base)
    return base


def test_a_version_never_overwrites_another(folder, served, tmp_path):
    base = shutil.copytree(served, tmp_path / "gyro")
    (base / "9").mkdir()
    (base / "models.config").write_text("mine")
    first = (base / "1/saved_model.pb").stat().st_mtime_ns
    assert dz.export.saved_model(folder, base).path == base / "10"
    assert (base / "models.config").read_text() == "mine"
    assert dz.export.saved_model(folder, base, overwrite=True).path == base / "11"
    assert (base / "1/saved_model.pb").stat().st_mtime_ns == first
    assert sorted(path.name for path in base.iterdir()) == ["1", "10", "11", "9", "models.config"]


def test_a_served_model_does_not_change_its_input_by_accident(folder, served):
    with pytest.raises(dz.InputError, match="serves a model with kind gyro"):
        dz.export.saved_model("ecg_live", served)
    with pytest.raises(dz.InputError, match="itself a SavedModel"):
        dz.export.saved_model(folder, served / "1")


def test_the_config_and_warm_up_requests_are_what_the_server_reads(served):
    [config] = text_format.Parse(
        (served / "models.config").read_text(), ModelServerConfig()
    ).model_config_list.config
    assert (config.name, config.base_path, config.model_platform) == ("my_gyro_", str(served), "tensorflow")
    loaded = tf.saved_model.load(str(served / "1"))
    records = list(tf.data.TFRecordDataset(str(served / "1/assets.extra/tf_serving_warmup_requests")))
    assert records
    for record in records:
        request = prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
        noisy = tf.make_ndarray(request.inputs["noisy"])
        assert loaded.signatures[request.model_spec.signature_name](noisy=noisy)["clean"].shape == noisy.shape


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server")
def test_the_real_server_answers_over_rest_and_grpc(folder, served):
    import grpc
    from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        grpc_port, rest_port = one.getsockname()[1], other.getsockname()[1]
    options = [
        f"--port={grpc_port}",
        f"--rest_api_port={rest_port}",
        f"--model_config_file={served}/models.config",
    ]
    noisy, fetch = TURNS[None, :501], build_opener(ProxyHandler({})).open
    url, body = (
        f"http://127.0.0.1:{rest_port}/v1/models/my_gyro_:predict",
        json.dumps({"inputs": noisy.tolist()}),
    )
    request = predict_pb2.PredictRequest(model_spec={"name": "my_gyro_"})
    request.inputs["noisy"].CopyFrom(tf.make_tensor_proto(noisy))
    with subprocess.Popen(["tensorflow_model_server", *options]) as server:
        try:
            for _ in range(120):
                with suppress(OSError):
                    answers = [np.array(json.load(fetch(url, body.encode(), 30))["outputs"])]
                    break
                time.sleep(0.5)
            else:
                pytest.fail("The server never answered.")
            with grpc.insecure_channel(f"127.0.0.1:{grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel:
                answers.append(
                    tf.make_ndarray(PredictionServiceStub(channel).Predict(request, 30).outputs["clean"])
                )
        finally:
            server.kill()
    assert all(snr_db(np.asarray(dz.load(folder)(noisy)), answer) >= 60 for answer in answers)


def test_the_command_prints_size_agreement_rate_and_unit(cli, folder, tmp_path):
    np.savetxt(tmp_path / "turns.csv", np.degrees(TURNS), delimiter=",", header="gx,gy,gz", comments="")
    file = tmp_path / "a.tflite"
    calibration = ["--calibrate", tmp_path / "turns.csv", "--rate", 200, "--unit", "deg/s"]
    result = cli("export", folder, "--to", "tflite", "-o", file, "--precision", "int8", *calibration)
    assert (result.code, result.err) == (0, "")
    for fact in (
        f"{file.stat().st_size:,} bytes in int8",
        " dB",
        "rate: 200 Hz",
        "unit: rad/s, calibrated from -",
    ):
        assert fact in result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--to", "onnx", "--precision", "int8"], "TFLite has"),
        (["--to", "saved-model", "--precision", "float16"], "float32 only"),
        (["--to", "c", "--precision", "float16"], "Use int8 or float32"),
        (["--to", "onnx", "--samples", 64], "--to tflite"),
        (["--to", "tflite", "--rate", 500], "own rate"),
    ],
)
def test_the_command_refuses_in_one_line(options, message, cli, folder, tmp_path):
    result = cli("export", folder, "-o", tmp_path / "out", *options)
    assert result.code == 1 and message in result.err and result.err.count("\n") == 1
    assert not list(tmp_path.iterdir())
