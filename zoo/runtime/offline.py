"""Cleans a whole recording."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..card import GYRO_AXES, Card
from ..catalogue import PresetName, find_preset
from ..errors import DriftWarning, InputError
from ..units import Unit, scale_to_model
from .checks import check_has_std, checked_rate, checked_signal, result_type
from .conversion import BLOCK, Block, from_model, to_model, tracks
from .error_bars import splitting_off_std
from .fast_hearts import check_qrs_kept, fast_leads
from .graph import preset_graph
from .lead_relations import restore_lead_relations
from .levels import measure_level
from .pacing import pacing_spikes
from .streaming import Stream
from .windows import windowed

MOST_DEFAULT_THREADS = 4  # each holds a window's tensors
FASTEST_RATE = 1e4  # rad/s. A larger value is a glitch, whose rounding must not reach other samples


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _streamed(track: NDArray[Any], live: Stream) -> Iterator[NDArray[Any]]:
    for start in range(0, len(track), BLOCK):
        yield live.push(track[start : start + BLOCK])
    yield live.flush()


def windowed_track(
    track: NDArray[Any],
    graph: Callable[[Block], Block],
    card: Card,
    rate: float,
    unit_scale: float,
    threads: int,
    std: NDArray[Any] | None = None,
) -> Iterator[NDArray[np.float64]]:
    """Cleans one of `tracks` with a model that takes whole windows, and yields blocks at its own rate.

    If `std` is given, `graph` puts standard deviations beside the clean channels. They are written into
    `std`, which has the track's shape and is complete once the last block has been taken.
    """
    level, channels = measure_level(track, card, unit_scale), track.shape[1]
    spikes = pacing_spikes(card, rate)
    outputs = windowed(graph, to_model(track, level, rate, card, spikes), card, threads, channels)
    if std is not None:
        outputs = splitting_off_std(outputs, std, level, card.model_rate(rate) / rate)
    return from_model(outputs, track, level, rate, card, spikes)


def _restore_mean(noisy: NDArray[Any], clean: NDArray[Any], unit_scale: float) -> None:
    """Gives one channel its mean back, in place."""
    total, count = 0.0, 0
    for start in range(0, len(noisy), BLOCK):
        before, after = noisy[start : start + BLOCK].astype(float), clean[start : start + BLOCK]
        finite = np.isfinite(before)
        if np.abs(before[finite]).max(initial=0) * abs(unit_scale) > FASTEST_RATE:
            return
        total, count = total + (before - after)[finite].sum(), count + int(finite.sum())
    clean += total / max(count, 1)


def _remove_remaining_bias(
    noisy: NDArray[Any], clean: NDArray[Any], card: Card, rate: float, unit_scale: float
) -> None:
    from ..calibration.drift.calibrated import remove_remaining_bias  # SciPy would slow every other start

    if not remove_remaining_bias(noisy, clean, rate, unit_scale):
        warnings.warn(
            f"The recording does not show all of its bias, so {card.name} may leave drift in or add some. "
            "Let the sensor rest for a few seconds in each recording.",
            DriftWarning,
            stacklevel=3,
        )


@overload
def denoise(
    signal: ArrayLike,
    preset: PresetName,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    return_std: Literal[False] = False,
) -> NDArray[Any]: ...


@overload
def denoise(
    signal: ArrayLike,
    preset: PresetName,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    return_std: Literal[True],
) -> tuple[NDArray[Any], NDArray[Any]]: ...


def denoise(
    signal: ArrayLike,
    preset: PresetName,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    return_std: bool = False,
) -> NDArray[Any] | tuple[NDArray[Any], NDArray[Any]]:
    """Cleans a whole recording with a preset, without importing TensorFlow.

    Args:
        signal: (samples,) or (samples, channels). NaN and inf mark missing samples and come back as NaN.
            For "ecg_leads" the columns are 2 to 16 simultaneous leads of one heart.
        preset: a name from `presets()`, or a folder written by `export.preset`.
        sample_rate: in Hz. It is required, and may be fractional.
        unit: for gyroscopes, if not rad/s: "deg/s", or the size of one count, such as "1/131 deg/s".
        threads: how many windows run at once. The default is one per core, up to four.
        progress: called as work proceeds, with the fraction of the job done since its last call.
        return_std: whether to return `(clean, std)`, for a preset whose card says `has_std`.

    Returns:
        The clean signal, with the input's shape, rate and unit, and no delay. It is in single precision
        for single-precision input, and in double for any other. `std` is the predicted standard
        deviation of its error, in the same shape and unit: positive, and NaN where the input is missing.

    Raises:
        InputError: if the preset is unknown or damaged, or does not take this shape, rate or unit, or
            has no standard deviation to return; or if it would shrink a small animal's QRS.

    Example:
        >>> clean = dz.denoise(noisy, "ecg", sample_rate=360)
    """
    found = find_preset(preset)
    card, graph = found.card, preset_graph(found)
    noisy, rate = checked_signal(signal, card), checked_rate(sample_rate, card)
    unit_scale = scale_to_model(unit, card)
    if return_std:
        check_has_std(card)
    if threads is None:
        threads = min(usable_cores(), MOST_DEFAULT_THREADS)
    if not isinstance(threads, int) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    clean = np.empty(noisy.shape, result_type(noisy))
    std = np.empty_like(clean) if return_std else None
    model, sources = graph.with_std if return_std else graph, tracks(noisy, card)
    deviations = [None] * len(sources) if std is None else tracks(std, card)
    for source, target, deviation in zip(sources, tracks(clean, card), deviations, strict=True):
        fast = fast_leads(source, rate, card)
        # A small animal's QRS would pass for a pacing spike, and the model would erase what lay between.
        own = replace(card, keeps_pacing_spikes=False) if fast else card
        if card.is_live:
            blocks = _streamed(source, Stream(replace(found, card=own), rate, unit))
        else:
            blocks = windowed_track(source, model, own, rate, unit_scale, threads, deviation)
        start = 0
        for block in blocks:
            span = slice(start, start := start + len(block))
            target[span] = np.where(np.isfinite(source[span]), block, np.nan)
            if card.has_accelerometer:
                given = source[span, GYRO_AXES:]
                target[span, GYRO_AXES:] = np.where(np.isfinite(given), given, np.nan)
            if progress:
                progress(len(block) / len(source) / len(sources))
        if card.lead_range and any(np.isnan(lead.max()) for lead in target.T):
            restore_lead_relations(source, target)  # the line across a gap hid them from the model
        for lead, beats in fast.items():
            check_qrs_kept(source[:, lead], target[:, lead], beats, rate, card)
        if card.keeps_mean and not card.is_live:
            for before, after in zip(source.T, target.T, strict=True):
                _restore_mean(before, after, unit_scale)
    if card.removes_drift:
        _remove_remaining_bias(noisy, clean, card, rate, unit_scale)
    if std is None:
        return clean
    for start in range(0, len(std), BLOCK):
        std[start : start + BLOCK][~np.isfinite(noisy[start : start + BLOCK])] = np.nan
    return clean, std
