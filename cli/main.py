"""The `denoisezoo` command. Each command imports what it needs when it runs, so that start-up is quick."""

import sys

import typer

from denoisezoo.errors import InputError

from . import catalogue, demo, denoise, estimate, export, inspection, training

app = typer.Typer(
    help="Pretrained denoisers for ECG, gyroscope and chirp signals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command("list")(catalogue.list_presets)
app.command()(catalogue.info)
app.command()(inspection.inspect)
app.command()(denoise.denoise)
app.command()(estimate.estimate_chirp)
app.command()(export.export)
app.command()(training.finetune)
app.command()(training.train)
app.command()(training.evaluate)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
