"""The `denoisezoo` command. Each command imports what it needs when it runs, so that start-up is quick."""

import io
import sys
from contextvars import copy_context
from typing import Annotated

import typer

from denoisezoo import __version__
from denoisezoo.errors import InputError
from denoisezoo.system.quiet import quiet_process

from . import catalogue, demo, denoise, estimate, export, find_chirps, inspection, training
from .failures import cause_of, is_out_of_memory
from .flags import use_flags
from .stopping import stopping_by_exception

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
app.command()(find_chirps.find_chirps)
app.command()(export.export)
app.command()(training.finetune)
app.command()(training.train)
app.command()(training.evaluate)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"denoise-zoo {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    context = copy_context()  # so that a Python caller's own messages stay as they were
    context.run(use_flags)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the console cannot show must stop nothing
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with quiet_process(), stopping_by_exception():
            context.run(app)
    except Exception as error:
        is_expected = isinstance(error, InputError | ModuleNotFoundError | OSError)
        if not (is_expected or is_out_of_memory(error)):
            raise
        print(f"Error: {cause_of(error)}", file=sys.stderr)
        sys.exit(1)
