"""Loads a preset as a Keras model."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from . import models, training
from .card import KERAS_FILE
from .catalogue import PresetName, find_preset
from .errors import InputError
from .training.losses import negative_snr, snr_db

if TYPE_CHECKING:
    import keras

FINE_TUNING_RATE = 2e-4


def load(preset: PresetName) -> "keras.Model":
    """A compiled model with the preset's weights, and its card as `model.card`.

    A model that trains in a way of its own compiles itself in `compile_for_fine_tuning()`.
    """
    import keras

    found = find_preset(preset)
    found.read(KERAS_FILE)
    for package in (models, training):  # importing a layer registers it
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    try:
        model = keras.saving.load_model(found.folder / KERAS_FILE, compile=False, safe_mode=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Keras cannot open {found.folder / KERAS_FILE}. If it has layers of your own, import the module "
            f"that registers them first. Keras said: {str(error).strip().splitlines()[-1][:300]}"
        ) from error
    model.card = found.card
    if hasattr(model, "compile_for_fine_tuning"):
        model.compile_for_fine_tuning()
    else:
        optimizer = keras.optimizers.Adam(FINE_TUNING_RATE, global_clipnorm=10)
        model.compile(optimizer, negative_snr, metrics=[snr_db], jit_compile=False)
    return model
