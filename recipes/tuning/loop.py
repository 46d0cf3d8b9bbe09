"""The loop that every kind of fine-tuning shares: train, keep the best held-out state, write a preset."""

import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from denoisezoo import export
from denoisezoo.card import Scores
from denoisezoo.catalogue import find_preset
from denoisezoo.export.preset_folder import check_destination, record_scores
from denoisezoo.system.progress import progress_bar

_TUNED = "Fine-tuned on a user's data. Before that:"
NOTHING_TO_LEARN = (
    "There is nothing to learn: the recordings hold too little steady interference that the preset leaves in "
    "and that can be told from the heart. The folder keeps the original weights. If noise does remain, "
    "fine-tune on a recording of that noise alone, with clean ones."
)


@dataclass(frozen=True)
class Measure:
    name: str  # on the card, such as "held_out_snr_db"
    label: str  # in print
    unit: str
    higher_is_better: bool
    least_gain: float  # anything less is no better
    worthless: float | None = None  # a score that takes no denoising, and has to be beaten too
    meaning: str = ""  # what the score does and does not show, where its name might mislead
    advice: str = "Check that the references belong to the recordings; if they do, more data may help."

    def gain(self, before: float, after: float) -> float:
        return after - before if self.higher_is_better else before - after

    def is_better(self, before: float, after: float) -> bool:
        bars = [before] if self.worthless is None else [before, self.worthless]
        return all(self.gain(bar, after) >= self.least_gain for bar in bars)


# Silence scores 0 dB, and it is what a model learns from references that belong to other recordings.
SNR = Measure("held_out_snr_db", "Held-out SNR", "dB", higher_is_better=True, least_gain=0.1, worthless=1.0)


@dataclass(frozen=True)
class Job:
    """What to train, on what, and how to judge it. Whoever makes one has checked and split the data."""

    model: keras.Model  # where training starts, with a preset's card as `model.card`
    batches: tf.data.Dataset  # of the training part. They are repeated as needed
    steps: int  # batches to train on, at most
    score: Callable[[keras.Model], float]  # on the held-out part
    measure: Measure
    data: str  # for the card: what and how much, without names or paths
    trainer: keras.Model | None = None  # compiled, and sharing `model`'s weights. None: `model` is compiled
    original: keras.Model | None = None  # what to beat, if `model` no longer computes the same
    baselines: Mapping[str, float] = field(default_factory=dict)  # other methods' held-out scores
    card: Mapping[str, Any] = field(default_factory=dict)  # further keywords for `export.preset`
    seed: int = 0
    checks: int = 20  # of the held-out score, evenly spaced over `steps`
    patience: int = 6  # checks without a new best before training stops
    finish: Callable[[], None] | None = None  # may adjust `model` once it is at its best


@dataclass(frozen=True)
class Outcome:
    """What `finetune` achieved. Printing it gives the command's table.

    `before`, `after` and `baselines` are held-out scores in `measure.unit`, and `folder` is the new preset.
    Where noisy recordings held nothing to learn, `steps` is 0 and both scores are NaN.
    """

    folder: Path
    measure: Measure
    before: float
    after: float
    baselines: Mapping[str, float]
    steps: int  # that were run

    @property
    def is_better(self) -> bool:
        return self.measure.is_better(self.before, self.after)

    def __str__(self) -> str:
        if not self.steps:
            return f"{NOTHING_TO_LEARN}\nWrote {self.folder}"
        rows = {"before": self.before, "after": self.after, **self.baselines}
        width = max(map(len, rows))
        lines = [f"{self.measure.label}, {self.measure.unit}"]
        lines += [f"  {name:{width}} {figure:8.2f}" for name, figure in rows.items()]
        lines += [self.measure.meaning] if self.measure.meaning else []
        if not self.is_better:
            lines.append(
                "The result is no better, so the folder keeps the weights that training started from. "
                + self.measure.advice
            )
        return "\n".join([*lines, f"Wrote {self.folder}"])


class _KeepBest(keras.callbacks.Callback):
    """Scores the job's model after each epoch, remembers its best weights, and stops when they stay so."""

    def __init__(self, job: Job, start: float, report: Callable[[str], None]) -> None:
        super().__init__()
        self.job, self.report = job, report
        self.best, self.weights = start, job.model.get_weights()
        self.steps = self.stale = 0
        self.record: float | None = None  # since training began: it often starts with a dip

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        job, score = self.job, self.job.score(self.job.model)
        self.steps, self.stale = self.steps + self.params["steps"], self.stale + 1
        self.report(f"  step {self.steps:,}: {score:.2f} {job.measure.unit}")
        if job.measure.gain(self.best, score) > 0:
            self.best, self.weights = score, job.model.get_weights()
        if self.record is None or job.measure.gain(self.record, score) > 0:
            self.record, self.stale = score, 0
        self.model.stop_training = self.stale >= job.patience or math.isnan(score)


def _train(job: Job, start: float, report: Callable[[str], None]) -> _KeepBest:
    """Leaves the job's model at its best."""
    keeper, checks = _KeepBest(job, start, report), min(job.checks, job.steps)
    with progress_bar("Fine-tuning", job.steps) as advance:
        bar = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: advance(1))
        (job.model if job.trainer is None else job.trainer).fit(
            job.batches.repeat(),
            epochs=checks,
            steps_per_epoch=job.steps // checks,
            shuffle=False,
            verbose=0,
            callbacks=[keeper, bar],
        )
    job.model.set_weights(keeper.weights)
    return keeper


def run(
    job: Job,
    folder: str | os.PathLike[str],
    overwrite: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Outcome:
    """Trains, and writes the model that scores best on the held-out part, which may be the first one."""
    folder, started = Path(folder).expanduser(), time.process_time()
    check_destination(folder, overwrite)
    start = job.score(job.model)
    before = start if job.original is None else job.score(job.original)
    report(f"{job.measure.label} before: {before:.2f} {job.measure.unit}")
    first_weights = job.model.get_weights()
    trained, model = _train(job, start, report), job.model
    after = trained.best
    if job.finish and job.measure.is_better(before, after):
        job.finish()
        after = job.score(model)
    outcome = Outcome(folder, job.measure, before, after, job.baselines, trained.steps)
    if not outcome.is_better:
        model.set_weights(first_weights)
        model = model if job.original is None else job.original
        outcome = Outcome(folder, job.measure, before, before, job.baselines, trained.steps)
    card = job.model.card
    rows = {"before fine-tuning": outcome.before, **job.baselines}
    scores: Scores = {
        method: {job.measure.name: round(float(figure), 4)}
        for method, figure in ({folder.resolve().name: outcome.after} | rows).items()
    }
    stated: dict[str, Any] = {}
    if outcome.is_better:
        origin = card.recipe.get("name") or card.recipe.get("fine_tuned_from")
        tuned = f"Fine-tuned on {job.data}. {job.measure.meaning}".strip()
        stated["training_data"] = f"{tuned} Before that: {card.training_data}"
        if not card.description.startswith(_TUNED):
            stated["description"] = f"{_TUNED} {card.description}".strip()
        stated["recipe"] = {
            "fine_tuned_from": origin,
            "seed": job.seed,
            "steps": trained.steps,
            "training_cpu_seconds": round(time.process_time() - started),
        }
        stated |= job.card
    written = export.preset(model, folder, overwrite=overwrite, **stated)
    record_scores(find_preset(written), scores)
    return outcome
