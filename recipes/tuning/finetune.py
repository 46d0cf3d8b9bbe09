"""`dz.finetune`: one call for the four kinds of data that users have."""

import math
import os
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from denoisezoo import export
from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName, find_preset, presets
from denoisezoo.errors import InputError, argument
from denoisezoo.evaluation.data_modes import data_mode
from denoisezoo.evaluation.user_recordings import Data, Reader
from denoisezoo.export.preset_folder import check_destination
from denoisezoo.loading import load
from denoisezoo.recordings.signal_columns import Wanted
from denoisezoo.units import Unit

from .jobs import Planner
from .loop import Outcome, run
from .remixing import REMIX_SNR, remixing_job

File = str | os.PathLike[str]


def _listed(files: Any) -> list[Any]:
    return list(files) if isinstance(files, list | tuple) else [files]


def _check_learns_without_reference(card: Card) -> None:
    if not (card.has_std and card.traits.is_heart):
        names = " or ".join(name for name, other in presets().items() if other.has_std)
        raise InputError(
            f"{card.name} cannot learn from noisy recordings alone: that takes an ECG preset with error bars"
            f"{f', such as {names}' if names else ''}. Give their references as {argument('clean')}, or give "
            f"{argument('clean')} and {argument('noise')}."
        )


def finetune(
    preset: PresetName,
    folder: File,
    *,
    noisy: Data | None = None,
    clean: Data | None = None,
    noise: Data | None = None,
    log: File | Sequence[File] | None = None,
    attitude: File | Sequence[File] | None = None,
    sample_rate: float | None = None,
    unit: Unit = None,
    columns: Wanted | None = None,
    noisy_columns: Wanted | None = None,
    clean_columns: Wanted | None = None,
    noise_columns: Wanted | None = None,
    attitude_columns: Wanted | None = None,
    snr_db: tuple[float, float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Outcome:
    """Fine-tunes a preset on your own data, and writes the result as a preset folder.

    Give `noisy` and `clean`, or `clean` and `noise`, or `log` and `attitude`. A part of the data is held out
    to stop early and choose the weights. If it scores no better, the folder keeps the original weights.

    An ECG preset with error bars also takes `noisy` alone, and learns to remove steady interference that it
    leaves in. The scores are then on remixes of the recordings, and not against the true ECG.

    Args:
        preset: a shipped preset's name, or a preset folder.
        folder: the preset folder to write.
        noisy, clean, noise: each an array of (samples,) or (samples, columns), a recording, a file or a
            folder, or a list of these. The rows of a noisy and a clean recording must be the same moments.
        log, attitude: files of a gyroscope and accelerometer, and of their motion-capture attitude.
        sample_rate, unit: the arrays' rate in Hz, and a gyroscope's unit. They replace what files state.
        columns: the signal's columns in every file, by name or by number from 1.
        noisy_columns, clean_columns, noise_columns, attitude_columns: the same, for one sort of file.
        snr_db: the lowest and highest input SNR at which to mix in `noise`.
        steps: the most batches to train on. The default suits the amount of data.
        seed: draws the held-out part and the batches.
        overwrite: whether to replace an existing preset folder.
        report: called with each line of progress, as `print` can be.

    Returns:
        An `Outcome` with the held-out scores `before` and `after`, `baselines`, `is_better` and `folder`.

    Raises:
        InputError: before training, if the data is too short or does not match, if `clean` is a noisy ECG
            or is swapped with its partner, or if `folder` is taken.

    Example:
        >>> outcome = dz.finetune("ecg", "my_ecg", noisy="raw/", clean="reference/")
        >>> cleaned = dz.denoise(signal, outcome.folder, sample_rate=250)
        >>> print(dz.finetune("ecg", "on_the_train", noisy="recordings/"))
    """
    card = find_preset(preset).card
    mode = data_mode(
        noisy=noisy,
        clean=clean,
        noise=noise,
        log=log,
        attitude=attitude,
        noisy_columns=noisy_columns,
        clean_columns=clean_columns,
        noise_columns=noise_columns,
        attitude_columns=attitude_columns,
        snr_db=snr_db,
    )
    if mode == "no reference":
        _check_learns_without_reference(card)
    for name, value, least in (("steps", 1 if steps is None else steps, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
    check_destination(Path(folder).expanduser(), overwrite)
    reader, planner = Reader(card, sample_rate, unit), Planner(preset, card, steps, seed, report)
    if noisy is not None and clean is not None:
        job = planner.pairs_job(
            reader.pairs(noisy, clean, noisy_columns or columns, clean_columns or columns)
        )
    elif clean is not None and noise is not None:
        parts = (
            reader.singles(clean, clean_columns or columns),
            reader.noise(noise, noise_columns or columns),
        )
        job = planner.mixing_job(*parts, snr_db)
    elif noisy is not None:
        remixing = remixing_job(preset, reader.singles(noisy, noisy_columns or columns), steps, seed, report)
        if remixing is None:
            written = export.preset(load(preset), folder, overwrite=overwrite)
            return Outcome(written, REMIX_SNR, math.nan, math.nan, {}, steps=0)
        job = remixing
    else:
        from .calibration import calibration_job

        job = calibration_job(
            preset,
            _listed(log),
            _listed(attitude),
            sample_rate=sample_rate,
            unit=unit,
            columns=columns,
            attitude_columns=attitude_columns,
            steps=steps,
            seed=seed,
            report=report,
        )
    return run(job, folder, overwrite, report)
