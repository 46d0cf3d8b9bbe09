"""Plain filters, as baselines and references."""

from typing import Any

from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt


def zero_phase_butterworth(
    signal: NDArray[Any],
    sample_rate: float,
    low_hz: float | None = None,
    high_hz: float | None = None,
    order: int = 4,
    axis: int = 0,
) -> NDArray[Any]:
    """Keeps what lies above `low_hz` and below `high_hz`, filtering forwards and backwards."""
    kind = "bandpass" if low_hz and high_hz else "highpass" if low_hz else "lowpass"
    corners = [low_hz, high_hz] if kind == "bandpass" else low_hz or high_hz
    return sosfiltfilt(butter(order, corners, kind, fs=sample_rate, output="sos"), signal, axis=axis)
