"""A recording: the samples chosen from a file, with their rate, unit and gaps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import GYRO_AXES, Card
from ..catalogue import PresetName, find_preset
from ..errors import InputError, argument
from ..units import M_PER_S2, Unit, scale_to_model
from .source import Gap, Replaced, SourceFile


def _advance(progress: Callable[[float], None], fraction: float, done: float) -> None:
    progress(fraction * done)


@dataclass(frozen=True, eq=False)
class Recording:
    """The samples that `dz.read` chose from a file, with their rate, units and gaps.

    It remembers the rest of the file for `dz.write`, and can be pickled. NaN marks a missing sample.

    Example:
        >>> dz.write("clean.csv", dz.read("noisy.csv", "ecg").denoise("ecg"))
    """

    signal: NDArray[Any]  # (samples, columns), with NaN for missing samples
    sample_rate: float | None  # in Hz
    columns: list[str]
    units: list[Unit]  # one for each column
    gaps: list[Gap] = field(default_factory=list)
    lost_samples: int = 0  # in gaps that are short enough to bridge; they have no rows
    rate_from: str | None = None  # where the rate was found
    time_s: NDArray[np.float64] | None = field(default=None, repr=False)  # from the first timestamp
    slots: NDArray[np.intp] | None = field(default=None, repr=False)  # see `Timing`
    doubt: str | None = None  # why it would be wrong to clean these rows as they are
    source: SourceFile | None = field(default=None, repr=False)
    positions: list[int] = field(default_factory=list, repr=False)  # in the source; I and Q count as two

    @property
    def unit(self) -> Unit:
        """The unit of all the columns, or None if it is unknown or they differ."""
        return self.units[0] if len(set(self.units)) == 1 else None

    @property
    def unit_names(self) -> list[str]:
        """Each column's unit for a label: empty where it is unknown, or is the size of a count."""
        return [
            unit if isinstance(unit, str) and unit[:1] not in "0123456789." else "" for unit in self.units
        ]

    @property
    def label(self) -> str:
        return str(self.source.path) if self.source else "The signal"

    def with_signal(self, signal: ArrayLike) -> "Recording":
        """Returns a copy with other samples of the same shape, for `dz.write`."""
        array = np.asarray(signal)
        array = array[:, None] if array.ndim == 1 else array
        if array.shape != self.signal.shape or array.dtype.kind not in ("iuf" + self.signal.dtype.kind):
            raise InputError(
                f"The new samples must be like the old: {self.signal.dtype}, shape {self.signal.shape}. "
                f"They are {array.dtype}, shape {array.shape}."
            )
        return replace(self, signal=array.astype(np.result_type(array, self.signal), copy=False))

    def changed_columns(self) -> Replaced:
        parts = list(self.signal.T)
        if len(self.positions) > len(parts):
            parts = [parts[0].real, parts[0].imag]
        columns = self.source.columns if self.source else []
        return {
            position: values
            for position, values in zip(self.positions, parts, strict=True)
            if not np.array_equal(values, columns[position].values, equal_nan=True)
        }

    def required_rate(self) -> float:
        if self.sample_rate is None:
            raise InputError(
                f"{self.label} has no usable time column and states no sample rate. "
                f"Pass the rate in Hz, for example {argument('sample_rate', 250)}."
            )
        return self.sample_rate

    def _scales(self, card: Card) -> NDArray[np.float64]:
        """Returns each column's factor to the card's unit. After a gyroscope's come an accelerometer's."""
        rates = self.units[:GYRO_AXES] if card.has_accelerometer else self.units
        if not card.traits.is_scale_free and any(
            unit is None or unit in ("counts", *M_PER_S2) for unit in rates
        ):
            raise InputError(
                f"{self.label} does not say whether {', '.join(self.columns[: len(rates)])} are in "
                f"rad/s or deg/s. Pass {argument('unit', 'rad/s')}, {argument('unit', 'deg/s')}, or for "
                f"raw counts the size of one, for example {argument('unit', '1/131 deg/s')}."
            )
        scales = [scale_to_model(unit, card) for unit in rates]
        for index in range(len(rates), len(self.units)):
            unit = self.units[index]
            typical = np.nanmedian(np.linalg.norm(self.signal[:, len(rates) :], axis=1))
            # Gravity shows whether an accelerometer that states no unit is in m/s².
            if unit not in M_PER_S2 and not 7 < typical < 14:
                raise InputError(
                    f"{card.name} needs {self.columns[index]} of {self.label} in m/s². Convert it."
                )
            scales.append(M_PER_S2.get(str(unit), 1.0))
        return np.array(scales)

    def check(self, card: Card) -> None:
        """Raises the `InputError` that would stop `denoise` with this card, if there is one."""
        from ..runtime.checks import checked_rate

        if self.doubt:
            raise InputError(self.doubt)
        if not np.isfinite(self.signal).any():
            raise InputError(
                f"{self.label} has no samples in {', '.join(self.columns)}. Choose other columns."
            )
        if not card.traits.is_complex and card.channels not in (1, len(self.columns)):
            raise InputError(
                f"{card.name} takes {card.channels} columns, not the {len(self.columns)} chosen from "
                f"{self.label}. Name them in order with {argument('columns')}."
            )
        rate = self.required_rate()
        try:
            checked_rate(rate, card)
        except InputError as error:
            raise InputError(
                f"{self.label} has its rate from {self.rate_from}. {error} "
                f"To set the rate, pass {argument('sample_rate')}."
            ) from error
        self._scales(card)

    def stretches(self, card: Card) -> Iterator[tuple[slice, Any, NDArray[Any]]]:
        """Yields each part between gaps: its rows, their places on an even grid, and the grid's samples."""
        scales = self._scales(card)
        for start, stop in pairwise([0, *(gap.row for gap in self.gaps), len(self.signal)]):
            samples = (
                self.signal[start:stop] if card.traits.is_scale_free else self.signal[start:stop] * scales
            )
            slots: Any = slice(None)
            if self.slots is not None:
                slots, rows = self.slots[start:stop] - self.slots[start], samples
                has_samples = np.isfinite(rows).any(axis=1)
                samples = np.full((slots[-1] + 1, rows.shape[1]), np.nan, rows.dtype)
                samples[slots[has_samples]] = rows[has_samples]
            yield slice(start, stop), slots, samples

    def denoise(
        self,
        preset: PresetName,
        *,
        threads: int | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> "Recording":
        """Cleans the recording. The parts between long gaps are cleaned separately.

        Args:
            preset, threads, progress: as for `dz.denoise`.

        Returns:
            A recording with the clean samples, in the same shape and units.

        Raises:
            InputError: if the rate, unit or columns are unknown, or do not suit the preset.
        """
        from ..runtime.offline import denoise

        card = find_preset(preset).card
        self.check(card)
        scales, clean = self._scales(card), np.empty_like(self.signal)
        # One track at a time, since a stretch may have fewer rows than there are leads.
        groups = card.column_groups(clean.shape[1])
        for rows, slots, noisy in self.stretches(card):
            for part in groups:
                fraction = (rows.stop - rows.start) / len(clean) / len(groups)
                advance = partial(_advance, progress, fraction) if progress else None
                result = denoise(noisy[:, part], preset, self.sample_rate, threads=threads, progress=advance)
                clean[rows, part] = result[slots] / scales[part]
        clean[~np.isfinite(self.signal)] = np.nan
        if card.has_accelerometer:
            clean[:, GYRO_AXES:] = self.signal[:, GYRO_AXES:]
        return replace(self, signal=clean)
