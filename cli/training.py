"""`train`, `finetune` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from denoisezoo.errors import InputError
from denoisezoo.evaluation.data_modes import data_mode

from .catalogue import PresetArgument
from .denoise import ColumnsOption, RateOption, UnitOption
from .printing import print_scores

DataOption = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="A folder of dataset archives, in place of downloads."),
]
WorkOption = Annotated[
    Path, typer.Option(file_okay=False, help="Where checkpoints and prepared datasets go.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace an existing preset folder.")]
_PAIRS, _NOISE, _ATTITUDE = (
    "Noisy and clean pairs",
    "Clean recordings and noise",
    "Gyroscope log and attitude",
)


def _paths(text: str, panel: str) -> Any:
    return typer.Option(metavar="PATH", help=f"{text} May be repeated.", rich_help_panel=panel)


def _columns(text: str, panel: str, metavar: str = "A,B") -> Any:
    return typer.Option(metavar=metavar, help=f"{text}, by name or by number from 1.", rich_help_panel=panel)


FilesArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE", help="Files or folders whose recordings hold noisy and clean columns."),
]
NoisyOption = Annotated[list[Path] | None, _paths("A noisy recording, or a folder of them.", _PAIRS)]
CleanOption = Annotated[list[Path] | None, _paths("A clean recording, or a folder of them.", _PAIRS)]
NoisyColumnsOption = Annotated[str | None, _columns("The noisy columns", _PAIRS)]
CleanColumnsOption = Annotated[str | None, _columns("The clean columns", _PAIRS)]
LogOption = Annotated[list[Path] | None, _paths("A log of gyroscope and accelerometer.", _ATTITUDE)]
AttitudeOption = Annotated[list[Path] | None, _paths("That log's motion-capture attitude.", _ATTITUDE)]
AttitudeColumnsOption = Annotated[str | None, _columns("The quaternion's columns", _ATTITUDE, "W,X,Y,Z")]


def _pairs(files: list[Path] | None, noisy: list[Path] | None, clean: list[Path] | None) -> dict[str, Any]:
    if files and (noisy or clean):
        raise InputError(
            f"{files[0]} follows no option. Repeat --noisy and --clean for each file, or give them folders."
        )
    return {"noisy": files or noisy or None, "clean": files or clean or None}


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(",") if "," in text else [text, text])
    except ValueError:
        raise InputError(f"--snr takes a lowest and a highest in dB, such as -6,18, not {text!r}.") from None
    return low, high


def train(
    recipe: Annotated[str, typer.Argument(help="The name of the preset whose recipe to follow.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The preset folder to write. Default: WORK/presets/RECIPE."),
    ] = None,
    data: DataOption = None,
    work: WorkOption = Path("runs"),
    steps: Annotated[
        int | None, typer.Option(min=1, help="Batches to train on, if not the recipe's own.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Train a preset from scratch. The same command resumes a run that was stopped."""
    from denoisezoo.recipes import recipe as recipes

    folder = output or work / "presets" / recipe
    print(f"Wrote {recipes.train(recipe, folder, recipes.Workspace(data, work), steps, overwrite)}")


def finetune(
    preset: PresetArgument,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FOLDER", help="The preset folder to write.")
    ],
    files: FilesArgument = None,
    noisy: NoisyOption = None,
    clean: CleanOption = None,
    noisy_columns: NoisyColumnsOption = None,
    clean_columns: CleanColumnsOption = None,
    noise: Annotated[list[Path] | None, _paths("Noise alone, to mix with --clean.", _NOISE)] = None,
    noise_columns: Annotated[str | None, _columns("The noise's columns", _NOISE)] = None,
    snr: Annotated[
        str | None,
        typer.Option(metavar="LOW,HIGH", help="The SNRs to mix at, in dB.", rich_help_panel=_NOISE),
    ] = None,
    log: LogOption = None,
    attitude: AttitudeOption = None,
    attitude_columns: AttitudeColumnsOption = None,
    rate: RateOption = None,
    unit: UnitOption = None,
    columns: ColumnsOption = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The most batches to train on.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Draws the held-out part and the batches.")] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Fine-tune a preset on your own data. A part is held out, and scored before and after.

    With --noisy alone, an ECG preset with error bars learns the steady interference in your recordings.
    """
    from denoisezoo.catalogue import presets
    from denoisezoo.recipes.tuning import finetune as tuning

    if files and noisy and not (clean or clean_columns):  # as from --noisy *.csv
        noisy, files = noisy + files, None
    outcome = tuning.finetune(
        preset,
        output,
        **_pairs(files, noisy, clean),
        noise=noise or None,
        log=log or None,
        attitude=attitude or None,
        sample_rate=rate,
        unit=unit,
        columns=columns,
        noisy_columns=noisy_columns,
        clean_columns=clean_columns,
        noise_columns=noise_columns,
        attitude_columns=attitude_columns,
        snr_db=None if snr is None else _range(snr),
        steps=steps,
        seed=seed,
        overwrite=overwrite,
        report=lambda line: print(line, flush=True),
    )
    print(outcome)
    if str(outcome.folder) in presets():
        print(f"Use it as ./{outcome.folder}, since the bare name means the shipped preset.")


def evaluate(
    preset: PresetArgument,
    files: FilesArgument = None,
    noisy: NoisyOption = None,
    clean: CleanOption = None,
    noisy_columns: NoisyColumnsOption = None,
    clean_columns: CleanColumnsOption = None,
    log: LogOption = None,
    attitude: AttitudeOption = None,
    attitude_columns: AttitudeColumnsOption = None,
    rate: RateOption = None,
    unit: UnitOption = None,
    columns: ColumnsOption = None,
    data: DataOption = None,
    work: WorkOption = Path("runs"),
    update_card: Annotated[
        bool, typer.Option("--update-card", help="Write the benchmark's scores into the card.")
    ] = False,
) -> None:
    """Score a preset beside the baselines: on your own data, or else on its benchmark's test data."""
    pairs = _pairs(files, noisy, clean)
    own = pairs | {"log": log or None, "attitude": attitude or None, "attitude_columns": attitude_columns}
    own |= {"noisy_columns": noisy_columns, "clean_columns": clean_columns}
    if all(value is None for value in (*own.values(), rate, unit, columns)):
        from denoisezoo.recipes import recipe as recipes

        scores = recipes.evaluate(preset, recipes.Workspace(data, work), update_card)
    elif data or update_card:
        raise InputError("--data and --update-card are for the benchmark. Leave them out with your own data.")
    elif data_mode(("pairs", "attitude"), **own) == "pairs":
        from denoisezoo.evaluation import pairs as evaluation

        chosen = {"noisy_columns": noisy_columns or columns, "clean_columns": clean_columns or columns}
        scores = evaluation.evaluate(preset, pairs["noisy"], pairs["clean"], rate, unit=unit, **chosen)
    else:
        from denoisezoo.recipes.tuning.calibration import attitude_scores

        scores = attitude_scores(
            preset,
            log or [],
            attitude or [],
            sample_rate=rate,
            unit=unit,
            columns=columns,
            attitude_columns=attitude_columns,
        )
    print_scores(scores)
