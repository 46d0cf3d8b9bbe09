"""Segmentation first, then denoising with the segmenter frozen. Each stage trains under plain `model.fit`.

Both take batches of `({"noisy", "region", "noise_rms"}, clean)`, and a `compile` with an optimiser alone.
In the form "paper" the losses are the paper's equations 7 and 8. In the form "mask" they are logarithms of
each signal's own error, since plain means attend mostly to the lowest SNRs.
"""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from ..models.denoiser import require_tensorflow_backend
from ..models.layers.frames import Tensor
from ..models.semantic_denoiser import coefficient_model, form_of, region_logits
from ..models.semantic_forms import Form, check_form, paper_coefficients

Inputs = dict[str, Tensor]
# Errors well below these no longer count.
CROSS_ENTROPY_FLOOR, NOISE_FRACTION_FLOOR = 0.03, 0.05


class _Stage(keras.Model):
    def __init__(self, model: keras.Model, form: Form, name: str) -> None:
        require_tensorflow_backend("Two-stage training")
        super().__init__(name=name, dtype="float32")
        self.model, self.form = model, form
        self.mean_loss = keras.metrics.Mean(name="loss")
        self.built = True

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self.mean_loss]

    def compile(self, optimizer: Any = "rmsprop", **kwargs: Any) -> None:
        super().compile(optimizer, **{"jit_compile": False} | kwargs)
        # A checkpoint restores only an optimiser that is built.
        with self.distribute_strategy.scope():
            self.optimizer.build(self.trainable_variables)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "_Stage":
        return cls(**keras.saving.deserialize_keras_object(config))

    def signal_losses(self, inputs: Inputs, clean: Tensor, output: Tensor) -> Tensor:
        raise NotImplementedError

    def _tracked_loss(self, data: Any, training: bool) -> Tensor:
        """Returns this replica's part of the batch's mean loss, since the replicas' gradients are summed."""
        inputs, clean, weights = keras.utils.unpack_x_y_sample_weight(data)
        losses = self.signal_losses(inputs, clean, ops.cast(self(inputs, training=training), "float32"))
        self.mean_loss.update_state(losses, weights)
        return tf.nn.compute_average_loss(losses, weights)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            loss = self.optimizer.scale_loss(self._tracked_loss(data, training=True))
        self.optimizer.apply(tape.gradient(loss, self.trainable_variables), self.trainable_variables)
        return self.get_metrics_result()

    def test_step(self, data: Any) -> dict[str, Tensor]:
        self._tracked_loss(data, training=False)
        return self.get_metrics_result()


@keras.saving.register_keras_serializable("denoisezoo")
class SegmentationStage(_Stage):
    """Trains a segmenter on the sigmoid cross-entropy of its logits against the clean signal's region.

    Args:
        segmenter: from Gabor magnitudes, (batch, 128, 128, 1), to logits of that shape.
        form: "paper" for equation 7, the plain cross-entropy, or "mask" for the logarithm of each signal's.

    Raises:
        InputError: if the form is unknown.

    Example:
        >>> stage = SegmentationStage(segmenter)
        >>> stage.compile("rmsprop")
        >>> stage.fit(batches(with_fresh_noise(signals), size=32, seed=0), steps_per_epoch=312)
    """

    def __init__(self, segmenter: keras.Model, form: Form = "mask") -> None:
        check_form(form)
        segmenter.trainable = True
        super().__init__(region_logits(segmenter), form, "segmentation")

    def get_config(self) -> dict[str, Any]:
        return {"segmenter": keras.saving.serialize_keras_object(self.model.layers[-1]), "form": self.form}

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.model(inputs["noisy"], training=training)

    def signal_losses(self, inputs: Inputs, clean: Tensor, output: Tensor) -> Tensor:
        cross_entropy = ops.mean(ops.softplus(output) - output * inputs["region"], axis=(1, 2, 3))
        return cross_entropy if self.form == "paper" else ops.log(cross_entropy + CROSS_ENTROPY_FLOOR)


@keras.saving.register_keras_serializable("denoisezoo")
class DenoisingStage(_Stage):
    """Trains a denoiser on the loss of its form. Use it as `SegmentationStage`.

    For the form "paper" that is equation 8, the mean squared error of the recovered coefficients. For "mask"
    it is the logarithm of the fraction of the noise's power that is left in the samples.

    Args:
        denoiser: a model from `semantic_denoiser`.
        segmenter: the denoiser's segmenter, which is frozen.
    """

    def __init__(self, denoiser: keras.Model, segmenter: keras.Model | None = None) -> None:
        if segmenter is not None:
            segmenter.trainable = False
        form = form_of(denoiser)
        super().__init__(coefficient_model(denoiser) if form == "paper" else denoiser, form, "denoising")

    def get_config(self) -> dict[str, Any]:
        return {"denoiser": keras.saving.serialize_keras_object(self.model)}

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.model({name: inputs[name] for name in self.model.input}, training=training)

    def signal_losses(self, inputs: Inputs, clean: Tensor, output: Tensor) -> Tensor:
        if self.form == "paper":
            return ops.mean(ops.square(output - paper_coefficients(clean)), axis=(1, 2, 3))
        left, noise = (ops.mean(ops.square(x - clean), axis=(1, 2)) for x in (output, inputs["noisy"]))
        return ops.log(left / (noise + 1e-20) + NOISE_FRACTION_FLOOR)
