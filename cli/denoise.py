"""The `denoise` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.catalogue import find_preset
from denoisezoo.errors import InputError
from denoisezoo.system.atomic import check_free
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
        list[Path], typer.Argument(metavar="FILE", help="Recordings or folders; - for standard input.")
    ],
    preset: Annotated[
        str | None,
        typer.Option(
            help="A name from `denoisezoo list`, or a preset folder. "
            "By default, ecg or ecg_leads, and ecg_live for standard input."
        ),
    ] = None,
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
        str | None, typer.Option(metavar="PNG", help="Draw before and after. A folder for several files.")
    ] = None,
    std: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write each sample's predicted standard deviation. A folder for several files.",
        ),
    ] = None,
    remove_drift: Annotated[
        bool,
        typer.Option(
            "--remove-drift", help="Also remove a gyroscope's bias. The preset is then gyro by default."
        ),
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="How many files to clean at once. By default, one per core.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Clean recordings. The output keeps the input's format, rows, timestamps and other columns."""
    if Path("-") in files:
        if len(files) > 1 or output not in (None, "-") or plot or std or remove_drift:
            raise InputError(
                "- filters standard input to standard output: "
                "give no other file, -o, --plot, --std or --remove-drift."
            )
        from .live import filter_standard_input

        filter_standard_input(preset or "ecg_live", rate, unit, columns)
        return
    if not output or output == "-":
        raise InputError("Say where to write with -o, for example -o clean.csv, or -o cleaned/ for a folder.")
    from denoisezoo.runtime.checks import check_has_std
    from denoisezoo.runtime.offline import usable_cores

    from .cleaning import Settings, clean_file
    from .drafts import drafted
    from .jobs import CLEAN, PLOT, STD, plan

    preset = preset or ("gyro" if remove_drift else None)
    card = find_preset(preset or "ecg").card
    if remove_drift and not card.traits.has_bias:
        raise InputError(f"--remove-drift is for gyroscopes, and {card.name} is not. Pass --preset gyro.")
    if std:
        check_has_std(card)
    settings = Settings(preset, rate, unit, columns, remove_drift)
    planned = plan(files, {key: path for key, path in {CLEAN: output, STD: std, PLOT: plot}.items() if path})
    if planned.other_files:
        print(f"Files passed over, as they are not recordings: {planned.other_files}")
    if planned.is_batch:
        from .batch import clean_files

        for error in planned.unreadable:
            print(f"Error: {error}", file=sys.stderr)
        clean_files(planned.jobs, settings, Path(output).expanduser(), overwrite, workers or usable_cores())
        if planned.unreadable:
            raise InputError(
                f"Folders that could not be read: {len(planned.unreadable)}. The rest is written."
            )
        return
    [job] = planned.jobs
    for path in job.outputs.values():
        check_free(path, overwrite)
    if plot:
        from denoisezoo.plotting.before_after import check_plot_name

        check_plot_name(job.outputs[PLOT])
    with progress_bar("Cleaning", 1) as advance:
        report = clean_file(job, settings, drafted(job.outputs, overwrite), progress=advance)
    print(report.text)
