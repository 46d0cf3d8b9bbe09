"""Fine-tuning on gyroscope logs with attitude references, and scoring a preset on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from denoisezoo.calibration import reference_logs as calibration
from denoisezoo.calibration.alignment import SAMPLE_RATE, AlignedLog, checked_logs
from denoisezoo.calibration.drift.removal import estimate_drift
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


def _split(logs: Sequence[AlignedLog]) -> tuple[list[AlignedLog], list[slice]]:
    """Returns the training part of each log, and the rows that are held out: the end of its motion."""
    if (seconds := sum(log.seconds for log in logs)) < LEAST_SECONDS:
        raise InputError(
            f"There is too little data: {seconds:.0f} s of log with a reference, and calibration needs "
            f"{LEAST_SECONDS} s. Record a few minutes of turning about all axes."
        )
    held_out = []
    for log in logs:
        rows = log.moving_rows()
        rows = rows if len(rows) else np.flatnonzero(log.stretch)  # a turntable may be slower than any hand
        held_out.append(slice(rows[int((1 - HELD_OUT_FRACTION) * len(rows))], rows[-1] + 1))
    return [log[: rows.start] for log, rows in zip(logs, held_out, strict=True)], held_out


def _without_reference(logs: Sequence[AlignedLog]) -> dict[str, Callable[[AlignedLog], Any]]:
    """Returns the methods that need no motion capture, which a calibration has to beat to be worth it."""
    methods: dict[str, Callable[[AlignedLog], Any]] = {
        "less the mean at rest": lambda log: estimate_drift(log.imu[:, :3], SAMPLE_RATE).corrected
    }
    if all(log.imu.shape[1] > 3 for log in logs):
        methods["remove_drift"] = lambda log: estimate_drift(log.imu, SAMPLE_RATE).corrected
    return methods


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
    training, held_out = _split(aligned)
    training = calibration.with_one_bias(training)
    data = f"{sum(log.seconds for log in aligned) / 60:.1f} min of gyroscope logs with attitude references"
    linear = calibration.linear_calibration(training)
    if is_own:
        model, card = load(preset), {}
        model.set_linear(linear.matrix, linear.offset)
        model.card = replace(model.card, removes_drift=True)
    else:
        model, original = calibration.start(training), calibration.identity(aligned[0].imu.shape[1])
        original.card = replace(original.card, removes_drift=False)  # "before" is the raw log
        card = {"description": model.card.description, "training_data": f"{data}, starting from the identity"}
        report(f"Starting from the identity: of {found.card.name}, only the architecture is used.")
    report(f"Holding out the last {HELD_OUT_FRACTION:.0%} of each log's motion.")

    def held_out_error(correct: Callable[[AlignedLog], Any]) -> float:
        errors = [
            log[rows].error_deg(correct(log)[rows]) for log, rows in zip(aligned, held_out, strict=True)
        ]
        return float(np.mean(errors))

    baselines = _without_reference(aligned) | {"linear calibration": lambda log: linear(log.imu[:, :3])}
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
        baselines={name: held_out_error(correct) for name, correct in baselines.items()},
        card=card,
        seed=seed,
        checks=10,
    )


def attitude_scores(
    preset: PresetName, logs: Sequence[File], attitudes: Sequence[File], **options: Any
) -> Scores:
    """A gyro preset's attitude error on a user's files, beside the raw log's and the baselines'.

    A matrix and bias fitted to these very logs show how far a fixed calibration can go.
    """
    name, aligned = find_preset(preset).card.name, _read(logs, attitudes, lambda line: None, **options)
    linear = calibration.linear_calibration(aligned)
    errors: dict[str, Any] = {
        name: calibration.attitude_error(aligned, preset),
        "input": calibration.attitude_error(aligned),
    }
    baselines = _without_reference(aligned)
    baselines["linear calibration, fitted here"] = lambda log: linear(log.imu[:, :3])
    for method, correct in baselines.items():
        errors[method] = np.mean([log.error_deg(correct(log)) for log in aligned])
    return {method: {"attitude_deg": float(error)} for method, error in errors.items()}
