"""The library leaves the rest of the user's process as it found it."""

import os
import subprocess
import sys
import threading

import pytest

from denoisezoo.system.quiet import silenced


def run(code, folder):
    environment = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def test_another_thread_s_output_is_never_dropped(capfd):
    is_inside = threading.Event()
    thread = threading.Thread(target=lambda: (is_inside.wait(), os.write(2, b"error"), print("output")))
    thread.start()
    with silenced():
        is_inside.set()
        thread.join()
    assert capfd.readouterr() == ("output\n", "error")


@pytest.mark.parametrize("removal", ["sys.stderr = None", "sys.stderr = None; os.close(2)"])
def test_denoise_works_without_standard_error(removal, tmp_path):
    code = f"import os, sys, denoisezoo as dz; {removal}; print(len(dz.denoise([1, 2, 3], 'ecg_live', 250)))"
    assert run(code, tmp_path).stdout == "3\n"


def test_loading_data_and_exporting_keep_the_user_s_settings_and_warnings(tmp_path):
    code = """
import logging, os
import keras, tensorflow as tf, tensorflow_datasets as tfds, tf2onnx
import denoisezoo as dz

def settings():
    loggers = map(logging.getLogger, ["", "tensorflow", "absl", "tf2onnx"])
    return dict(os.environ), [(logger.level, list(logger.filters)) for logger in loggers]

before = settings()
dz.datasets.register()
dz.load("gyro_live")
dz.export.onnx("gyro_live", "model.onnx")
dz.export.tflite("gyro_live", "model.tflite")
assert settings() == before, (settings()[1], before[1], settings()[0].items() ^ before[0].items())
tf.get_logger().warning("the user's own")
"""
    assert "the user's own" in run(code, tmp_path).stderr
