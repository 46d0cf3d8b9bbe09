"""The `inspect` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .denoise import ColumnsOption, RateOption, UnitOption
from .printing import print_table

MOST_GAPS_SHOWN = 5


def inspect(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    preset: Annotated[
        str | None, typer.Option(help="A preset, or a kind of signal: ecg (the default), gyro or chirp.")
    ] = None,
    rate: RateOption = None,
    unit: UnitOption = None,
    columns: ColumnsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the rate, columns, unit and gaps that `denoise` would find in a recording."""
    from denoisezoo.recordings.reading import card_for, load_source

    from .summary import facts

    card = card_for(preset or "ecg")
    found = facts(load_source(file), card, rate, unit, columns, is_assumed=preset is None)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    gaps = [
        (f"{gap['seconds']:g} s" if gap["seconds"] else "a break") + f" after row {gap['row']:,}"
        for gap in found["gaps"]
    ]
    more = f", and {len(gaps) - MOST_GAPS_SHOWN:,} more" if len(gaps) > MOST_GAPS_SHOWN else ""
    rows = {
        "columns": ", ".join(found["columns"]) or "not clear",
        "unit": found["unit"] or "not stated",
        "rate": f"{found['rate_hz']:g} Hz, from {found['rate_from']}" if found["rate_hz"] else "not stated",
        "samples": f"{found['samples']:,}",
        "rows with missing samples": f"{found['missing_samples']:,}",
        "samples lost in short gaps": f"{found['lost_samples']:,}",
        "gaps": ", ".join(gaps[:MOST_GAPS_SHOWN]) + more or "none",
    }
    print_table(None, rows.items())
    if found["problem"]:
        print(f"\n{found['problem']}")
