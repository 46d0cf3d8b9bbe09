"""What the runtime needs to know of each kind of signal."""

from dataclasses import dataclass

from .errors import InputError


@dataclass(frozen=True)
class Kind:
    unit: str | None  # None: any, since scaling the input scales the output
    rate_range: tuple[float, float] | None  # in Hz. None: any rate, and never resampled
    zero_baseline: bool = False  # the offset carries nothing and is not given back
    is_complex: bool = False  # the model's two channels are I and Q. A real signal is I, with Q at zero
    rate_slack: float = 0.0  # a stream within this share of the model's rate is not resampled


KINDS = {
    "ecg": Kind(unit=None, rate_range=(100, 2000), zero_baseline=True),
    "gyro": Kind(unit="rad/s", rate_range=(50, 1000), rate_slack=0.05),
    "chirp": Kind(unit=None, rate_range=None, is_complex=True),
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no signal kind named {name!r}. Choose from {', '.join(KINDS)}.")
    return KINDS[name]
