"""What every model from `load` has in common: its card, and the shapes that it takes."""

from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf
from keras import ops

from ..card import Card
from ..errors import InputError
from .layers.frames import Tensor

MOST_COLUMNS = 16  # an array of two axes that is no wider is one recording's (samples, channels)
# A mixin: Keras rewrites the base classes of a functional model, which would break the other models.
_Model: Any = keras.Model if TYPE_CHECKING else object


class Denoiser(_Model):
    """A Keras model from noisy windows, (windows, samples, channels), to clean ones of that shape.

    `load` always gives one. It also takes (windows, samples) if it has one channel, any number, or I and Q.
    A model with a `train_step` of its own is declared as `class Mine(Denoiser, keras.Model)`, and has an
    `input_shape`.

    Attributes:
        card: the card of the preset that the model came from, or None. It is saved with the model.
    """

    card: Card | None = None

    def inference_model(self) -> keras.Model:
        """Returns the part that cleans signals, without what only training needs."""
        return self

    def as_windows(self, signals: Tensor) -> Tensor:
        """Adds the channel axis to (windows, samples), and refuses what may be a single recording."""
        if isinstance(signals, tf.Tensor) and signals.shape.rank is None:  # Keras has traced both forms
            sizes = tf.shape(signals)
            return tf.reshape(signals, [sizes[0], sizes[1], self.input_shape[-1] or -1])
        if not hasattr(signals, "shape") or len(signals.shape) > 2:
            return signals
        shape, channels = tuple(signals.shape), self.input_shape[-1]
        if len(shape) == 2 and (shape[1] is None or shape[1] > MOST_COLUMNS):
            if channels in (1, None):
                return ops.expand_dims(signals, -1)
            if self.card and self.card.traits.is_complex:
                return ops.stack([ops.real(signals), ops.imag(signals)], axis=-1)
        raise InputError(
            f"{self.name} takes (windows, samples, {channels or 'channels'}), and got shape "
            f"{shape}. Clean one recording with dz.denoise, or pass it as one window: "
            f"signal.reshape(1, len(signal), {channels or -1})."
        )

    def __call__(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return super().__call__(self.as_windows(inputs), *args, **kwargs)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, tf.data.Dataset):  # it shuffles itself, and Keras would warn that it cannot
            kwargs.setdefault("shuffle", False)
        return super().fit(x, *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self.as_windows(x), *args, **kwargs)  # before tracing hides the array's shape

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        return super().compute_loss(x, self.as_windows(y), y_pred, sample_weight, training)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> dict[str, Tensor]:
        return super().compute_metrics(x, self.as_windows(y), y_pred, sample_weight)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | ({"card": self.card.to_json()} if self.card else {})

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Denoiser":
        model = super().from_config({k: v for k, v in config.items() if k != "card"}, custom_objects)
        model.card = Card.from_json(config["card"]) if "card" in config else None
        return model


@keras.saving.register_keras_serializable("denoisezoo")
class FunctionalDenoiser(Denoiser, keras.Model):
    """A `Denoiser` that is built from inputs and outputs, as `keras.Model(inputs, outputs)` is."""


class CoreDenoiser(Denoiser, keras.Model):
    """A `Denoiser` that wraps another Keras model, `core`, whose first input is the windows."""

    def __init__(self, core: keras.Model, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)
        self.core, self.built = core, True

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.core.inputs[0].shape

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"core": keras.saving.serialize_keras_object(self.core)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Denoiser:
        return super().from_config(config | {"core": keras.saving.deserialize_keras_object(config["core"])})


def as_denoiser(model: keras.Model, card: Card | None) -> Denoiser:
    """Gives any model of windows a card. The result shares the model's layers and weights."""
    if isinstance(model, keras.Function | keras.Sequential) and not isinstance(model, Denoiser):
        model = FunctionalDenoiser(model.inputs[0], model.outputs[0], name=model.name)
    elif not isinstance(model, Denoiser):
        noisy = keras.Input(model.input_shape[1:])
        model = FunctionalDenoiser(noisy, model(noisy), name=f"{model.name}_denoiser")
    model.card = card
    return model


def card_of(model: keras.Model) -> Card | None:
    return model.card if isinstance(model, Denoiser) else None


def require_tensorflow_backend(task: str) -> None:
    if (backend := keras.backend.backend()) != "tensorflow":
        raise InputError(
            f"{task} needs Keras's TensorFlow backend, not {backend}. Save the model with model.save, and "
            "load it in a process that has KERAS_BACKEND=tensorflow."
        )


def check_exportable(model: keras.Model) -> None:
    """Refuses a backend or a precision that the converters cannot trace."""
    require_tensorflow_backend("Exporting")
    for layer in model._flatten_layers():
        if layer.compute_dtype.endswith("float16") and not isinstance(
            layer, keras.Model | keras.layers.InputLayer
        ):
            raise InputError(
                f"The layer {layer.name} computes in {layer.compute_dtype}, and exporting needs float32. "
                "Build the model again without mixed precision, and copy the weights with set_weights."
            )
