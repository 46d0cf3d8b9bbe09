"""Turns what a caller passes into what the runtime works on, or says what is wrong with it."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import Card
from ..catalogue import presets
from ..errors import InputError

# An array with more columns than rows, and more than this many, is taken to have time on the wrong axis.
MOST_COLUMNS_OF_A_SHORT_SIGNAL = 16
FEWEST_SAMPLES_OF_A_BEAT, _FAR = 32, 10


def checked_rate(sample_rate: Any, card: Card) -> float:
    if sample_rate is None:
        raise InputError("The sample rate is missing. Pass it in Hz, for example sample_rate=250.")
    if (
        isinstance(sample_rate, bool)
        or not isinstance(sample_rate, Real)
        or not 0 < float(sample_rate) < math.inf
    ):
        raise InputError(f"The sample rate must be a positive number of Hz, not {sample_rate!r}.")
    if card.rate_range:
        low, high = card.rate_range
        # A clock that is nominally at a limit runs a little to either side of it.
        if not low * 0.995 <= float(sample_rate) <= high * 1.005:
            raise InputError(
                f"{card.name} takes rates from {low:g} to {high:g} Hz, not {float(sample_rate):g} Hz. "
                "Check the rate, or resample the signal first."
            )
    return float(sample_rate)


def numeric_array(signal: ArrayLike, card: Card) -> NDArray[Any]:
    """Returns the signal as a numeric array, (samples,) or (samples, columns). An array is not copied."""
    try:
        array = np.asarray(signal)
    except ValueError as error:
        raise InputError("The signal's rows differ in length. Pass one recording at a time.") from error
    if array.dtype.kind not in "iufc":
        held = "text" if array.dtype.kind in "US" else f"values of type {array.dtype}"
        raise InputError(f"The signal holds {held}. Pass an array of numbers, with NaN for missing samples.")
    if isinstance(signal, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(signal), np.nan, array)
    if array.ndim not in (1, 2):
        raise InputError(f"The signal has shape {array.shape}. Pass (samples,) or (samples, channels).")
    if 0 in array.shape[1:]:
        raise InputError(f"The signal is empty: its shape is {array.shape}.")
    if array.dtype.kind == "c" and not card.traits.is_complex:
        raise InputError(f"{card.name} takes real samples, not complex ones.")
    return array


def _time_runs_along_rows(table: NDArray[Any]) -> bool:
    """Tells whether a table is smooth along its rows and not down its columns, as one of beats is."""
    if table.shape[1] < FEWEST_SAMPLES_OF_A_BEAT or len(table) <= _FAR or table.dtype.kind == "c":
        return False
    part = table[max(len(table) // 2 - 256, 0) :][:512].astype(float)
    part = np.where(np.isfinite(part), part, np.nan)

    def roughness(rows: NDArray[np.float64]) -> float:
        """The change from one row to the next, over that to a later one: 1 if their order means nothing."""
        near, far = (np.nansum((rows[lag:][: len(rows) - _FAR] - rows[:-_FAR]) ** 2) for lag in (1, _FAR))
        return math.sqrt(near / far) if far else 1.0

    with np.errstate(all="ignore"):
        down, along = roughness(part), roughness(part.T)
    return down > 0.6 and along < 0.8 * down


def check_time_axis(table: NDArray[Any]) -> None:
    """Refuses a table, (rows, columns), that holds a beat or a short recording in each row."""
    if _time_runs_along_rows(table):
        raise InputError(
            f"The signal has shape {table.shape} and looks like one beat or segment in each row, but time "
            "must be axis 0. Clean each row by itself, or better, the recording before it is cut up."
        )


def checked_signal(signal: ArrayLike, card: Card) -> NDArray[Any]:
    """Returns a whole signal as a `numeric_array`, after checking that the preset takes its shape."""
    array = numeric_array(signal, card)
    if not len(array):
        raise InputError(f"The signal is empty: its shape is {array.shape}.")
    columns = array[0].size
    if columns > max(len(array), MOST_COLUMNS_OF_A_SHORT_SIGNAL):
        raise InputError(f"The signal has shape {array.shape}, but time must be axis 0. Pass signal.T.")
    if array.ndim == 2 and not card.traits.is_complex:
        check_time_axis(array)
    check_columns(columns, card)
    return array


def check_columns(columns: int, card: Card) -> None:
    """Refuses a number of columns that the preset does not take."""
    if card.lead_range and not card.lead_range[0] <= columns <= card.lead_range[1]:
        raise InputError(
            f"{card.name} takes {card.lead_range[0]} to {card.lead_range[1]} simultaneous leads, and the "
            f"signal has {columns}. Use the preset ecg, which cleans any number of leads one by one."
        )
    if not card.traits.is_complex and card.channels not in (1, columns):
        order = " Pass the gyroscope's x, y, z, then the accelerometer's." * card.has_accelerometer
        raise InputError(f"{card.name} takes {card.channels} columns, and the signal has {columns}.{order}")


def check_has_std(card: Card) -> None:
    """Refuses a preset that predicts no standard deviation, and names those that do."""
    if not card.has_std:
        names = " or ".join(name for name, other in presets().items() if other.has_std)
        raise InputError(
            f"{card.name} does not predict the standard deviation of its error. "
            f"Only ECG presets with error bars do{f': use {names}' if names else ''}."
        )


def result_type(array: NDArray[Any]) -> np.dtype[Any]:
    """Chooses the result's type: single precision stays single, and all else becomes double."""
    return (
        array.dtype if array.dtype in (np.float32, np.complex64) else np.result_type(array.dtype, np.float64)
    )
