"""The `denoise` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.catalogue import find_preset
from denoisezoo.errors import InputError
from denoisezoo.system.progress import progress_bar

RateOption = Annotated[
    float | None, typer.Option(metavar="HZ", help="The sample rate, in place of the file's.")
]
UnitOption = Annotated[
    str | None,
    typer.Option(
        help="A gyroscope's unit, in place of the file's: rad/s, deg/s, or a count's size, '1/131 deg/s'."
    ),
]
ColumnsOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="The signal's columns, by name or by number from 1.")
]


def denoise(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Recordings or folders; - for standard input.")
    ],
    preset: Annotated[str, typer.Option(help="A name from `denoisezoo list`, or a preset folder.")] = "ecg",
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="OUT", help="A file, whose ending names the format, or a folder."
        ),
    ] = None,
    rate: RateOption = None,
    unit: UnitOption = None,
    columns: ColumnsOption = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="PNG", help="Draw before, after and what was removed. A folder for several files."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Clean recordings. The output keeps the input's format, rows, timestamps and other columns."""
    if Path("-") in files:
        if len(files) > 1 or output not in (None, "-") or columns or plot:
            raise InputError(
                "- filters standard input to standard output: give no other file, -o, --columns or --plot."
            )
        from .live import filter_standard_input

        filter_standard_input(preset, rate, unit)
        return
    if not output or output == "-":
        raise InputError("Say where to write with -o, for example -o clean.csv, or -o cleaned/ for a folder.")
    from denoisezoo.runtime.offline import usable_cores

    from . import batch

    find_preset(preset)
    settings = batch.Settings(preset, rate, unit, columns, overwrite)
    jobs, others = batch.plan(files, output, plot)
    if others:
        print(f"Files passed over, as they are not recordings: {others}")
    if len(jobs) == 1:
        with progress_bar("Cleaning", 1) as advance:
            report = batch.clean_file(jobs[0], settings, progress=advance)
        print(report)
        return
    failures = 0
    with progress_bar("Cleaning", len(jobs)) as advance:
        for job, outcome in batch.clean_files(jobs, settings, usable_cores()):
            if isinstance(outcome, str):
                # A terminal's bar redraws itself round what is written to its own stream.
                print(outcome, file=sys.stderr if sys.stdout.isatty() else sys.stdout)
            else:
                cause = str(outcome) if isinstance(outcome, InputError | OSError) else repr(outcome)
                print(
                    f"Error: {cause if str(job.source) in cause else f'{job.source}: {cause}'}",
                    file=sys.stderr,
                )
                failures += 1
            advance(1)
    if failures:
        raise InputError(f"{failures} of {len(jobs)} recordings could not be cleaned. The rest are written.")
