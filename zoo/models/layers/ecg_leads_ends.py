"""The fixed steps before and after the network that takes a heart's leads together.

The network works lead by lead at half the rate, on (batch x leads, samples, channels). The band above that
goes round it, and the network only decides how much of it to keep.
"""

from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.signal import firwin

from ..error_bars import std_from
from . import lead_algebra as algebra
from .ecg_front_end import EcgFrontEnd
from .frames import Float32Layer, Tensor, pad_to_multiple, regroup

FRAME = 32  # samples at the full rate
_LOW_PASS = firwin(2 * FRAME + 1, 0.45, window=("kaiser", 7))
# Both are convolutions over frames. Row n, column m: how sample n of three frames reaches output m.
_SHIFTS = np.array([np.pad(_LOW_PASS, (start, FRAME - 1 - start)) for start in range(FRAME)]).T
_HALVE = _SHIFTS[:, ::2].reshape(3, FRAME, FRAME // 2).astype("float32")
_DOUBLE = (_SHIFTS[::2] / _SHIFTS[::2].sum(axis=0)).reshape(3, FRAME // 2, FRAME).astype("float32")
LARGEST_FEATURE = 20.0


def _resampled(x: Tensor, kernel: np.ndarray) -> Tensor:
    """Halves or doubles the rate of whole frames. The ends are held, or an offset would be a step there."""
    x = regroup(x, 1)  # the converter must know that there is one channel
    # A convolution repeats each end for a frame, since TFLite Micro has no operator that tiles.
    first, last = (
        ops.conv(end, np.ones((1, 1, kernel.shape[1]), "float32")) for end in (x[:, :1], x[:, -1:])
    )
    return regroup(ops.conv(ops.concatenate([first, regroup(x, kernel.shape[1]), last], axis=1), kernel), 1)


def _as_feature(x: Tensor, scale: Tensor) -> Tensor:
    return ops.clip(x / scale, -LARGEST_FEATURE, LARGEST_FEATURE)


def _as_columns(lead_by_lead: Tensor, leads: Tensor) -> Tensor:
    batch, samples, count = ops.shape(leads)
    return ops.transpose(ops.reshape(lead_by_lead, (batch, count, -1))[:, :, :samples], (0, 2, 1))


@keras.saving.register_keras_serializable("denoisezoo")
class LeadsFrontEnd(Float32Layer):
    """Splits (batch, samples, leads) into each lead's features, further features, scale and upper band.

    The features and the scale are `EcgFrontEnd`'s. The further features are the lead as the others predict
    it, and the upper band's magnitude.
    """

    def __init__(self, sample_rate: float, multiple: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sample_rate, self.multiple = sample_rate, multiple
        self.single_lead = EcgFrontEnd(sample_rate / 2, multiple)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """The filters are constants."""

    def call(self, leads: Tensor) -> tuple[Tensor, ...]:
        samples = ops.shape(leads)[1]
        x = ops.reshape(ops.transpose(leads, (0, 2, 1)), (-1, samples, 1))
        x = pad_to_multiple(x - x[:, -1:], 2 * self.multiple) + x[:, -1:]
        lower = _resampled(x, _HALVE)
        upper = x - _resampled(lower, _DOUBLE)
        lower = lower[:, : (samples + 1) // 2]
        features, scale = self.single_lead(lower)
        predicted = algebra.predicted_from_other_leads(algebra.in_blocks(features[..., :1] * scale, leads))
        magnitude = ops.conv(regroup(ops.abs(upper), 2), np.ones((1, 2, 1), "float32"))
        # Past the end the scale is next to nothing, and would blow rounding errors up.
        magnitude *= pad_to_multiple(ops.clip(lower, 1, 1), self.multiple)
        further = ops.concatenate([algebra.out_of_blocks(predicted), magnitude], axis=-1)
        return features, _as_feature(further, scale), scale, upper

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> Any:
        return tuple((None, None, channels) for channels in (3, 2, 1, 1))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sample_rate": self.sample_rate, "multiple": self.multiple}


@keras.saving.register_keras_serializable("denoisezoo")
class LinearEstimates(Float32Layer):
    """Gives two channels: how far two linear estimates across the leads lie from the cleaned lead."""

    def call(self, leads: Tensor, features: Tensor, scale: Tensor, cleaned: Tensor) -> Tensor:
        noisy, blocks = (algebra.in_blocks(x, leads) for x in (features[..., :1] * scale, cleaned))
        estimates = algebra.predicted_from_other_leads(noisy, blocks), algebra.wiener_estimate(noisy, blocks)
        return _as_feature(
            ops.concatenate([*map(algebra.out_of_blocks, estimates)], axis=-1) - cleaned, scale
        )

    def compute_output_shape(self, leads_shape: Any) -> Any:
        return (None, None, 2)


@keras.saving.register_keras_serializable("denoisezoo")
class ElectrodeEstimates(LinearEstimates):
    """Gives two more such channels. Their sum cancels the noise that one electrode puts in many leads."""

    def call(self, leads: Tensor, features: Tensor, scale: Tensor, cleaned: Tensor) -> Tensor:
        noisy, blocks = (algebra.in_blocks(x, leads) for x in (features[..., :1] * scale, cleaned))
        guessed, removed = map(algebra.out_of_blocks, algebra.along_noisy_blends(noisy, blocks))
        return _as_feature(ops.concatenate([-guessed, removed], axis=-1), scale)


@keras.saving.register_keras_serializable("denoisezoo")
class AddEstimates(Float32Layer):
    """Adds two channels of `estimates` to the cleaned lead. `weights` has one for each of their samples."""

    def call(self, cleaned: Tensor, scale: Tensor, estimates: Tensor, weights: Tensor) -> Tensor:
        first, second = ops.split(regroup(weights, 2) * estimates, 2, axis=-1)
        return cleaned + (first + second) * scale

    def compute_output_shape(self, cleaned_shape: Any) -> Any:
        return cleaned_shape


@keras.saving.register_keras_serializable("denoisezoo")
class LeadsBackEnd(Float32Layer):
    """Makes the clean leads and their standard deviations, in the input's shape.

    For each sample, `output` has a correction, a weight on each of the linear `estimates`, and a gate on the
    upper band. Whatever would break the input's linear relations is undone.
    """

    def call(
        self,
        leads: Tensor,
        features: Tensor,
        scale: Tensor,
        upper: Tensor,
        cleaned: Tensor,
        estimates: Tensor,
        output: Tensor,
        log_std: Tensor,
    ) -> tuple[Tensor, Tensor]:
        correction, first, second, gate = (regroup(part, 1) for part in ops.split(output, 4, axis=-1))
        noisy = features[..., :1] * scale
        change = (
            cleaned - noisy + (correction + first * estimates[..., :1] + second * estimates[..., 1:]) * scale
        )
        removed_above = regroup(regroup(upper, 2) * ops.sigmoid(-3 - gate), 1)
        change = algebra.in_blocks(_resampled(change, _DOUBLE) - removed_above, leads, 2 * algebra.BLOCK)
        change -= algebra.breach_of_relations(change, algebra.in_blocks(noisy, leads))
        clean = _resampled(noisy, _DOUBLE) + upper + algebra.out_of_blocks(change)
        std = std_from(log_std, scale)
        return _as_columns(clean, leads), _as_columns(ops.concatenate([std, std], axis=-1), leads)

    def compute_output_shape(self, leads_shape: Any) -> Any:
        return leads_shape, leads_shape
