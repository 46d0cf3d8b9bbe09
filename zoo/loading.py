"""Loads a preset as a Keras model."""

from typing import TYPE_CHECKING

from .card import KERAS_FILE
from .catalogue import PresetName, find_preset
from .errors import InputError
from .models.denoiser import as_denoiser
from .training.defaults import compile_for_fine_tuning

if TYPE_CHECKING:
    import keras


def load(preset: PresetName) -> "keras.Model":
    """Loads a preset as a compiled Keras model, ready for `fit`. This imports TensorFlow.

    Args:
        preset: a name from `presets()`, or a folder written by `export.preset`.

    Returns:
        A `Denoiser`, from (windows, samples, channels) at the card's rate and in its unit to the same
        shape. Its card is `model.card`.

    Raises:
        InputError: if there is no such preset, its folder is damaged, or it has unregistered layers.

    Example:
        >>> model = dz.load("ecg")
        >>> model.fit(dz.datasets.pairs(noisy, clean, "ecg", sample_rate=360), epochs=2)
    """
    import keras

    found = find_preset(preset)
    found.read(KERAS_FILE)
    try:
        model = keras.saving.load_model(found.folder / KERAS_FILE, compile=False, safe_mode=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Keras cannot open {found.folder / KERAS_FILE}. If it has layers of your own, import the module "
            f"that registers them first. Keras said: {str(error).strip().splitlines()[-1][:300]}"
        ) from error
    model = as_denoiser(model, found.card)
    compile_for_fine_tuning(model)
    return model
