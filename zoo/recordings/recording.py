"""A recording: the samples chosen from a file, with their rate, unit and gaps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import GYRO_AXES, Card
from ..catalogue import PresetName, find_preset
from ..errors import InputError, argument
from ..units import M_PER_S2, VOLTS, Unit, scale_to_model
from .pieces import pieces
from .samples import Table, are_equal, blocks, empty_like, spans
from .source import Gap, Replaced, SourceFile

Progress = Callable[[float], None]
# Takes a piece, (samples, columns), and the fraction of the recording that it is. Returns arrays like it.
Step = Callable[[NDArray[Any], float], Sequence[NDArray[Any]]]
Sink = Callable[[slice, NDArray[Any]], None]  # takes some rows, and their values


def _advance(progress: Progress, fraction: float, done: float) -> None:
    progress(fraction * done)


class _ArrayOnDemand:
    """The field `Recording.signal`. It takes a lazy table too, and makes an array of it when first read."""

    def __get__(self, recording: "Recording | None", owner: type) -> Any:
        if recording is None:
            return self
        array = vars(recording)["_samples"] = np.asanyarray(recording.samples)
        return array

    def __set__(self, recording: "Recording", table: Table) -> None:
        vars(recording)["_samples"] = table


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
    refusal: str | None = None  # why it would be wrong to clean these rows as they are
    source: SourceFile | None = field(default=None, repr=False)
    positions: list[int] = field(default_factory=list, repr=False)  # in the source; I and Q count as two

    @property
    def samples(self) -> Table:
        """`signal` as it is stored. Its `len`, its `shape` and a slice of its rows cost little memory."""
        table: Table = vars(self)["_samples"]
        return table

    @property
    def missing_rows(self) -> int:
        """The number of rows in which a sample is missing."""
        known = map(np.isfinite, blocks(self.samples))
        return sum(int((~block.all(axis=1)).sum()) for block in known if not block.all())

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
        if array.shape != self.samples.shape or array.dtype.kind not in ("iuf" + self.samples.dtype.kind):
            raise InputError(
                f"The new samples must be like the old: {self.samples.dtype}, shape {self.samples.shape}. "
                f"They are {array.dtype}, shape {array.shape}."
            )
        return replace(self, signal=array.astype(np.result_type(array, self.samples.dtype), copy=False))

    def without_source(self) -> "Recording":
        return replace(self, signal=cast(Any, self.samples), source=None, positions=[])

    def changed_columns(self) -> Replaced:
        parts = list(self.samples.T)
        if len(self.positions) > len(parts):
            parts = [parts[0].real, parts[0].imag]
        columns = self.source.columns if self.source else []
        return {
            position: values
            for position, values in zip(self.positions, parts, strict=True)
            if not are_equal(values, columns[position].samples)
        }

    def required_rate(self) -> float:
        if self.sample_rate is None:
            raise InputError(
                f"{self.label} has no usable time column and states no sample rate. "
                f"Pass the rate in Hz, for example {argument('sample_rate', 250)}."
            )
        return self.sample_rate

    def _to_first_voltage(self) -> NDArray[np.float64]:
        """Returns each column's factor to the first one's unit if all are voltages, or else ones."""
        sizes = np.array([VOLTS.get(str(unit), np.nan) for unit in self.units])
        return np.ones(len(sizes)) if np.isnan(sizes).any() else sizes / sizes[0]

    def in_one_unit(self) -> "Recording":
        """Returns the recording with all its columns in the first one's unit, if all are voltages."""
        if ((scales := self._to_first_voltage()) == 1).all():
            return self
        return replace(
            self.without_source(), signal=self.samples[:] * scales, units=self.units[:1] * len(scales)
        )

    def _scales(self, card: Card) -> NDArray[np.float64]:
        """Returns each column's factor to the card's unit. After a gyroscope's come an accelerometer's."""
        if card.traits.is_heart:  # any unit will do, but leads must share it
            return self._to_first_voltage()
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
        from ..runtime.checks import check_columns, check_time_axis, checked_rate

        if self.refusal:
            raise InputError(self.refusal)
        if not any(np.isfinite(block).any() for block in blocks(self.samples)):
            raise InputError(
                f"{self.label} has no samples in {', '.join(self.columns)}. Choose other columns."
            )
        if not card.traits.is_complex and card.channels not in (1, len(self.columns)):
            raise InputError(
                f"{card.name} takes {card.channels} columns, not the {len(self.columns)} chosen from "
                f"{self.label}. Name them in order with {argument('columns')}."
            )
        if not card.traits.is_complex:
            if self.samples.dtype.kind == "c":
                raise InputError(
                    f"{self.label} holds complex samples, and {card.name} takes real ones. "
                    f"Pass {argument('preset', 'chirp')}."
                )
            check_time_axis(next(blocks(self.samples)))
            check_columns(len(self.columns), card)
        rate = self.required_rate()
        try:
            checked_rate(rate, card)
        except InputError as error:
            advice = f"To set the rate, pass {argument('sample_rate')}."
            if card.rate_range and rate > card.rate_range[1]:
                advice += f" For sound or radio, pass {argument('preset', 'chirp')}, which takes any rate."
            raise InputError(f"{self.label} has its rate from {self.rate_from}. {error} {advice}") from error
        self._scales(card)

    def _bounds(self) -> Iterator[tuple[int, int]]:
        return pairwise([0, *(gap.row for gap in self.gaps), len(self.samples)])

    def _on_grid(self, rows: slice, scales: NDArray[np.float64]) -> tuple[Any, NDArray[Any]]:
        """Returns the places of some rows on an even grid, and the grid's samples in the model's unit."""
        samples = self.samples[rows] if (scales == 1).all() else self.samples[rows] * scales
        if self.slots is None:
            return slice(None), samples
        slots, has_samples = self.slots[rows] - self.slots[rows.start], np.isfinite(samples).any(axis=1)
        grid = np.full((slots[-1] + 1, samples.shape[1]), np.nan, samples.dtype)
        grid[slots[has_samples]] = samples[has_samples]
        return slots, grid

    def stretches(self, card: Card) -> Iterator[tuple[slice, Any, NDArray[Any]]]:
        """Yields each part between gaps: its rows, their places on an even grid, and the grid's samples."""
        scales = self._scales(card)
        for start, stop in self._bounds():
            yield slice(start, stop), *self._on_grid(slice(start, stop), scales)

    def _pieces(self, card: Card) -> Iterator[tuple[slice, slice]]:
        """Yields the rows of each piece of each stretch, and those of them to keep."""
        for start, stop in self._bounds():
            slots = None if self.slots is None else self.slots[start:stop]
            length = stop - start if slots is None else int(slots[-1] - slots[0]) + 1
            for whole, kept in pieces(length, len(self.columns), self.required_rate(), card):
                edges = [whole.start, whole.stop, kept.start, kept.stop]
                if slots is not None:
                    edges = np.searchsorted(slots, slots[0] + edges).tolist()
                yield slice(start + edges[0], start + edges[1]), slice(start + edges[2], start + edges[3])

    def _mapped(
        self,
        card: Card,
        step: Step,
        parts: Iterable[tuple[slice, slice]],
        outputs: int = 1,
        sink: Sink | None = None,
    ) -> list["Recording"]:
        """Runs `step` on the rows of each of `parts`, and joins the kept rows of each of its outputs.

        With a `sink`, `step` has one more output, which goes there piece by piece and is not kept.
        """
        scales, tables = self._scales(card), [empty_like(self.samples) for _ in range(outputs)]
        sinks = [table.__setitem__ for table in tables] + ([sink] if sink else [])

        def run(rows: slice, kept: slice) -> None:  # a function, so that a piece is freed before the next
            slots, grid = self._on_grid(rows, scales)
            results = step(grid, (kept.stop - kept.start) / len(self.samples))
            for block in spans(kept.stop - kept.start):
                own = slice(kept.start + block.start, kept.start + block.stop)
                inner = slice(own.start - rows.start, own.stop - rows.start)
                places = inner if self.slots is None else slots[inner]
                missing = ~np.isfinite(grid[inner] if self.slots is None else self.samples[own])
                for put, result in zip(sinks, results, strict=True):
                    put(own, np.where(missing, np.nan, result[places] / scales))

        for rows, kept in parts:
            run(rows, kept)
        if card.has_accelerometer:
            tables[0].T[GYRO_AXES:] = self.samples.T[GYRO_AXES:]
        return [replace(self, signal=cast(Any, table)) for table in tables]

    def map_stretches(self, card: Card, function: Callable[[NDArray[Any]], NDArray[Any]]) -> "Recording":
        """Returns a copy in which `function` has replaced each whole part between gaps.

        It takes and returns (samples, columns), on an even grid and in the card's unit. Missing samples stay
        missing, and an accelerometer's columns stay as they are.
        """
        self.check(card)
        parts = ((slice(*bounds), slice(*bounds)) for bounds in self._bounds())
        return self._mapped(card, lambda grid, _: [function(grid)], parts)[0]

    @overload
    def denoise(
        self,
        preset: PresetName,
        *,
        return_std: Literal[False] = False,
        on_std: Sink | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "Recording": ...

    @overload
    def denoise(
        self,
        preset: PresetName,
        *,
        return_std: Literal[True],
        on_std: Sink | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> tuple["Recording", "Recording"]: ...

    def denoise(
        self,
        preset: PresetName,
        *,
        return_std: bool = False,
        on_std: Sink | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "Recording | tuple[Recording, Recording]":
        """Cleans the recording. The parts between long gaps are cleaned separately.

        ECG leads keep the linear relations of the input, such as II = I + III, under any preset.

        Args:
            preset, return_std, threads, progress: as for `dz.denoise`.
            on_std: called with each block of rows and its standard deviations, which need not then be kept.

        Returns:
            A recording with the clean samples, in the same shape and units. With `return_std`, also one with
            their standard deviations, which `dz.write` saves without the file's other columns.

        Raises:
            InputError: if the rate, unit or columns are unknown, or do not suit the preset.
        """
        from ..runtime.graph import preset_graph
        from ..runtime.lead_relations import restore_lead_relations
        from ..runtime.offline import denoise

        card = (found := find_preset(preset)).card
        preset_graph(found)  # if its card was edited, that is the cause of what `check` would find
        self.check(card)
        stds = return_std + bool(on_std)
        options: dict[str, Any] = {"threads": threads} | ({"return_std": True} if stds else {})
        # One track at a time, since a stretch may have fewer rows than there are leads.
        groups = card.column_groups(len(self.columns))

        def cleaned(noisy: NDArray[Any], fraction: float) -> list[NDArray[Any]]:
            advance = partial(_advance, progress, fraction / len(groups)) if progress else None
            tracks = [
                denoise(noisy[:, g], preset, self.sample_rate, progress=advance, **options) for g in groups
            ]
            outputs = zip(*tracks, strict=True) if stds else [tracks]
            clean, *std = (np.hstack(parts) if len(groups) > 1 else parts[0] for parts in outputs)
            if card.traits.zero_baseline and len(groups) > 1:
                restore_lead_relations(noisy, clean)
            return [clean, *std * stds]

        clean, *std = self._mapped(card, cleaned, self._pieces(card), 1 + return_std, on_std)
        return (clean, std[0].without_source()) if return_std else clean


Recording.signal = _ArrayOnDemand()  # type: ignore[assignment]
