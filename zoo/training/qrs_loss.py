"""A loss that resists the fading of beats whose exact place is uncertain."""

from collections.abc import Callable

from keras import ops
from scipy.signal import firwin

from ..models.layers.frames import Tensor
from .losses import negative_snr


def qrs_envelope_loss(sample_rate: float, weight: float) -> Callable[[Tensor, Tensor], Tensor]:
    """Negative SNR, with `weight` times the error of the 6 to 22 Hz band's envelope as further error.

    Squared error alone blurs such a beat until a detector misses it. The envelope forgives a small shift.
    """
    band = firwin(33, [6, 22], pass_zero=False, fs=sample_rate)
    kernel = (band - band.mean()).astype("float32")[:, None, None]

    def loss(clean: Tensor, estimate: Tensor) -> Tensor:
        def envelope(x: Tensor) -> Tensor:
            energy = ops.average_pool(
                ops.conv(x, kernel, strides=2, padding="same") ** 2, 16, 4, padding="same"
            )
            return ops.sqrt(energy / ops.mean(clean**2) + 1e-3)

        wanted = envelope(clean)
        error = ops.mean((envelope(estimate) - wanted) ** 2, axis=(1, 2)) / ops.mean(wanted**2)
        return negative_snr(clean, estimate, weight * error)

    return loss
