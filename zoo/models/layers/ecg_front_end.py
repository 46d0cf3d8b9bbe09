"""The standard ECG front end: wander and hum out, local scale to one, around any network."""

from typing import Any

import keras
from keras import ops

from .frames import Float32Layer, Tensor, pad_to_multiple
from .narrow_bands import FRAME, NarrowBands


@keras.saving.register_keras_serializable("denoisezoo")
class EcgFrontEnd(Float32Layer):
    """Splits a lead, (batch, samples, 1), into features for a network and the scale that they are in.

    Both results are padded to a multiple of `multiple` samples, itself a multiple of 32. The features are:
    0, the lead without wander (below 0.5 Hz) and hum; 1, the hum; 2, the wander between 0.15 and 0.5 Hz,
    which tells of the motion above it. The last two saturate softly, since they can be of any size.
    An offset changes neither result, and a gain changes only the scale.
    """

    def __init__(self, sample_rate: float, multiple: int = FRAME, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sample_rate, self.multiple = sample_rate, multiple
        frames_per_s = sample_rate / FRAME
        mains = [hz / sample_rate for hz in (50, 60, 100, 120) if hz < sample_rate / 2]
        self.wander = NarrowBands(0.5 / sample_rate, round(4 * frames_per_s))
        self.drift = NarrowBands(None, round(4 * frames_per_s))
        self.hum = NarrowBands(0.7 / sample_rate, round(2 * frames_per_s), mains)
        self.level = NarrowBands(None, round(4 * frames_per_s))

    @property
    def context(self) -> int:
        """Samples on either side that can reach a feature."""
        return self.wander.context + self.hum.context + self.level.context

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """The filters are constants."""

    def call(self, lead: Tensor) -> tuple[Tensor, Tensor]:
        valid = pad_to_multiple(ops.clip(lead, 1, 1), self.multiple)  # LiteRT is slow at `ones_like`
        lead = pad_to_multiple(lead, self.multiple)
        wander = self.wander(lead, valid)
        level = lead - wander
        hum = self.hum(level, valid)
        core = level - hum
        # The mean magnitude, where an RMS would let one spike drown its neighbours.
        scale = 2 * self.level(ops.abs(core), valid) + 1e-12
        extras = ops.concatenate([hum, wander - self.drift(lead, valid)], axis=-1) / scale
        return ops.concatenate([core / scale, 3 * ops.tanh(extras / 3)], axis=-1), scale

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> Any:
        return (input_shape[0], None, 3), (input_shape[0], None, 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sample_rate": self.sample_rate, "multiple": self.multiple}
