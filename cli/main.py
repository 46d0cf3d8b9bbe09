"""The `denoisezoo` command. Each command imports what it needs when it runs, so that start-up is quick."""

import io
import sys
from contextvars import copy_context
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from denoisezoo import __version__
from denoisezoo.errors import InputError
from denoisezoo.system.quiet import quiet_process

from . import catalogue, demo, denoise, estimate, export, find_chirps, inspection, training
from .failures import cause_of, is_out_of_memory
from .flags import use_flags
from .stopping import stopping_by_exception


def _bare_flags(parameters: list[Any]) -> list[Any]:
    """Makes the help show each flag alone. Typer would add <bool>, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> Any:
        return _bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> Any:
        return _bare_flags(super().get_params(ctx))


app = typer.Typer(
    cls=_Group,
    help="Pretrained denoisers for ECG, gyroscope and chirp signals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
command = partial(app.command, cls=_Command)
command()(demo.demo)
command("list")(catalogue.list_presets)
command()(catalogue.info)
command()(inspection.inspect)
command()(denoise.denoise)
command()(estimate.estimate_chirp)
command()(find_chirps.find_chirps)
command()(export.export)
command()(training.finetune)
command()(training.train)
command()(training.evaluate)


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
