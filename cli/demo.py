"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.errors import InputError

SEED = 100_000  # past the seeds of the simulated training data


def demo(
    kind: Annotated[str, typer.Argument(help="ecg, gyro or chirp.")] = "ecg",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Where the plot goes. Default: demo_KIND.png.")
    ] = None,
) -> None:
    """Clean a simulated signal, print the SNR before and after, and write a plot."""
    from denoisezoo.datasets.demos import DEMOS

    if kind not in DEMOS:
        raise InputError(f"There is no demo for {kind!r}. Choose from {', '.join(DEMOS)}.")
