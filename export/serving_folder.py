"""Writes a SavedModel as the next version in a folder that TF Serving watches."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import prediction_log_pb2
from tensorflow_serving.config import model_server_config_pb2

from denoisezoo.card import CARD_FILE
from denoisezoo.errors import InputError, argument
from denoisezoo.runtime.graph import INPUT, SIGNATURE, Tensors
from denoisezoo.system.atomic import staged
from denoisezoo.system.quiet import silenced

from . import check, signals
from .conversion import write_saved_model
from .exported_model import Exportable, ExportedModel, model_to_export, require_float32
from .report import Report

CONFIG_FILE = "models.config"
WARM_UP_FILE, ABOUT_FILE = "assets.extra/tf_serving_warmup_requests", "assets.extra/about.json"
WARM_UP_SAMPLES = (256, 4096)
_INTERFACE = ("kind", "sample_rate_hz", "unit", "channels", "frame", "lookahead", "with_std")


class SessionGraph:
    """Loads a version as the server does: its graph into a session, with none of its Python objects."""

    def __init__(self, version: Path) -> None:
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with self._session.graph.as_default(), silenced():
            loaded = tf.compat.v1.saved_model.load(self._session, [tf.saved_model.SERVING], str(version))
        self._signature = loaded.signature_def[SIGNATURE]
        self.input_shapes = {
            name: tuple(max(size.size, 1) for size in info.tensor_shape.dim)
            for name, info in self._signature.inputs.items()
        }

    def run(self, inputs: Tensors) -> Tensors:
        wanted = {name: info.name for name, info in self._signature.outputs.items()}
        return self._session.run(wanted, {self._signature.inputs[name].name: x for name, x in inputs.items()})


def _write_warm_up(exported: ExportedModel, graph: SessionGraph, name: str, file: Path) -> None:
    """Writes warm-up requests, and runs each once: the server drops a version whose warm-up fails."""
    with tf.io.TFRecordWriter(str(file)) as writer:
        for samples in WARM_UP_SAMPLES:
            inputs = {key: np.zeros(shape, np.float32) for key, shape in graph.input_shapes.items()}
            length = samples + -samples % exported.frame
            inputs[INPUT] = signals.simulated(exported.card, length, samples, leads=exported.leads)[:1]
            graph.run(inputs)
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = name, SIGNATURE
            for key, values in inputs.items():
                request.inputs[key].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString())


def _config(name: str, base: Path) -> str:
    config = model_server_config_pb2.ModelServerConfig()
    config.model_config_list.config.add(name=name, base_path=str(base.resolve()), model_platform="tensorflow")
    return text_format.MessageToString(config)


def _next_version(base: Path, about: dict[str, Any], overwrite: bool) -> Path:
    if base.is_file() or (base / CARD_FILE).exists():
        raise InputError(f"{base} is a {'file' if base.is_file() else 'preset'}. Choose another folder.")
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base} is itself a SavedModel. Name the folder that holds the numbered versions.")
    versions = {int(path.name): path for path in base.glob("*") if re.fullmatch("[0-9]+", path.name)}
    last = max(versions, default=0)
    if versions and (versions[last] / ABOUT_FILE).is_file() and not overwrite:
        served = json.loads((versions[last] / ABOUT_FILE).read_bytes())
        # The server would switch to the new version at once, under its clients.
        if key := next((key for key in _INTERFACE if served.get(key) != about.get(key)), None):
            raise InputError(
                f"{base} serves a model with {key} {served.get(key)}, and this one has {about.get(key)}. "
                f"Choose another folder, or pass {argument('overwrite', True)} to add it as the next version."
            )
    return base / str(last + 1)


def saved_model(
    preset: Exportable,
    path: str | os.PathLike[str],
    precision: str = "float32",
    *,
    streaming: bool | None = None,
    leads: int | None = None,
    with_std: bool = False,
    overwrite: bool = False,
) -> Report:
    """Writes a SavedModel and `models.config` for TF Serving, after checking that it agrees with Keras.

    Args:
        preset: a preset's name or folder, or a model from `dz.load`.
        path: the folder of numbered versions. The next number is written, and no version is ever replaced.
        precision: only "float32".
        streaming: whether a live preset takes chunks and states. By default it takes a whole signal.
        leads: fixes the number of leads, for a preset that takes them together. It is free by default.
        with_std: whether to add the output `std`, for a preset whose card says `has_std`.
        overwrite: renews `models.config`, and allows a rate or shape that differs from the last version's.

    Returns:
        A `Report`, whose `path` is the new version's folder.

    Raises:
        InputError: if the path is taken, or the export fails or disagrees with Keras. Nothing is written.

    Example:
        >>> dz.export.saved_model("ecg", "serving/ecg")
    """
    require_float32(precision, "A SavedModel")
    base = Path(path).expanduser()
    exported = model_to_export(preset, streaming, streams_by_default=False, leads=leads, with_std=with_std)
    about = exported.about(precision)
    _next_version(base, about, overwrite)
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", base.resolve().name)  # it becomes part of a URL
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "model")
        with exported.explaining("does not export as a SavedModel"):
            write_saved_model(exported.model, exported.endpoint(batch=None), draft)
            graph = SessionGraph(draft)
            agreement = check.agreement(exported, graph, precision)
            (draft / ABOUT_FILE).parent.mkdir()
            _write_warm_up(exported, graph, name, draft / WARM_UP_FILE)
        (draft / ABOUT_FILE).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
        with staged(version := _next_version(base, about, overwrite)) as new:
            shutil.copytree(draft, new)
    config, companions = base / CONFIG_FILE, []
    if overwrite or not config.exists():
        with staged(config, overwrite) as new:
            new.write_text(_config(name, base), encoding="utf-8")
        companions.append(config)
    size = sum(file.stat().st_size for file in version.rglob("*") if file.is_file())
    return Report(version, size, agreement, about, companions=tuple(companions))
