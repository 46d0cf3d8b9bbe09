"""Error bars: a predicted standard deviation of the error at every sample."""

from types import SimpleNamespace
from typing import Any

import keras
from keras import layers, ops

from .denoiser import CoreDenoiser
from .layers.frames import Float32Layer, Tensor, regroup

SMALLEST_ERROR = 2e-3  # of the signal's RMS. Smaller errors are not worth predicting


@keras.saving.register_keras_serializable("denoisezoo")
class Detach(Float32Layer):
    """Passes values on, and no gradient back, so that fitting the error bars leaves the cleaning alone.

    A recipe sets `passes_gradient` while it trains, so that the network learns features that tell of doubt.
    """

    passes_gradient = False

    def call(self, x: Tensor) -> Tensor:
        return x if self.passes_gradient else ops.stop_gradient(x)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape


def std_head(hidden: Tensor, samples_per_step: int) -> Tensor:
    """Turns a network's last features into the logarithm of each sample's standard deviation."""
    x = layers.Conv1D(32, 3, padding="same", activation="relu")(Detach()(hidden))
    return layers.Conv1D(samples_per_step, 1, kernel_initializer="zeros")(x)


def std_from(log_std: Tensor, scale: Tensor) -> Tensor:
    """Turns `std_head`'s output into standard deviations, (batch, samples, 1), in the signal's unit."""
    return regroup(ops.exp(ops.clip(log_std - 1.5, -9, 4)), 1) * scale


def std_loss(error: Tensor, std: Tensor, signal_rms: Tensor) -> Tensor:
    """The mean negative log-likelihood of `error` under Laplace distributions with these deviations.

    A denoiser's errors have heavy tails, and under a Gaussian the rare large ones would set every bar.
    """
    floor = SMALLEST_ERROR * signal_rms
    scale = std / 2**0.5 + floor / 2
    return ops.mean(ops.log(scale / signal_rms) + (ops.stop_gradient(ops.abs(error)) + floor) / scale)


@keras.saving.register_keras_serializable("denoisezoo")
class DenoiserWithStd(CoreDenoiser):
    """A `Denoiser` that can also say how sure it is. `core` maps windows to [clean, standard deviation].

    Calling it gives the clean windows alone. `fit` trains the error bars too, whatever the loss, so that
    they stay calibrated.
    """

    def __init__(self, core: keras.Model, **kwargs: Any) -> None:
        super().__init__(core, **kwargs)
        self._training_pass = SimpleNamespace(std=None)  # from `call` to `compute_loss`, unseen by Keras

    def with_std(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the clean windows, and the standard deviation of their error in the same shape and unit."""
        clean, std = self.core(self.as_windows(windows))
        return clean, std

    def call(self, windows: Tensor, training: bool = False) -> Tensor:
        clean, std = self.with_std(windows)
        self._training_pass.std = std if training else None
        return clean

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)
        std, self._training_pass.std = self._training_pass.std, None
        if std is None:
            return loss
        clean = ops.cast(self.as_windows(y), std.dtype)
        misfit = std_loss(y_pred - clean, std, ops.sqrt(ops.mean(clean**2) + 1e-30))
        return loss + (misfit - ops.stop_gradient(misfit))  # the loss that is shown stays the user's
