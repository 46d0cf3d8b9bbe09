"""Fine-tuning on gyroscope logs with attitude references, and scoring a preset on them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from denoisezoo.calibration import reference_logs as calibration
from denoisezoo.calibration.alignment import AlignedLog, checked_logs
from denoisezoo.calibration.reference_logs import File
from denoisezoo.card import Scores
from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.errors import InputError

if TYPE_CHECKING:
    from .loop import Job

STEPS, PEAK_RATE = 300, 5e-3
HELD_OUT_FRACTION, LEAST_SECONDS = 0.2, 30


def _read(
    logs: Sequence[File], attitudes: Sequence[File], report: Callable[[str], None], **options: Any
) -> list[AlignedLog]:
    if len(logs) != len(attitudes) or not logs:
        raise InputError(
            f"There are {len(logs)} logs and {len(attitudes)} attitude files. Give each --log its --attitude."
        )
    found = []
    for log, attitude in zip(logs, attitudes, strict=True):
        for part in calibration.read(log, attitude, **options):
            report(f"{log}: {part}")
            found.append(part)
    return found


def _split(logs: Sequence[AlignedLog]) -> tuple[list[AlignedLog], list[int]]:
    """The training part of each log, and the row from which the rest of it is held out."""
    if (seconds := sum(log.seconds for log in logs)) < LEAST_SECONDS:
        raise InputError(
            f"There is too little data: {seconds:.0f} s of log with a reference, and calibration needs "
            f"{LEAST_SECONDS} s. Record a few minutes of turning about all axes."
        )
    cuts = [int(np.quantile(np.flatnonzero(log.stretch), 1 - HELD_OUT_FRACTION)) for log in logs]
    return [log[:cut] for log, cut in zip(logs, cuts, strict=True)], cuts


def calibration_job(
    preset: PresetName,
    logs: Sequence[File],
    attitudes: Sequence[File],
    *,
    steps: int | None = None,
    seed: int = 0,
    report: Callable[[str], None] = lambda line: None,
    **options: Any,
) -> "Job":
    """Prepares the calibration of a gyroscope against attitude references.

    A shipped preset lends only its architecture, and a user's own calibration goes on from its weights.
    `options` are those of `calibration.read`.
    """
    from denoisezoo.datasets.pipelines.attitude_batches import attitudes as batches_of
    from denoisezoo.loading import load
    from denoisezoo.models.gyro_calibrator import GyroCalibrator
    from denoisezoo.training.defaults import compile_calibrator

    from .loop import Job, Measure

    found, original = find_preset(preset), load(preset)
    if not isinstance(original, GyroCalibrator):
        raise InputError(
            f"{found.card.name} learns from clean signals, not attitudes. "
            "To calibrate a gyroscope, fine-tune gyro_euroc."
        )
    aligned = checked_logs(_read(logs, attitudes, report, **options))
    is_own = found.card.recipe.get("name") is None
    if is_own:
        aligned = [log.for_card(found.card) for log in aligned]
    training, cuts = _split(aligned)
    data = f"{sum(log.seconds for log in aligned) / 60:.1f} min of gyroscope logs with attitude references"
    linear = calibration.linear_calibration(training)
    if is_own:
        model, card = load(preset), {}
        model.set_linear(linear.matrix, linear.offset)
    else:
        model, original = calibration.start(training), calibration.identity(aligned[0].imu.shape[1])
        card = {"description": model.card.description, "training_data": f"{data}, starting from the identity"}
        report(f"Starting from the identity: of {found.card.name}, only the architecture is used.")
    report(f"Holding out the last {HELD_OUT_FRACTION:.0%} of each log.")

    def held_out_error(correct: Callable[[AlignedLog], Any]) -> float:
        errors = [log[cut:].error_deg(correct(log)[cut:]) for log, cut in zip(aligned, cuts, strict=True)]
        return float(np.mean(errors))

    compile_calibrator(model, steps or STEPS, PEAK_RATE)
    return Job(
        model,
        batches_of(training, seed=seed),
        steps or STEPS,
        lambda one: held_out_error(lambda log: calibration.corrected(log, one)),
        Measure(
            "held_out_attitude_deg", "Held-out attitude error", "°", higher_is_better=False, least_gain=0.01
        ),
        data,
        original=original,
        baselines={"linear calibration": held_out_error(lambda log: linear(log.imu[:, :3]))},
        card=card,
        seed=seed,
        checks=10,
    )


def attitude_scores(
    preset: PresetName, logs: Sequence[File], attitudes: Sequence[File], **options: Any
) -> Scores:
    """A gyro preset's attitude error on a user's files, beside the raw log's.

    A matrix and bias fitted to these very logs show how far a fixed calibration can go.
    """
    name, aligned = find_preset(preset).card.name, _read(logs, attitudes, lambda line: None, **options)
    linear = calibration.linear_calibration(aligned)
    errors: dict[str, Any] = {
        name: calibration.attitude_error(aligned, preset),
        "input": calibration.attitude_error(aligned),
        "linear calibration, fitted here": np.mean(
            [log.error_deg(linear(log.imu[:, :3])) for log in aligned]
        ),
    }
    return {method: {"attitude_deg": float(error)} for method, error in errors.items()}
