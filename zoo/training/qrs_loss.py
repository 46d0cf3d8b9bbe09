"""A loss that resists the fading of beats whose exact place is uncertain."""

from typing import Any

import keras
from keras import ops
from scipy.signal import firwin

from ..models.layers.frames import Tensor
from .losses import negative_snr


@keras.saving.register_keras_serializable("denoisezoo")
class QrsEnvelopeLoss(keras.losses.Loss):
    """Negative SNR, with `weight` times the error of the 6 to 22 Hz band's envelope as further error.

    Squared error alone blurs such a beat until a detector misses it. The envelope forgives a small shift.
    """

    def __init__(self, sample_rate: float, weight: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sample_rate, self.weight = sample_rate, weight
        band = firwin(33, [6, 22], pass_zero=False, fs=sample_rate)
        self._kernel = (band - band.mean()).astype("float32")[:, None, None]

    def call(self, clean: Tensor, estimate: Tensor) -> Tensor:
        def envelope(x: Tensor) -> Tensor:
            band = ops.conv(x, self._kernel, strides=2, padding="same")
            return ops.sqrt(ops.average_pool(band**2, 16, 4, padding="same") / ops.mean(clean**2) + 1e-3)

        wanted = envelope(clean)
        error = ops.mean((envelope(estimate) - wanted) ** 2, axis=(1, 2)) / ops.mean(wanted**2)
        return negative_snr(clean, estimate, self.weight * error)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sample_rate": self.sample_rate, "weight": self.weight}
