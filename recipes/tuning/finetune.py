"""`dz.finetune`: one call for the three kinds of data that users have."""

import os
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.errors import InputError
from denoisezoo.evaluation.data_modes import situation
from denoisezoo.evaluation.user_recordings import Data, Reader
from denoisezoo.export.preset_folder import check_destination
from denoisezoo.recordings.signal_columns import Wanted
from denoisezoo.units import Unit

from .jobs import Planner
from .loop import Outcome, run

File = str | os.PathLike[str]


def _listed(files: Any) -> list[Any]:
    return list(files) if isinstance(files, list | tuple) else [files]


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
    """Fine-tunes a preset on all but a held-out part of the data, and writes the best result as a preset.

    Give `noisy` and `clean`, or `clean` and `noise`, or `log` and `attitude`.

    Args:
        noisy, clean, noise: each an array, a recording, a file or a folder, or a list of these.
        log, attitude: files of a gyroscope and accelerometer, and of their motion-capture attitude.
        sample_rate, unit: those of arrays. They replace those of files.
        columns: the signal's in every file, where the options for one sort of file do not say.
        snr_db: the lowest and highest input SNR at which to mix in the noise.
        steps: the most batches to train on. The default suits the amount of data.
        report: called with each line of progress, as `print` can be.
    """
    card = find_preset(preset).card
    situation(
        noisy=noisy,
        clean=clean,
        noise=noise,
        log=log,
        attitude=attitude,
        noisy_columns=noisy_columns,
        clean_columns=clean_columns,
        noise_columns=noise_columns,
        attitude_columns=attitude_columns,
        snr=snr_db,
    )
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
            reader.singles(noise, noise_columns or columns),
        )
        job = planner.mixing_job(*parts, snr_db)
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
