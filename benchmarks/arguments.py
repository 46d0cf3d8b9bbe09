"""The command-line options of the benchmarks that read datasets."""

import argparse
from pathlib import Path

from denoisezoo.recipes.recipe import Workspace


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def workspace_parser(description: str | None, steps: int | None = None) -> argparse.ArgumentParser:
    """Makes a parser with --data and --work, and with --steps if that is given a default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder of dataset archives, in place of downloads")
    parser.add_argument("--work", type=Path, default=Workspace.work, help="for checkpoints and prepared data")
    if steps:
        parser.add_argument("--steps", type=_positive, default=steps, help="batches for each network")
    return parser
