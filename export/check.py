"""The check that every export passes before it is put in place: it must compute what Keras does."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from denoisezoo.errors import InputError
from denoisezoo.runtime.graph import INPUT, OUTPUT, STD
from denoisezoo.runtime.stateful import Runnable, run_whole
from denoisezoo.scoring import snr_db

from .exported_model import ExportedModel, FailedExport
from .signals import Case, check_cases

LEAST_AGREEMENT_DB = {"float32": 60, "float16": 40, "int8": 20}
STD_ALLOWANCE_DB = 6  # error bars need not agree as closely: 14 dB is a fifth of their size
LARGEST_LOSS_DB = 1  # of signal-to-noise ratio, where the clean signal is known
PERFECT_DB = 200


def run(exported: ExportedModel, graph: Runnable, noisy: NDArray[np.float32]) -> NDArray[np.float32]:
    """Runs an exported graph on (batch, samples, channels). A stream goes in chunks, to test its states.

    Standard deviations, if the graph has them, come back as further channels.
    """
    if exported.streaming:
        chunk = exported.samples or 3 * exported.frame
        return np.stack([run_whole(graph, exported.frame, exported.lookahead, row, chunk) for row in noisy])
    batches = noisy[:, None] if exported.samples else [noisy]
    results = [graph.run({INPUT: np.ascontiguousarray(batch)}) for batch in batches]
    names = (OUTPUT, STD) if exported.with_std else (OUTPUT,)
    return np.concatenate([np.concatenate([result[name] for result in results]) for name in names], axis=2)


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
        model = exported.model
        outputs = model.with_std(noisy) if exported.with_std else [model(noisy, training=False)]
    except Exception as error:
        raise InputError(f"{name} fails on {noisy.shape[1]} samples. Pad inside it to its stride.") from error
    for shape in (tuple(output.shape) for output in outputs):
        if shape != noisy.shape:
            raise InputError(f"{name} turns {noisy.shape[1:]} into {shape[1:]}. It must keep the shape.")
    joined = np.concatenate(outputs, axis=2)
    if not np.isfinite(joined).all():
        raise InputError(f"{name} gives NaN or inf in Keras. Its training has probably diverged.")
    return joined


def agreement(exported: ExportedModel, graph: Runnable, precision: str, cases: Sequence[Case] = ()) -> float:
    """Returns the worst agreement with Keras in dB, on `cases` or simulated signals. Too little raises."""
    card, least, least_of_std, loss = exported.card, float(PERFECT_DB), float(PERFECT_DB), 0.0
    samples = None if exported.streaming else exported.samples
    for case in cases or check_cases(card, samples, exported.channel_range):
        expected = _keras_output(exported, case.noisy)
        with exported.explaining(f"does not run once exported in {precision}"):
            got = run(exported, graph, case.noisy)
        if got.shape != expected.shape:
            raise FailedExport(f"The export of {card.name} turns {expected.shape} into {got.shape}.")
        if exported.with_std:
            (expected, expected_std), (got, got_std) = (np.split(x, 2, axis=2) for x in (expected, got))
            least_of_std = min(least_of_std, _agreement_db(case.noisy, expected_std, got_std))
        least = min(least, _agreement_db(case.noisy, expected, got))
        if case.clean is not None:
            loss = max(loss, snr_db(case.clean, expected) - snr_db(case.clean, got))
    if least < LEAST_AGREEMENT_DB[precision]:
        raise FailedExport(
            f"In {precision}, {card.name} agrees with Keras to {least:.1f} dB, and "
            f"{LEAST_AGREEMENT_DB[precision]} dB is the least allowed."
        )
    if least_of_std < (needed := LEAST_AGREEMENT_DB[precision] - STD_ALLOWANCE_DB):
        raise FailedExport(
            f"In {precision}, the standard deviation from {card.name} agrees with Keras to "
            f"{least_of_std:.1f} dB, and {needed} dB is the least allowed."
        )
    if loss > LARGEST_LOSS_DB:
        raise FailedExport(
            f"In {precision}, {card.name} loses {loss:.1f} dB of signal-to-noise ratio, and "
            f"{LARGEST_LOSS_DB} dB is the most allowed."
        )
    return least
