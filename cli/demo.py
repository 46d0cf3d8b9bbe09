"""`demo`."""

from typing import Annotated

import typer


def demo(
    kind: Annotated[str, typer.Argument(help="The kind of signal.")] = "ecg",
) -> None:
    """Clean a simulated signal, print the SNR before and after, and write a plot."""
