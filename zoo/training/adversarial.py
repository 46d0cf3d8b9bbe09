"""Adversarial training of an encoder-decoder on its latent (Casas et al.), under plain `fit`."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from ..errors import InputError
from ..models.denoiser import Denoiser, require_tensorflow_backend
from ..models.latent_discriminator import latent_discriminator
from ..models.layers.frames import Tensor
from .losses import snr_db

_PARTS = ("encoder", "decoder", "discriminator")


@keras.saving.register_keras_serializable("denoisezoo")
def negative_pooled_snr(clean: Tensor, estimate: Tensor) -> Tensor:
    """Minus the batch's SNR in dB, whose balance with the adversarial term is the same in any unit."""
    return -snr_db(clean, estimate)


def _latent(encoded: Any) -> Tensor:
    return keras.tree.flatten(encoded)[0]


def _cross_entropy(logits: Tensor, is_clean: bool) -> Tensor:
    """Returns the mean cross-entropy of the discriminator's logits against one label."""
    return ops.mean(ops.softplus(ops.cast(-logits if is_clean else logits, "float32")))


@keras.saving.register_keras_serializable("denoisezoo")
class AdversarialDenoiser(Denoiser, keras.Model):
    """Trains an encoder and a decoder so that a discriminator cannot tell noisy latents from clean ones.

    It calls as `decoder(encoder(noisy))`, and fits on (noisy, clean) pairs. The denoiser minimises the
    compiled loss, logged as `loss`, plus `adversarial_weight` times `adversarial_loss`.

    Args:
        encoder: from (windows, samples, channels) to the latent, or to a list that starts with it.
        decoder: from all that the encoder gives to the clean windows.
        discriminator: from a latent to logits of "clean". The default is the paper's.
        adversarial_weight: the weight of the adversarial term in the denoiser's loss.
        signal_shape: (samples or None, channels). It is needed only if the encoder has no `keras.Input`.

    Raises:
        InputError: if the signal's shape is unknown, or the default discriminator does not suit the latent.

    Example:
        >>> model = AdversarialDenoiser(*encoder_and_decoder(channels=1))
        >>> model.compile(keras.optimizers.Adam(1e-3))
        >>> model.fit(noisy_windows, clean_windows, epochs=2)
    """

    def __init__(
        self,
        encoder: keras.Model,
        decoder: keras.Model,
        discriminator: keras.Model | None = None,
        adversarial_weight: float = 1.0,
        signal_shape: Sequence[int | None] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"autocast": False} | kwargs)  # the encoder decides its input's precision
        if signal_shape is None and not isinstance(getattr(encoder, "input_shape", None), tuple):
            raise InputError("The encoder's input is unknown. Pass signal_shape=(None, channels).")
        signal = keras.Input(tuple(signal_shape or encoder.input_shape[1:]))
        encoded = encoder(signal)
        if discriminator is None:
            shape = _latent(encoded).shape
            if len(shape) != 3:
                raise InputError(
                    f"The default discriminator takes a latent of (batch, time, channels), not {shape}. "
                    "Pass your own as discriminator=."
                )
            discriminator = latent_discriminator(shape[-1])
        self.encoder, self.decoder, self.discriminator = encoder, decoder, discriminator
        self.denoiser = keras.Model(signal, decoder(encoded), name="denoiser")
        discriminator(_latent(encoded))  # builds it, if need be
        self.adversarial_weight = adversarial_weight
        self.adversarial_loss = keras.metrics.Mean("adversarial_loss")
        self.discriminator_loss = keras.metrics.Mean("discriminator_loss")
        self.built = True

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.denoiser.input_shape

    def inference_model(self) -> keras.Model:
        return self.denoiser

    def call(self, noisy: Tensor, training: bool = False) -> Tensor:
        return self.denoiser(noisy, training=training)

    def compile(
        self,
        optimizer: Any = "adam",
        loss: Any = negative_pooled_snr,
        *,
        discriminator_optimizer: Any = None,
        **kwargs: Any,
    ) -> None:
        """As `Model.compile`. The discriminator's optimiser defaults to a fresh copy of the denoiser's."""
        optimizer = keras.optimizers.get(optimizer)
        other = keras.optimizers.get(discriminator_optimizer)
        if other is None or other is optimizer:
            other = type(optimizer).from_config(optimizer.get_config())
        super().compile(optimizer, loss, **kwargs)
        self.discriminator_optimizer = other
        # A checkpoint is restored only into optimisers that are built already.
        for part, own in ((self.denoiser, self.optimizer), (self.discriminator, other)):
            if not own.built:
                own.build(part.trainable_variables)

    def make_train_function(self, force: bool = False) -> Any:
        require_tensorflow_backend("Adversarial training")
        return super().make_train_function(force)

    def _objectives(self, data: Any, training: bool) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Returns what the denoiser and the discriminator each minimise on this replica, and the logs."""
        noisy, clean, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        if clean is None:
            raise InputError("Adversarial training needs (noisy, clean) pairs. See dz.datasets.pairs.")
        noisy, clean = self.as_windows(noisy), self.as_windows(clean)
        # The paper's λ = 0. The clean signal teaches the encoder nothing, batch statistics included.
        clean_latent = ops.stop_gradient(_latent(self.encoder(clean, training=False)))
        encoded = self.encoder(noisy, training=training)
        estimate = self.decoder(encoded, training=training)
        on_clean, on_noisy = (
            self.discriminator(z, training=training) for z in (clean_latent, _latent(encoded))
        )
        fooling, judging = (
            _cross_entropy(on_noisy, True),
            _cross_entropy(on_clean, True) + _cross_entropy(on_noisy, False),
        )
        # Replicas sum their gradients. Keras has already divided the compiled loss by their number.
        replicas = tf.distribute.get_strategy().num_replicas_in_sync
        error = self.compute_loss(noisy, clean, estimate, sample_weight, training)
        for mean, value in (
            (self._loss_tracker, error * replicas),
            (self.adversarial_loss, fooling),
            (self.discriminator_loss, judging),
        ):
            mean.update_state(value, sample_weight=ops.shape(noisy)[0])
        return (
            error + self.adversarial_weight * fooling / replicas,
            (judging + sum(self.discriminator.losses)) / replicas,
            self.compute_metrics(noisy, clean, estimate, sample_weight),
        )

    def train_step(self, data: Any) -> dict[str, Tensor]:
        parts, optimizers = (
            (self.denoiser, self.discriminator),
            (self.optimizer, self.discriminator_optimizer),
        )
        with tf.GradientTape(persistent=True) as tape:
            *losses, logs = self._objectives(data, training=True)
            losses = [optimizer.scale_loss(loss) for optimizer, loss in zip(optimizers, losses, strict=True)]
        weights = [part.trainable_weights for part in parts]
        # Both gradients come before either update, since the denoiser's passes through the discriminator.
        gradients: list[Any] = [
            tape.gradient(loss, own) if own else [] for loss, own in zip(losses, weights, strict=True)
        ]
        for optimizer, gradient, own in zip(optimizers, gradients, weights, strict=True):
            if own:
                optimizer.apply(gradient, own)
        return logs

    def test_step(self, data: Any) -> dict[str, Tensor]:
        return self._objectives(data, training=False)[2]

    def get_config(self) -> dict[str, Any]:
        parts = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in _PARTS}
        settings = {"adversarial_weight": self.adversarial_weight, "signal_shape": self.input_shape[1:]}
        return super().get_config() | parts | settings

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Denoiser:
        parts = {name: keras.saving.deserialize_keras_object(config[name]) for name in _PARTS}
        return super().from_config(config | parts)

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        other = keras.saving.serialize_keras_object(self.discriminator_optimizer)
        return super().get_compile_config() | {"discriminator_optimizer": other}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
