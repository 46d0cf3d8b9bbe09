"""The loss that the ECG presets train on. It costs more to remove the heart's waves than to leave noise."""

from dataclasses import asdict, dataclass
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.signal import firwin

from ..models.error_bars import std_loss
from ..models.layers.frames import Tensor, pad_to_multiple

ERROR_FLOOR = 1e-3  # of the clean leads' power, which is 1. It keeps near-perfect windows from taking over
ERASING_WEIGHT = 30.0  # in dB, for a plain heart that is wholly erased


def _in_frames(x: Tensor, frame: int) -> Tensor:
    """Turns (windows, samples, leads) into (windows x leads, frames, frame), padded with zeros."""
    x = ops.transpose(pad_to_multiple(x, frame), (0, 2, 1))
    return ops.reshape(x, (-1, ops.shape(x)[2] // frame, frame))


@keras.saving.register_keras_serializable("denoisezoo")
@dataclass(frozen=True)
class EcgLoss:
    """Negative SNR in dB, with terms for faded beats, lost findings and the error bars.

    The target holds the clean leads, doubt, weight and clarity side by side, as an `EcgMixer` draws them.
    The estimate holds the leads, and then their standard deviations if `with_std`.
    """

    sample_rate: float
    twins: int
    twin_weight: float
    envelope_weight: float = 0.0
    with_std: bool = False
    __name__ = "ecg_loss"

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "EcgLoss":
        return cls(**config)

    def _envelope_error(self, clean: Tensor, estimate: Tensor) -> Tensor:
        """Compares the envelopes of the QRS band, as (windows, leads).

        Squared error alone blurs a beat whose place is uncertain until a detector misses it.
        """
        frame, hop = round(self.sample_rate / 250) * 16, round(self.sample_rate / 250) * 2
        band = firwin(2 * frame + 1, [6, 22], pass_zero=False, fs=self.sample_rate)
        # As a convolution over frames, which is many times faster than one over a single channel.
        shifted = [np.pad(band - band.mean(), (start, frame - 1 - start)) for start in range(0, frame, hop)]
        kernel = np.transpose(shifted).reshape(3, frame, -1).astype("float32")

        def envelope(x: Tensor) -> Tensor:
            frames = _in_frames(x, frame)
            energy = ops.mean(ops.conv(frames, kernel, padding="same") ** 2, axis=2)
            return ops.sqrt((energy[:, 1:] + energy[:, :-1]) / 2 + 1e-3)

        wanted = envelope(clean)
        error = ops.mean((envelope(estimate) - wanted) ** 2, axis=1) / ops.mean(wanted**2)
        return ops.reshape(error, (ops.shape(clean)[0], -1))

    def _erased(self, clean: Tensor, error: Tensor) -> Tensor:
        """Squares the fraction of the heart's signal that each two seconds lack, and averages by lead.

        The logarithm in an SNR all but gives up on a window that is wholly lost. This term does not.
        """
        clean, error = (_in_frames(x, round(self.sample_rate / 250) * 512) for x in (clean, error))
        lacking = ops.mean(error * clean, axis=2) / (ops.mean(clean**2, axis=2) + 0.05)
        return ops.mean(lacking**2, axis=1)

    def _lost_findings(self, clean: Tensor, error: Tensor) -> Tensor:
        """Sums, over the twins, the square of the fraction of the finding that their outputs do not show."""
        first, second = slice(0, 2 * self.twins, 2), slice(1, 2 * self.twins, 2)
        finding = clean[first] - clean[second]
        power = ops.mean(finding**2, axis=(1, 2)) + 1e-7
        lost = ops.mean((error[first] - error[second]) * finding, axis=(1, 2)) / power
        # A finding far below the error cannot be asked for.
        error_power = ops.stop_gradient(ops.mean(error[first] ** 2, axis=(1, 2)))
        return ops.sum(lost**2 * power / (power + 0.02 * error_power + 1e-4))

    def __call__(self, target: Tensor, estimate: Tensor) -> Tensor:
        clean, doubt, weight, clarity = ops.split(target, 4, axis=2)
        if self.with_std:
            estimate, std = ops.split(estimate, 2, axis=2)
        error = estimate - clean
        power = ops.mean(error**2, axis=1) + ERROR_FLOOR
        if self.envelope_weight:
            power += self.envelope_weight * self._envelope_error(clean, estimate)
        # Half for each lead's own SNR, and half for that of all leads together.
        decibels = 5 * ops.log10(power) + 5 * ops.log10(ops.mean(power, axis=1, keepdims=True))
        loss = ops.mean(weight[:, 0] * decibels)
        loss += ERASING_WEIGHT * ops.mean(ops.reshape(clarity[:, 0], (-1,)) * self._erased(clean, error))
        loss += (
            self.twin_weight * self._lost_findings(clean, error) / ops.cast(ops.shape(clean)[0], "float32")
        )
        return loss + std_loss(weight * ops.abs(error) + doubt, std, 1.0) if self.with_std else loss
