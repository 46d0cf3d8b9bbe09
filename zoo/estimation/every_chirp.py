"""Lists every pulse of a recording."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..system.progress import progress_bar
from .chirp_fit import ChirpFit, Record, pulse_fit
from .model_selection import HIGHEST_ORDER
from .pulses.long_records import pulses_in
from .pulses.pulse import Orders, Pulse
from .pulses.pursuit import Pursuit

THRESHOLD = 20.0  # in nats. Noise reaches it far less than once in a million samples.
FEWEST_CYCLES = 2


def _is_bump(pulse: Pulse) -> bool:
    """Tells whether a real pulse is too near 0 Hz or half the rate, for its length, to have a frequency."""
    cycles = np.abs(pulse.frequency - np.rint(2 * pulse.frequency) / 2)
    return bool(cycles @ pulse.envelope < FEWEST_CYCLES * pulse.envelope.max())


def each_chirp(record: Record) -> Iterator[ChirpFit]:
    """Yields the fits of `find_chirps` as they are found, which is not in order."""
    pursuit = Pursuit(Orders(1, HIGHEST_ORDER), THRESHOLD)
    with progress_bar("Finding chirps", len(record.array)) as advance:
        for placed in pulses_in(record.array, pursuit, advance):
            if record.is_complex or not _is_bump(placed.pulse):
                yield pulse_fit(record, placed, placed.pulse.span)


def find_chirps(signal: ArrayLike, sample_rate: float, *, near_hz: float | None = None) -> list[ChirpFit]:
    """Finds and fits every pulse in a recording of any length. Pulses may overlap, and the noise be coloured.

    Args:
        signal: (samples,), real or complex, in any unit. NaN, inf and lone spikes count as missing.
            It is read a block at a time, so it may be a memory map.
        sample_rate: in Hz.
        near_hz: reports the alias of each pulse whose mean frequency is nearest to this.

    Returns:
        A `ChirpFit` for each pulse, in order of `start`. A harmonic or a distinct echo is a pulse of its own.
        `start` and `stop` are indices into `signal`. Each fit's arrays cover only that span, and its time
        counts from `start`.

    Raises:
        InputError: if the signal is empty or has several columns, or the rate is not a positive number.

    Example:
        >>> for fit in dz.find_chirps(recording, 250_000):
        ...     print(fit.start / 250_000, fit.frequency[0], fit.frequency[-1], fit.snr_db)
    """
    return sorted(each_chirp(Record.checked(signal, sample_rate, near_hz)), key=lambda fit: fit.start)
