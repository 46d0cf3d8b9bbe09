"""The check that every export passes before it is put in place: it must compute what Keras does."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.runtime.graph import INPUT, OUTPUT
from denoisezoo.runtime.stateful import Runnable, run_whole
from denoisezoo.scoring import snr_db

from .exported_model import ExportedModel, FailedExport
from .signals import Case, check_cases

LEAST_AGREEMENT_DB = {"float32": 60, "float16": 40, "int8": 20}
LARGEST_LOSS_DB = 1  # of signal-to-noise ratio, where the clean signal is known
PERFECT_DB = 200


def run(exported: ExportedModel, graph: Runnable, noisy: NDArray[np.float32]) -> NDArray[np.float32]:
    """Runs an exported graph on (batch, samples, channels). A stream goes in chunks, to test its states."""
    if exported.streaming:
        chunk = exported.samples or 3 * exported.frame
        return np.stack([run_whole(graph, exported.frame, exported.lookahead, row, chunk) for row in noisy])
    batches = noisy[:, None] if exported.samples else [noisy]
    return np.concatenate([graph.run({INPUT: np.ascontiguousarray(batch)})[OUTPUT] for batch in batches])


def _agreement_db(
    noisy: NDArray[np.float32], expected: NDArray[np.float32], got: NDArray[np.float32]
) -> float:
    """Returns the worst row's agreement. A lone sample cleans to nearly 0, so power has a floor."""
    input_power, power, error = (
        np.square(x, dtype=np.float64).sum(axis=(1, 2)) for x in (noisy, expected, got - expected)
    )
    ratio = error / np.maximum(power, input_power / 100 + 1e-60)
    return -10 * float(np.log10(max(np.nan_to_num(ratio, nan=np.inf).max(), 10 ** (-PERFECT_DB / 10))))


def _keras_output(exported: ExportedModel, noisy: NDArray[np.float32]) -> NDArray[np.float32]:
    name = exported.card.name
    try:
        clean = np.asarray(exported.model(noisy, training=False))
    except Exception as error:
        raise InputError(f"{name} fails on {noisy.shape[1]} samples. Pad inside it to its stride.") from error
    if clean.shape != noisy.shape:
        raise InputError(f"{name} turns {noisy.shape[1:]} into {clean.shape[1:]}. It must keep the shape.")
    if not np.isfinite(clean).all():
        raise InputError(f"{name} gives NaN or inf in Keras. Its training has probably diverged.")
    return clean


def agreement(exported: ExportedModel, graph: Runnable, precision: str, cases: Sequence[Case] = ()) -> float:
    """Returns the worst agreement with Keras in dB, on `cases` or simulated signals. Too little raises."""
    card, least, loss = exported.card, float(PERFECT_DB), 0.0
    for case in cases or check_cases(card, None if exported.streaming else exported.samples):
        expected = _keras_output(exported, case.noisy)
        with exported.explaining(f"does not run once exported in {precision}"):
            got = run(exported, graph, case.noisy)
        if got.shape != expected.shape:
            raise FailedExport(f"The export of {card.name} turns {expected.shape} into {got.shape}.")
        least = min(least, _agreement_db(case.noisy, expected, got))
        if case.clean is not None:
            loss = max(loss, snr_db(case.clean, expected) - snr_db(case.clean, got))
    if least < LEAST_AGREEMENT_DB[precision]:
        raise FailedExport(
            f"In {precision}, {card.name} agrees with Keras to {least:.1f} dB, and "
            f"{LEAST_AGREEMENT_DB[precision]} dB is the least allowed."
        )
    if loss > LARGEST_LOSS_DB:
        raise FailedExport(
            f"In {precision}, {card.name} loses {loss:.1f} dB of signal-to-noise ratio, and "
            f"{LARGEST_LOSS_DB} dB is the most allowed."
        )
    return least
