"""The `estimate-chirp` command."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from denoisezoo.system.atomic import check_free

from .denoise import ColumnsOption, RateOption
from .printing import print_table

if TYPE_CHECKING:
    from denoisezoo.estimation.chirp_fit import ChirpFit

MOST_TRACK_POINTS = 1001
NearOption = Annotated[
    float | None, typer.Option(metavar="HZ", help="Report the alias whose mean is nearest to this.")
]


def _finite(value: Any) -> Any:
    """Replaces infinity and NaN, which JSON lacks, with None."""
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _facts(fit: "ChirpFit", rate: float) -> dict[str, Any]:
    samples = fit.stop - fit.start
    points = min(samples, MOST_TRACK_POINTS)
    shown = [fit.start + point * (samples - 1) // (points - 1) for point in range(points)]
    facts = {
        "found": fit.found,
        "fits_well": fit.fits_well,
        "start": fit.start,
        "stop": fit.stop,
        "order": fit.order,
        "coefficients": fit.coefficients.tolist(),
        "coefficient_errors": fit.coefficient_errors.tolist(),
        "amplitude": fit.amplitude,
        "amplitude_error": fit.amplitude_error,
        "offset": [fit.offset.real, fit.offset.imag] if isinstance(fit.offset, complex) else fit.offset,
        "snr_db": fit.snr_db,
        "rate_hz": rate,
        "samples": len(fit.frequency),
        "time_s": [position / rate for position in shown],
        "envelope": fit.envelope[shown].tolist(),
        "frequency": fit.frequency[shown].tolist(),
        "frequency_error": fit.frequency_error[shown].tolist(),
    }
    return {key: _finite(value) for key, value in facts.items()}


def _with_error(value: float, error: float, unit: str) -> str:
    """Formats a value and its error, to as many digits as the error supports."""
    is_known = value and 0 < error < math.inf
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2 if is_known else 2
    return f"{value:.{min(max(digits, 3), 12)}g} +/- {float(f'{error:.2g}'):g} {unit}"


def _verdict(fit: "ChirpFit") -> str:
    if not fit.found:
        return "not found; noise alone could give the best fit, which follows"
    return (
        "found"
        if fit.fits_well
        else "found, but one polynomial chirp does not explain the record; see find-chirps"
    )


def _rows(fit: "ChirpFit", rate: float, unit: str) -> list[tuple[str, str]]:
    rows = [
        ("chirp", _verdict(fit)),
        ("lasts", f"from {fit.start / rate:.9g} s to {fit.stop / rate:.9g} s"),
        ("order", str(fit.order)),
        ("amplitude", _with_error(fit.amplitude, fit.amplitude_error, unit)),
        ("SNR", f"{fit.snr_db:.1f} dB"),
    ]
    if fit.offset:
        rows.append(("offset", f"{fit.offset:.6g} {unit}"))
    for name, at in (("start", fit.start), ("middle", (fit.start + fit.stop) // 2), ("end", fit.stop - 1)):
        rows.append(
            (f"frequency at the {name}", _with_error(fit.frequency[at], fit.frequency_error[at], "Hz"))
        )
    for power, (value, error) in enumerate(zip(fit.coefficients, fit.coefficient_errors, strict=True)):
        per = "" if power == 0 else "/s" if power == 1 else f"/s^{power}"
        rows.append((f"phase, t^{power}", _with_error(value, error, f"rad{per}")))
    return rows


def estimate_chirp(
    file: Annotated[Path, typer.Argument(help="A recording of one real or complex signal.")],
    order: Annotated[
        int | None, typer.Option(help="Of the phase: 1 is a tone, 2 a linear chirp. Chosen unless given.")
    ] = None,
    rate: RateOption = None,
    columns: ColumnsOption = None,
    near: NearOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the frequency track.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the track on a spectrogram.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing plot.")] = False,
) -> None:
    """Fit the strongest chirp: its start, stop, amplitude, phase and frequency, with standard errors."""
    from denoisezoo.estimation import strongest_chirp as estimation

    from .even_grid import read_chirp
    from .summary import summary

    if plot:
        from denoisezoo.plotting import before_after as plotting
        from denoisezoo.plotting import frequency_track as track_plot

        plotting.check_plot_name(plot)
        check_free(plot, overwrite)
    recording, signal = read_chirp(file, rate, columns, estimation.MOST_SAMPLES)
    sample_rate = recording.required_rate()
    fit = estimation.estimate_chirp(signal, sample_rate, order, near_hz=near)
    if plot:
        track_plot.plot_track(plot, signal, fit, sample_rate, overwrite)
    if as_json:
        print(json.dumps(_facts(fit, sample_rate), indent=2))
        return
    print(f"{file}: {summary(replace(recording, gaps=[]))}")
    print_table(None, _rows(fit, sample_rate, recording.unit_names[0]))
    if plot:
        print(f"Wrote {plot}")
