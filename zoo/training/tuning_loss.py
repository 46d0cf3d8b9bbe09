"""The loss for fine-tuning an ECG preset on references and on its own earlier outputs together."""

from dataclasses import dataclass

from keras import ops

from ..models.error_bars import SMALLEST_ERROR
from ..models.layers.frames import Tensor

COVERAGE, DEVIATIONS = 0.9, 1.645  # this fraction of the errors should lie within so many standard deviations


@dataclass(frozen=True)
class TuningLoss:
    """The mean error in dB, and a quantile loss for the error bars.

    The target holds three fields side by side: the clean leads, a random draw of their own error if they are
    a model's output, and the error power at which a window's loss levels off. The estimate holds the leads,
    and then their standard deviations if `with_std`.
    """

    with_std: bool
    __name__ = "tuning_loss"

    def __call__(self, target: Tensor, estimate: Tensor) -> Tensor:
        clean, own_error, floor = ops.split(target, 3, axis=2)
        if self.with_std:
            estimate, std = ops.split(estimate, 2, axis=2)
        error = estimate - clean
        loss = ops.mean(10 * ops.log10(ops.mean(error**2 + floor, axis=(1, 2))))
        if not self.with_std:
            return loss
        # A likelihood would assume a shape, and what is left of a tone has another than ordinary errors have.
        faintest = SMALLEST_ERROR * ops.sqrt(ops.mean(clean**2 + floor, axis=(1, 2), keepdims=True))
        size = ops.abs(ops.stop_gradient(error) + own_error)
        excess = ops.log((size + faintest) / (DEVIATIONS * std + faintest))
        return loss + ops.mean(ops.maximum(COVERAGE * excess, (COVERAGE - 1) * excess))
