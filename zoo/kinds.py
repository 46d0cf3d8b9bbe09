"""How each kind of signal is treated. Code asks for these fields, as `card.traits`, and not for the kind."""

from dataclasses import dataclass

from .errors import InputError


@dataclass(frozen=True)
class Kind:
    unit: str | None = None  # that the kind's models take
    rate_range: tuple[float, float] | None = None  # of recordings, in Hz, unless a card states its own
    rate_tolerance: float = 0.0  # within this fraction of the model's rate, `Card.rate_ratio` is 1
    is_scale_free: bool = False  # scaling the input scales the output, so any unit will do
    zero_baseline: bool = False  # the offset carries nothing and is not given back
    has_bias: bool = False  # the sensor adds an offset of its own, which is not noise and has a sign
    is_heart: bool = False  # the columns may be leads, and there may be pacing spikes
    is_complex: bool = False  # the model's two channels are I and Q. A real signal is I, with Q at zero
    independent_columns: bool = False  # each is a recording of its own, unlike leads or axes
    axes: int | None = None  # of one sensor. A model's further channels are an accelerometer's


KINDS = {
    "ecg": Kind(rate_range=(50, 8000), is_scale_free=True, zero_baseline=True, is_heart=True),
    "gyro": Kind(unit="rad/s", rate_range=(20, 8000), rate_tolerance=0.05, has_bias=True, axes=3),
    "chirp": Kind(is_scale_free=True, is_complex=True, independent_columns=True),
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no signal kind named {name!r}. Choose from {', '.join(KINDS)}.")
    return KINDS[name]
