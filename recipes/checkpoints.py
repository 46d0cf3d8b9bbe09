"""`model.fit` that resumes after being killed."""

import csv
import re
import time
from collections.abc import Callable
from pathlib import Path

import keras
import tensorflow as tf

from denoisezoo.system.atomic import staged
from denoisezoo.system.progress import progress_bar

from .fingerprint import fingerprint

_CHECKPOINT = re.compile(r"step(\d+)_cpu(\d+)\.weights\.h5")


def _checkpoints(folder: Path) -> list[tuple[int, int, Path]]:
    """(steps done, CPU milliseconds spent, file), oldest first."""
    matches = (_CHECKPOINT.fullmatch(path.name) for path in folder.glob("step*"))
    return sorted((int(match[1]), int(match[2]), folder / match[0]) for match in matches if match)


def fit_resumably(
    model: keras.Model,
    batches_from: Callable[[int], tf.data.Dataset],
    steps: int,
    folder: Path,
    every: int = 500,
    validate: Callable[[keras.Model], dict[str, float]] = lambda model: {},
) -> float:
    """Trains a compiled model for `steps` batches in all, and returns the CPU seconds over all its sittings.

    `batches_from(step)` gives the batches from that step on, the same ones at each call. After each `every`
    steps, the weights, the optimiser's state and a line of log.csv go to a subfolder of `folder` named
    by the run's `fingerprint`. So only the same run resumes, and its model must be built from a fixed seed.
    """
    folder = folder / fingerprint(model, batches_from, steps)
    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    done, spent_ms = 0, 0
    if found := _checkpoints(folder):
        done, spent_ms, path = found[-1]
        model.load_weights(path)
    with progress_bar(f"Training {model.name}", steps, done) as advance:
        bar = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: advance(1))
        while done < steps:
            started, count = time.process_time(), min(every, steps - done)
            history = model.fit(
                batches_from(done).take(count), shuffle=False, verbose=0, callbacks=[bar]
            ).history
            done, spent_ms = done + count, spent_ms + round(1000 * (time.process_time() - started))
            with staged(folder / f"step{done}_cpu{spent_ms}.weights.h5") as path:
                model.save_weights(path)
            for _, _, old in _checkpoints(folder)[:-1]:
                old.unlink()
            figures = {name: values[0] for name, values in history.items()} | validate(model)
            with (folder / "log.csv").open("a", newline="") as log:
                rows = [["step", *figures], [done, *(f"{figure:.5g}" for figure in figures.values())]]
                csv.writer(log).writerows(rows[log.tell() > 0 :])
    return spent_ms / 1000
