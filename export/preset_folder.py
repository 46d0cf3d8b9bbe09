"""Writes a Keras model as a preset folder."""

import hashlib
import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from denoisezoo.card import CARD_FILE, KERAS_FILE, PRESET_FILES, TFLITE_FILE, Card, Scores
from denoisezoo.catalogue import Preset
from denoisezoo.errors import InputError
from denoisezoo.kinds import kind_named
from denoisezoo.models.denoiser import as_denoiser, card_of, check_exportable
from denoisezoo.models.error_bars import DenoiserWithStd
from denoisezoo.models.live import LiveModel
from denoisezoo.runtime.checks import checked_rate
from denoisezoo.runtime.graph import Graph
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.system.atomic import check_free, staged

from . import check, measures
from .conversion import tflite_converter, with_default_shape
from .exported_model import ExportedModel
from .lite.fusion import fused
from .signals import Case

STATED_FIELDS = (
    *("description", "training_data", "licence", "rate_range", "alignment", "above_band", "recipe"),
    *("keeps_mean", "contexts_per_window", "keeps_pacing_spikes", "lead_range"),
    "context",  # a lower bound, for a receptive field whose far end is too faint to measure
)
LEAD_RANGE = (2, 16)  # of an ECG model that takes any number of channels, unless it states its own
COUNTED_LEADS = 12  # work that the leads share is spread over this many


def _weights_sha256(model: keras.Model) -> str:
    return hashlib.sha256(b"".join(np.asarray(w).tobytes() for w in model.get_weights())).hexdigest()


def _stated_card(model: keras.Model, name: str, kind: str | None, rate: float | None, **stated: Any) -> Card:
    if unknown := set(stated) - set(STATED_FIELDS):
        raise InputError(
            f"A card has no field {unknown.pop()!r} to set. It takes {', '.join(STATED_FIELDS)}."
        )
    card = card_of(model)
    if card is None or kind not in (None, card.kind):
        if kind is None or rate is None:
            raise InputError('This model has no card. Pass its kind and rate: kind="ecg", sample_rate=250.')
        traits = kind_named(kind)
        above_band = "removed" if traits.rate_range else "never resampled"
        card = Card(name, kind, rate, traits.rate_range, traits.unit, above_band=above_band)
    elif card.weights_sha256 != _weights_sha256(model):
        # The scores and the recipe were those of other weights.
        data = f"Fine-tuned from {card.name}, whose data were: {card.training_data}"
        origin = card.recipe.get("name") or card.recipe.get("fine_tuned_from")
        card = replace(card, scores={}, recipe={"fine_tuned_from": origin}, training_data=data)
    stated.setdefault("keeps_pacing_spikes", card.traits.is_heart)
    card = replace(card, name=name, **stated)
    return replace(card, sample_rate=checked_rate(card.sample_rate if rate is None else rate, card))


def _plain_copy(model: keras.Model) -> keras.Model:
    """Rebuilds the model as `load` will, without its optimiser."""
    config = keras.saving.serialize_keras_object(model)
    if '"class_name": "Lambda"' in json.dumps(config, default=str):
        raise InputError(
            "A preset runs no code when loaded, so it cannot hold a Lambda. Use a registered layer."
        )
    config.pop("compile_config", None)
    try:
        copy = keras.saving.deserialize_keras_object(config)
        copy.set_weights(model.get_weights())
    except (TypeError, ValueError) as error:
        raise InputError(
            "Keras cannot rebuild this model from its config. Give each layer of your own a get_config and "
            "@keras.saving.register_keras_serializable()."
        ) from error
    return copy


def _with_channels(card: Card, model: keras.Model) -> Card:
    """Fills in the card's `channels` and `lead_range` from the model's input."""
    shape = getattr(model, "input_shape", None)
    if not isinstance(shape, tuple) or len(shape) != 3 or shape[1] is not None:
        raise InputError(f"A preset's model takes any length: keras.Input((None, channels)), not {shape}.")
    if card.traits.is_complex and shape[2] != 2:
        raise InputError(f"A {card.kind} model takes two channels, I and Q, not {shape[2]}.")
    if shape[2] is not None:
        if card.lead_range:
            raise InputError("A model with a lead_range takes any number of them: keras.Input((None, None)).")
        return replace(card, channels=shape[2])
    if not card.traits.is_heart or isinstance(model, LiveModel):
        raise InputError("Only an ECG model that is not live may leave its number of channels free.")
    fewest, most = card.lead_range or LEAD_RANGE
    return replace(card, channels=1, lead_range=(fewest, most))


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuses a folder where a preset cannot be written, or would destroy anything but another preset."""
    held = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if folder.is_file() or held - PRESET_FILES:
        raise InputError(f"{folder} holds something other than a preset. Choose another folder.")
    if held:
        check_free(folder, overwrite)
    above = next(parent for parent in folder.resolve().parents if parent.exists())
    if not above.is_dir() or not os.access(above, os.W_OK | os.X_OK):
        raise InputError(
            f"{folder} cannot be made, as {above} is not a writable folder. Choose another place."
        )


def preset(
    model: keras.Model,
    folder: str | os.PathLike[str],
    *,
    kind: str | None = None,
    sample_rate: float | None = None,
    overwrite: bool = False,
    **stated: Any,
) -> Path:
    """Saves a model as a folder that works wherever a preset's name does, with a checked TFLite file.

    Args:
        model: maps (batch, samples, channels) of any length to the same shape. An ECG model that
            takes any number of channels gets simultaneous leads: 2 to 16, or its stated `lead_range`.
        folder: where to write. Its name becomes the preset's.
        kind: "ecg", "gyro" or "chirp". Needed for a model of your own; one from `dz.load` brings its card.
        sample_rate: the model's, in Hz. Needed likewise.
        overwrite: whether to replace a preset folder. No other folder is ever replaced.
        **stated: fields of the card, such as `description` and `licence`. `STATED_FIELDS` lists them.

    Returns:
        The folder.

    Raises:
        InputError: if the path is taken, or the export fails or disagrees with Keras. Nothing is written.

    Example:
        >>> dz.export.preset(model, "my_ecg", kind="ecg", sample_rate=250)
    """
    if not isinstance(model, keras.Model):
        raise InputError(f"export.preset takes a Keras model, not a {type(model).__name__}. See dz.load.")
    folder = Path(folder).expanduser()
    card = _stated_card(model, folder.resolve().name, kind, sample_rate, **stated)
    check_exportable(model)
    check_destination(folder, overwrite)
    with staged(folder, overwrite=True) as new:
        card, model = _with_channels(card, model), as_denoiser(_plain_copy(model), None)
        timing = (model.frame, model.lookahead) if isinstance(model, LiveModel) else (None, None)
        card = replace(card, frame=timing[0], lookahead=timing[1], has_std=isinstance(model, DenoiserWithStd))
        exported = ExportedModel(model, card, None, streaming=card.is_live, with_std=card.has_std)
        fewest, most = exported.channel_range
        with (
            exported.explaining("does not convert to TFLite's built-in operators"),
            tflite_converter(model, exported.endpoint(batch=1 if card.is_live else None)) as converter,
        ):
            content = fused(with_default_shape(converter.convert(), exported.frame, fewest))
        graph = Graph(content)
        noise = (np.random.default_rng(n).normal(size=(1, n, c)) for n, c in ((1, fewest), (2501, most)))
        check.agreement(exported, graph, "float32", [Case(x.astype(np.float32)) for x in noise])
        run = partial(run_whole, graph, model.frame, model.lookahead) if card.is_live else graph
        # Counting keeps every tensor, which for a model of images is half a megabyte a sample.
        counted = min(max(32 * card.alignment, 1 << 11), 1 << 15)
        leads = min(max(COUNTED_LEADS, fewest), most) if card.lead_range else None
        card = replace(
            card,
            context=max(card.context, measures.context(run, fewest, card.alignment)),
            parameters=model.inference_model().count_params(),
            multiply_adds_per_sample=measures.multiply_adds_per_sample(content, counted, leads),
            weights_sha256=_weights_sha256(model),
        )
        new.mkdir()
        model.card = replace(card, scores={}, file_sha256={})  # these two are written after the file
        model.save(new / KERAS_FILE)
        (new / TFLITE_FILE).write_bytes(content)
        checksums = {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in sorted(new.iterdir())}
        replace(card, file_sha256=checksums).write(new / CARD_FILE)
    return folder


def record_scores(found: Preset, scores: Scores) -> None:
    """Replaces a card's scores with ones that a command has measured."""
    with staged(found.folder / CARD_FILE, overwrite=True) as path:
        replace(found.card, scores=scores).write(path)
