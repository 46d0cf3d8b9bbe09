"""`denoise --remove-drift`: finds a file's accelerometer, and corrects each stretch of its gyroscope."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.calibration.drift.removal import estimate_drift
from denoisezoo.card import GYRO_AXES, Card
from denoisezoo.errors import InputError
from denoisezoo.recordings import names
from denoisezoo.recordings.recording import Recording
from denoisezoo.recordings.signal_columns import choose_columns, choose_rows
from denoisezoo.recordings.source import Column, SourceFile

MOST_STRETCHES_SHOWN = 5


def _accelerometer(source: SourceFile, table: SourceFile, gyroscope: list[Column]) -> list[Column]:
    """Finds the one accelerometer beside this gyroscope or on rows of its own, or returns no columns."""
    own = [rows for label, rows in source.sensors.items() if names.ACCELERATION.search(names.words(label))]
    with suppress(InputError):
        if len(own) == 1:
            found = choose_columns(own[0], None, GYRO_AXES, None)
            return found if len(found) == GYRO_AXES else []
        found = choose_columns(table, "gyro", 2 * GYRO_AXES, None)
        return found[GYRO_AXES:] if found[:GYRO_AXES] == gyroscope else []
    return []


class DriftRemoval:
    """Removes a gyroscope's drift. `table` and `columns` are what to read, and `notes` say what was done."""

    def __init__(self, source: SourceFile, card: Card, wanted: str | None) -> None:
        table, columns = choose_rows(source, card.kind, wanted)
        chosen = choose_columns(table, card.kind, card.channels, columns)
        if len(chosen) not in (GYRO_AXES, 2 * GYRO_AXES):
            raise InputError(
                f"--remove-drift takes a gyroscope's x, y and z, and then any accelerometer's, not the "
                f"{len(chosen)} chosen from {source.path}. Name them in order with --columns."
            )
        gyroscope = chosen[:GYRO_AXES]
        accelerometer = chosen[GYRO_AXES:] or _accelerometer(source, table, gyroscope)
        if not accelerometer:
            note = "Found no accelerometer. To use one, name it in --columns after the gyroscope."
        elif len({(column.rate, len(column.samples)) for column in gyroscope + accelerometer}) > 1:
            note, accelerometer = "The accelerometer is not used, as it differs in rate or length.", []
        else:
            note = (
                f"Read the accelerometer, which stays as it was: {', '.join(c.name for c in accelerometer)}."
            )
        self.table = table
        self.columns = [table.columns.index(c) + 1 for c in (chosen if card.has_accelerometer else gyroscope)]
        self.notes, self._accelerometer, self._card = [note], accelerometer, card

    def apply(self, recording: Recording) -> Recording:
        summaries, forces = [], None
        if self._accelerometer:
            # On the gyroscope's grid, and labelled with the card's unit so that nothing converts it.
            samples = np.column_stack([column.values for column in self._accelerometer]).astype(float)
            accelerometer = replace(recording, signal=samples, units=[self._card.unit] * GYRO_AXES)
            forces = (grid for _, _, grid in accelerometer.stretches(self._card))

        def corrected(stretch: NDArray[Any]) -> NDArray[Any]:
            rates = stretch[:, :GYRO_AXES]
            imu = np.hstack([rates, next(forces)]) if forces else rates
            fit = estimate_drift(imu, recording.required_rate(), unit=self._card.unit)
            summaries.append(fit.summary)
            return np.hstack([fit.corrected[:, :GYRO_AXES], stretch[:, GYRO_AXES:]])

        steady = recording.map_stretches(self._card, corrected)
        if (count := len(summaries)) > 1:
            summaries = [f"Stretch {n} of {count}: {text}" for n, text in enumerate(summaries, 1)]
        self.notes += summaries[:MOST_STRETCHES_SHOWN]
        if count > MOST_STRETCHES_SHOWN:
            self.notes.append(
                f"Each of the other {count - MOST_STRETCHES_SHOWN:,} was judged on its own too."
            )
        return steady
