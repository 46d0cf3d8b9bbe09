"""The `find-chirps` command."""

import csv
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, cast

import typer

from denoisezoo.errors import InputError
from denoisezoo.system.atomic import check_free, staged

from .denoise import ColumnsOption, RateOption
from .estimate import NearOption
from .printing import print_table

if TYPE_CHECKING:
    from denoisezoo.estimation.chirp_fit import ChirpFit


class Row(NamedTuple):
    start_s: float
    stop_s: float
    start_hz: float
    stop_hz: float
    low_hz: float
    high_hz: float
    peak_hz: float
    sweep_hz_per_s: float
    amplitude: float
    snr_db: float
    order: int
    fits_well: bool


# How the terminal shows each column. Files get every digit.
SHOWN = {
    "start_s": ("start (s)", "{:.6f}"),
    "stop_s": ("stop (s)", "{:.6f}"),
    "start_hz": ("from (Hz)", "{:.6g}"),
    "stop_hz": ("to (Hz)", "{:.6g}"),
    "sweep_hz_per_s": ("sweep (Hz/s)", "{:.4g}"),
    "snr_db": ("SNR (dB)", "{:.1f}"),
    "fits_well": ("fits well", "{}"),
}


def _row(fit: "ChirpFit", first: int, rate: float) -> Row:
    """Sums up a pulse of the stretch that starts at sample `first`."""
    track = fit.frequency
    hertz = track[0], track[-1], track.min(), track.max(), track[fit.envelope.argmax()]
    start_hz, stop_hz, low_hz, high_hz, peak_hz = map(float, hertz)
    return Row(
        (first + fit.start) / rate,
        (first + fit.stop) / rate,
        start_hz,
        stop_hz,
        low_hz,
        high_hz,
        peak_hz,
        (stop_hz - start_hz) * rate / (len(track) - 1),
        fit.amplitude,
        fit.snr_db,
        fit.order,
        fit.fits_well,
    )


def _write_table(path: Path, rows: list[Row], overwrite: bool) -> None:
    with staged(path, overwrite) as new, new.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([Row._fields, *rows])


def find_chirps(
    file: Annotated[Path, typer.Argument(help="A recording of one real or complex signal, of any length.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE.csv", help="Write the table to this file.")
    ] = None,
    rate: RateOption = None,
    columns: ColumnsOption = None,
    near: NearOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as a JSON list.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw the pulses on a spectrogram.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing table or plot.")
    ] = False,
) -> None:
    """List every pulse of a recording, with its times, frequencies, sweep rate and SNR."""
    from denoisezoo.estimation.chirp_fit import Record, checked_near
    from denoisezoo.estimation.every_chirp import each_chirp

    from .even_grid import read_stretches
    from .summary import summary

    if output:
        if output.suffix.lower() != ".csv":
            raise InputError(f"The table is written as CSV, and {output} is not. End its name in .csv.")
        if output.exists() and file.exists() and output.samefile(file):
            raise InputError(f"{output} is the recording itself. Choose another name for the table.")
        check_free(output, overwrite)
    if plot:
        from denoisezoo.plotting import before_after as plotting
        from denoisezoo.plotting import frequency_track as track_plot

        plotting.check_plot_name(plot)
        check_free(plot, overwrite)
    recording, stretches = read_stretches(file, rate, columns)
    sample_rate, rows, tracks = recording.required_rate(), [], []
    for first, samples in stretches:
        for fit in each_chirp(Record(samples, sample_rate, checked_near(near))):
            rows.append(_row(fit, first, sample_rate))
            if plot:
                tracks.append(track_plot.Track.of(fit, first))
    rows.sort()
    if output:
        _write_table(output, rows, overwrite)
    if plot:
        track_plot.plot_pulses(plot, stretches, tracks, sample_rate, overwrite)
    if any(gap.seconds is None for gap in recording.gaps):
        print(f"{file} has breaks of unknown length, which the times leave out.", file=sys.stderr)
    if as_json:
        print(json.dumps([row._asdict() for row in rows], indent=2))
        return
    print(f"{file}: {summary(replace(recording, signal=cast(Any, recording.samples), gaps=[]))}")
    if rows and not output:
        cells = ([form.format(getattr(row, name)) for name, (_, form) in SHOWN.items()] for row in rows)
        print_table([heading for heading, _ in SHOWN.values()], cells)
    print(f"Found {len(rows):,} pulse{'s' * (len(rows) != 1)}.")
    for path in filter(None, (output, plot)):
        print(f"Wrote {path}")
