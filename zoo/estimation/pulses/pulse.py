"""A fitted pulse, in samples and radians."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..phase_tracks import phase_at
from .envelopes import (
    Values,
)

POLYNOMIAL_BONUS, POLYNOMIAL_FRACTION = 7.0, 0.01  # in nats, and of the energy


class Orders(NamedTuple):
    lowest: int
    highest: int

    def up_to(self, highest: int) -> "Orders":
        return Orders(self.lowest, max(min(self.highest, highest), self.lowest))


@dataclass(frozen=True, eq=False)
class Pulse:
    """One pulse. Its arrays, and the time of its track, cover its own span."""

    start: int
    envelope: Values
    track: Values
    covariance: NDArray[np.float64]  # of the track
    terms: int  # that describe the envelope and the deviation
    variance: float  # of the demodulated noise close to the pulse
    energy: float  # that the pulse explains, demodulated. Whitened, whatever the envelope's unit.
    penalty: float  # in nats, for its order and terms
    deviation: Values | None = None  # the measured phase less the track's, if the track misfits
    frequency_deviation: Values | float = 0.0  # the same of the frequency, in cycles per sample
    noise: Values | float = 1.0  # the noise floor's RMS along the track, in the envelope's unit
    is_diffuse: bool = False  # it fluctuates as a band of noise does
    is_cut: bool = False  # it runs on beyond the samples that were searched

    @property
    def stop(self) -> int:
        return self.start + len(self.envelope)

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)

    def gain(self, variance: float) -> float:
        """Returns the penalised log likelihood ratio in nats, in noise of this variance."""
        return self.energy / (2 * variance) - self.penalty

    def merit(self, variance: float) -> float:
        """Returns the gain, with a bonus for a polynomial that fits, for choosing among fits of one pulse."""
        return self.gain(variance) + (self.deviation is None) * (
            POLYNOMIAL_FRACTION * self.energy / (2 * variance) + POLYNOMIAL_BONUS
        )

    def track_phase(self, start: int, stop: int) -> Values:
        return phase_at(self.track, len(self.envelope), start - self.start, stop - self.start)

    @cached_property
    def phase(self) -> Values:
        return self.track_phase(self.start, self.stop) + (0 if self.deviation is None else self.deviation)

    @cached_property
    def frequency(self) -> Values:
        """In cycles per sample."""
        slopes = np.gradient(self.track_phase(self.start, self.stop), edge_order=2)
        return slopes / (2 * np.pi) + self.frequency_deviation

    def waveform(self, is_complex: bool) -> NDArray[Any]:
        return self.envelope * (np.exp(1j * self.phase) if is_complex else np.cos(self.phase))
