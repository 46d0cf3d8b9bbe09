"""The one float64 step outside the model: it brings extreme scales and offsets into float32's range."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..card import Card
from .glitches import plausible_limits

# Signals within these limits reach the model as they are. Exported files hold within the same limits.
MAD_RANGE = (1e-6, 1e6)  # median absolute deviation
LARGEST_OFFSET = 100  # in median absolute deviations
LARGEST_VALUE = 1e15  # a spike is cut here, so that no sum overflows
_HIGHEST_PEAK, _LOWEST_MAD = 1e13, 1e-8  # how far a chirp is scaled down to keep its peak whole
_BLOCK, _SAMPLES = 1 << 17, 20_000


@dataclass(frozen=True)
class Level:
    """The model sees `(signal - offset) * gain`."""

    offset: float | NDArray[np.float64] = 0.0  # I and Q have one each, and so has each lead
    gain: float = 1.0
    keeps_offset: bool = False
    limits: NDArray[np.float64] | None = None  # (2, channels): each one's least and greatest believable value

    def usable(self, block: NDArray[Any]) -> NDArray[np.bool_]:
        """Marks the samples that are neither missing nor absurd."""
        finite = np.isfinite(block)
        return (
            finite if self.limits is None else finite & (self.limits[0] <= block) & (block <= self.limits[1])
        )

    def to_model(self, block: NDArray[Any]) -> NDArray[np.float32]:
        """Shifts and scales a block into float32. Missing and absurd samples become NaN."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.subtract(block, self.offset, dtype=np.float64) * self.gain
            result = np.clip(scaled, -LARGEST_VALUE, LARGEST_VALUE, out=scaled).astype(np.float32)
        result[~self.usable(block)] = np.nan
        return result

    def from_model(self, block: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.divide(block, self.gain, dtype=np.float64)

    def restored(self, block: NDArray[np.float32]) -> NDArray[np.float64]:
        """Returns the model's output in the signal's unit, and on its offset where the kind keeps that."""
        return self.from_model(block) + self.offset if self.keeps_offset else self.from_model(block)


def _finite_sample(track: NDArray[Any]) -> NDArray[np.float64]:
    """Picks evenly spaced finite values, and each block's extremes lest a short burst be missed."""
    parts, step = [], track.size // _SAMPLES + 1
    for start in range(0, len(track), _BLOCK):
        block = track[start : start + _BLOCK]
        finite = block[np.isfinite(block)]
        if len(finite):
            parts.append(np.r_[finite[::step], finite.min(), finite.max()])
    return np.concatenate([np.zeros(0), *parts], dtype=np.float64)


def _gain(mad: float) -> float:
    return 1.0 if MAD_RANGE[0] <= mad <= MAD_RANGE[1] or mad < 1e-300 else 1 / mad


def _chirp_level(track: NDArray[Any]) -> Level:
    """Finds a chirp's level. The silence, rounding errors or tails around a pulse would fool a median."""
    channels = [_finite_sample(channel) for channel in track.T]
    if not all(map(len, channels)):
        return Level()
    centres = np.array([np.median(values) for values in channels])
    deviations = np.abs(np.concatenate([v[v != c] - c for v, c in zip(channels, centres, strict=True)]))
    if not len(deviations):
        return Level(centres, keeps_offset=True)
    low, mad, high, top, peak = np.quantile(deviations, [0.25, 0.5, 0.75, 0.99, 1], method="lower")
    if high / 1e6 > low:  # tails: no noise spans so many decades
        mad = top
    gain = _gain(float(mad))
    if mad >= 1e-300:
        gain = min(gain, max(_HIGHEST_PEAK / float(peak), _LOWEST_MAD / float(mad)))
    is_large = np.abs(centres).max() / LARGEST_OFFSET > mad
    return Level(centres if is_large else 0.0, gain, keeps_offset=True)


def _lead_level(values: NDArray[np.float64]) -> tuple[float, float, float, float]:
    """Finds the offset to take off a lead, if it needs that, its median absolute deviation and its limits."""
    low, high = plausible_limits(values)
    values = values[(low <= values) & (values <= high)]
    centre = float(np.median(values)) if len(values) else 0.0
    deviations = np.abs(values[values != centre] - centre)
    # Between the beats of a noise-free signal lie only their tails, which may be of any smallness.
    mad = float(np.max(np.quantile(deviations, [0.5, 0.99]) * [1, 1e-6])) if len(deviations) else 0.0
    return centre if abs(centre) > LARGEST_OFFSET * mad else 0.0, mad, low, high


def measure_level(track: NDArray[Any], card: Card, unit_scale: float) -> Level:
    """Finds the offset and gain for a track. They come from medians, so a spike does not move them."""
    if not card.traits.is_scale_free:
        return Level(gain=unit_scale)
    if card.traits.is_complex:
        return _chirp_level(track)
    # Leads share a gain, so that their sizes and relations reach the model. A flat lead has no say in it.
    offsets, mads, *limits = np.transpose([_lead_level(_finite_sample(lead)) for lead in track.T])
    gain = _gain(float(np.median(mads[mads > 0]))) if mads.any() else 1.0
    return Level(offsets, gain, limits=np.array(limits))
